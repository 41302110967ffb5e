#include <span>

#include "daemon/model/machines/logins.hpp"
#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {
namespace {

const Device& bmc_device(World& world) {
  return world.daemon.model().state().devices.at(world.pod.machine(1).bmc.mac);
}

ptrdiff_t copies_of(const World& world, std::string_view text) {
  return std::ranges::count_if(world.daemon.log, [&](const Event& event) {
    return event.name == bmc_log_event && event.message.find(text) != std::string::npos;
  });
}

}  // namespace

TEST_CASE_METHOD(Cabled<1>, "a wrong password is tried twice, however often the daemon dies") {
  WebService& web = pod.machine(1).web;
  web.password = "another";
  boot();
  for (int crash = 0; crash < 3; ++crash) {
    wait_for_warning("password-refused");
    timeline.pass(1min);
    restart();
  }
  CHECK(web.failed_logins == 2);

  wait_for_warning("password-refused");
  run(api::Discover{});
  timeline.pass(1min);
  CHECK(web.failed_logins == 3);
  daemon.credentials.units[1].bmc = Login{"root", "another"};
  reload();
  CHECK(until([&] { return unit(1).serial == web.serial; }));
  CHECK(web.failed_logins == 3);
  CHECK(!has(daemon.disk.state, "another"));
}

TEST_CASE_METHOD(Cabled<1>, "a crash in the midst of a login wins no further try") {
  WebService& web = pod.machine(1).web;
  web.password = "another";
  boot();
  for (const int seen : {1, 2}) {
    REQUIRE(until([&] { return web.passwords_seen == seen; }));
    restart();
  }
  timeline.pass(15min);
  CHECK(web.passwords_seen == 2);
}

TEST_CASE_METHOD(Cabled<1>, "logins that get no answer count, and are tried again much later") {
  WebService& web = pod.machine(1).web;
  web.drops_logins = true;
  boot();
  timeline.pass(15min);
  CHECK(web.passwords_seen == 2);
  CHECK(bmc_device(*this).login.state == LoginState::unanswered);
  CHECK(warning("password-refused") == nullptr);
  web.drops_logins = false;
  CHECK(until([&] { return unit(1).serial == web.serial; }, 10min));
}

TEST_CASE_METHOD(Cabled<1>, "a BMC that refuses every login for its first seconds is read") {
  WebService& web = pod.machine(1).web;
  web.password = "not yet loaded";
  boot();
  REQUIRE(until([&] { return web.failed_logins == 1; }));
  timeline.pass(4s);
  web.password = bmc_password;
  CHECK(until([&] { return unit(1).serial == web.serial; }));
}

TEST_CASE_METHOD(Ready<1>,
                 "a BMC that confirms a new password and keeps the old one is told once") {
  WebService& web = pod.machine(1).web;
  const Mac bmc = pod.machine(1).bmc.mac;
  web.keeps_password = true;
  daemon.credentials.parts[bmc] = {"root", bmc_password, "the new one"};
  reload();
  CHECK(has(error_of([&] { run(api::ChangeBmcPassword{bmc.str()}); }), "kept the old one"));
  timeline.pass(5min);
  restart();
  timeline.pass(5min);
  CHECK(web.failed_logins == 1);
  CHECK(codes().empty());
  CHECK(!has_logged("has a new password"));

  web.keeps_password = false;
  CHECK(has(run(api::ChangeBmcPassword{bmc.str()}), "takes its new password"));
  CHECK(has_logged("has a new password"));
}

TEST_CASE_METHOD(Ready<1>, "a login that works for one page wins no more tries at another") {
  WebService& web = pod.machine(1).web;
  web.refuses_a_page = true;
  timeline.pass(30min);
  CHECK(web.failed_logins == 2);
  CHECK(warning("password-refused") != nullptr);
  web.refuses_a_page = false;
  run(api::Discover{});
  CHECK(becomes_right());
}

TEST_CASE("a login has the tag that stored states hold") {
  CHECK(login_tag({"root", "0penBmc"}, "salt") == "af2f71b82f3536b9ed875de6c4d6b13c");
}

