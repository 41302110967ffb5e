cmake_minimum_required(VERSION 3.22)
project(gc-ipu-network VERSION 0.3.0 LANGUAGES CXX)

# D-Bus reads policies from nowhere else, so this is where a plain install goes too.
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set(CMAKE_INSTALL_PREFIX /usr CACHE PATH "" FORCE)
endif()

include(CTest)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(common)
add_subdirectory(daemon)
add_subdirectory(ctl)
add_custom_target(programs DEPENDS direct-attach-setup gc-ipu-networkd gcctl gcctl-doctor rack_tool
                                  ssh-helper)
add_executable(page-types EXCLUDE_FROM_ALL web/page_types.cpp)
target_link_libraries(page-types PRIVATE Boost::headers fmt::fmt)
add_subdirectory(systemd)
add_subdirectory(packaging)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
