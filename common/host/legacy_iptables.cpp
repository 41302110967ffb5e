#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstddef>
#include <cstring>
#include <string_view>
#include <vector>

#include "common/files/fd.hpp"
#include "common/host/exposure.hpp"

// This comes last, since the kernel's headers give way to the C library's only in this order.
#include <linux/netfilter_ipv4/ip_tables.h>

namespace gcipu {
namespace {

constexpr std::string_view filter_table = "filter";

/// The kernel has checked the sizes and offsets of every rule.
bool drops_everything(const char* rule) {
  ipt_entry entry{};
  std::memcpy(&entry, rule, sizeof entry);
  const ipt_ip any_packet{};
  if (entry.target_offset != sizeof entry ||
      std::memcmp(&entry.ip, &any_packet, sizeof any_packet) != 0)
    return false;
  const char* target = rule + entry.target_offset;
  const std::string_view name = target + offsetof(xt_entry_target, u.user.name);
  if (!name.empty()) return name == "REJECT";
  int verdict = 0;
  std::memcpy(&verdict, target + sizeof(xt_entry_target), sizeof verdict);
  return verdict == -NF_DROP - 1;
}

}  // namespace

bool legacy_forward_chain_drops() {
  // Asking would load the module, so a host that has not loaded it is not asked.
  if (access("/sys/module/iptable_filter", F_OK) < 0) return false;
  const Fd fd(socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW));
  ipt_getinfo info{};
  filter_table.copy(info.name, filter_table.size());
  socklen_t size = sizeof info;
  if (getsockopt(fd.get(), IPPROTO_IP, IPT_SO_GET_INFO, &info, &size) < 0) return false;

  ipt_get_entries request{};
  filter_table.copy(request.name, filter_table.size());
  request.size = info.size;
  std::vector<char> reply(sizeof request + info.size);
  std::memcpy(reply.data(), &request, sizeof request);
  size = static_cast<socklen_t>(reply.size());
  if (getsockopt(fd.get(), IPPROTO_IP, IPT_SO_GET_ENTRIES, reply.data(), &size) < 0) return false;

  // The policy is stored as one more rule, at the chain's end.
  const char* rules = reply.data() + sizeof request;
  for (size_t at = info.hook_entry[NF_INET_FORWARD]; at <= info.underflow[NF_INET_FORWARD];) {
    if (drops_everything(rules + at)) return true;
    uint16_t length = 0;
    std::memcpy(&length, rules + at + offsetof(ipt_entry, next_offset), sizeof length);
    at += length;
  }
  return false;
}

}  // namespace gcipu
