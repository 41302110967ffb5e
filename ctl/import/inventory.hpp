#pragma once

#include <functional>

#include "common/error.hpp"
#include "common/settings.hpp"

// What a site's own files say about its pod: a DHCP server's configuration, or a CSV of labels.
namespace gcipu {

inline constexpr size_t max_inventory_bytes = size_t{2} << 20;
inline constexpr size_t max_inventory_files = 2048;

struct SourceLine {
  std::string file;
  int number = 0;
  /// How the line starts, for a message.
  std::string text;

  std::string str() const;
  [[noreturn]] void fail(const std::string& cause, const std::string& fix = "correct it") const;
};

template <typename T>
struct Located {
  SourceLine line;
  T value;
};

struct FixedLease : FixedHost {
  SourceLine line;
  /// The MTU that the server sends with this lease.
  std::optional<Located<int>> mtu;
};

struct UnusedLine {
  SourceLine line;
  std::string reason;
  /// The line gives a device an address, so its server cannot be stopped without loss.
  bool gives_address = false;
};

struct Inventory {
  std::vector<Located<Pin>> labels;
  std::vector<FixedLease> leases;
  std::vector<Located<Prefix>> subnets;
  /// The addresses that are leased to any device that asks.
  std::vector<Located<Range>> ranges;
  std::vector<Located<int>> mtus;
  std::vector<Located<Ipv4>> ntp_servers;
  bool serves_dns = false;
  std::vector<UnusedLine> unused;
};

/// Gives the readers their files, and bounds how much a chain of includes can bring in.
class Sources {
 public:
  virtual ~Sources() = default;

  /// Returns the text as UTF-8 with plain line ends. `from` is the line that names the file.
  std::string text_of(const std::string& path, const SourceLine* from = nullptr);
  /// The paths of the files in a folder, or nothing if `path` is not a folder.
  virtual std::optional<std::vector<std::string>> files_in(const std::string& path) const;

 protected:
  virtual std::optional<std::string> bytes_of(const std::string& path) const;

 private:
  std::vector<std::string> read_;
  size_t bytes_ = 0;
};

/// A relative path is taken to lie beside the file that names it.
std::string path_beside(const SourceLine& line, const std::string& path);
/// DHCP servers also take a MAC whose bytes lack their leading zeros, such as 0:1b:21:a:b:c.
Mac read_server_mac(const SourceLine& line, const std::string& text);
Ipv4 read_address(const SourceLine& line, const std::string& text);
Located<Range> read_range(const SourceLine& line, const std::string& first,
                          const std::string& last);
Located<Prefix> read_subnet(const SourceLine& line, const std::string& address,
                            const std::string& mask);
Located<int> read_mtu(const SourceLine& line, const std::string& text);

// Each of these throws an Error that names the line.
Inventory read_dhcpd_conf(const std::string& path, const std::string& text, Sources& sources);
Inventory read_dnsmasq_conf(const std::string& path, const std::string& text, Sources& sources);
Inventory read_labels_csv(const std::string& path, const std::string& text);
/// Tells the three formats apart by their content.
Inventory read_inventory(const std::string& path, Sources& sources);

}  // namespace gcipu
