#include "daemon/metrics/exposition.hpp"

#include "common/base/names.hpp"
#include "common/text/json.hpp"

namespace gcipu {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

class Page {
 public:
  void family(std::string_view name, const char* help) {
    name_ = fmt::format("gcipu_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }

  template <typename Number>
  void sample(const Labels& labels, Number value) {
    text_ += name_;
    char separator = '{';
    for (const auto& [name, text] : labels) {
      // Labels are printable ASCII, for which JSON's escapes are Prometheus's.
      text_ += fmt::format("{}{}={}", std::exchange(separator, ','), name, to_text(text));
    }
    using Printed = std::conditional_t<std::is_floating_point_v<Number>, double, uint64_t>;
    text_ += fmt::format("{} {}\n", labels.empty() ? "" : "}", static_cast<Printed>(value));
  }

  std::string text() && { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

/// What the page is made from.
struct Figures {
  Report report;
  std::map<std::string, size_t> bindings;
  api::ListSensors::Reply sensors;
  std::vector<api::Vitals> vitals;
  std::remove_cvref_t<decltype(std::declval<RdmaWatch>().errors())> rdma_errors;
  dhcp::Counters dhcp;
  std::map<uint16_t, size_t> open_flows;
  std::map<uint16_t, TrafficCounters> traffic;
  std::vector<api::Ipu> ipus;
  std::map<int, double> joules;
};

void add_units(Page& page, const Report& report) {
  page.family("pod_state", "1 for the state that the pod is in.");
  for (const auto& [state, name] : enumerators<PodState>)
    page.sample({{"state", name}}, state == report.status.state);
  page.family("unit_info", "Each unit's serial and RDMA link.");
  for (const api::Unit& unit : report.status.units) {
    page.sample({{"unit", std::to_string(unit.unit)},
                 {"serial", unit.serial.value_or("")},
                 {"link", unit.rnic.link.value_or("")}},
                1);
  }
  page.family("unit_state", "1 for the state that a unit is in.");
  for (const api::Unit& unit : report.status.units) {
    for (const auto& [state, name] : enumerators<UnitState>)
      page.sample({{"unit", std::to_string(unit.unit)}, {"state", name}}, state == unit.state);
  }
  page.family("unit_in_service", "Whether a new job may use a unit.");
  for (const api::Unit& unit : report.status.units)
    page.sample({{"unit", std::to_string(unit.unit)}}, !unit.out_of_service);
  page.family("unit_out_of_service", "1 for the reason that keeps new jobs off a unit.");
  for (const api::Unit& unit : report.status.units) {
    if (unit.out_of_service)
      page.sample({{"unit", std::to_string(unit.unit)}, {"code", unit.out_of_service->code}}, 1);
  }
  const api::Capacity& capacity = report.status.capacity;
  page.family("capacity_ipus",
              "IPUs: all, in service, free, and in the largest partition that fits.");
  page.sample({{"kind", "total"}}, capacity.total);
  page.sample({{"kind", "usable"}}, capacity.usable);
  if (capacity.free) page.sample({{"kind", "free"}}, *capacity.free);
  if (capacity.largest) page.sample({{"kind", "largest"}}, *capacity.largest);
  page.family("partitions_broken", "How many partitions have lost a machine.");
  page.sample({}, std::ranges::count_if(report.status.partitions,
                                        [](auto& one) { return one.broken.has_value(); }));
  page.family("part_up", "Whether a unit's BMC, gateway or RNIC answers.");
  for (const api::Unit& unit : report.status.units) {
    const auto add = [&](const char* name, const std::optional<api::Part>& part) {
      page.sample({{"unit", std::to_string(unit.unit)}, {"part", name}},
                  part && part->state == PartState::up);
    };
    add("bmc", unit.bmc);
    add("gateway", unit.gateway);
    add("rnic", unit.rnic);
  }
}

void add_links(Page& page, const Figures& figures) {
  const auto for_each_link = [&](const char* name, const char* help, auto value_of) {
    page.family(name, help);
    for (const LinkStatus& link : figures.report.links)
      page.sample({{"link", link.shown_name()}, {"role", name_of(link.plan.role)}}, value_of(link));
  };
  for_each_link("link_up", "Whether a link is served and has a carrier.",
                [](const LinkStatus& link) { return link.state == LinkState::up; });
  for_each_link("link_carrier_changes_total", "Times that a link's carrier came or went.",
                [](const LinkStatus& link) { return link.nic.carrier_changes; });
  for_each_link(
      "dhcp_bindings", "Addresses that are bound or offered on a link.",
      [&](const LinkStatus& link) { return value_or_empty(figures.bindings, link.plan.name); });
}

void add_cards(Page& page, const std::vector<api::Card>& cards) {
  page.family("card_state", "1 for the state that a PCIe IPU is in.");
  for (const api::Card& card : cards) {
    for (const auto& [state, name] : enumerators<api::CardState>)
      page.sample({{"card", card.address}, {"model", card.model}, {"state", name}},
                  state == card.state);
  }
  page.family("card_link_lanes", "How many lanes a PCIe IPU's link has.");
  for (const api::Card& card : cards) {
    if (card.link_width) page.sample({{"card", card.address}}, *card.link_width);
  }
}

void add_sensors(Page& page, const api::ListSensors::Reply& readings) {
  const auto labels_of = [](const api::Sensor& sensor) -> Labels {
    return {{"unit", std::to_string(sensor.unit)}, {"sensor", sensor.name}};
  };
  constexpr std::array families{std::pair{SensorKind::temperature, "sensor_temperature_celsius"},
                                std::pair{SensorKind::fan, "sensor_fan_rpm"},
                                std::pair{SensorKind::power, "sensor_power_watts"},
                                std::pair{SensorKind::voltage, "sensor_voltage_volts"},
                                std::pair{SensorKind::current, "sensor_current_amperes"}};
  for (const auto& [kind, name] : families) {
    page.family(name, "A reading. One that is unknown is left out.");
    for (const api::Sensor& sensor : readings.sensors) {
      if (sensor.kind == kind && sensor.value) page.sample(labels_of(sensor), *sensor.value);
    }
  }
  page.family("sensor_state", "0 if a sensor is ok, 1 if unknown, 2 on a warning, 3 if critical.");
  for (const api::Sensor& sensor : readings.sensors) page.sample(labels_of(sensor), sensor.state);
  page.family("pod_power_watts", "The power that the measured machines draw.");
  if (readings.total_power) page.sample({}, *readings.total_power);
  page.family("pod_power_machines", "How many machines are in that sum.");
  page.sample({}, readings.machines_measured);
}

void add_ipus(Page& page, const std::vector<api::Ipu>& ipus) {
  const auto add = [&](const char* name, const char* help, auto value_of) {
    page.family(name, help);
    for (const api::Ipu& ipu : ipus) {
      if (const auto value = std::invoke(value_of, ipu))
        page.sample({{"unit", ipu.unit ? std::to_string(*ipu.unit) : "pcie"},
                     {"ipu", std::to_string(ipu.index)}},
                    *value);
    }
  };
  add("ipu_state", "0 if an IPU is ok, 1 if unknown, 2 if in error.",
      [](const api::Ipu& ipu) { return std::optional(ipu.state); });
  add("ipu_utilisation_percent", "How busy an IPU is.", &api::Ipu::utilisation);
  add("ipu_temperature_celsius", "The temperature of an IPU's die.", &api::Ipu::temperature);
}

void add_health(Page& page, const Figures& figures) {
  page.family("unit_power_watts", "The power that one machine draws.");
  for (const api::Vitals& machine : figures.vitals) {
    if (machine.power) page.sample({{"unit", std::to_string(machine.unit)}}, *machine.power);
  }
  page.family("unit_energy_joules_total", "The energy that one machine has been seen to draw.");
  for (const auto& [unit, joules] : figures.joules)
    page.sample({{"unit", std::to_string(unit)}}, joules);
  page.family("sensor_fault", "1 for each warning that stands about a sensor or a power supply.");
  for (const Warning& warning : figures.report.warnings) {
    if (warning.subject.sensor.empty()) continue;
    page.sample({{"unit", std::to_string(warning.subject.unit.value_or(0))},
                 {"sensor", warning.subject.sensor},
                 {"code", warning.row->code}},
                1);
  }
  page.family("rdma_errors_total", "An error counter of the host's RDMA port.");
  for (const auto& [link, counts] : figures.rdma_errors) {
    for (const auto& [name, count] : counts)
      page.sample({{"link", link}, {"counter", name}}, count);
  }
  page.family("check_level", "0 if the pod is healthy, 1 on a warning, 2 if no job could run.");
  page.sample({}, figures.report.check.level);
}

void add_dhcp(Page& page, const dhcp::Counters& counters) {
  const auto add = [&](const char* label, const std::vector<api::Counter>& counts) {
    for (const auto& [name, count] : counts) page.sample({{label, name}}, count);
  };
  page.family("dhcp_received_total", "DHCP messages received.");
  add("type", counters.list_received());
  page.family("dhcp_sent_total", "DHCP messages sent.");
  add("type", counters.list_sent());
  page.family("dhcp_dropped_total", "DHCP packets that got no answer.");
  add("reason", counters.list_dropped());
}

void add_forwards(Page& page, const Figures& figures) {
  const api::Forwarding& forwarding = figures.report.status.forwarding;
  page.family("forwarding_enabled", "Whether port forwarding is on.");
  page.sample({}, forwarding.enabled);
  const auto labels_of = [](const api::Port& port) -> Labels {
    return {{"port", std::to_string(port.port)},
            {"unit", std::to_string(port.unit)},
            {"service", name_of(port.service)}};
  };
  page.family("forward_listening", "Whether a forwarded port is open.");
  for (const api::Port& port : forwarding.ports) page.sample(labels_of(port), port.listening);
  page.family("forward_open_connections", "Connections that are being relayed.");
  for (const api::Port& port : forwarding.ports)
    page.sample(labels_of(port),
                value_or_empty(figures.open_flows, static_cast<uint16_t>(port.port)));
  const auto add = [&](const char* label, const char* value, uint64_t TrafficCounters::*count) {
    for (const auto& [port, counters] : figures.traffic)
      page.sample({{"port", std::to_string(port)}, {label, value}}, counters.*count);
  };
  page.family("forward_connections_total",
              "Connections accepted, refused, or accepted and failed.");
  add("outcome", "accepted", &TrafficCounters::accepted);
  add("outcome", "refused", &TrafficCounters::refused);
  add("outcome", "failed", &TrafficCounters::failed);
  page.family("forward_bytes_total", "Bytes relayed.");
  add("direction", "to-machine", &TrafficCounters::bytes_to_machine);
  add("direction", "from-machine", &TrafficCounters::bytes_from_machine);
}

std::string metrics_text(const Figures& figures) {
  const Report& report = figures.report;
  Page page;
  page.family("build_info", "The daemon's version.");
  page.sample({{"version", product_version()}}, 1);
  add_units(page, report);
  add_links(page, figures);
  add_cards(page, report.status.cards);
  add_sensors(page, figures.sensors);
  add_health(page, figures);
  add_ipus(page, figures.ipus);
  add_dhcp(page, figures.dhcp);
  add_forwards(page, figures);

  std::map<std::string, size_t> by_code;
  for (const api::Warning& warning : report.status.warnings) ++by_code[warning.code];
  page.family("warnings", "Warnings that stand now.");
  for (const auto& [code, count] : by_code) page.sample({{"code", code}}, count);
  return std::move(page).text();
}

std::string targets_text(const std::vector<api::Unit>& units, const std::string& host) {
  Json groups = Json::array();
  for (const api::Unit& unit : units) {
    if (!unit.gateway || unit.state == UnitState::disabled) continue;
    const Json labels{{"__metrics_path__", gateway_metrics_path(unit.unit)},
                      {"instance", fmt::format("{}/units/{}", host, unit.unit)},
                      {"unit", std::to_string(unit.unit)},
                      {"serial", unit.serial.value_or("")}};
    groups.push_back({{"targets", Json::array({host})}, {"labels", labels}});
  }
  return to_text(groups, 1) + "\n";
}

}  // namespace

PageWriter metrics_page(const Model& model, const RelayThread::Traffic& traffic) {
  Figures figures{model.report(),         {},
                  model.sensors().list(), model.sensors().vitals(),
                  model.rdma().errors(),  model.counters(),
                  traffic.open_flows,     traffic.counters,
                  model.ipus().ipus,      model.meter().joules()};
  for (const auto& [link, bindings] : model.state().bindings)
    figures.bindings[link] = bindings.size();
  return [figures = std::move(figures)] { return metrics_text(figures); };
}

PageWriter gateway_targets(const Report& report, const std::string& host) {
  return [units = report.status.units, host] { return targets_text(units, host); };
}

std::string gateway_metrics_path(int unit) { return fmt::format("/units/{}/metrics", unit); }

}  // namespace gcipu
