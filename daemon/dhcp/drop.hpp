#pragma once

#include "common/base/enum.hpp"

namespace gcipu::dhcp {

/// Why a packet got no answer. Each has a counter, and docs/dhcp.md explains them.
BOOST_DEFINE_ENUM_CLASS(Drop, bad_ip_header, fragment, bad_udp_header, bad_checksum, too_short,
                        too_long, bad_cookie, bad_options, not_ethernet, bad_client_mac, bootp,
                        bad_message_type, foreign_relay, bad_request, chose_other_server,
                        other_server_present, not_its_address, pool_exhausted, cable_in_use,
                        sweep_queue_full, reply_too_long, not_saved, send_failed)

using gcipu::name_of;  // NOLINT(misc-unused-using-decls)

}  // namespace gcipu::dhcp
