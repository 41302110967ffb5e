#pragma once

#include <fmt/core.h>

#include "common/api/records.hpp"
#include "common/api/warning.hpp"

namespace gcipu {

/// A row with the types of its arguments.
template <typename... Args>
struct WarningKind : WarningRow {
  constexpr WarningKind(const char* its_code, const char* its_message, const char* its_fix,
                        const WarningTraits& its_traits = {})
      : WarningRow{its_code, its_message, its_fix, its_traits} {}

  Warning operator()(Subject subject, const Args&... args) const {
    return {this, std::move(subject), fmt::vformat(message, fmt::make_format_args(args...)),
            fmt::vformat(fix, fmt::make_format_args(args...))};
  }
};

/// Every warning that the daemon can raise. Rows may share a code. A unit test formats each row,
/// and compares the codes with those in docs/warnings.md.
struct WarningTable {
  using Text = std::string_view;
  template <typename... Args>
  using Row = WarningKind<Args...>;
  using Action = api::Action;

  static constexpr WarningTraits notice{api::Severity::notice};
  static constexpr WarningTraits ordinary{api::Severity::warning};
  static constexpr WarningTraits critical{api::Severity::critical};
  static constexpr WarningTraits takes_unit_out{api::Severity::critical, Harm::takes_unit_out};
  static constexpr WarningTraits stops_pod{api::Severity::critical, Harm::stops_pod};

  /// Nothing is heard over a link that is not served.
  constexpr WarningTraits needing_link(const WarningTraits& traits) const {
    return traits.hidden_by(&link_missing, &link_refused, &link_unaddressed, &route_overlap);
  }
  /// All that can silence a BMC or a gateway.
  constexpr WarningTraits needing_management(const WarningTraits& traits) const {
    return needing_link(traits).hidden_by(&no_management_carrier, &no_switch_carrier, &new_machine,
                                          &unit_off, &chain_broken, &rack_cut_off, &rack_dark,
                                          &repair);
  }

  // The host.
  Row<Text> link_missing{
      "link-missing", "this host has no link named {0}",
      "check the name against `ip link`, correct the settings and run `gcctl reload`", critical};
  Row<Text, Text, Text> link_refused{
      "link-refused", "{0} is left alone: it {1}",
      "if this is the wrong link, correct the settings and run `gcctl reload`; otherwise {2}",
      critical};
  Row<Text, Text> link_shared{
      "link-shared", "{0} {1}",
      "remove that before the host next starts: the link would then be refused"};
  Row<Text, Text> link_renamed{
      "link-renamed", "{0} is now called {1}, and is served under that name",
      "put the new name in the settings and run `gcctl reload`; no address moves", notice};
  Row<Text> links_unreadable{"link-change-failed", "cannot read the host's links: {0}",
                             "it is tried again; if this lasts, restart the service"};
  Row<Text, Text, Text> link_change_failed{"link-change-failed", "cannot {0}: {1}", "{2}"};
  Row<Text, Text, Text> link_not_served{"link-change-failed", "{0} is not served: {1}", "{2}",
                                        critical};
  Row<Text, Prefix, Text> route_overlap{
      "route-overlap", "{0} is left alone: its slice {1} overlaps {2}",
      "set a \"subnet\" that this host does not route, or remove that route", critical};
  Row<Text, Prefix, Text> served_route_overlap{
      "route-overlap", "{0} is served, but its slice {1} overlaps {2}", route_overlap.fix};
  Row<Text> address_removed{
      "address-removed", "another program removed our address from {0}; it is put back",
      "run `direct-attach-setup install`, which marks the link as unmanaged, then `gcctl reload`"};
  Row<Text> pod_exposed{
      "pod-exposed",
      "this host routes packets from {0}, so that network can reach the machines directly",
      "run `sysctl net.ipv4.ip_forward=0`, or make the firewall's forward policy drop; our port "
      "forwarding needs neither"};
  Row<Text> no_management_carrier{
      "no-carrier", "{0}, the management link, has no carrier",
      "check that its cable is in the top machine, and that the machine has power",
      needing_link(critical)};
  Row<Text, int> no_rdma_carrier{"no-carrier", "{0}, unit {1}'s RDMA link, has no carrier",
                                 "check that the machine is on and that its RDMA cable is in",
                                 needing_link(takes_unit_out.offering(Action::locate)
                                                  .hidden_by(&no_switch_carrier, &new_machine,
                                                             &unit_off, &part_down, &repair))};
  Row<Text> no_switch_carrier{"no-carrier", "{0} has no carrier",
                              "check its cable, and that its switch is on", needing_link(critical)};
  Row<Text, Text> link_unaddressed{
      "link-refused", "{0} {1}, and an observer changes no link",
      "have the site's own settings bring it up, with an address on the pod's network", critical};

