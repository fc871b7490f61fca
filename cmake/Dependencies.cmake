find_package(OpenMP REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PACKAGES REQUIRED IMPORTED_TARGET gdal matio jansson lapacke openblas)
find_path(LIBSVM_INCLUDE_DIR svm.h PATH_SUFFIXES libsvm REQUIRED)
find_library(LIBSVM_LIBRARY svm REQUIRED)

add_library(cubelens_dependencies INTERFACE)
target_include_directories(cubelens_dependencies SYSTEM INTERFACE ${LIBSVM_INCLUDE_DIR})
target_link_libraries(cubelens_dependencies INTERFACE
  OpenMP::OpenMP_C ZLIB::ZLIB PkgConfig::PACKAGES ${LIBSVM_LIBRARY} m)
