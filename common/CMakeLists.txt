folder_library(common "api;base;files;net;settings;text" Boost::headers fmt::fmt
               nlohmann_json::nlohmann_json)
set_source_files_properties(base/names.cpp PROPERTIES COMPILE_DEFINITIONS
                            GCIPU_VERSION="${PROJECT_VERSION}")

folder_library(host host common)
# The kernel's header for iptables clashes with libnl's, and in Linux 3.10 it is not strict C++.
set_source_files_properties(host/legacy_iptables.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<BOOL:${GCIPU_PORTABLE}>:-fpermissive>)
target_link_libraries(host PRIVATE PkgConfig::libnl)

folder_library(bus bus common PkgConfig::sdbus)
target_compile_definitions(bus PUBLIC SDBUS_MAJOR=${sdbus_major})
