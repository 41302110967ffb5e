#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <vector>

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

/// The first element whose `field` equals `value`, or null.
template <typename Range, typename Field, typename Value>
auto* find_by(Range& range, Field field, const Value& value) {
  return find_where(range, [&](const auto& item) { return item.*field == value; });
}

/// The same, in a range that is in ascending order of that field.
template <typename Range, typename Field, typename Value>
auto* find_sorted(Range& range, Field field, const Value& value) {
  auto found = std::ranges::lower_bound(range, value, {}, field);
  return found == std::end(range) || (*found).*field != value ? nullptr : &*found;
}

/// The result of `convert` for each element. It may be a function or a pointer to a member.
template <typename Range, typename Convert>
auto transformed(Range&& range, Convert convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *std::begin(range)))>> results;
  results.reserve(std::size(range));
  for (auto& item : range) results.push_back(std::invoke(convert, item));
  return results;
}

/// Copies of the elements that match.
template <typename T, typename Predicate>
std::vector<T> filtered(std::vector<T> items, Predicate matches) {
  std::erase_if(items, std::not_fn(matches));
  return items;
}

/// The value stored under a key, or null.
template <typename Map, typename Key>
auto* find_value(Map& map, const Key& key) {
  auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

/// A copy of the value stored under a key, or an empty value.
template <typename Map>
auto value_or_empty(const Map& map, const typename Map::key_type& key) {
  return map.contains(key) ? map.at(key) : typename Map::mapped_type();
}

/// The items in their order, in batches of at most `size`.
template <typename T>
std::vector<std::vector<T>> in_batches(const std::vector<T>& items, size_t size) {
  std::vector<std::vector<T>> batches((items.size() + size - 1) / size);
  for (size_t i = 0; i < items.size(); ++i) batches[i / size].push_back(items[i]);
  return batches;
}

template <typename Vector, typename Range>
void append(Vector& to, const Range& more) {
  to.insert(to.end(), std::begin(more), std::end(more));
}

}  // namespace gcipu
