#include "ctl/cmd/rack_tool/rack_run.hpp"

int main(int argc, char** argv) { return gcipu::run_tool(gcipu::rack_tool(), argc, argv); }
