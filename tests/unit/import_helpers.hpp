#pragma once

#include "ctl/host/import/import.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::test {

class MemorySources : public Sources {
 public:
  explicit MemorySources(std::map<std::string, std::string> files) : files_(std::move(files)) {}

  std::optional<std::vector<std::string>> files_in(const std::string& path) const override {
    std::vector<std::string> inside;
    for (const auto& [name, text] : files_) {
      if (name.starts_with(path + "/")) inside.push_back(name);
    }
    return inside.empty() ? std::nullopt : std::optional(inside);
  }

 private:
  std::optional<std::string> bytes_of(const std::string& path, size_t /*limit*/) const override {
    return files_.contains(path) ? std::optional(files_.at(path)) : std::nullopt;
  }

  std::vector<Ipv4> look_up(const std::string& name) const override {
    return name == "pdu.site" ? std::vector{ip("10.1.3.200")} : std::vector<Ipv4>();
  }

  std::map<std::string, std::string> files_;
};

inline Inventory inventory_of(const std::string& text,
                              std::map<std::string, std::string> others = {}) {
  others["/etc/main"] = text;
  MemorySources sources(std::move(others));
  return read_inventory("/etc/main", sources);
}

inline Json two_links() { return {{"fabric", "switched"}, {"mgmt", "eno1"}, {"rnic", "bond0"}}; }

inline Imported imported_from(const std::string& text,
                              const std::map<std::string, std::string>& others = {}) {
  return import_inventory(inventory_of(text, others), two_links(), {});
}

inline std::string host_block(const std::string& name, size_t number, const std::string& address) {
  return fmt::format("host {} {{ hardware ethernet {}; fixed-address {}; }}\n", name, mac(number),
                     address);
}

inline std::string one_machine() {
  return host_block("ipum1bmc", 1, "10.1.1.1") + host_block("ipum1gw", 2, "10.1.2.1") +
         host_block("ipum1mx", 3, "10.1.5.1");
}

}  // namespace gcipu::test
