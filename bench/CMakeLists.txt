add_executable(bench_peak peak.c fma_rate.c networks.c)
add_executable(bench_record record.c networks.c)
foreach(program peak record)
  set_target_properties(bench_${program} PROPERTIES OUTPUT_NAME ${program})
  target_link_libraries(bench_${program} PRIVATE cubelens)
endforeach()
# Strict C11 otherwise forbids fused multiply-adds.
set_source_files_properties(fma_rate.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
