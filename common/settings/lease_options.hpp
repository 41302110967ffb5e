#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/net/address.hpp"
#include "common/text/json_fwd.hpp"

// The DHCP options that the settings add to a lease, such as a router.
namespace gcipu {

class Value;

using OptionValue = std::vector<uint8_t>;
/// Each value is as it goes on the wire, under its code.
using LeaseOptions = std::map<int, OptionValue>;

inline constexpr size_t max_lease_options = 64;
inline constexpr size_t max_lease_option_bytes = 1024;

namespace option_code {
inline constexpr int mask = 1;
inline constexpr int routers = 3;
inline constexpr int name_servers = 6;
inline constexpr int host_name = 12;
inline constexpr int domain_name = 15;
inline constexpr int mtu = 26;
inline constexpr int broadcast = 28;
inline constexpr int ntp_servers = 42;
/// This lists the options that a client gets even if it does not ask for them.
inline constexpr int unasked = 55;
/// These three are fields of the message, and no options.
inline constexpr int next_server = 256;
inline constexpr int boot_file = 257;
inline constexpr int server_name = 258;
}  // namespace option_code

struct OptionKind {
  int code;
  /// The name that dhcp-options(5) gives it, with underscores.
  std::string_view name;
  /// A letter for each field: I for an address, t for text, D for a list of domains, and 1, 2 or 4
  /// for a number of that many bytes. A star at the end lets the fields repeat.
  std::string_view format;
};

/// These return null for an option that has no name.
const OptionKind* option_named(std::string_view name);
const OptionKind* option_numbered(int code);
std::string option_name(int code);
/// Whether the option steers the exchange itself, as the lease time does, and so is ours to set.
bool is_protocol_option(int code);
/// Why no reply could carry these options, or an empty string.
std::string fault_in(const LeaseOptions& options);

void put_number(OptionValue& value, int64_t number, size_t bytes);
/// Returns false if `name` is no domain name.
bool put_domain(OptionValue& value, std::string_view name);
/// Reads bytes such as 1:0a:ff.
std::optional<OptionValue> parse_hex_bytes(std::string_view text);
OptionValue value_of(const std::vector<Ipv4>& addresses);
std::vector<Ipv4> addresses_in(const OptionValue& value);
/// Each option of `more` replaces that of `options`.
void overlay(LeaseOptions& options, const LeaseOptions& more);

/// Reads every key of an object but `other_key`.
LeaseOptions read_lease_options(const Value& object, std::string_view other_key = {});
Json options_json(const LeaseOptions& options);

/// One entry of the setting "dhcp_options".
struct OptionRule {
  /// A kind of part, "newcomers", or else the range or the MAC below as text.
  std::string target;
  std::optional<Range> range;
  std::optional<Mac> mac;
  LeaseOptions options;

  bool operator==(const OptionRule&) const = default;
};

}  // namespace gcipu
