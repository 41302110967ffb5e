cmake_minimum_required(VERSION 3.22)
project(gc-ipu-network VERSION 0.1.0 LANGUAGES CXX)

include(CTest)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(common)
add_subdirectory(daemon)
add_subdirectory(ctl)
add_custom_target(programs DEPENDS gc-ipu-networkd gcctl)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
