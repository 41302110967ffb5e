#pragma once

#include "ctl/vipu/controller.hpp"

// Reads the attributes of each IPU, as the controller or Poplar's tools give them.
namespace gcipu {

/// Reads the controller's table. An IPU whose agent is no unit's is left out.
std::vector<api::Ipu> ipus_in_table(std::string_view text, const api::Status& status,
                                    const std::vector<Agent>& agents);
/// Reads lines of the form "key: value". An IPU that names no IPUoF host is a PCIe one.
std::vector<api::Ipu> ipus_in_inventory(std::string_view text, const api::Status& status);

/// Tells the daemon whatever can be read. A command that is missing or fails leaves it unknown.
void read_ipus(const Rack& rack, bool asks_controller);

}  // namespace gcipu
