#pragma once

#include <algorithm>
#include <iterator>

namespace gcipu {

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

/// The first element that matches, or null.
template <typename Range, typename Predicate>
auto* find_where(Range& range, Predicate matches) {
  auto found = std::find_if(std::begin(range), std::end(range), matches);
  return found == std::end(range) ? nullptr : &*found;
}

/// The value stored under a key, or null.
template <typename Map, typename Key>
auto* find_value(Map& map, const Key& key) {
  auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

template <typename Vector, typename Range>
void append(Vector& to, const Range& more) {
  to.insert(to.end(), std::begin(more), std::end(more));
}

}  // namespace gcipu
