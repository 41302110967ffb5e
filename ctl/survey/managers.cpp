#include "ctl/survey/manager_parts.hpp"
#include "ctl/system/process.hpp"

namespace gcipu {

bool unit_is_active(const char* unit) {
  return run({{"systemctl", "is-active", unit}}).succeeded();
}

bool has_lasting_mac(const KernelLink& link) {
  return link.hardware.mac && !link.hardware.bus.empty();
}

ManagerFile drop_in(const std::string& path, const std::string& settings) {
  return {path, manager_file_heading + settings, "mark those links as unmanaged, in " + path};
}

Claims read_claims(const KernelView& kernel) {
  Claims claims;
  ifcfg::add_claims(claims, kernel);
  network_manager::add_claims(claims, kernel);
  networkd::add_claims(claims, kernel);
  ifupdown::add_claims(claims);
  return claims;
}

std::vector<ManagerFile> files_to_release(const std::vector<KernelLink>& links) {
  std::vector<ManagerFile> files = network_manager::files_to_release(links);
  append(files, networkd::files_to_release(links));
  append(files, ifcfg::files_to_release(links));
  return files;
}

bool is_manager_file(const std::string& path) {
  return path == network_manager::drop_in_path || path == network_manager::drop_in_of_0_1 ||
         path.starts_with(networkd::drop_in_stem);
}

void reload_managers() {
  network_manager::reload();
  networkd::reload();
}

}  // namespace gcipu
