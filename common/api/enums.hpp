#pragma once

#include "common/base/enum.hpp"

// The enums whose names are on the wire. docs/api.md says what each state means.
namespace gcipu::api {

BOOST_DEFINE_ENUM_CLASS(FabricKind, direct, switched, none)
BOOST_DEFINE_ENUM_CLASS(HostRole, manager, observer)
BOOST_DEFINE_ENUM_CLASS(PodState, waiting, ready, degraded, maintenance)
BOOST_DEFINE_ENUM_CLASS(UnitState, incomplete, ready, degraded, off, disabled, writing,
                        write_failed)
BOOST_DEFINE_ENUM_CLASS(PartState, down, booting, up)
BOOST_DEFINE_ENUM_CLASS(Role, bmc, gateway, rnic)
BOOST_DEFINE_ENUM_CLASS(LinkState, missing, refused, no_carrier, up)
BOOST_DEFINE_ENUM_CLASS(LinkRole, management, rdma)
BOOST_DEFINE_ENUM_CLASS(LeaseState, offered, bound, held, released, expired, moving)
BOOST_DEFINE_ENUM_CLASS(WriteState, writing, failed)
BOOST_DEFINE_ENUM_CLASS(Power, off, on)
BOOST_DEFINE_ENUM_CLASS(Service, bmc, web, envoy)
BOOST_DEFINE_ENUM_CLASS(Level, info, warning, error)
BOOST_DEFINE_ENUM_CLASS(CardState, ok, narrow_link, no_device_node, no_driver, missing)
BOOST_DEFINE_ENUM_CLASS(SensorKind, temperature, fan, power, voltage, current)
/// They are in order, from best to worst.
BOOST_DEFINE_ENUM_CLASS(SensorState, ok, unknown, warning, critical)
/// They are in order, from best to worst.
BOOST_DEFINE_ENUM_CLASS(Severity, notice, warning, critical)
/// They are in order, from best to worst.
BOOST_DEFINE_ENUM_CLASS(IpuState, ok, unknown, error)
/// What a front end can offer beside a warning. docs/warnings.md says what each one does.
BOOST_DEFINE_ENUM_CLASS(Action, power_on, power_cycle, enable, disable, replace, assign, trust,
                        locate, reload, discover, repair, unassign, install)
/// Each one's value is the exit status that Nagios gives it.
BOOST_DEFINE_ENUM_CLASS(CheckLevel, ok, warning, critical, unknown)

/// How the last attempt to read a BMC ended, or why none was made. With `unanswered`, the BMC did
/// not reply to the login, so the password may be right.
BOOST_DEFINE_ENUM_CLASS(LoginState, untried, ok, no_password, refused, must_change_password,
                        certificate_changed, stranger, unanswered)

/// Names a role in a sentence: "BMC", "gateway", "RNIC", or "device" while it is unknown.
inline const char* noun_for(std::optional<Role> role) {
  return role ? std::array{"BMC", "gateway", "RNIC"}.at(static_cast<size_t>(*role)) : "device";
}

inline const char* symbol_for(SensorKind kind) {
  constexpr std::array symbols{"C", "RPM", "W", "V", "A"};
  const auto index = static_cast<size_t>(kind);
  return index < symbols.size() ? symbols.at(index) : "";
}

// Lets argument-dependent lookup find it from a namespace that has a name_of of its own.
using gcipu::name_of;  // NOLINT(misc-unused-using-decls)

}  // namespace gcipu::api
