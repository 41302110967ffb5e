find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libnl REQUIRED IMPORTED_TARGET libnl-route-3.0)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(sdbus REQUIRED IMPORTED_TARGET sdbus-c++>=0.8.3)
string(REGEX MATCH "^[0-9]+" sdbus_major ${sdbus_VERSION})

if(GCIPU_PORTABLE)
  # The shared library would bring XML and ICU with it, for formats that we never read.
  find_file(static_archive libarchive.a PATH_SUFFIXES lib REQUIRED)
  set_target_properties(LibArchive::LibArchive PROPERTIES IMPORTED_LOCATION ${static_archive}
                        INTERFACE_LINK_LIBRARIES "z;bz2;lzma;zstd;lz4;OpenSSL::Crypto")
endif()

# The parts of Asio and Beast that are not templates, compiled once.
file(CONFIGURE OUTPUT asio.cpp CONTENT [[
#include <boost/asio/impl/src.hpp>
#include <boost/asio/ssl/impl/src.hpp>
#include <boost/beast/src.hpp>
]])
add_library(asio STATIC ${PROJECT_BINARY_DIR}/asio.cpp)
target_compile_definitions(asio PUBLIC BOOST_ASIO_SEPARATE_COMPILATION
                                       BOOST_BEAST_SEPARATE_COMPILATION)
target_compile_options(asio PRIVATE -w)
target_link_libraries(asio PUBLIC Boost::headers OpenSSL::SSL Threads::Threads)
