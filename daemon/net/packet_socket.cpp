#include "daemon/net/packet_socket.hpp"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/error.hpp"
#include "common/net/sockets.hpp"

namespace gcipu {
namespace {

constexpr size_t max_frame_bytes = 9216;
constexpr int frames_per_turn = 64;
/// This holds a frame from every part of the largest pod.
constexpr int receive_buffer_bytes = 4 << 20;
/// TP_STATUS_CSUM_VALID. Before Linux 4.1 it is never set, and we check the sum ourselves.
constexpr uint32_t checksum_checked = 1 << 7;

/// Keeps UDP to port 67 or 68, and of a fragmented datagram only the first piece.
void keep_only_dhcp(int fd) {
  std::array<sock_filter, 10> program{{
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 9),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 0, 7),
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 6),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 0x1fff, 5, 0),
      BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
      BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 67, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 68, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, max_frame_bytes),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  const sock_fprog filter{program.size(), program.data()};
  check_syscall(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter),
                "filter a packet socket");
}

sockaddr_ll link_address(int link_index, uint16_t ethertype) {
  return {.sll_family = AF_PACKET, .sll_protocol = htons(ethertype), .sll_ifindex = link_index};
}

Fd open_socket(int link_index, uint16_t ethertype) {
  // With no protocol it receives nothing until it is filtered and bound.
  Fd fd(socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd && errno == EPERM)
    throw Error("cannot open a packet socket", "run the daemon as root, or give it CAP_NET_RAW");
  check_syscall(fd.get(), "open a packet socket");
  if (ethertype == ETH_P_IP) keep_only_dhcp(fd.get());
  set_option(fd.get(), SOL_PACKET, PACKET_AUXDATA, 1);
  if (!set_option(fd.get(), SOL_SOCKET, SO_RCVBUFFORCE, receive_buffer_bytes))
    set_option(fd.get(), SOL_SOCKET, SO_RCVBUF, receive_buffer_bytes);
  const sockaddr_ll address = link_address(link_index, ethertype);
  check_syscall(bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
                "bind a packet socket");
  return fd;
}

bool checksum_known_good(msghdr& message) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != PACKET_AUXDATA) return false;
  tpacket_auxdata data{};
  std::memcpy(&data, CMSG_DATA(header), sizeof data);
  return (data.tp_status & (TP_STATUS_CSUMNOTREADY | checksum_checked)) != 0;
}

}  // namespace

PacketSocket::PacketSocket(Loop& loop, std::string link, int link_index, Protocol protocol,
                           Submit submit)
    : link_(std::move(link)),
      link_index_(link_index),
      protocol_(protocol),
      ethertype_(protocol == Protocol::arp ? ETH_P_ARP : ETH_P_IP),
      submit_(std::move(submit)),
      socket_(loop, open_socket(link_index, ethertype_)) {
  socket_.whenever_readable([this] { read_some(); });
}

void PacketSocket::read_some() const {
  std::array<uint8_t, max_frame_bytes> buffer;
  for (int i = 0; i < frames_per_turn; ++i) {
    sockaddr_ll from{};
    iovec part{buffer.data(), buffer.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(tpacket_auxdata))> control{};
    msghdr message{&from, sizeof from, &part, 1, control.data(), control.size(), 0};
    const ssize_t size = recvmsg(socket_.fd(), &message, 0);
    if (size < 0) return;
    // These are another VLAN's frames, or other hosts' while someone captures on the link.
    if (from.sll_pkttype == PACKET_OTHERHOST || from.sll_pkttype == PACKET_OUTGOING) continue;
    submit_(input::FrameReceived{link_, protocol_, wire::mac(from.sll_addr, 0),
                                 wire::View(buffer).first(static_cast<size_t>(size)),
                                 checksum_known_good(message)});
  }
}

bool PacketSocket::send(const Mac& to, wire::View payload) const {
  sockaddr_ll address = link_address(link_index_, ethertype_);
  address.sll_halen = ETH_ALEN;
  std::ranges::copy(to.bytes, std::begin(address.sll_addr));
  return sendto(socket_.fd(), payload.data(), payload.size(), 0,
                reinterpret_cast<const sockaddr*>(&address), sizeof address) >= 0;
}

}  // namespace gcipu
