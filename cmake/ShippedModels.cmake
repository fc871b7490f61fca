# Compiles each models/METHOD-xSCALE.safetensors into the library, as the table in src/upscale/shipped.h.
# This file is included by the build, which runs it again as a script whenever the models change.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/*.safetensors)
  set(source ${PROJECT_BINARY_DIR}/shipped_models.c)
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} "-Dmodels=${models}" -Dsource=${source} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${models} ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
  target_sources(cubelens PRIVATE ${source})
  # One string compiles many times faster than a list of numbers.
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  return()
endif()

file(WRITE ${source} "#include \"upscale/shipped.h\"\nconst cbl_shipped_model cbl_shipped_models[] = {\n")
foreach(model ${models})
  string(REGEX MATCH "([^/]+)-x([0-9]+)\\.safetensors$" name ${model})
  set(key "\"${CMAKE_MATCH_1}\", ${CMAKE_MATCH_2}")
  file(SIZE ${model} size)
  file(READ ${model} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
  file(APPEND ${source} "{${key}, (const unsigned char *)\"${escapes}\", ${size}},\n")
endforeach()
file(APPEND ${source} "{0}};\n")
