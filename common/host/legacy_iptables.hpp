#pragma once

namespace gcipu {

/// Whether the FORWARD chain of the iptables that came before nftables drops by default, by its
/// policy or by a rule that rejects everything. It needs CAP_NET_ADMIN and CAP_NET_RAW.
bool legacy_forward_chain_drops();

}  // namespace gcipu
