# A project of its own, for an installed cubelens: cmake -S examples -B build-examples
cmake_minimum_required(VERSION 3.21)
project(cubelens_examples LANGUAGES C)

find_package(cubelens 0.1 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cubelens::cubelens)
endforeach()
