#pragma once

#include <array>
#include <cstddef>

namespace gcipu::dhcp {

/// Why a packet got no answer. Each has a counter, and docs/dhcp.md explains them.
enum class Drop {
  bad_ip_header,
  fragment,
  bad_udp_header,
  bad_checksum,
  too_short,
  too_long,
  bad_cookie,
  bad_options,
  not_ethernet,
  bad_client_mac,
  bootp,
  bad_message_type,
  foreign_relay,
  bad_request,
  chose_other_server,
  other_server_present,
  not_its_address,
  pool_exhausted,
  cable_in_use,
  sweep_queue_full,
  reply_too_long,
  not_saved,
  send_failed,
};

inline constexpr std::array drop_names{
    "bad-ip-header",
    "fragment",
    "bad-udp-header",
    "bad-checksum",
    "too-short",
    "too-long",
    "bad-cookie",
    "bad-options",
    "not-ethernet",
    "bad-client-mac",
    "bootp",
    "bad-message-type",
    "foreign-relay",
    "bad-request",
    "chose-other-server",
    "other-server-present",
    "not-its-address",
    "pool-exhausted",
    "cable-in-use",
    "sweep-queue-full",
    "reply-too-long",
    "not-saved",
    "send-failed",
};
static_assert(drop_names.size() == static_cast<size_t>(Drop::send_failed) + 1);

inline const char* name_of(Drop drop) { return drop_names.at(static_cast<size_t>(drop)); }

}  // namespace gcipu::dhcp
