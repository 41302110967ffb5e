folder_library(client client bus common)
folder_library(terminal terminal common)
folder_library(gcctl_verbs gcctl client terminal)

add_executable(gcctl gcctl/main.cpp)
target_link_libraries(gcctl PRIVATE gcctl_verbs CLI11::CLI11)

add_executable(gcctl-reference reference/main.cpp)
target_link_libraries(gcctl-reference PRIVATE gcctl_verbs)
set_target_properties(gcctl-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
