#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {
namespace {

/// The second server of a pod whose addresses another hands out.
struct Observed : Racks<2> {
  /// Whether the daemon has ever changed a link, or sent anything by DHCP.
  bool has_interfered = false;

  Observed() {
    use_sites_addresses();
    for (const auto& [link, address] :
         {std::pair{management_link, "10.1.3.102/22"}, {shared_rdma_link, "10.1.5.102/24"}}) {
      const int index = pod.kernel().find(link)->index;
      pod.change_link({LinkChange::Kind::set_up, link, index});
      pod.change_link({LinkChange::Kind::add_address, link, index, test::prefix(address)});
    }
    daemon.configure_racks({{"role", "observer"}});
    daemon.on_step = [this](const Effects& effects) {
      for (const Effect& effect : effects) {
        const auto* frame = std::get_if<effect::SendFrame>(&effect);
        has_interfered |= std::holds_alternative<LinkChange>(effect) ||
                          (frame != nullptr && frame->protocol == Protocol::dhcp);
      }
    };
  }
};

}  // namespace

TEST_CASE_METHOD(Observed, "an observer sees the pod, and changes nothing") {
  boot();
  REQUIRE(becomes_right());
  CHECK(status().role == api::HostRole::observer);
  CHECK(status().forwarding.ports.empty());
  CHECK(has(error_of([&] { run(api::SetPower{"1", false}); }), "only observes"));
  run(api::HoldUnits{"tool", {1}, "test"});
  CHECK(unit(1).out_of_service->code == "held");

  pod.machine(2).unplug();
  CHECK(has(wait_for_warning("part-down").message, "unit 2"));
  pod.machine(2).plug_in();
  CHECK(becomes_right());
  CHECK(passwords_seen() == 0);
  CHECK(!has_interfered);
}

TEST_CASE_METHOD(Observed, "an observer follows a machine that has been replaced") {
  boot();
  REQUIRE(becomes_right());
  pod.replace_machine(1);
  use_sites_addresses();
  timeline.pass(10s);
  pod.machine(1).plug_in();
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Observed, "an observer costs a BMC one failed login at most") {
  daemon.configure_racks({{"role", "observer"}, {"units", labels({"bmc_mac"})}});
  pod.machine(1).web.password = "another";
  boot();
  wait_for_warning("password-refused");
  timeline.pass(2min);
  restart();
  timeline.pass(2min);
  CHECK(pod.machine(1).web.failed_logins == 1);
  CHECK(unit(2).serial == pod.machine(2).serial);
}

TEST_CASE_METHOD(Observed, "an observer says so when its link has no address") {
  const KernelLink link = *pod.kernel().find(shared_rdma_link);
  pod.change_link({LinkChange::Kind::remove_address, link.name, link.index, link.addresses.at(0)});
  boot();
  CHECK(has(wait_for_warning("link-refused").message, "bond0 has no address"));
  CHECK(!has_interfered);
}

TEST_CASE_METHOD(Observed, "an observer can become the manager, and go back only with consent") {
  boot();
  REQUIRE(becomes_right());
  daemon.configure_racks(
      {{"units", labels({"bmc_mac", "gateway_mac"})},
       {"slices", {{management_link, "10.1.3.102/22"}, {shared_rdma_link, "10.1.5.102/24"}}}});
  reload();
  CHECK(becomes_right());
  CHECK(status().role == api::HostRole::manager);
  daemon.configure_racks({{"role", "observer"}});
  CHECK(has(reload(), "pending"));
  CHECK(status().role == api::HostRole::manager);
  reload(/*allow_disruption=*/true);
  CHECK(status().role == api::HostRole::observer);
  CHECK(pod.addresses_of(shared_rdma_link) == std::vector<std::string>{"10.1.5.102/24"});
}

}  // namespace gcipu::simulation
