#pragma once

#include <functional>

#include "common/api/records.hpp"
#include "common/api/schema.hpp"
#include "common/bus/sdbus.hpp"

namespace gcipu::bus {

/// The object's properties. The members have D-Bus's names, which are capitalised.
struct Properties {
  std::string Version;
  api::PodState State{};
  Prefix Subnet;
  size_t UnitsExpected = 0;
  int64_t UnitsReady = 0;
  bool ForwardingEnabled = false;
  std::vector<api::Unit> Units;
  std::vector<api::Link> Links;
  std::vector<api::Warning> Warnings;
};
API_FIELDS(Properties, Version, State, Subnet, UnitsExpected, UnitsReady, ForwardingEnabled, Units,
           Links, Warnings)

Properties properties_of(const api::Status& status);

/// Puts the methods, the properties and the signal on `object`. `on_get` writes one property.
void export_interface(sdbus::IObject& object, const std::vector<const api::Method*>& methods,
                      const std::function<void(const api::Method&, sdbus::MethodCall)>& on_call,
                      const std::function<void(const api::Field&, sdbus::Message&)>& on_get);

}  // namespace gcipu::bus