TEST_CASE_METHOD(Racks<16>, "many passwords hold up neither a lease nor a command") {
  for (int number = 1; number <= 16; ++number) {
    pod.machine(number).web.password = fmt::format("password {}", number);
    daemon.credentials.units[number].bmc = Login{"root", pod.machine(number).web.password};
  }
  boot_with_labels();
  REQUIRE(becomes_right());
  std::vector<std::string> tagged;
  daemon.on_step = [&](const Effects& effects) {
    for (const Effect& effect : effects) {
      if (const auto* request = std::get_if<effect::TagLogin>(&effect))
        tagged.push_back(request->login.password);
    }
  };
  restart();
  CHECK(tagged.size() == 1);
  REQUIRE(becomes_right());
  CHECK(tagged.size() == 17);

  tagged.clear();
  for (int number = 1; number <= 16; ++number) {
    pod.machine(number).web.password = fmt::format("later password {}", number);
    daemon.credentials.units[number].bmc->password = pod.machine(number).web.password;
  }
  const auto last = std::prev(daemon.model().state().devices.end());
  const int number = unit_with(daemon.model().state().units, last->first)->number;
  reload();
  CHECK(has(run(api::Locate{std::to_string(number), true}), "is lit"));
  CHECK(contains(std::span(tagged).first(3), pod.machine(number).web.password));
  timeline.pass(2min);
  CHECK(codes().empty());
  for (int position = 1; position <= 16; ++position)
    CHECK(pod.machine(position).web.failed_logins == 0);
  daemon.on_step = [](const Effects&) {};
}

TEST_CASE_METHOD(Ready<1>, "a long log is copied at once, and not again after it has failed") {
  WebService& web = pod.machine(1).web;
  for (size_t id = 1; id <= max_log_entries; ++id)
    web.log.push_back({std::to_string(id), 5000, api::Level::info, "an entry"});
  REQUIRE(until([&] { return copies_of(*this, "an entry") > 0; }, 2min));
  CHECK(copies_of(*this, "an entry") == max_log_entries);
  web.log_trouble = "it answers 500";
  timeline.pass(5min);
  web.log_trouble.clear();
  timeline.pass(2min);
  CHECK(copies_of(*this, "an entry") == max_log_entries);
}

TEST_CASE_METHOD(Ready<1>, "an entry that both APIs show is copied once, whichever is read first") {
  WebService& web = pod.machine(1).web;
  std::vector<BmcLogEntry> forms{{"1", 5000, api::Level::error, "FanFault"},
                                 {"1", 5000, api::Level::error, "FanFault FAN=2", "FanFault"}};
  if (GENERATE(false, true)) std::ranges::reverse(forms);
  for (const BmcLogEntry& form : forms) {
    web.log = {form};
    timeline.pass(4min);
  }
  CHECK(copies_of(*this, "FanFault") == 1);
}

TEST_CASE_METHOD(Ready<1>, "an entry that was noted with its details is not copied again") {
  WebService& web = pod.machine(1).web;
  web.log = {{"1", 5000, api::Level::error, "FanFault FAN=2"}};
  timeline.pass(2min);
  restart();
  web.log.front().bare_message = "FanFault";
  timeline.pass(10min);
  CHECK(copies_of(*this, "FanFault") == 1);
}

TEST_CASE_METHOD(Ready<1>, "one refused login heals by itself") {
  WebService& web = pod.machine(1).web;
  web.password = "briefly another";
  web.firmware = "2.9.0";
  run(api::Discover{});
  REQUIRE(until([&] { return web.failed_logins == 1; }));
  web.password = bmc_password;
  CHECK(until([&] { return bmc_device(*this).identity.firmware == "2.9.0"; }));
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<1>,
                 "the warning about a failed read ends, even if the read is needless by then") {
  Machine& machine = pod.machine(1);
  machine.web.drops_logins = true;
  machine.power_off();
  wait_for_warning("bmc-unreadable");
  machine.power_on();
  REQUIRE(until([&] { return is_right(); }));
  machine.web.drops_logins = false;
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<1>, "a BMC whose service stops is booting, and is read afresh afterwards") {
  WebService& web = pod.machine(1).web;
  web.mode = WebService::Mode::stopped;
  REQUIRE(until([&] { return unit(1).bmc->state == PartState::booting; }));
  web.firmware = "2.9.0";
  web.mode = WebService::Mode::answers;
  CHECK(becomes_right());
  CHECK(bmc_device(*this).identity.firmware == "2.9.0");
}