  Row<Text> notifier_failed{"notifier-failed", "a notifier has failed: {0}",
                            "mend it in /etc/gc-ipu-network/notify.d, and try it with `gcctl "
                            "notify --test`; what it has missed is sent again"};

  // Settings and state.
  Row<Text, Text> settings_refused{"settings-refused", "{0}", "{1}, then run `gcctl reload`"};
  Row<Text> change_pending{
      "change-pending", "the settings ask for changes that would stop a running job: {0}",
      "when no job runs, run `gcctl reload --allow-disruption`; or undo the edit",
      notice.offering(Action::reload)};
  Row<Text> moves_pending{
      "change-pending",
      "some parts are not at the addresses of their slots, and moving them would stop a running "
      "job: {0}",
      "when no job runs, run `gcctl reload --allow-disruption`; or correct the pins",
      notice.offering(Action::reload)};
  // RFC 2131 section 4.4.5: a client that has missed T2 waits half of the lease that it has left.
  Row<Text> machines_moving{
      "machines-moving", "the host keeps its old addresses until these have moved: {0}",
      "each moves when it next renews, usually within two minutes; restart any that does not, "
      "since it may wait for days if it uses BusyBox, or if the host has been away for five "
      "minutes",
      notice};
  Row<int, Mac, Ipv4, Ipv4> part_moving{"machines-moving",
                                        "a part of unit {0}, {1}, has yet to move from {2} to {3}",
                                        machines_moving.fix, notice};
  Row<Text> units_moving{"machines-moving",
                         "parts of these units have yet to move to their addresses: {0}",
                         machines_moving.fix, notice};
  Row<Text> credentials_exposed{"credentials-exposed", "every user can read {0}",
                                "run `chgrp gc-ipu {0} && chmod 0640 {0} && gcctl reload`"};
  Row<Text> state_damaged{"state-damaged", "{0}",
                          "check the units, pins and forwarding in `gcctl status`, then run "
                          "`gcctl reload` to clear this"};
  Row<Text, Text> state_not_saved{"state-not-saved", "{0}, so new devices get no lease",
                                  "make room in {1}, or make it writable"};
  Row<Text, Text> config_not_saved{"state-not-saved", "{0}", state_not_saved.fix,
                                   ordinary.hidden_by(&state_not_saved)};
  Row<Text, Text> history_not_saved{"history-not-saved", "{0}, so a restart would lose events",
                                    state_not_saved.fix,
                                    ordinary.hidden_by(&state_not_saved, &config_not_saved)};
  Row<Text, Text> maintenance{"maintenance", "{0}", "{1}", stops_pod};
  Row<Text, Text> units_locked{"maintenance", "{0}", "{1}"};
  Row<int, Text> pin_unmatched{
      "pin-unmatched", "unit {0} is pinned to {1}, which the pod does not have",
      "check the label; correct \"units\" in the settings, or run `gcctl unit unassign {0}`"};
  Row<int> no_master{"no-master", "the master, unit {0}, does not exist",
                     "set \"master_unit\" to a unit that does, and run `gcctl reload`"};

