# A toolchain file for CUBELENS_ARM=aarch64 or armv7: Debian's cross compiler, the libraries that scripts/build-board
# unpacks, and QEMU.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CUBELENS_ARM)
if(CUBELENS_ARM STREQUAL aarch64)
  set(triple aarch64-linux-gnu)
  # The Cortex-A72 has nothing beyond Armv8.0, so a newer instruction that is not guarded fails the tests.
  set(emulator qemu-aarch64 -cpu cortex-a72)
else()
  set(triple arm-linux-gnueabihf)
  set(emulator qemu-arm -cpu cortex-a9)
endif()
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${CUBELENS_ARM})
set(CMAKE_C_COMPILER ${triple}-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR ${emulator} -L /usr/${triple})

cmake_path(SET CMAKE_FIND_ROOT_PATH NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.cache/boards/${CUBELENS_ARM})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_FIND_ROOT_PATH})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_FIND_ROOT_PATH}/usr/lib/${triple}/pkgconfig)
unset(ENV{PKG_CONFIG_PATH})
