#include "daemon/model/links/replan.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

std::string address_of(const Plan& plan, const char* link) {
  return plan.find(link)->addresses.at(0).str();
}

void require_sound(const Plan& plan) {
  std::vector<Prefix> slices;
  for (const LinkPlan& link : plan.links) {
    const Prefix slice = link.addresses.at(0);
    REQUIRE((plan.subnet.contains(slice.first()) && plan.subnet.contains(slice.last())));
    REQUIRE((slice.contains_host(slice.address) && slice.contains_host(machine_address(slice))));
    REQUIRE(std::ranges::none_of(slices, [&](const Prefix& p) { return p.overlaps(slice); }));
    slices.push_back(slice);
  }
}

KernelLink nic(int index, const char* name, std::vector<Prefix> addresses = {}) {
  const Mac own = mac(static_cast<size_t>(index));
  return {.index = index,
          .name = name,
          .mac = own,
          .hardware = {own, "mlx5", ""},
          .up = true,
          .carrier = true,
          .addresses = std::move(addresses)};
}

struct Host {
  WantedLinks wanted{make_plan(settings_for(1), {})};
  KernelView kernel{{nic(1, "eno1"), nic(2, "r1"), nic(3, "eno2")}, {}};

  LinkReview review() const { return review_links(wanted, {}, kernel); }
  void address_links() {
    kernel.links[0].addresses = {prefix("10.44.44.1/25")};
    kernel.links[1].addresses = {prefix("10.44.44.129/27")};
  }
};

}  // namespace

TEST_CASE("the plan for four machines is the documented one") {
  const Plan plan = make_plan(settings_for(4), {});
  CHECK(address_of(plan, "eno1") == "10.44.44.1/25");
  CHECK(address_of(plan, "r1") == "10.44.44.129/27");
  CHECK(address_of(plan, "r4") == "10.44.44.225/27");
  CHECK(machine_address(plan.links[2].addresses[0]) == ip("10.44.44.162"));
}

TEST_CASE("slices narrow as the pod grows") {
  CHECK(address_of(make_plan(settings_for(5), {}), "r2") == "10.44.44.145/28");
  CHECK(address_of(make_plan(settings_for(32), {}), "r32") == "10.44.44.253/30");
  Settings large = settings_for(64);
  large.subnet = prefix("10.44.0.0/16");
  CHECK(address_of(make_plan(large, {}), "r64") == "10.44.135.225/27");
}

TEST_CASE("whatever links come and go, slices never overlap and a plan is stable") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    Plan plan;
    for (int step = 0; step < 8; ++step) {
      Settings settings = settings_for(1 + dice.below(32));
      settings.subnet.length = dice.one_in(5) ? 22 : 24;
      std::erase_if(settings.rnic, [&](auto& name) { return name != "r1" && dice.one_in(4); });
      plan = make_plan(settings, plan);
      require_sound(plan);
      REQUIRE(make_plan(settings, plan) == plan);

      settings.rnic.erase(settings.rnic.begin());
      for (const LinkPlan& link : make_plan(settings, plan).links) {
        REQUIRE(link == *plan.find(link.name));
      }
    }
  }
}

TEST_CASE_METHOD(Host, "only differences are applied") {
  CHECK(review().changes.size() == 2);
  address_links();
  kernel.links[1].carrier = false;
  CHECK(review().changes.empty());
  CHECK(review().links[1].state == LinkState::no_carrier);
}

TEST_CASE_METHOD(Host, "a link that the host depends on is refused and left alone") {
  SECTION("default route") { kernel.routes.push_back({prefix("0.0.0.0/0"), 1}); }
  SECTION("IPv6 default route") { kernel.links[0].has_ipv6_default_route = true; }
  SECTION("foreign address") { kernel.links[0].addresses = {prefix("192.168.1.5/24")}; }
  SECTION("master") { kernel.links[0].master_index = 3; }
  SECTION("device on top") { kernel.links[2].lower_index = 1; }
  SECTION("route in another table") { kernel.routes.push_back({prefix("10.44.44.0/26"), 3, 52}); }
  CHECK(review().links[0].state == LinkState::refused);
  CHECK(review().warnings.size() == 1);
  REQUIRE(review().changes.size() == 1);
  CHECK(review().changes[0].link == "r1");
}

TEST_CASE_METHOD(Host, "a VPN's two halves of the default route are no overlap") {
  kernel.routes = {{prefix("0.0.0.0/1"), 3}, {prefix("128.0.0.0/1"), 3}};
  CHECK(review().warnings.empty());
}

TEST_CASE_METHOD(Host, "a device is followed when the uplink takes its name") {
  wanted.hardware["eno1"] = kernel.links[0].hardware;
  std::swap(kernel.links[0].name, kernel.links[2].name);
  CHECK(review().links[0].nic.index == 1);
  CHECK(review().warnings.at(0).row->code == std::string("link-renamed"));
}

TEST_CASE_METHOD(Host, "a move on a working pod waits for consent, and keeps the old address") {
  address_links();
  State state{.links = wanted};
  const dhcp::Binding bmc{ip("10.44.44.2"), ip("10.44.44.1"), {}, true};
  state.bindings["eno1"][mac(9)] = bmc;
  Settings settings = settings_for(1);
  settings.subnet = prefix("10.9.9.0/24");

  const Proposal proposal = propose(state, settings, kernel);
  CHECK(proposal.disruptions.size() == 1);
  CHECK(proposal.without_consent == wanted.plan);
  adopt_plan(state, proposal.with_consent);
  CHECK(state.links.retiring.size() == 2);
  for (const LinkChange& change : review_links(state.links, {}, kernel).changes) {
    CHECK(change.kind == LinkChange::Kind::add_address);
  }
}

TEST_CASE_METHOD(Host, "a first start leaves the MTU of a link that is in use") {
  address_links();
  State state;
  Settings settings = settings_for(1);
  settings.rdma_mtu = 9000;
  const Proposal proposal = propose(state, settings, kernel);
  CHECK(proposal.disruptions.size() == 1);
  adopt_plan(state, proposal.without_consent);
  CHECK(review_links(state.links, {}, kernel).changes.empty());
}