  // DHCP and ports.
  Row<Ipv4, Mac, Text> other_dhcp_server{
      "other-dhcp-server",
      "another DHCP server, {0} ({1}), answers on {2}, so new devices there get no offer from us",
      "check that this cable leads to the pod alone, or stop that server"};
  Row<Mac, Text, Ipv4, Text> address_conflict{"address-conflict",
                                              "{0} on {1} uses {2}, which belongs to {3}",
                                              "set that device to use DHCP, or unplug it"};
  Row<Mac, Text, Ipv4> host_address_taken{
      "address-conflict",
      "{0} on {1} has {2} already, so it is not added, and no lease is given there",
      "if that is the pod's manager, set \"role\" to \"observer\" here; otherwise free that "
      "address, "
      "or set other \"slices\"; then run `gcctl reload`",
      critical};
  Row<Mac, Text, Text> duplicate_mac{
      "duplicate-mac", "two BMCs answer in turn as {0}, with the certificates {1} and {2}",
      "find the two machines whose labels or settings have that MAC, and give one another"};
  Row<Text> pool_exhausted{"pool-exhausted",
                           "{0} has no address left, but those kept for the pod's own parts",
                           "unplug what does not belong in `gcctl leases`, or give the pod more "
                           "addresses; a machine that is pinned by its MACs always gets its own"};
  Row<Text, int, Text> port_in_use{"port-in-use", "{0}",
                                   "stop the program that `ss -ltnp sport = :{1}` shows{2}"};
  Row<Text> metrics_port_in_use{"port-in-use", "no metrics: {0}",
                                "set another \"metrics_listen\", and run `gcctl reload`"};
  Row<Text> no_external_link{
      "no-external-link", "nothing is forwarded: this host has no {0}",
      "set \"ext_net_if\" to the link to your site's network, and run `gcctl reload`"};

