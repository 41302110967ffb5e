#include "common/files/peek.hpp"
#include "ctl/base/system/process.hpp"
#include "ctl/host/survey/manager_parts.hpp"

namespace gcipu {

bool has_lasting_mac(const KernelLink& link) {
  return link.hardware.mac && !link.hardware.bus.empty();
}

std::vector<std::string> names_of(const KernelLink& link) {
  std::vector<std::string> names{link.name};
  for (const std::string& line : lines_of(peek(fmt::format("/run/udev/data/n{}", link.index)))) {
    if (line.starts_with("E:ID_NET_NAME_")) names.push_back(line.substr(line.find('=') + 1));
  }
  return names;
}

ManagerFile drop_in(const std::string& path, const std::string& settings) {
  return {path, manager_file_heading + settings, "mark those links as unmanaged, in " + path};
}

Claims read_claims(const KernelView& kernel) {
  Claims claims;
  ifcfg::add_claims(claims, kernel);
  network_manager::add_claims(claims, kernel);
  networkd::add_claims(claims, kernel);
  if (find_program("ifup")) ifupdown::add_claims(claims, kernel, "/etc/network/interfaces");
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