TEST_CASE_METHOD(Ready<1>, "a BMC that takes connections and never answers is not up") {
  pod.machine(1).web.mode = WebService::Mode::stalls;
  CHECK(has(wait_for_warning("bmc-unreadable").message, "did not answer in time"));
  CHECK(states() == "degraded");
}

TEST_CASE_METHOD(Cabled<2>, "a BMC in the midst of its first read gets no warning") {
  const bool password_comes_late = GENERATE(false, true);
  const Credentials credentials = daemon.credentials;
  WebService& slow = pod.machine(1).web;
  slow.delay = 15s;
  if (password_comes_late) daemon.credentials = {};
  daemon.start();
  pod.machine(1).plug_in();
  if (password_comes_late) {
    timeline.pass(20s);
    daemon.credentials = credentials;
    reload();
  }
  REQUIRE(until([&] { return slow.passwords_seen == 1; }));
  pod.machine(2).plug_in();
  REQUIRE(until([&] { return unit(2).state == UnitState::ready; }, 10s));
  CHECK(!until([&] { return !codes().empty(); }, 15s));
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Cabled<2>, "a missing serial is waited out") {
  for (const int position : {1, 2}) pod.machine(position).web.serial = "";
  boot();
  REQUIRE(until([&] { return codes() == "no-serial unassigned no-serial unassigned"; }));
  CHECK(status().unassigned.size() == 2);
  for (const int position : {1, 2}) pod.machine(position).web.serial = pod.machine(position).serial;
  CHECK(becomes_right(3min));
}

TEST_CASE_METHOD(Cabled<2>, "BMCs with one serial are flagged, and never merged") {
  pod.machine(2).web.serial = pod.machine(1).serial;
  boot();
  wait_for_warning("duplicate-serial");
  timeline.pass(1min);
  CHECK(status().unassigned.size() == 2);
}

TEST_CASE_METHOD(Cabled<2>, "another Redfish device never becomes the last BMC") {
  const std::string maker = GENERATE("Raritan", "");
  boot();
  pod.machine(2).bmc.stop();
  timeline.pass(30s);
  Machine& other = pod.add_machine(2);
  other.web.foreign_maker = maker;
  other.web.serial = "1JK0400123";
  other.bmc.start();
  timeline.pass(1min);
  CHECK_THROWS_AS(run(api::SetPower{"2", false}), Error);
  CHECK((other.web.passwords_seen > 0) == maker.empty());
  CHECK(other.web.power_requests == 0);
  pod.machine(2).bmc.start();
  CHECK(until([&] { return is_right(); }));
}

TEST_CASE_METHOD(Cabled<4>, "a PDU with no serial keeps no late BMC out") {
  const std::string kind =
      GENERATE("it names its maker", "it is nameless", "it refuses", "it goes");
  const bool is_first = GENERATE(false, true);
  const bool has_metrics = GENERATE(false, true);
  CAPTURE(kind, is_first, has_metrics);
  pod.machine(4).metrics_name_serial = has_metrics;
  Machine& pdu = pod.add_machine(4);
  pdu.web.serial = "";
  pdu.web.has_foreign_chassis = kind == "it names its maker";
  if (kind == "it refuses") pdu.web.password = "its own";
  daemon.start();
  if (is_first) pdu.bmc.start();
  timeline.pass(1min);
  for (const int position : {1, 2, 3}) pod.machine(position).plug_in();
  pod.machine(4).power_on();
  timeline.pass(1min);
  if (!is_first) pdu.bmc.start();
  timeline.pass(1min);
  REQUIRE(pdu.web.passwords_seen > 0);
  if (kind == "it goes") pdu.bmc.stop();
  restart();
  pod.machine(4).bmc.start();
  CHECK(until([&] { return is_right(); }, 2min));
}

