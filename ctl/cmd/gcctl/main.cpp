#include "ctl/cmd/gcctl/verbs.hpp"

int main(int argc, char** argv) {
  using namespace gcipu;
  const auto start_doctor = [&](const DoctorOptions&) -> int {
    Words words(argv, argv + argc);
    words.front() = own_program("gcctl-doctor");
    become({words});
  };
  return run_tool(gcctl(start_doctor), argc, argv);
}
