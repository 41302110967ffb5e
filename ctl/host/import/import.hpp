#pragma once

#include "common/host/kernel_view.hpp"
#include "common/text/json.hpp"
#include "ctl/host/import/inventory.hpp"

namespace gcipu {

struct Imported {
  /// They lack "mgmt" or "rnic" if nothing says which links those are.
  Json settings;
  /// In the order of their files and lines.
  std::vector<UnusedLine> unused;
};

/// Adds an inventory to the `earlier` settings, which may be null. The kernel is only read, for the
/// pod's links and this host's addresses. Throws Error, naming the line, at a duplicate or a clash.
Imported import_inventory(const Inventory& inventory, const Json& earlier,
                          const KernelView& kernel);

/// The name that parse_draft() gives to a link that is not known yet.
inline std::string unknown_link(const std::string& key) { return "unknown-" + key; }

/// Checks settings that may still lack their links, as far as that can be done without them.
Settings parse_draft(Json settings);

}  // namespace gcipu
