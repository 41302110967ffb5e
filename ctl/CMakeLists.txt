# Every tool uses these two. They stay clear of libnl and libarchive, which gcctl should not load.
folder_library(tool_base "client;system;terminal;views" bus common)
target_link_libraries(tool_base PRIVATE CLI11::CLI11)
set_source_files_properties(terminal/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
folder_library(machines "export;power;release;remote;slurm;upgrade;vipu" tool_base)

folder_library(gcctl_verbs gcctl machines)
folder_library(archives archive machines OpenSSL::Crypto)
target_link_libraries(archives PRIVATE LibArchive::LibArchive ZLIB::ZLIB)
folder_library(setup "backup;import;setup;survey" archives host)
folder_library(rack rack archives)
folder_library(doctor doctor gcctl_verbs setup)

# Built in, so that the tools work from any folder. A site's own file overrides it key by key.
set(profile_file ${PROJECT_SOURCE_DIR}/conf/machine-profile.json)
file(READ ${profile_file} profile)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profile_file})
file(CONFIGURE OUTPUT made/machine_profile.inc CONTENT "R\"profile(@profile@)profile\"" @ONLY)
target_include_directories(machines PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/made)

target_compile_definitions(machines PRIVATE
  GCIPU_SHARE_FOLDER="${CMAKE_INSTALL_PREFIX}/share/${PROJECT_NAME}")

configure_file(release/launcher.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/release-launcher COPYONLY)

function(tool name folder library)
  add_executable(${name} ${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE ${library})
endfunction()
tool(gcctl gcctl gcctl_verbs)
tool(gcctl-doctor doctor doctor)
tool(rack_tool rack rack)
tool(direct-attach-setup setup setup)

add_executable(write-reference reference/main.cpp)
target_link_libraries(write-reference PRIVATE gcctl_verbs rack setup)
set_target_properties(write-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
