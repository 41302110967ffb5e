#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "daemon/dhcp/binding.hpp"

namespace gcipu::dhcp {

/// How one link is served.
struct Policy {
  /// The host's addresses on the link.
  std::vector<Prefix> slices;
  /// Host addresses from an earlier plan, through which clients may still renew.
  std::vector<Prefix> retiring;
  /// Still in use on other links.
  std::vector<Prefix> excluded;
  /// Set aside for a replacement machine, unless some device turns out to be using it.
  std::set<Ipv4> reserved;
  /// An RDMA link has one address, for whichever MAC is on the cable.
  bool one_per_cable = false;
  std::optional<int> mtu;
  std::vector<Ipv4> ntp_servers;
  /// Named by an operator, and so never strangers.
  std::set<Mac> pinned;
  /// Found to be a BMC or a gateway, even if not admitted.
  std::set<Mac> identified;
  /// Some BMC or gateway of the pod has no address yet.
  bool lacks_parts = false;
  /// This many last addresses go only to a client that is pinned, or asks a second time.
  size_t spare = 0;
};

inline constexpr size_t max_newcomers = 1024;
inline constexpr auto offer_lifetime = std::chrono::seconds(60);
inline constexpr auto quarantine_time = std::chrono::minutes(10);

/// Time for a client to take up an offer.
inline constexpr auto arrival_time = std::chrono::seconds(10);
/// Time for a part to boot and be identified.
inline constexpr auto probation = std::chrono::minutes(10);

/// Decides who may have which address on one link. It knows nothing of packets.
class Pool {
 public:
  explicit Pool(Bindings& bindings) : bindings_(bindings) {}

  Policy policy;

  Bindings& bindings() const { return bindings_; }
  const Prefix* slice_of(Ipv4 address) const;
  bool is_host_address(Ipv4 address) const;
  /// The client must give up its address and ask again.
  bool must_move(const Binding& binding) const;
  /// Another MAC holds this cable's one address, and is alive.
  bool cable_in_use(const Mac& asker, Time now) const;
  size_t capacity() const;
  /// Only spare addresses are left, and this client has been offered none.
  bool is_kept_out(const Mac& mac) const;
  /// The client is, or would be, part of the pod.
  bool keeps(const Mac& mac) const;
  /// A stranger has had its time, and a part of the pod may be waiting for its address.
  bool must_yield(const Mac& mac, Time now) const;

  /// The address to offer, held for the client for a while. Nothing if the pool is empty.
  std::optional<Ipv4> offer(const Mac& mac, std::optional<Ipv4> requested, Time now);
  /// `in_use`: the client says that it is using the address now, which beats an offer to another.
  bool may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const;
  /// Needs may_bind. Returns whether the stored form has changed.
  bool bind(const Mac& mac, Ipv4 address, Time now);
  void withdraw_offer(const Mac& mac);
  /// The client found its address in use. Returns whether the stored form has changed.
  bool decline(const Mac& mac, Time now);

  enum class Sighting { nothing_new, adopted, conflict };
  /// An ARP packet showed `mac` using `address`. What is in use is never handed out.
  Sighting notice(const Mac& mac, Ipv4 address, Time now);

  /// Returns whether a stored binding was removed.
  bool expire(Time now);

 private:
  Bindings::const_iterator holder_of(Ipv4 address) const;
  bool is_usable(Ipv4 address) const;
  bool is_free(Ipv4 address, Time now) const;
  bool is_crowded(size_t more = 0) const;
  bool make_room(const Mac& asker, Time now);
  bool is_phantom(const Mac& mac, const Binding& binding, Time now) const;
  bool has_declined(const Binding& binding) const;
  size_t slot_of(const Mac& mac) const;
  bool has_asked_before(const Mac& mac) const;
  Ipv4 cable_address() const;
  std::optional<Ipv4> allocate(std::optional<Ipv4> preferred, Time now);
  std::optional<Ipv4> lowest_free(Time now) const;
  std::optional<Ipv4> same_place_in_new_slice(Ipv4 address) const;
  Binding& claim(const Mac& mac, Ipv4 address);

  Bindings& bindings_;
  std::map<Ipv4, Time> quarantined_until_;
  /// The latest clients to find the pool full, each in the slot of its hash.
  std::vector<Mac> turned_away_;
  /// The same for those that took a lease and never used it. Asking again gains them nothing.
  std::vector<Mac> phantoms_;
  Time last_phantom_at_ = long_ago;
  /// When a client that was turned away last asked again in vain.
  Time starved_at_ = long_ago;
};

}  // namespace gcipu::dhcp
