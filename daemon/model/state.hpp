#pragma once

#include <set>

#include "common/api/records.hpp"
#include "common/settings/settings.hpp"
#include "daemon/dhcp/binding.hpp"
#include "daemon/model/machines/unit.hpp"
#include "daemon/model/story.hpp"
#include "daemon/plan/link_review.hpp"

namespace gcipu {

/// A machine that V-IPU was set up with, known by its gateway, and the addresses that it had then.
struct VipuMember {
  /// The number that the machine had last.
  int unit = 0;
  Mac gateway;
  std::optional<Ipv4> rnic;
  /// Version 0.2.0 did not store it.
  std::optional<Ipv4> gateway_address;
};
BOOST_DESCRIBE_STRUCT(VipuMember, (), (unit, gateway, rnic, gateway_address))

/// What the daemon knows about the pod. Only the Model changes it. Links are named as in the plan.
struct State {
  WantedLinks links;
  std::map<std::string, dhcp::Bindings> bindings;
  /// The links that have been swept by ARP, so that their bindings are known to be complete.
  std::set<std::string> swept;
  Devices devices;
  /// They are in the order of their MACs.
  std::vector<Rnic> rnics;
  Units units;
  /// The pins from `gcctl unit assign`. The settings may have others.
  std::vector<Pin> pins;
  /// These pins of the settings name machines that have been replaced, and count no longer.
  std::vector<Pin> retired_pins;
  std::vector<api::Repair> repairs;
  /// The choice made with `gcctl forward`.
  std::optional<bool> forwarding;
  std::optional<api::Release> release;
  std::optional<api::Maintenance> maintenance;
  /// It is not set until the daemon has learnt whether V-IPU is set up, and is empty if it is not.
  std::optional<std::vector<VipuMember>> vipu;
  /// As a tool last listed them, and when that was.
  std::vector<api::Partition> partitions;
  std::optional<std::string> partitions_listed;
  /// It rises with each change to `partitions`, so that copies need no comparing. It is not stored.
  uint64_t partitions_revision = 0;
  /// The model of each PCIe IPU that has been seen, by its address.
  std::map<std::string, std::string> cards;
  /// The salt for login_tag().
  std::string salt;
  Story story;

  dhcp::Bindings& management_bindings() { return bindings[links.plan.management().name]; }
  /// Returns null if the unit has no RNIC.
  const Rnic* rnic_of(const Unit& unit) const {
    if (!unit.rnic) return nullptr;
    const auto namesakes = std::ranges::lower_bound(rnics, unit.rnic->mac, {}, &Rnic::mac);
    for (auto rnic = namesakes; rnic != rnics.end() && rnic->mac == unit.rnic->mac; ++rnic) {
      if (rnic->cable == unit.link) return &*rnic;
    }
    return nullptr;
  }
};

}  // namespace gcipu
