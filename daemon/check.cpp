#include "common/files.hpp"
#include "common/host/netlink.hpp"
#include "common/json.hpp"
#include "daemon/model/links/replan.hpp"
#include "daemon/run.hpp"
#include "daemon/store/state_file.hpp"

namespace gcipu {
namespace {

/// Links keep the slices that they have, so the state is read if the caller may read it.
State stored_state(const std::string& directory) {
  try {
    const std::string path = directory + "/state.json";
    const auto text = read_file(path, max_state_bytes);
    return text ? parse_state(path, *text, Clock::now()) : State{};
  } catch (const Error&) {
    return {};
  }
}

Json plan_json(const Plan& plan, const std::vector<std::string>& disruptions) {
  Json links = Json::array();
  for (const LinkPlan& link : plan.links) {
    links.push_back({{"name", link.name},
                     {"role", name_of(link.role)},
                     {"addresses", link.addresses},
                     {"mtu", or_null(link.mtu)}});
  }
  return {{"subnet", plan.subnet}, {"links", links}, {"disruptions", disruptions}};
}

void check(const Options& options) {
  const Settings settings = load_settings(options.paths.settings);
  if (access(options.paths.credentials.c_str(), R_OK) == 0)
    load_credentials(options.paths.credentials);
  const Proposal proposal =
      propose(direct_attach(), stored_state(options.paths.state_dir), settings, Netlink().dump());
  if (options.as_json)
    return fmt::print("{}\n", to_text(plan_json(proposal.with_consent, proposal.disruptions), 2));

  fmt::print("{} is valid.\n\n{}", options.paths.settings, describe(proposal.with_consent));
  for (const std::string& change : proposal.disruptions) {
    fmt::print("Needs `gcctl reload --allow-disruption`: {}\n", change);
  }
}

}  // namespace

int check_settings(const Options& options) {
  try {
    check(options);
    return 0;
  } catch (const Error& error) {
    fmt::print(stderr, "gc-ipu-networkd: {}\n  Fix: {}\n", error.what(), error.fix());
    if (options.as_json) fmt::print("{}\n", to_text({{"error", error_json(error)}}, 2));
    return 1;
  }
}

}  // namespace gcipu
