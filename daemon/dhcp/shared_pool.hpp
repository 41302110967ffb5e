#pragma once

#include "daemon/dhcp/pool.hpp"

namespace gcipu::dhcp {

inline constexpr size_t max_newcomers = 1024;
inline constexpr auto offer_lifetime = std::chrono::seconds(60);
/// A client has this long to take up an offer.
inline constexpr auto arrival_time = std::chrono::seconds(10);
/// A part has this long to boot and be identified.
inline constexpr auto probation = std::chrono::minutes(10);

/// The pool of a link with many clients, some of which may not belong to the pod. Strangers can
/// never keep a part of the pod from getting an address.
class SharedPool : public Pool {
 public:
  using Pool::Pool;

  size_t capacity() const;
  bool keeps(const Mac& mac) const override;
  bool turns_away(const Mac& mac, Time now) const override;
  bool is_exhausted() const override;
  std::optional<Ipv4> offer(const Mac& mac, std::optional<Ipv4> requested, Time now) override;
  bool may_bind(const Mac& mac, Ipv4 address, bool in_use, Time now) const override;
  bool decline(const Mac& mac, Time now) override;
  bool expire(Time now) override;

 protected:
  /// Only spare addresses are left, and this client has been offered none.
  bool is_kept_out(const Mac& mac) const;
  /// A stranger has had its time, and a part of the pod may be waiting for its address.
  bool must_yield(const Mac& mac, Time now) const;

 private:
  /// Counts the bindings that take room from others. One outside the ranges takes none.
  size_t count_bindings(bool with_offers) const;
  bool is_displaced(const Binding& other, Ipv4 address) const override {
    return other.address == address || other.next == address;
  }
  bool is_free(Ipv4 address, Time now) const;
  bool is_crowded(size_t more = 0) const;
  bool make_room(const Mac& asker, Time now);
  bool is_unused(const Mac& mac, const Binding& binding, Time now) const;
  bool has_asked_before(const Mac& mac) const;
  std::optional<Ipv4> allocate(std::optional<Ipv4> preferred, Time now);
  std::optional<Ipv4> lowest_free(Time now) const;
  std::optional<Ipv4> same_place_in_new_slice(Ipv4 address) const;

  /// The latest clients to find the pool full, each in the slot of its hash.
  std::vector<Mac> turned_away_;
  /// The same for clients that took a lease and never used it. Asking again gains them nothing.
  std::vector<Mac> evicted_;
  Time last_eviction_ = long_ago;
  /// When a client that had been turned away last asked again in vain.
  Time starved_at_ = long_ago;
};

}  // namespace gcipu::dhcp
