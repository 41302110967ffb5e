#pragma once

#include "common/text/json_fwd.hpp"
#include "ctl/host/import/inventory.hpp"

// Has our replies carry the options that the old server's did.
namespace gcipu {

/// Returns our own address on that network, if the address is on one of ours.
std::optional<Prefix> slice_around(const Settings& settings, Ipv4 address);

/// Whether the settings give this MAC this address.
bool keeps_lease(const Settings& settings, const FixedLease& lease);

/// Adds to the settings the options of each lease that they keep, and those of the newcomers.
/// `checked` is what the settings say now.
void keep_options(Json& settings, const Settings& checked, const Inventory& inventory);

/// The first option that a client has from the old server, and would not have from us.
std::optional<Located<std::string>> find_lost_option(const Settings& settings,
                                                     const Inventory& inventory);

/// The first line whose clients are told that this host is their DNS server.
const SourceLine* find_user_of_own_dns(const Settings& settings, const Inventory& inventory);

}  // namespace gcipu
