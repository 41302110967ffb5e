#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "daemon/dhcp/binding.hpp"

namespace gcipu::dhcp {

inline constexpr auto quarantine_time = std::chrono::minutes(10);

/// How one link is served.
struct Policy {
  /// The host's addresses on the link.
  std::vector<Prefix> slices;
  /// Host addresses from an earlier plan, through which clients may still renew.
  std::vector<Prefix> retiring;
  /// Slices from an earlier plan that are still in use on other links.
  std::vector<Prefix> excluded;
  /// These addresses wait for a replacement machine, unless some device turns out to use one.
  std::set<Ipv4> reserved;
  std::optional<int> mtu;
  std::vector<Ipv4> ntp_servers;
  /// These MACs are named in a pin, so they are never strangers.
  std::set<Mac> pinned;
  /// These MACs were found to be a BMC or a gateway, even if they are not admitted.
  std::set<Mac> identified;
  /// Some BMC or gateway of the pod has no address yet, or is silent and may be replaced.
  std::function<bool()> lacks_parts = [] { return false; };
  /// This many last addresses go only to a client that is pinned, or asks a second time.
  size_t spare = 0;

  // The rest is for a switched pod.
  /// These host addresses may be another server's, so nothing is sent from them.
  std::vector<Prefix> withheld;
  /// Every address on this link that belongs to a slot or a fixed host.
  std::set<Ipv4> planned;
  /// The address that each of these MACs is to have.
  std::map<Mac, Ipv4> fixed;
  std::optional<Range> newcomers;
};

/// Decides who may have which address on one link. It knows nothing of packets. The Fabric chooses
/// among its kinds.
class Pool {
 public:
  explicit Pool(Bindings& bindings) : bindings_(bindings) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  virtual ~Pool() = default;

  Policy policy;

  Bindings& bindings() const { return bindings_; }
  const Prefix* slice_of(Ipv4 address) const;
  bool is_host_address(Ipv4 address) const;
  /// The client must give up its address and ask again.
  virtual bool must_move(const Binding& binding) const;

  /// The client is, or would be, part of the pod.
  virtual bool keeps(const Mac& mac) const = 0;
  virtual const LeaseTimes& times_for(const Mac& mac, Ipv4 /*address*/) const {
    return keeps(mac) ? pod_times : newcomer_times;
  }
  /// The client can have an address only once its machine has a slot.
  virtual bool awaits_place(const Mac& /*mac*/) const { return false; }
  /// While another server answers, no client is told to give up its address.
  virtual bool yields_to_other_servers() const { return false; }
  /// The link has room for one client, and another one that still answers has it.
  virtual bool is_occupied(const Mac& /*asker*/, Time /*now*/) const { return false; }
  /// The client may have no lease now, whichever address it asks for.
  virtual bool turns_away(const Mac& /*mac*/, Time /*now*/) const { return false; }
  /// No address is left for a stranger.
  virtual bool is_exhausted() const { return false; }
  /// The addresses at which to look now for a client that may never ask for a lease.
  virtual std::vector<Ipv4> expected_addresses(Time /*now*/) const { return {}; }
  /// The addresses that an inspection asks for.
  virtual std::vector<Ipv4> addresses_to_sweep(bool has_been_swept) const;

  /// Returns the address to offer, or nothing if the pool is empty.
  virtual std::optional<Ipv4> offer(const Mac& mac, std::optional<Ipv4> requested, Time now) = 0;
  /// `in_use` means that the client uses the address now, which beats an offer to another client.
  virtual bool may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const = 0;
  /// Call this only if may_bind() allows it. Returns whether the bindings must be saved.
  bool bind(const Mac& mac, Ipv4 address, Time now);
  void withdraw_offer(const Mac& mac);
  /// The client found its address in use. Returns whether the bindings must be saved.
  virtual bool decline(const Mac& mac, Time now) = 0;

  enum class Sighting { nothing_new, adopted, conflict };
  /// An ARP packet showed `mac` using `address`. What is in use is never handed out.
  virtual Sighting notice(const Mac& mac, Ipv4 address, Time now);
  /// Returns whether a stored binding was removed.
  virtual bool expire(Time now);

 protected:
  /// The addresses that any client may be given. The host's own may be among them.
  virtual std::vector<Range> ranges() const;
  /// Whether we keep track of who uses this address.
  virtual bool manages(const Mac& /*mac*/, Ipv4 address) const {
    return slice_of(address) != nullptr;
  }
  /// Whether `other` is lost when another client takes `address`.
  virtual bool is_displaced(const Binding& other, Ipv4 address) const = 0;
  Bindings::const_iterator holder_of(Ipv4 address) const;
  bool is_usable(Ipv4 address) const;
  void quarantine(Ipv4 address, Time now) { quarantined_until_[address] = now + quarantine_time; }

  Bindings& bindings_;
  std::map<Ipv4, Time> quarantined_until_;

 private:
  Binding& claim(const Mac& mac, Ipv4 address);
};

}  // namespace gcipu::dhcp
