#pragma once

#include <functional>

#include "common/api.hpp"
#include "common/bus/sdbus.hpp"
#include "common/json_fwd.hpp"

namespace gcipu::bus {

inline constexpr const char* event_signal = "Event";

const api::Fields& property_fields();
/// The value of each property, by name, from a reply of GetStatus.
Json properties_of(const Json& status);

/// Puts the API's methods, the properties and the signal on `object`.
void export_interface(sdbus::IObject& object,
                      const std::function<void(const api::Method&, sdbus::MethodCall)>& on_call,
                      const Json& properties);

}  // namespace gcipu::bus
