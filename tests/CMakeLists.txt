find_package(Catch2 REQUIRED)

folder_library(simulation simulation adapters)
add_executable(simulate simulation/main.cpp)
target_link_libraries(simulate PRIVATE simulation)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp scenarios/*.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE front_ends installer simulation Catch2::Catch2)
target_compile_definitions(unit-tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests takes longer than it saves.
target_compile_options(unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
# The linker keeps the first copy of each template, so the optimised ones are put first.
target_link_options(unit-tests PRIVATE
  "LINKER:--whole-archive,$<TARGET_FILE:common>,$<TARGET_FILE:model>,$<TARGET_FILE:adapters>,--no-whole-archive")
set_target_properties(simulate unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The system tests need what `./dev test` installs and builds for them.
add_test(NAME unit COMMAND unit-tests)

# Without libFuzzer it is only compiled, so that the compiler and clang-tidy still read it.
folder_library(fuzz_targets fuzz front_ends doctor)
if(GCIPU_SANITIZE)
  add_executable(fuzzer $<TARGET_OBJECTS:fuzz_targets>)
  target_link_libraries(fuzzer PRIVATE front_ends doctor -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
