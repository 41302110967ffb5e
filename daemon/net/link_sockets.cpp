#include "daemon/net/link_sockets.hpp"

#include "common/base/containers.hpp"
#include "common/net/sockets.hpp"
#include "daemon/dhcp/datagram.hpp"

namespace gcipu {

LinkSockets::Sockets::Sockets(Loop& loop, const std::string& link,
                              const effect::ServeLinks::Nic& nic, const Submit& submit)
    : index(nic.index), arp(loop, link, index, Protocol::arp, submit) {
  if (!nic.with_dhcp) return;
  dhcp.emplace(loop, link, index, Protocol::dhcp, submit);
  udp_port = absorb_udp(dhcp::server_port, nic.name);
}

void LinkSockets::start(const effect::ServeLinks& wanted) {
  std::erase_if(links_, [&](const auto& entry) {
    const auto* nic = find_value(wanted.links, entry.first);
    return nic == nullptr || nic->index != entry.second.index ||
           nic->with_dhcp != entry.second.dhcp.has_value();
  });
  input::LinksFailed failed;
  std::string failures;
  for (const auto& [link, nic] : wanted.links) {
    try {
      links_.try_emplace(link, loop_, link, nic, submit_);
    } catch (const Error& error) {
      failed.failures.emplace(link, error);
      failures += link + error.what();
    }
  }
  if (std::exchange(last_failures_, failures) != failures) submit_(std::move(failed));
}

void LinkSockets::start(const effect::SendFrame& frame) {
  if (frame.protocol != Protocol::arp) return send(frame);
  unsent_arp_.push_back(frame);
  if (!next_batch_.is_set()) next_batch_.after({}, [this] { send_some_arp(); });
}

/// A large pod's parts are asked by the thousand, and DHCP must get its turn in between.
void LinkSockets::send_some_arp() {
  constexpr int batch = 128;
  for (int i = 0; i < batch && !unsent_arp_.empty(); ++i, unsent_arp_.pop_front())
    send(unsent_arp_.front());
  if (!unsent_arp_.empty()) next_batch_.after({}, [this] { send_some_arp(); });
}

void LinkSockets::send(const effect::SendFrame& frame) const {
  const Sockets* sockets = find_value(links_, frame.link);
  const bool is_sent =
      sockets != nullptr && (frame.protocol == Protocol::arp ? sockets->arp : sockets->dhcp.value())
                                .send(frame.to, frame.payload);
  if (!is_sent && frame.reply) submit_(input::ReplyNotSent{*frame.reply});
}

}  // namespace gcipu
