folder_library(client client common)
folder_library(terminal terminal common)
folder_library(gcctl_verbs gcctl client terminal)

add_executable(gcctl gcctl/main.cpp)
target_link_libraries(gcctl PRIVATE gcctl_verbs CLI11::CLI11)
