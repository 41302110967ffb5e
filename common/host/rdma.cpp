#include "common/host/rdma.hpp"

#include <array>
#include <set>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"
#include "common/text/text.hpp"

namespace gcipu {
namespace {

/// The first group is InfiniBand's own. The second is from the drivers mlx5 and rxe.
constexpr std::array error_counters{"counters/link_downed",
                                    "counters/link_error_recovery",
                                    "counters/port_rcv_errors",
                                    "counters/port_xmit_discards",
                                    "counters/symbol_error",
                                    "hw_counters/duplicate_request",
                                    "hw_counters/implied_nak_seq_err",
                                    "hw_counters/local_ack_timeout_err",
                                    "hw_counters/out_of_buffer",
                                    "hw_counters/out_of_seq_request",
                                    "hw_counters/out_of_sequence",
                                    "hw_counters/packet_seq_err",
                                    "hw_counters/retry_exceeded_err",
                                    "hw_counters/rnr_nak_retry_err",
                                    "hw_counters/rx_icrc_encapsulated"};

}  // namespace

std::vector<std::string> with_links_below(const std::string& link) {
  constexpr std::string_view prefix = "lower_";
  std::vector<std::string> links{link};
  for (const std::string& entry : names_in("/sys/class/net/" + link)) {
    if (entry.starts_with(prefix)) append(links, with_links_below(entry.substr(prefix.size())));
  }
  return links;
}

std::string rdma_device_of(const std::string& link) {
  for (const std::string& port : with_links_below(link)) {
    const std::string folder = fmt::format("/sys/class/net/{}/device/infiniband/", port);
    if (const auto devices = names_in(folder); !devices.empty()) return folder + devices.front();
    // A soft-RoCE device belongs to no card, and names its link itself.
    for (const std::string& name : names_in("/sys/class/infiniband")) {
      std::string device = "/sys/class/infiniband/" + name;
      if (peek(device + "/parent") == port) return device;
    }
  }
  return {};
}

RdmaErrors rdma_errors_of(const std::string& link) {
  std::set<std::string> ports;
  for (const std::string& member : with_links_below(link)) {
    const std::string device = rdma_device_of(member);
    // One device may have a port for each of a card's links.
    const auto index = parse_integer(peek(fmt::format("/sys/class/net/{}/dev_port", member)));
    if (!device.empty()) ports.insert(fmt::format("{}/ports/{}/", device, index.value_or(0) + 1));
  }
  RdmaErrors errors;
  for (const std::string& port : ports) {
    for (const std::string path : error_counters) {
      if (const auto count = parse_integer(peek(port + path)); count >= 0)
        errors[path.substr(path.find('/') + 1)] += static_cast<uint64_t>(*count);
    }
  }
  return errors;
}

}  // namespace gcipu
