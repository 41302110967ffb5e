#pragma once

#include <string>

#include "common/api/methods.hpp"
#include "ctl/client/status.hpp"
#include "ctl/terminal/table.hpp"

// The daemon's replies as text for people.
namespace gcipu {

std::string status_view(const api::Status& status);
std::string rack_view(const std::vector<api::Unit>& units);
std::string forwarding_view(const api::Forwarding& forwarding);
std::string warnings_view(const std::vector<api::Warning>& warnings);
std::string unit_view(const api::UnitDetails& details);
std::string leases_view(const api::ListLeases::Reply& reply);
std::string event_view(const api::Event& event);

/// Such as "3 of 4 machines ready".
std::string readiness(const api::Status& status);

/// A field of a reply as text that is safe for a terminal, or "-" if it is unknown.
std::string shown(const std::string& text);

template <typename T>
std::string shown(const T& value) {
  if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else {
    return fmt::to_string(value);
  }
}

template <typename T>
std::string shown(const std::optional<T>& value) {
  return value ? shown(*value) : "-";
}

Tone tone_of_state(std::string_view name);

/// The state of a pod, unit, part, link or lease, in its colour.
template <typename State>
Cell state_cell(const State& state) {
  return {shown(state), tone_of_state(shown(state))};
}

}  // namespace gcipu
