#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "common/json_fwd.hpp"
#include "daemon/dhcp/binding.hpp"
#include "daemon/plan/link_review.hpp"
#include "daemon/pod/roster.hpp"

namespace gcipu {

struct ChosenRelease {
  std::string version;
  std::string folder;

  bool operator==(const ChosenRelease&) const = default;
};

/// The lock that is held while firmware is written.
struct Maintenance {
  std::string task;
  std::string user;
  std::string since;
};

/// All that outlives the daemon. Links are named as in the plan.
struct State {
  WantedLinks links;
  std::map<std::string, dhcp::Bindings> bindings;
  /// The links whose bindings are known to be complete.
  std::set<std::string> swept;
  Devices devices;
  Roster roster;
  /// From `gcctl unit assign`.
  std::vector<Pin> pins;
  /// From `gcctl forward`.
  std::optional<bool> forwarding;
  std::optional<ChosenRelease> release;
  std::optional<Maintenance> maintenance;
  /// For the tags that show when a password has changed.
  std::string salt;
};

inline constexpr int state_version = 1;
inline constexpr size_t max_state_bytes = size_t{8} << 20;

/// The file is from a later release. It is not damaged, and must not be replaced.
class StateTooNew : public Error {
 public:
  using Error::Error;
};

void to_json(Json& json, const ChosenRelease& release);
void to_json(Json& json, const Maintenance& lock);

std::string format_state(const State& state);

/// Throws Error, which names the place, if the text is damaged.
State parse_state(const std::string& file_name, std::string_view text);

}  // namespace gcipu
