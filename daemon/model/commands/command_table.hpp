#pragma once

#include <boost/mp11/list.hpp>
#include <variant>

#include "common/api/methods.hpp"

// Every command that the Model takes, with the rules that come before its own. The front ends serve
// each API method that is listed here, and commands.hpp has the function that carries it out.
namespace gcipu::input {

struct Reload;

/// It changes only what this host alone knows.
inline constexpr unsigned observer_may = 1U << 0;
inline constexpr unsigned refused_under_lock = 1U << 1;
/// Its answer says so if V-IPU must be set up again.
inline constexpr unsigned changes_cluster = 1U << 2;
/// It names the units that it has changed to the Outbox. After any other, the whole pod is
/// assessed.
inline constexpr unsigned keeps_layout = 1U << 3;

template <typename Request, unsigned Traits = 0>
struct Rule {
  static constexpr unsigned traits = Traits;
};

// clang-format off
using CommandTable = boost::mp11::mp_list<
    Rule<api::AssignUnit,        refused_under_lock | changes_cluster>,
    Rule<api::ReassignUnit,      refused_under_lock | changes_cluster>,
    Rule<api::UnassignUnit,      refused_under_lock | changes_cluster>,
    Rule<api::VacateUnit,        refused_under_lock | changes_cluster>,
    Rule<api::ReplaceUnit,       refused_under_lock | changes_cluster>,
    Rule<api::SetUnitEnabled,    observer_may | changes_cluster | keeps_layout>,
    Rule<api::DisableUnit,       observer_may | changes_cluster | keeps_layout>,
    Rule<api::SetPower,          refused_under_lock>,
    Rule<api::Locate,            refused_under_lock>,
    Rule<api::ChangeBmcPassword, refused_under_lock>,
    Rule<api::Trust,             observer_may>,
    Rule<api::OfferHostKey,      observer_may>,
    Rule<api::ForgetLease,       observer_may>,
    Rule<api::ForgetCard,        observer_may>,
    Rule<api::Discover,          observer_may>,
    Rule<api::ReadBmcs,          observer_may>,
    Rule<api::BeginSurvey,       observer_may>,
    Rule<api::RecordAccess,      observer_may>,
    Rule<api::RecordPartitions,  observer_may | keeps_layout>,
    Rule<api::HoldUnits,         observer_may>,
    Rule<api::RecordAgents,      observer_may | keeps_layout>,
    Rule<api::RecordIpus,        observer_may>,
    Rule<api::RecordJobFault,    observer_may | keeps_layout>,
    Rule<Reload,                 observer_may>,
    Rule<api::SetForwarding>,
    Rule<api::SetVipuUnits>,
    Rule<api::SetRelease>,
    Rule<api::BeginMaintenance>,
    Rule<api::LockUnits>,
    Rule<api::BeginRepair>,
    Rule<api::RecordPassedOver,  keeps_layout>,
    Rule<api::EndMaintenance>,
    Rule<api::BeginWrite>,
    Rule<api::EndWrite>,
    Rule<api::AllowRepin>>;
// clang-format on

template <typename... Request, unsigned... Traits>
std::variant<Request...> any_request(boost::mp11::mp_list<Rule<Request, Traits>...>);

/// The traits of each command, by its index in Command::Action.
inline constexpr auto command_traits = []<typename... Rules>(boost::mp11::mp_list<Rules...>) {
  return std::array{Rules::traits...};
}(CommandTable());

}  // namespace gcipu::input
