#include "ctl/cmd/setup/verbs.hpp"

int main(int argc, char** argv) {
  return gcipu::run_tool(gcipu::direct_attach_setup(), argc, argv);
}
