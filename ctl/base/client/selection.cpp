#include "ctl/base/client/selection.hpp"

#include <numeric>
#include <set>

#include "common/base/containers.hpp"
#include "common/settings/settings.hpp"

namespace gcipu {
namespace {

std::vector<std::string> items_in(const std::vector<std::string>& words) {
  return words.empty() ? words : split(join(words, ","), ',');
}

std::set<int> read_racks(const Selection& selection, const api::Status& status) {
  const int last = status.units.empty() ? 1 : rack_of(status.units.back().unit);
  std::set<int> racks;
  for (const std::string& item : items_in(selection.racks)) {
    const auto numbers = parse_numbers(item);
    if (!numbers || numbers->back() > last) {
      throw Error(numbers ? ErrorKind::not_found : ErrorKind::invalid_argument,
                  fmt::format("there is no rack \"{}\"", printable(item)),
                  "this pod has " + counted(static_cast<size_t>(last), "rack"));
    }
    racks.insert(numbers->begin(), numbers->end());
  }
  return racks;
}

std::vector<api::Unit> select(Client& client, const Selection& selection, bool with_disabled) {
  const api::Status status = client.call(api::GetStatus{});
  const std::set<int> racks = read_racks(selection, status);
  std::set<int> by_name;
  std::set<int> by_range;
  for (const std::string& item : items_in(selection.names)) {
    const auto numbers = parse_numbers(item);
    if (!numbers || numbers->size() == 1) {
      by_name.insert(client.call(api::GetUnit{item}).unit.unit);
      continue;
    }
    // The daemon words the error for a range that runs past the pod.
    for (const int end : {numbers->front(), numbers->back()})
      client.call(api::GetUnit{std::to_string(end)});
    by_range.insert(numbers->begin(), numbers->end());
  }
  return filtered(status.units, [&](const api::Unit& unit) {
    const bool is_in_group =
        selection.is_empty() || by_range.contains(unit.unit) || racks.contains(rack_of(unit.unit));
    return by_name.contains(unit.unit) || (is_in_group && (with_disabled || !is_disabled(unit)));
  });
}

}  // namespace

std::optional<std::vector<int>> parse_numbers(std::string_view text) {
  const auto ends = split(text, '-');
  const int64_t first = parse_integer(ends.front()).value_or(0);
  const int64_t last = parse_integer(ends.back()).value_or(0);
  if (ends.size() > 2 || first < 1 || last < first || last > max_units) return std::nullopt;
  std::vector<int> numbers(static_cast<size_t>(last - first + 1));
  std::iota(numbers.begin(), numbers.end(), static_cast<int>(first));
  return numbers;
}

std::vector<api::Unit> named_units(Client& client, const Selection& selection) {
  return select(client, selection, /*with_disabled=*/true);
}

std::vector<api::Unit> choose_units(Client& client, const Selection& selection) {
  std::vector<api::Unit> units = select(client, selection, /*with_disabled=*/false);
  if (units.empty()) {
    throw Error(selection.is_empty() ? "every unit is disabled" : "all of those units are disabled",
                "name one, or run `gcctl unit enable N`");
  }
  return units;
}

}  // namespace gcipu