TEST_CASE_METHOD(Cabled<1>, "a PDU that names its maker on its chassis is not the only BMC") {
  Machine& pdu = pod.add_machine(1);
  pdu.web.serial = "";
  pdu.web.has_foreign_chassis = true;
  daemon.start();
  pod.machine(1).power_on();
  pdu.bmc.start();
  timeline.pass(2min);
  CHECK(!unit(1).bmc);
  pod.machine(1).bmc.start();
  CHECK(until([&] { return is_right(); }));
}

TEST_CASE_METHOD(Cabled<2>, "a wrong password on file makes no room for a stranger") {
  daemon.credentials.shared.bmc->password = "wrong";
  boot();
  timeline.pass(1min);
  Machine& other = pod.add_machine(2);
  other.bmc.start();
  wait_for_warning("stranger");
  CHECK(other.web.passwords_seen == 0);
}

TEST_CASE_METHOD(Ready<1>, "a stranger gets no password until it is accepted") {
  Machine& other = pod.add_machine(1);
  other.bmc.start();
  CHECK(has(wait_for_warning("stranger").fix, other.bmc.mac.str()));
  timeline.pass(1min);
  CHECK(other.web.passwords_seen == 0);
  CHECK(!daemon.model().state().bindings.at(management_link).at(other.bmc.mac).kept);
  run(api::Trust{other.bmc.mac.str()});
  CHECK(until([&] { return status().unassigned.at(0).serial == other.serial; }));
}

TEST_CASE_METHOD(Cabled<2>, "without a password, all that needs no login works") {
  const Credentials credentials = std::exchange(daemon.credentials, {});
  boot();
  timeline.pass(1min);
  CHECK(codes() == "no-password");
  CHECK((unit(1).gateway && unit(2).gateway && status().unassigned.size() == 2));
  CHECK(transformed(status().forwarding.ports, &api::Port::port) == std::vector{8092, 9900});

  pod.machine(1).web.delay = 4s;
  daemon.credentials = credentials;
  reload();
  REQUIRE(until([&] { return unit(2).bmc.has_value(); }));
  // It is the last one left, but its serial may yet show that it is another machine's.
  timeline.pass(1s);
  CHECK(!unit(1).bmc);
  CHECK(becomes_right());
}

TEST_CASE_METHOD(Ready<2>, "a BMC with a new MAC keeps its unit, its port and its address") {
  const api::Status before = status();
  Port& bmc = pod.machine(1).bmc;
  bmc.mac = test::mac(0x77);
  bmc.promised.reset();
  bmc.start();
  CHECK(has(wait_for_warning("machines-moving").message, bmc.mac.str()));
  REQUIRE(becomes_right(5min));
  CHECK(bmc.address == before.units[0].bmc->address);
  CHECK(status().forwarding == before.forwarding);
}

TEST_CASE_METHOD(Ready<1>, "no unit is ready, forwarded or switched on a contested address") {
  Port& intruder = pod.add_machine(1).gateway;
  intruder.take(*pod.machine(1).bmc.address);
  const std::string message = wait_for_warning("address-conflict").message;
  CHECK((has(message, intruder.mac.str()) && has(message, pod.machine(1).bmc.mac.str())));
  CHECK(states() == "degraded");
  CHECK(!daemon.model().report().forwarding.routes.contains(7800));
  CHECK(has(error_of([&] { run(api::SetPower{"1", false}); }), "another device"));
  intruder.stop();
  CHECK(becomes_right());
  CHECK(daemon.model().report().forwarding.routes.contains(7800));
}

TEST_CASE_METHOD(Ready<1>, "no unit is ready on a MAC that two BMCs use") {
  WebService& web = pod.machine(1).web;
  const WebService own = web;
  web.certificate = "the twin's";
  run(api::Discover{});
  wait_for_warning("certificate-changed");
  CHECK(web.passwords_seen == own.passwords_seen);
  web = own;
  wait_for_warning("duplicate-mac");
  CHECK(states() == "degraded");
}

}  // namespace gcipu::simulation
