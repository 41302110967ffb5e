#include "ctl/cmd/gcctl/verbs.hpp"

int main(int argc, char** argv) {
  using namespace gcipu;
  const auto hand_over = [&] {
    Words words(argv, argv + argc);
    words.front() = own_program("gcctl-doctor");
    become({words});
  };
  const Tool tool = gcctl([&](const DoctorOptions&) { return hand_over(), 0; },
                          [&] { return hand_over(), nullptr; });
  return run_tool(tool, argc, argv);
}
