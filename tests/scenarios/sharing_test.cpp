#include "daemon/model/watch/verdict.hpp"
#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {
namespace {

FoundCard card_at(const char* address, api::CardState state = api::CardState::ok, int lanes = 8) {
  return {{address, "C2", "ipu_driver", lanes, state, "/dev/ipu0"}, 8};
}

struct OnlyCards : World {
  OnlyCards() : World(1) {
    daemon.settings = settings_from({{"fabric", "none"}});
    daemon.host.cards = {card_at("0000:1a:00.0"), card_at("0000:1b:00.0")};
    daemon.start();
    timeline.pass(1s);
  }
};

}  // namespace

TEST_CASE_METHOD(OnlyCards,
                 "a card that has vanished is missed across a restart, until it is forgotten") {
  CHECK(daemon.model().report().check.summary == "2 of 2 PCIe IPUs ready");
  CHECK(pod.addresses_of(management_link).empty());
  CHECK(has(error_of([&] { run(api::ForgetCard{"1b:00.0"}); }), "still lists"));
  daemon.stop();
  daemon.host.cards.pop_back();
  daemon.start();
  CHECK(has(wait_for_warning("card-missing").fix, "gcctl card forget 0000:1b:00.0"));
  CHECK(level() == api::CheckLevel::warning);
  run(api::ForgetCard{" 1B:00.0"});
  CHECK((status().state == api::PodState::ready && status().cards.size() == 1));
}

TEST_CASE_METHOD(OnlyCards,
                 "a card with a narrow link is usable, and one with no driver or node is not") {
  daemon.host.cards[0] = card_at("0000:1a:00.0", api::CardState::narrow_link, 4);
  CHECK(has(wait_for_warning("card-narrow-link").message, "4 of its 8 lanes"));
  CHECK(level() == api::CheckLevel::warning);
  const auto state = GENERATE(api::CardState::no_driver, api::CardState::no_device_node);
  daemon.host.cards[0].state = state;
  wait_for_warning(fmt::format("card-{}", name_of(state)));
  CHECK((level() == api::CheckLevel::warning && status().capacity == api::Capacity{2, 1}));
  daemon.host.cards[1].state = state;
  CHECK(until([&] { return level() == api::CheckLevel::critical; }));
}

TEST_CASE_METHOD(OnlyCards,
                 "without a pod, each command about one is refused, and a pod can be added") {
  const std::vector<input::Command::Action> actions{api::AssignUnit{1, "8204721-0071"},
                                                    api::UnassignUnit{1},
                                                    api::ReplaceUnit{1},
                                                    api::SetPower{"1"},
                                                    api::Trust{"1"},
                                                    api::ForgetLease{"70:69:79:20:01:2a"},
                                                    api::SetForwarding{true},
                                                    api::SetVipuUnits{{1}}};
  for (const auto& action : actions) CHECK_THROWS_AS(run(action), Error);
  run(api::Discover{});
  daemon.settings = {.mgmt = management_link, .rnic = {pod.machine(1).rdma_link}};
  reload();
  pod.machine(1).plug_in();
  CHECK(becomes_right());
  CHECK(status().cards.size() == 2);
  daemon.settings = settings_from({{"fabric", "none"}});
  CHECK(has(error_of([&] { reload(/*allow_disruption=*/true); }), "the settings are for no pod"));
}

TEST_CASE_METHOD(Cabled<1>, "a pod that was never found can be given up for the cards alone") {
  daemon.start();
  timeline.pass(5s);
  daemon.settings = settings_from({{"fabric", "none"}});
  reload();
  wait_for_warning("no-cards");
  CHECK(until([&] { return pod.addresses_of(management_link).empty(); }));
}

TEST_CASE_METHOD(Ready<2>, "a partition's maker is remembered until the partition goes") {
  const api::Partition made{"a", 4, "active", "c", {1}, "alice"};
  api::Partition listed = made;
  listed.made_by.reset();
  run(api::RecordPartitions{{made}});
  restart();
  run(api::RecordPartitions{{listed}});
  CHECK(status().partitions == std::vector{made});
  run(api::RecordPartitions{});
  run(api::RecordPartitions{{listed}});
  CHECK(status().partitions == std::vector{listed});
  CHECK((has_logged("alice has made the partition a, of 4 IPUs") &&
         has_logged("partition a has gone")));

  run(api::RecordPartitions{std::vector(256, made)});
  CHECK(
      has(error_of([&] { run(api::RecordPartitions{std::vector(4097, made)}); }), "limit is 4096"));
  CHECK_THROWS_AS(run(api::RecordPartitions{{{"\x1b[2J", 4}}}), Error);
}

}  // namespace gcipu::simulation
