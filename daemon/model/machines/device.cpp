#include "daemon/model/machines/device.hpp"

#include <array>
#include <utility>

namespace gcipu {

const char* noun_for(std::optional<Role> role) {
  return role ? std::array{"BMC", "gateway", "RNIC"}.at(static_cast<size_t>(*role)) : "device";
}

bool KnownKey::see(const std::string& key) {
  seen = key;
  if (known.empty()) known = key;
  if (known == key || !std::exchange(may_change, false)) return false;
  known = key;
  return true;
}

}  // namespace gcipu
