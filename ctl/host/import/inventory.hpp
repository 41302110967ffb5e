#pragma once

#include <functional>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/host/kernel_view.hpp"
#include "common/settings/settings.hpp"

// What a site's own files say about its pod: a DHCP server's configuration, or a CSV of labels.
namespace gcipu {

inline constexpr size_t max_inventory_bytes = size_t{2} << 20;
inline constexpr size_t max_inventory_files = 2048;
/// A server adds to its leases all the time, and a site's list of names may be long.
inline constexpr size_t max_database_bytes = size_t{64} << 20;
/// This many hosts may be read, and as many subnets, ranges and the like.
inline constexpr size_t max_inventory_items = 16384;
inline constexpr size_t max_inventory_depth = 32;
inline constexpr size_t max_unused_lines = 1000;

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

/// In the options of these two, the address 0.0.0.0 stands for the server's own.
struct FixedLease : FixedHost {
  SourceLine line;
};

struct ServedRange {
  SourceLine line;
  Range range;
  LeaseOptions options;
};

/// What it would mean to stop a server whose files have a line that we cannot follow.
enum class Loss { none, needs_consent, forbids_takeover };

inline constexpr const char* shuts_out = "a device that it shuts out would get an address";

struct UnusedLine {
  SourceLine line;
  std::string reason;
  Loss loss = Loss::none;
};

struct Inventory {
  std::vector<Located<Pin>> labels;
  std::vector<FixedLease> leases;
  /// These clients have options of their own, but take any address.
  std::vector<FixedLease> roamers;
  std::vector<Located<Prefix>> subnets;
  /// The addresses that are leased to any device that asks.
  std::vector<ServedRange> ranges;
  bool serves_dns = false;
  std::vector<UnusedLine> unused;

  /// Past the limit for its kind of loss, a line is only counted.
  void pass_over(const SourceLine& line, std::string_view reason, Loss loss = Loss::none);
  /// These two throw Error past a limit.
  void add_lease(FixedLease lease);
  void add_range(ServedRange range);
  /// Adds the leases that a server has given for good, but for those that it would not renew.
  void add_lasting_leases(const std::map<Ipv4, FixedLease>& lasting);

  /// How many lines have been passed over with each kind of loss, and where the surplus is noted.
  std::map<Loss, std::pair<size_t, size_t>> tallies;
};

/// Gives the readers their files and names, and bounds how much they can bring in.
class Sources {
 public:
  virtual ~Sources() = default;

  /// Returns the text as UTF-8 with plain line ends. `from` is the line that names the file.
  std::string text_of(const std::string& path, const SourceLine* from = nullptr);
  /// The same for a file of leases or of names, which may be larger, and need not exist.
  std::optional<std::string> database(const std::string& path);
  /// The paths of the files in a folder, or nothing if `path` is not a folder.
  virtual std::optional<std::vector<std::string>> files_in(const std::string& path) const;
  /// The addresses that this host's resolver gives for a name.
  std::vector<Ipv4> resolve(const SourceLine& line, const std::string& name);

  KernelView kernel;

 protected:
  virtual std::optional<std::string> bytes_of(const std::string& path, size_t limit) const;
  virtual std::vector<Ipv4> look_up(const std::string& name) const;

 private:
  std::optional<std::string> read(const std::string& path, size_t& used, size_t limit);

  size_t files_ = 0;
  size_t bytes_ = 0;
  size_t database_bytes_ = 0;
  std::map<std::string, std::vector<Ipv4>> names_;
  Duration resolving_{};
};

/// Calls `visit` for each line that is more than a comment, without its comment.
void for_each_line(const std::string& path, std::string_view text,
                   const std::function<void(const SourceLine&, std::string_view)>& visit);
/// Throws Error if `count` things of a kind leave no room for one more.
void require_room(const SourceLine& line, size_t count, const char* what,
                  size_t limit = max_inventory_items);
/// The start of a text, as a SourceLine keeps it.
inline std::string excerpt(std::string_view text) { return std::string(text.substr(0, 200)); }

/// A relative path is taken to lie beside the file that names it.
std::string path_beside(const SourceLine& line, const std::string& path);
/// DHCP servers also take a MAC whose bytes lack their leading zeros, such as 0:1b:21:a:b:c.
Mac read_server_mac(const SourceLine& line, const std::string& text);
Ipv4 read_address(const SourceLine& line, const std::string& text);
Range read_range(const SourceLine& line, const std::string& first, const std::string& last);
Prefix read_subnet(const SourceLine& line, const std::string& address, const std::string& mask);
/// By custom, a client identifier is the byte 1 and then the MAC.
std::optional<Mac> mac_in_client_id(const OptionValue& id);

// Each of these throws an Error that names the line.

/// A server's arguments, or nothing for a file that no server here is known to read.
using ServerArguments = std::optional<std::vector<std::string>>;

Inventory read_dhcpd_conf(const std::string& path, const std::string& text, Sources& sources,
                          const ServerArguments& arguments = {});
Inventory read_dnsmasq_conf(const std::string& path, const std::string& text, Sources& sources);
Inventory read_dnsmasq_server(const std::vector<std::string>& arguments, Sources& sources);
/// The main file that dnsmasq reads when it has these arguments.
std::string dnsmasq_conf_path(const std::vector<std::string>& arguments);
/// Returns nothing if the text has no headings that we know.
std::optional<Inventory> read_labels_csv(const std::string& path, std::string_view text);
/// Tells the three formats apart by their content.
Inventory read_inventory(const std::string& path, Sources& sources);

}  // namespace gcipu