  // Machines.
  Row<int, Text, Text> part_down{
      "part-down", "no answer from unit {0}'s {1} since {2}",
      "check its power and its management cable; to replace it, run `rack_tool repair {0}`; to set "
      "it aside, `gcctl unit disable {0}`",
      needing_management(takes_unit_out.offering(Action::repair))};
  Row<int, Text, Mac> part_down_beside_newcomer{
      "part-down", "no answer from unit {0} since {1}, and a new BMC, {2}, has come since then",
      "if that is its replacement, run `rack_tool repair {0} --bmc-mac {2}`; otherwise check its "
      "power and its management cable",
      part_down.traits};
  Row<int, Text, Text> bmc_down{"part-down", part_down.message, part_down.fix,
                                needing_management(ordinary.offering(Action::repair))};
  Row<int, Text> rnic_down{
      "part-down", "no answer from unit {0}'s RNIC since {1}",
      "check its power and its RDMA cable; to replace it, run `rack_tool repair {0}`; to set it "
      "aside, `gcctl unit disable {0}`",
      needing_link(takes_unit_out.offering(Action::repair)
                       .hidden_by(&no_switch_carrier, &no_rdma_carrier, &new_machine, &unit_off,
                                  &part_down, &part_down_beside_newcomer, &rack_dark,
                                  &rack_without_rdma, &repair))};
  Row<int, Text, Text, Text, Text> chain_broken{
      "part-down", "no answer on the management cable from unit {0}{1} since {2}",
      "check {3}the management cable from {4} into unit {0}",
      needing_link(takes_unit_out.hidden_by(&no_management_carrier))};
  Row<int, Text> rack_cut_off{
      "part-down", "no answer from any BMC or gateway in rack {0} since {1}",
      "check its management switch, and the cables that lead there from this host",
      needing_link(takes_unit_out.hidden_by(&no_switch_carrier))};
  Row<int, Text> rack_dark{
      "part-down", rack_cut_off.message,
      "check its power, and its management switch, and the cables that lead there from this host",
      needing_link(takes_unit_out.hidden_by(&no_switch_carrier))};
  Row<int, Text> rack_without_rdma{
      "part-down", "no answer from any RNIC in rack {0} since {1}",
      "check its RDMA switch, and the cables that lead there from this host",
      needing_link(takes_unit_out.hidden_by(&no_switch_carrier))};
  Row<int> rack_unheard{
      "rack-unheard", "no RNIC in rack {0} has ever answered this host",
      "check that rack's RDMA switch and its cables; if this host is not cabled to it, add {0} to "
      "\"racks_out_of_reach\" in the settings and run `gcctl reload`"};
  Row<int, Text> parts_mismatched{"parts-mismatched", "unit {0} is not one machine: {1}",
                                  "check the label; correct \"units\" in the settings, or run "
                                  "`gcctl unit unassign {0}`, or pin "
                                  "its parts with `gcctl unit assign {0}`",
                                  takes_unit_out.offering(Action::unassign)};
  Row<int> unit_off{"unit-off", "unit {0} is powered off",
                    "run `gcctl power on {0}`, or `gcctl unit disable {0}`",
                    takes_unit_out.offering(Action::power_on).hidden_by(&new_machine, &repair)};
  Row<int, Text, Text, Text> cables_swapped{
      "cables-swapped", "unit {0}'s RDMA cable is in {1}, but belongs in {2}",
      "move it back, or accept it with `gcctl unit assign {0} {3} --link {1}`",
      takes_unit_out.offering(Action::locate).hidden_by(&new_machine, &unit_off)};
  Row<int, Text> new_machine{"new-machine", "a different machine answers on unit {0}'s cable, {1}",
                             "if it replaces the old one, run `rack_tool repair {0}`, or `gcctl "
                             "unit replace {0}` to give it only the place",
                             critical.offering(Action::repair)};
  Row<Text, Text, Text, Mac> unassigned{
      "unassigned", "{0} is in no unit: {1}",
      "if its machine is on and cabled, run `gcctl unit assign N --{2}-mac {3}`",
      ordinary.offering(Action::assign)};
  Row<Text, Text, Mac, Text> without_slots{
      "unassigned", "{0} {1} no slot",
      "run `direct-attach-setup import` with the machines' labels, or `direct-attach-setup "
      "install` at the rack; or place one with `gcctl unit assign N --{3}-mac {2}`",
      ordinary.offering(Action::assign)};
  Row<Text> not_admitted{"not-admitted",
                         "these units have parts that are known only by their addresses, and are "
                         "sent no password: {0}",
                         "if they are the pod's machines, run `gcctl unit trust {0}`"};
  Row<Text, Mac, Text> stranger{"stranger", "{0} ({1}) is one more than the pod has room for{2}",
                                "if it replaces a machine, run `gcctl unit replace N`; to accept "
                                "it beside the others, `gcctl unit trust {1}`",
                                ordinary.offering(Action::trust)};
  Row<Text, Mac, Text> other_maker{
      "stranger", "{0} ({1}) says that it is made by {2}, so it is sent no password",
      "unplug it; or, if a machine's label has that MAC, run `gcctl unit assign N --bmc-mac {1}`"};
  Row<Text> no_password{"no-password", "there is no BMC password, so serials cannot be read",
                        R"(put {{"bmc": {{"password": "..."}}}} in {0} and run `gcctl reload`)"};
  Row<Text, Text, Text> password_refused{
      "password-refused", "{0} did not accept the password, which is not tried again: {1}",
      "correct {2} and run `gcctl reload`, or retry once with `gcctl discover`",
      ordinary.offering(Action::discover)};
  Row<Text, Ipv4, Text> password_change_required{
      "password-change-required", "{0} wants its first password changed before it answers",
      "run `sudo rack_tool password rotate -d bmc`; or log in to {1} and change it, put the new "
      "one in {2} and run `gcctl reload`",
      ordinary.hidden_by(&duplicate_mac)};
  Row<Text, Mac> certificate_changed{
      "certificate-changed", "{0} presents a new certificate, so it is sent no password",
      "if it was upgraded, reset or renamed, run `gcctl unit trust {1}`",
      ordinary.offering(Action::trust).hidden_by(&duplicate_mac)};
  Row<Text, Mac> ssh_key_changed{
      "ssh-key-changed", "{0} presents a new SSH key, so no tool logs in to it",
      "if it was upgraded or reset, run `gcctl unit trust {1}`", ordinary.offering(Action::trust)};
  Row<int> upgrade_failed{
      "upgrade-failed", "the last write of unit {0}'s firmware was not verified",
      "do not force its standby image to boot; run `rack_tool upgrade --unit {0}`", takes_unit_out};
  Row<Text> logins_unanswered{
      "bmc-unreadable", "{0} did not answer two logins",
      "it is tried every 20 minutes, so that its account cannot lock; `gcctl discover` tries it "
      "now",
      ordinary.offering(Action::discover).hidden_by(&duplicate_mac)};
  Row<Text, Text> bmc_unreadable{
      "bmc-unreadable", "cannot read {0}: {1}",
      "it is asked again; if this lasts once it has booted, restart the BMC",
      ordinary.offering(Action::discover)
          .hidden_by(&duplicate_mac, &logins_unanswered, &certificate_changed,
                     &password_change_required)};
  Row<Text, Mac> no_serial{
      "no-serial", "{0} reports no real serial",
      "it is asked again; or join it with `gcctl unit assign N --bmc-mac {1}`",
      ordinary.offering(Action::assign).hidden_by(&duplicate_mac, &bmc_unreadable)};
  Row<Text, Text, Mac, Mac> duplicate_serial{
      "duplicate-serial", "{0} has the serial {1}, as has the BMC {2}",
      "join it by its label with `gcctl unit assign N --bmc-mac {3}`",
      ordinary.offering(Action::assign)};

