#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/enums.hpp"
#include "common/net/address.hpp"

namespace gcipu {

/// What a warning is about. It tells two warnings of one code apart, and fills the log's fields.
struct Subject {
  /// The link's name in the plan.
  std::string link;
  std::optional<Mac> mac;
  std::optional<Ipv4> address;
  std::optional<int> unit;
  /// The number of a port or of a pin. The log has no field for these.
  int number = 0;
  std::string sensor;
  /// The PCI address of a PCIe IPU.
  std::string card;

  auto operator<=>(const Subject&) const = default;
};

/// What a warning does to jobs. Our reading of sensors is unproven, so they may take out only a
/// share of the pod.
enum class Harm { none, may_take_unit_out, takes_unit_out, stops_pod };

struct WarningRow;

/// What follows from a warning, beside its words.
struct WarningTraits {
  api::Severity severity = api::Severity::warning;
  Harm harm = Harm::none;
  std::optional<api::Action> action;
  /// The warning is hidden while one of these is shown and covers it. Unused places are null.
  std::array<const WarningRow*, 13> causes{};

  constexpr WarningTraits offering(api::Action offer) const {
    return {severity, harm, offer, causes};
  }
  template <typename... Rows>
  constexpr WarningTraits hidden_by(const Rows*... rows) const {
    WarningTraits more = *this;
    auto place = std::ranges::find(more.causes, nullptr);
    ((*place++ = rows), ...);
    return more;
  }
};

/// One row of warning_table.hpp. Its message and its fix are formats that share the arguments.
struct WarningRow {
  const char* code;
  const char* message;
  const char* fix;
  WarningTraits traits;
};

/// Something that is wrong now. It lasts as long as its cause. warning_table.hpp makes them all.
struct Warning {
  const WarningRow* row = nullptr;
  Subject subject;
  std::string message;
  std::string fix;
  /// The link over which it was found, by its name in the plan.
  std::string found_on;
  /// The units that it speaks for, if it is about a rack or a chain of them.
  std::vector<int> units;
  /// How far a sensor is past its limit, as a share of that limit.
  double excess = 0;

  Warning on_link(std::string link) && {
    found_on = std::move(link);
    return std::move(*this);
  }
  Warning for_units(std::vector<int> numbers) && {
    units = std::move(numbers);
    return std::move(*this);
  }
  /// Whether it is about the thing that `other` is about, or about what that thing depends on.
  bool covers(const Warning& other) const {
    return subject == other.subject || (!subject.link.empty() && subject.link == other.found_on) ||
           std::find(units.begin(), units.end(), other.subject.unit) != units.end();
  }
};

using Warnings = std::vector<Warning>;

}  // namespace gcipu
