# Compiles each models/METHOD-xSCALE.safetensors into the library, as the table in src/upscale/shipped.h.
# A file without a scale in its name serves every scale.
# This file is included by the build, which runs it again as a script whenever the models change.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/*.safetensors)
  if(CUBELENS_BOARD)
    list(FILTER models INCLUDE REGEX "/(blur|eigen)[^/]*$")
  endif()
  set(source ${PROJECT_BINARY_DIR}/shipped_models.c)
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} "-Dmodels=${models}" -Dsource=${source} -Dhalve=${CUBELENS_BOARD}
      -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${models} ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
  target_sources(cubelens PRIVATE ${source})
  # One string compiles many times faster than a list of numbers.
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  if(CUBELENS_TESTS AND NOT CUBELENS_BOARD)
    file(GLOB recipe CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/blur/*.c)
    add_executable(train_blur ${recipe})
    target_link_libraries(train_blur PRIVATE cubelens)
  endif()
  return()
endif()

file(WRITE ${source} "#include \"upscale/shipped.h\"\nconst cbl_shipped_model cbl_shipped_models[] = {\n")
foreach(model ${models})
  get_filename_component(name ${model} NAME_WE)
  set(key "\"${name}\", 0")
  if(name MATCHES "(.+)-x([0-9]+)$")
    set(key "\"${CMAKE_MATCH_1}\", ${CMAKE_MATCH_2}")
  endif()
  file(READ ${model} digits HEX)
  set(start 0)
  if(halve)
    # After the header, whose length comes first, there are only little-endian floats.
    string(REGEX MATCH "^(..)(..)(..)" length "${digits}")
    math(EXPR start "8 + 0x${CMAKE_MATCH_3}${CMAKE_MATCH_2}${CMAKE_MATCH_1}")
    file(READ ${model} header LIMIT ${start} HEX)
    file(READ ${model} floats OFFSET ${start} HEX)
    string(REGEX REPLACE "....(....)" "\\1" halves "${floats}")
    set(digits ${header}${halves})
  endif()
  string(LENGTH "${digits}" length)
  math(EXPR size "${length} / 2")
  string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
  file(APPEND ${source} "{${key}, (const unsigned char *)\"${escapes}\", ${size}, ${start}},\n")
endforeach()
file(APPEND ${source} "{0}};\n")
