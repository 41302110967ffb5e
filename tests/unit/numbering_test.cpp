#include "daemon/model/machines/numbering.hpp"
#include "common/text/serial.hpp"
#include "daemon/model/machines/assembly.hpp"
#include "daemon/model/machines/health.hpp"
#include "tests/unit/helpers.hpp"

using namespace gcipu;
using namespace gcipu::test;

namespace {

std::string serial(size_t machine) { return fmt::format("8204721-{:04}", machine); }
Mac bmc_of(size_t machine) { return mac(200 - machine); }
Mac gateway_of(size_t machine) { return mac(machine * 7 % 50); }

struct CabledRack {
  std::vector<std::string> links = settings_for(3).rnic;
  Devices devices;
  Units units;
  std::vector<Pin> pins;

  Device& add(const Mac& address, Role role) {
    Device& device = devices[address];
    device.role = role;
    device.presence.state = PartState::up;
    return device;
  }
  void add_bmc(size_t machine) {
    add(bmc_of(machine), Role::bmc).identity.serial = serial(machine);
  }
  void add_gateway(size_t machine, size_t cable, bool names_serial = true) {
    Device& gateway = add(gateway_of(machine), Role::gateway);
    gateway.identity.cable = links.at(cable - 1);
    if (names_serial) gateway.identity.labels = {fmt::format("{:04}.0002.8204721", machine)};
  }
  void settle() {
    match_serials(devices);
    admit_devices(devices, units, pins);
    units = number_by_cables(units, links, pins, devices);
    for (Unit& unit : units) {
      if (unit.bmc && unit.gateway && unit.home_link.empty()) unit.home_link = unit.link;
    }
  }
  void fill(bool names_serials = true) {
    settle();
    for (size_t machine = 1; machine <= 3; ++machine) {
      add_bmc(machine);
      add_gateway(machine, machine, names_serials);
    }
    settle();
  }
  bool holds(size_t number, size_t machine) const {
    const Unit& unit = units.at(number - 1);
    return unit.has(bmc_of(machine)) && unit.has(gateway_of(machine));
  }
};

}  // namespace

TEST_CASE("in whatever order parts arrive, none is ever in the wrong unit") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    CabledRack rack;
    rack.settle();
    std::vector<size_t> parts{0, 1, 2, 3, 4, 5};
    while (!parts.empty()) {
      std::swap(parts[dice.below(parts.size())], parts.back());
      const size_t machine = parts.back() / 2 + 1;
      parts.back() % 2 == 0 ? rack.add_bmc(machine) : rack.add_gateway(machine, machine);
      parts.pop_back();
      rack.settle();
      for (const Unit& unit : rack.units) {
        const auto own = static_cast<size_t>(unit.number);
        REQUIRE((!unit.bmc || unit.bmc->mac == bmc_of(own)));
        REQUIRE((!unit.gateway || unit.gateway->mac == gateway_of(own)));
      }
    }
    REQUIRE((rack.holds(1, 1) && rack.holds(2, 2) && rack.holds(3, 3)));
  }
}

TEST_CASE_METHOD(CabledRack, "with no evidence nothing is paired, until only one pair is left") {
  fill(/*names_serials=*/false);
  CHECK(std::ranges::none_of(units, [](const Unit& unit) { return unit.bmc.has_value(); }));
  pins = {{.unit = 1, .serial = serial(1)}};
  settle();
  CHECK((holds(1, 1) && !units[1].bmc && !units[2].bmc));
  pins.push_back({.unit = 3, .bmc_mac = bmc_of(3)});
  settle();
  CHECK((holds(2, 2) && units[1].bmc->evidence == Evidence::elimination));
}

TEST_CASE_METHOD(CabledRack, "the last BMC is paired only once it has shown a serial of our form") {
  for (size_t machine = 1; machine <= 3; ++machine) add_gateway(machine, machine);
  add_bmc(1);
  add_bmc(2);
  Device& last = add(bmc_of(3), Role::bmc);
  last.login.state = LoginState::stranger;
  settle();
  settle();
  CHECK((last.trust.admitted && !units[2].bmc));
  last.login.state = LoginState::ok;
  last.reading.is_awaited = true;
  settle();
  CHECK(!units[2].bmc);
  last.reading.is_awaited = false;
  settle();
  CHECK(!units[2].bmc);
  last.identity.serial = serial(3);
  devices[gateway_of(3)].identity.labels.clear();
  settle();
  CHECK(holds(3, 3));
}

TEST_CASE_METHOD(CabledRack, "numbers follow machines when cables are swapped") {
  fill();
  std::swap(devices[gateway_of(1)].identity.cable, devices[gateway_of(2)].identity.cable);
  settle();
  CHECK((holds(1, 1) && holds(2, 2)));
  CHECK(misplaced_on(units[0], devices) == "r2");
  CHECK(!misplaced_on(units[2], devices));
}

TEST_CASE_METHOD(CabledRack, "a pin renumbers whole machines") {
  fill();
  pins = {{.unit = 1, .serial = serial(3)}};
  settle();
  CHECK((holds(1, 3) && holds(2, 2) && holds(3, 1)));
  CHECK((units[0].link == "r3" && !misplaced_on(units[0], devices)));
}

TEST_CASE_METHOD(CabledRack,
                 "a newcomer neither takes a unit nor is admitted, even with a copied serial") {
  fill();
  add(mac(999), Role::bmc).identity.serial = serial(2);
  add_gateway(9, 2);
  devices[gateway_of(2)].identity.cable.clear();
  settle();
  CHECK(holds(2, 2));
  CHECK((!devices[mac(999)].trust.admitted && !devices[gateway_of(9)].trust.admitted));
}

TEST_CASE_METHOD(CabledRack, "a gateway that names several machines proves nothing") {
  add_bmc(2);
  add_gateway(1, 1);
  devices[gateway_of(1)].identity.labels.push_back(serial(2));
  settle();
  CHECK(!units[0].bmc);
}

TEST_CASE("a placeholder is no serial") {
  for (const char* text : {"", " ", "N/A", "Unknown", "0000000-0000", "0123456789", "12\x1b[2J"}) {
    CHECK(real_serial(text).empty());
  }
  CHECK(real_serial(" 820182-0002 ") == "820182-0002");
  CHECK(serial_labels("# x=\"8204721-0009\"\nm{a=\"\\\"\",b=\"8204721-0001\"} 1\nm{c=\"") ==
        std::vector<std::string>{"8204721-0001"});
}
