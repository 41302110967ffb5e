#include "ctl/cmd/rack_tool/commands.hpp"

int main(int argc, char** argv) { return gcipu::run_tool(gcipu::rack_tool(), argc, argv); }
