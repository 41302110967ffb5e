#include "daemon/runtime/turns.hpp"

#include "common/base/containers.hpp"

namespace gcipu {

Turns::Turns(Loop& loop, Duration longest_rest, size_t at_once) : longest_rest_(longest_rest) {
  places_.reserve(at_once);
  while (places_.size() < at_once) places_.push_back({Timer(loop)});
}

void Turns::wait(Party party, Job job, Callback refuse) {
  Lane& lane = party.is_admin ? admins_ : others_;
  lane.parties[party.id].push_back({std::move(job), std::move(refuse)});
  if (Place* place = find_by(places_, &Place::is_taken, false)) {
    place->is_taken = true;
    place->next_turn.after({}, [this, place] { serve(*place); });
  }
  if (++lane.size <= max_waiting) return;

  const auto most =
      std::ranges::max_element(lane.parties, {}, [](auto& entry) { return entry.second.size(); });
  const Waiting dropped = std::move(most->second.back());
  most->second.pop_back();
  if (most->second.empty()) lane.parties.erase(most);
  --lane.size;
  dropped.refuse();
}

void Turns::serve(Place& place) {
  place.is_taken = admins_.size + others_.size > 0;
  if (!place.is_taken) return;
  was_for_admin_ = admins_.size > 0 && (!was_for_admin_ || others_.size == 0);
  Lane& lane = was_for_admin_ ? admins_ : others_;
  auto party = lane.parties.upper_bound(lane.last_served);
  if (party == lane.parties.end()) party = lane.parties.begin();
  lane.last_served = party->first;
  const Waiting next = std::move(party->second.front());
  party->second.pop_front();
  if (party->second.empty()) lane.parties.erase(party);
  --lane.size;

  next.job([this, &place, began = Clock::now()] {
    place.next_turn.after(std::min(Clock::now() - began, longest_rest_),
                          [this, &place] { serve(place); });
  });
}

}  // namespace gcipu
