#include "daemon/pod/device.hpp"

#include <array>

namespace gcipu {

const char* name_of(Role role) {
  return std::array{"", "bmc", "gateway"}.at(static_cast<size_t>(role));
}

const char* noun_for(Role role) {
  return std::array{"device", "BMC", "gateway"}.at(static_cast<size_t>(role));
}

const char* name_of(PartState state) {
  return std::array{"down", "booting", "up"}.at(static_cast<size_t>(state));
}

const char* name_of(LoginState state) {
  return std::array{"untried",
                    "ok",
                    "no-password",
                    "refused",
                    "must-change-password",
                    "certificate-changed",
                    "stranger",
                    "unanswered"}
      .at(static_cast<size_t>(state));
}

}  // namespace gcipu
