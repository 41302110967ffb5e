#include "common/files/files.hpp"
#include "common/host/netlink.hpp"
#include "common/text/json_codec.hpp"
#include "daemon/model/links/replan.hpp"
#include "daemon/run.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

/// Links keep the slices that they have, so the state is read if the caller may read it.
State stored_state(const std::string& directory) try {
  const std::string path = directory + "/state.json";
  const auto text = read_file(path, max_state_bytes);
  return text ? parse_state(path, *text, Clock::now()) : State{};
} catch (const Error&) {
  return {};
}

}  // namespace

int check_settings(const Options& options) try {
  const Settings settings = load_settings(options.paths.settings);
  if (access(options.paths.credentials.c_str(), R_OK) == 0)
    load_credentials(options.paths.credentials);
  const Proposal proposal =
      propose(stored_state(options.paths.state_dir), settings, Netlink().dump());
  if (options.as_json) {
    Json result = encode(proposal.with_consent);
    result["disruptions"] = proposal.disruptions;
    fmt::print("{}\n", to_text(result, 2));
    return 0;
  }

  fmt::print("{} is valid.\n\n{}", options.paths.settings,
             describe(proposal.with_consent, settings));
  for (const std::string& change : proposal.disruptions)
    fmt::print("Needs `gcctl reload --allow-disruption`: {}\n", change);
  return 0;
} catch (const Error& error) {
  fmt::print(stderr, "gc-ipu-networkd: {}\n  Fix: {}\n", error.what(), error.fix());
  if (options.as_json) fmt::print("{}\n", to_text({{"error", error_json(error)}}, 2));
  return 1;
}

}  // namespace gcipu
