#include <arpa/inet.h>
#include <netinet/ip_icmp.h>
#include <poll.h>

#include "common/base/clock.hpp"
#include "common/files/fd.hpp"
#include "common/net/link_binding.hpp"
#include "common/net/wire.hpp"
#include "ctl/cmd/doctor/checks.hpp"

namespace gcipu {

bool answers_echo(const Facts& facts, const std::string& link, Ipv4 target, int packet_bytes) {
  constexpr size_t ip_header_bytes = 20;
  constexpr int tries = 3;
  Fd fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, IPPROTO_ICMP));
  const size_t skipped = fd ? 0 : ip_header_bytes;
  if (!fd) fd = Fd(socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMP));
  const sockaddr_in to{AF_INET, 0, {htonl(target.value)}, {}};
  if (!fd) throw CannotCheck{"only root may send the probe here"};
  bind_to_link_as_user(fd.get(), link, facts.control_path);
  if (connect(fd.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) < 0) return false;
  // The rest of the packet is zero, so the checksum is the complement of the type.
  wire::Bytes request{ICMP_ECHO, 0, static_cast<uint8_t>(~ICMP_ECHO), 0xff};
  request.resize(static_cast<size_t>(packet_bytes) - ip_header_bytes);
  wire::Bytes reply(request.size() + ip_header_bytes + 1);
  for (int attempt = 0; attempt < tries; ++attempt) {
    send(fd.get(), request.data(), request.size(), 0);
    const Time deadline = Clock::now() + std::chrono::milliseconds(400);
    for (pollfd wait{fd.get(), POLLIN, 0}; Clock::now() < deadline; poll(&wait, 1, 50)) {
      const ssize_t size = recv(fd.get(), reply.data(), reply.size(), MSG_DONTWAIT);
      if (size == static_cast<ssize_t>(skipped + request.size()) &&
          reply[skipped] == ICMP_ECHOREPLY)
        return true;
    }
  }
  return false;
}

}  // namespace gcipu
