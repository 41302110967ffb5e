# The tools wait for machines far more than they compute, and this compiles a third sooner.
string(REPLACE -O2 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Each library may use only those above it. tests/system/test_shape.py holds the folders to that.
folder_library(tool_base "base/client;base/system;base/terminal;base/views" bus common)
target_link_libraries(tool_base PRIVATE CLI11::CLI11)
folder_library(archives base/archive tool_base OpenSSL::Crypto)
target_link_libraries(archives PRIVATE LibArchive::LibArchive ZLIB::ZLIB)
folder_library(this_host "host;host/backup;host/import;host/receipt;host/survey" archives host)
folder_library(machines "machines;machines/release;machines/ssh;sched;vipu" this_host)
folder_library(ops "ops;ops/notify;ops/upgrade" machines)
folder_library(installer ops/install ops)
folder_library(gcctl_verbs cmd/gcctl ops)
folder_library(rack_tool_verbs cmd/rack_tool ops)
folder_library(setup_verbs cmd/setup installer)
folder_library(doctor "cmd/doctor;cmd/doctor/assumptions" gcctl_verbs installer)
# CLI11 is slow to compile, and gcctl starts sooner without libarchive, libnl and sdbus.
set_source_files_properties(base/client/bus_client.cpp base/terminal/command_line.cpp machines/release/unpack.cpp
                            cmd/doctor/assumptions/table.cpp host/packages.cpp host/survey/sockets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Makes a string of a file, for a library's sources to include.
function(build_in library path name)
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
  file(CONFIGURE OUTPUT made/${name} CONTENT "R\"file(@text@)file\"" @ONLY)
  target_include_directories(${library} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/made)
endfunction()
# With these built in, the tools work from any folder.
build_in(machines conf/machine-profile.json machine_profile.inc)
build_in(doctor docs/hardware.md hardware_page.inc)

target_compile_definitions(machines PRIVATE
  GCIPU_SHARE_FOLDER="${CMAKE_INSTALL_PREFIX}/share/${PROJECT_NAME}")

configure_file(machines/release/launcher.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/release-launcher COPYONLY)

add_executable(ssh-helper cmd/ssh_helper/main.cpp)
target_link_libraries(ssh-helper PRIVATE common)

function(tool name folder library)
  add_executable(${name} cmd/${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE ${library})
endfunction()
tool(gcctl gcctl gcctl_verbs)
# Loading the C++ library and fmt takes as long as all else that these two do. Debian has no static
# fmt, so its header is compiled once, and GCC is told to keep the functions.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  file(CONFIGURE OUTPUT fmt.cpp CONTENT "#include <fmt/format.h>\n")
  add_library(fmt_built_in OBJECT ${CMAKE_CURRENT_BINARY_DIR}/fmt.cpp)
  target_link_libraries(fmt_built_in PRIVATE fmt::fmt-header-only)
  target_compile_options(fmt_built_in PRIVATE -fkeep-inline-functions -fno-inline-functions-called-once)
  foreach(program gcctl ssh-helper)
    target_link_libraries(${program} PRIVATE fmt_built_in -static-libstdc++ -static-libgcc)
  endforeach()
endif()
tool(gcctl-doctor doctor doctor)
tool(rack_tool rack_tool rack_tool_verbs)
tool(direct-attach-setup setup setup_verbs)

add_executable(write-reference cmd/reference/main.cpp)
target_link_libraries(write-reference PRIVATE gcctl_verbs rack_tool_verbs setup_verbs)
set_target_properties(write-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
