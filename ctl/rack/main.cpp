#include "ctl/rack/commands.hpp"

int main(int argc, char** argv) { return gcipu::run_tool(gcipu::rack_tool(), argc, argv); }
