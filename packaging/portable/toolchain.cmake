# Builds with what `toolchain` has fetched into GCIPU_TOOLCHAIN, and with nothing of this host's.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES GCIPU_TOOLCHAIN)
set(prefix ${GCIPU_TOOLCHAIN}/build)

set(GCIPU_PORTABLE ON CACHE BOOL "")
set(CMAKE_CXX_COMPILER ${prefix}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${prefix})
set(CMAKE_PREFIX_PATH ${prefix})
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_LIBDIR} ${prefix}/lib/pkgconfig)

# Assertions name their source files, which should not tell where the package was built.
set(CMAKE_CXX_FLAGS_INIT
    "-isystem ${prefix}/include -ffile-prefix-map=${CMAKE_SOURCE_DIR}=. -ffile-prefix-map=${prefix}=.")
# These three are part of libc only since glibc 2.34.
set(CMAKE_CXX_STANDARD_LIBRARIES "-pthread -ldl -lrt")
