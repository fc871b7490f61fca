# The small build for boards; see docs/boards.md. It leaves out by linking: the tool has fewer commands, and the
# linker drops the code that they do not reach. So a new method needs no line here.
add_compile_options(-ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables -fno-unwind-tables)
add_compile_options("$<$<C_COMPILER_ID:GNU>:-fno-align-functions;-fno-align-jumps>")
add_link_options(LINKER:--gc-sections -static-libgcc -s)
list(FILTER library_sources EXCLUDE REGEX "/src/(benchmark|editor|export)/")
# Outside the loops that run a model over pixels, size counts for more than speed.
file(GLOB_RECURSE cold_sources src/*.c)
list(FILTER cold_sources INCLUDE REGEX
  "/src/(api|base|batch|cli|io|labels|model|objects|report)/|/src/nn/(ops/|[a-z_]+\\.c)|/(train|training|validate|samples|table|gan|sae_dbn)/|/(fit|train|tune|examples|scenes)\\.c|/kernels/reference\\.c|/upscale/(blur/|(components|frequency_response|lines|pipeline|prepared|upscale|wald)\\.c)")
list(FILTER cold_sources EXCLUDE REGEX "/io/(decode|missing/fills|storage/(sample[a-z_]*|staging)|calibration/(flat_field|frames|saturation|snapshot))\\.c$")
set_property(SOURCE ${cold_sources} APPEND PROPERTY COMPILE_OPTIONS -Os)
set_property(SOURCE src/cli/parse.c APPEND PROPERTY COMPILE_DEFINITIONS CBL_COMMAND_LIST="cli/commands/board_list.h")
set_property(SOURCE src/base/job.c APPEND PROPERTY COMPILE_DEFINITIONS CBL_PROGRAM_MB=6)

# Every library but libc is linked in.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
set(OpenMP_pthread_LIBRARY -pthread CACHE STRING "")

set(CUBELENS_WITH OFF)
set(CUBELENS_MPI OFF)
set(CUBELENS_INSTALL OFF)
