#pragma once

#include "daemon/model/watch/readings.hpp"
#include "tests/simulation/port.hpp"

namespace gcipu::simulation {

inline constexpr const char* bmc_password = "the BMCs' password";

/// How a BMC's web service behaves, and what has been done to it.
struct WebService {
  enum class Mode { answers, stopped, stalls };

  Mode mode = Mode::answers;
  std::string serial;
  std::string certificate;
  std::string firmware = "2.8.0";
  std::string foreign_maker;
  bool has_foreign_chassis = false;
  std::string password = bmc_password;
  bool drops_logins = false;
  /// It confirms a new password, and does not take it.
  bool keeps_password = false;
  /// It takes a login, and then refuses it for a page of its health.
  bool refuses_a_page = false;
  /// Each step of a visit takes this long.
  Duration delay = 40ms;

  std::vector<SensorReading> sensors{
      {"ipu0", SensorKind::temperature, 55, {.high = 90}, {.high = 99}},
      {"fan0", SensorKind::fan, 9000},
      {.name = "ps0_input_power", .kind = SensorKind::power, .value = 400, .supply = "ps0"},
      {.name = "ps1_input_power", .kind = SensorKind::power, .value = 400, .supply = "ps1"}};
  /// While this is set, no sensor can be read.
  std::string sensor_trouble;
  std::vector<BmcLogEntry> log;
  /// While this is set, the log cannot be read.
  std::string log_trouble;

  int health_reads = 0;
  int passwords_seen = 0;
  int failed_logins = 0;
  int power_requests = 0;
  bool locator_is_lit = false;
};

/// An IPU-Machine. Its BMC runs on mains power, and switches the gateway and the RNIC.
class Machine {
 public:
  Machine(Timeline& timeline, size_t id) : timeline_(timeline), boot_(timeline) {
    web.serial = serial = fmt::format("8204721-{:04}", id);
    web.certificate = "certificate of " + serial;
    rnic.also_answers_for = &gateway;
    for (Port* port : ports()) {
      port->mac.bytes[2] = static_cast<uint8_t>(id >> 8);
      port->mac.bytes[5] = static_cast<uint8_t>(id);
    }
  }

  void plug_in() {
    bmc.start();
    power_on();
  }

  void unplug() {
    bmc.stop();
    power_off();
  }

  void power_on() {
    if (std::exchange(is_on, true)) return;
    for (Port* port : {&gateway, &rnic})
      boot_.after(timeline_.up_to(3s), [port] { port->start(); });
    on_power_change();
  }

  void power_off() {
    is_on = false;
    boot_.cancel();
    gateway.stop();
    rnic.stop();
    on_power_change();
  }

  std::array<Port*, 3> ports() { return {&bmc, &gateway, &rnic}; }

 private:
  /// The order of the MACs must say nothing about which parts belong together.
  Port new_port(uint8_t kind) {
    return {timeline_, {{2, 0, 0, static_cast<uint8_t>(timeline_.below(256)), kind, 0}}};
  }

  Timeline& timeline_;
  Timers boot_;

 public:
  Port bmc = new_port(1);
  Port gateway = new_port(2);
  Port rnic = new_port(3);
  WebService web;
  std::string serial;
  bool is_on = false;
  bool metrics_name_serial = true;
  std::set<uint16_t> closed_ports;
  /// These five are what the V-IPU controller finds.
  bool runs_agent = true;
  bool runs_controller = true;
  bool has_bad_ipu = false;
  std::string vipu_version = "1.18.1";
  std::string ipuof_version = "1.12.0";
  std::function<void()> on_power_change;

  /// Its place in the racks, counted from the bottom, or 0 once it has been taken out.
  int position = 0;
  /// The host's link that its RDMA cable is in. It is empty while the cable is out.
  std::string rdma_link;
};

}  // namespace gcipu::simulation