  // Sensors.
  Row<int, Text, Text, Text> sensor_warning{
      "sensor-warning", "unit {0}'s {1} {2}",
      "check {3}; `gcctl sensors {0}` shows the other readings", ordinary.offering(Action::locate)};
  Row<int, Text, Text, Text> sensor_critical{
      "sensor-critical",
      "unit {0}'s {1} {2}",
      "check {3} now, since the machine may shut down; `gcctl sensors {0}` shows the other "
      "readings",
      {api::Severity::critical, Harm::may_take_unit_out, Action::locate}};
  // A machine has spare fans and a spare supply.
  Row<int, Text, Text, Text> spare_part_critical{sensor_critical.code, sensor_critical.message,
                                                 sensor_warning.fix, sensor_warning.traits};
  Row<Text, int> sensors_capped{"sensors-capped",
                                "{0} despite critical sensors, since sensors alone may take out "
                                "only {1} of the pod's machines",
                                "check the room's cooling now; stop new jobs with `gcctl unit "
                                "disable`, or put a sensor that lies in \"ignored_sensors\"",
                                critical};
  Row<int, Text, Text> fan_stopped{"fan-stopped", "unit {0}'s fan {1} {2}",
                                   "reseat or replace that fan before the machine overheats",
                                   ordinary.offering(Action::locate)};
  Row<int, Text, Text> power_supply_failed{
      "power-supply-failed", "unit {0}'s power supply {1} {2}",
      "check its cord and its outlet, and then reseat or replace it",
      ordinary.offering(Action::locate)};
  Row<int, Text, Text> sensor_missing{
      "sensor-missing", "unit {0}'s {1} {2}",
      "reseat or replace that part; if it has gone for good, add it to \"ignored_sensors\""};
  Row<int, Text> log_unreadable{"log-unreadable", "cannot read unit {0}'s event log: {1}",
                                "it is asked for again; if this lasts, clear the log on the BMC's "
                                "own page, or restart the BMC"};
  Row<int, Text> sensors_unreadable{"sensors-unreadable", "cannot read unit {0}'s sensors: {1}",
                                    "they are asked for again; if this lasts, restart the BMC"};

  Row<int, int, Text> ipu_error{
      "ipu-error",
      "unit {0}'s IPU {1} is in error: {2}",
      "run `gcctl power cycle {0}`; if it comes back, replace the machine with `rack_tool repair "
      "{0}`",
      {api::Severity::critical, Harm::may_take_unit_out, Action::power_cycle}};

