#pragma once

#include "tests/scenarios/scenario.hpp"

namespace gcipu::simulation {

/// A ready pod whose sensors have been read.
struct Watched : Ready<2> {
  Watched() { timeline.pass(2min); }

  WebService& web = pod.machine(2).web;

  std::optional<double>& value_of(const std::string& name) {
    return find_by(web.sensors, &SensorReading::name, name)->value;
  }
  api::Sensor shown(const std::string& name) const {
    const auto all = daemon.model().sensors().list().sensors;
    return *find_where(all,
                       [&](const api::Sensor& one) { return one.unit == 2 && one.name == name; });
  }
  void begin_rotation() {
    daemon.credentials.parts[pod.machine(2).bmc.mac] = {"root", bmc_password, "the new one"};
    reload();
  }
  api::ChangeBmcPassword change() { return {pod.machine(2).bmc.mac.str()}; }
};

}  // namespace gcipu::simulation
