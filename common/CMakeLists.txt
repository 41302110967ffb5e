folder_library(common . fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(names.cpp PROPERTIES COMPILE_DEFINITIONS
                            GCIPU_VERSION="${PROJECT_VERSION}")

folder_library(host host common)
target_link_libraries(host PRIVATE PkgConfig::libnl)

folder_library(bus bus common PkgConfig::sdbus)
target_compile_definitions(bus PUBLIC SDBUS_MAJOR=${sdbus_major})