  // PCIe IPUs.
  Row<int, Text> card_ipu_error{
      "ipu-error", "the PCIe IPU {0} is in error: {1}",
      "run Graphcore's `gc-reset -d {0}`; if it comes back, replace the card", critical};
  Row<Text> card_missing{
      "card-missing", "the PCIe IPU at {0} has vanished",
      "look for its address in `dmesg`, and power-cycle the host; if it was taken out, run `gcctl "
      "card forget {0}`",
      critical};
  Row<Text> card_without_driver{
      "card-no-driver", "the PCIe IPU at {0} has no driver",
      "run `sudo modprobe ipu_driver`; after a new kernel, build Graphcore's driver again first",
      critical};
  Row<Text> card_without_node{"card-no-device-node", "the PCIe IPU at {0} has no device node",
                              "look for its address in `dmesg`, and load ipu_driver again",
                              critical};
  Row<Text, int, int> card_narrow{"card-narrow-link",
                                  "the PCIe IPU at {0} has {1} of its {2} lanes, so it is slow",
                                  "power the host off, and reseat that card and its riser"};
  Row<> no_cards{"no-cards", "this host has no pod and no PCIe IPU",
                 "see whether `lspci -d 1d95:` lists any, or correct \"fabric\" in the settings",
                 stops_pod};

  // V-IPU.
  Row<int> master_disabled{
      "master-disabled",
      "unit {0} is disabled, but it is the master, which runs V-IPU's controller",
      "run `gcctl unit enable {0}`, or choose another with `sudo direct-attach-setup install "
      "--master N`",
      stops_pod.offering(Action::enable)};
  Row<Text> controller_down{
      "controller-down", "the V-IPU controller does not answer on {0}",
      "run `sudo direct-attach-setup install`, which starts it and keeps a sound partition",
      stops_pod.offering(Action::install)};
  Row<int> ipuof_down{"ipuof-down",
                      "IPUoF does not answer on unit {0}'s RNIC, so no job can use it",
                      "run `gcctl power cycle {0}`", takes_unit_out.offering(Action::power_cycle)};
  Row<Text, Text> vipu_outdated{"vipu-outdated", "V-IPU must be set up again: {0}",
                                "when no job runs, run `sudo direct-attach-setup install{1}`",
                                takes_unit_out};
  Row<Text, Text, Text> not_in_vipu{
      "not-in-vipu", "{0}{1}",
      "a machine at the address of an agent joins by itself, after a trial; for any other, run "
      "`sudo direct-attach-setup install{2}` when no job runs",
      takes_unit_out};
  Row<Text, Text> agent_mismatch{"agent-mismatch", "{0}, and the controller is on {1}",
                                 "run `rack_tool upgrade` with the release that has V-IPU {1}, or "
                                 "install the controller of the machines' version",
                                 takes_unit_out};

  // Coming back into service.
  Row<int, Text, Text> repair{"repair",
                              "unit {0} is under repair, which {1} began at {2}",
                              "run `rack_tool repair {0}` to go on; to keep the machine that is "
                              "there, `gcctl unit enable {0}`",
                              {api::Severity::warning, Harm::none, Action::repair}};
  Row<Text> recovering{
      "recovering", "{0}, and will return to service after a trial",
      "wait up to three minutes; if this lasts, run `rack_tool tend`, which says why", notice};
  Row<int, Text> trial_failed{"trial-failed", "unit {0} answers, but {1}",
                              "it is tried again; if this lasts, run `gcctl power cycle {0}`, or "
                              "`rack_tool repair {0}` to replace it",
                              critical.offering(Action::power_cycle)};
  Row<int, int, Text> quarantined{"quarantined",
                                  "unit {0} has failed {1} times in a day, the last time with: {2}",
                                  "see `gcctl history {0}`; replace it with `rack_tool repair "
                                  "{0}`, or mend it and run `gcctl unit enable {0}`",
                                  critical.offering(Action::enable)};
};

/// Makes a warning, as in `warn.unit_off({.unit = 3}, 3)`.
inline constexpr WarningTable warn;

/// Whether a warning that the API has shown has a row's code.
inline bool is_warning(const api::Warning& warning, const WarningRow& row) {
  return warning.code == row.code;
}

inline bool has_warning(const api::Status& status, const WarningRow& row) {
  return std::ranges::any_of(status.warnings, [&](auto& one) { return is_warning(one, row); });
}

}  // namespace gcipu
