#include "daemon/store/journal.hpp"

#include "daemon/store/condition.hpp"

namespace gcipu {
namespace {

using AllBindings = std::map<std::string, dhcp::Bindings>;

const dhcp::Binding* stored_binding(const AllBindings& all, const LeaseKey& key) {
  const dhcp::Bindings* bindings = find_value(all, key.first);
  const dhcp::Binding* binding = bindings != nullptr ? find_value(*bindings, key.second) : nullptr;
  return binding != nullptr && !binding->is_offer() ? binding : nullptr;
}

bool is_stored_alike(const dhcp::Binding* one, const dhcp::Binding* other) {
  if (one == nullptr || other == nullptr) return one == other;
  return std::tie(one->address, one->server, one->next, one->kept) ==
         std::tie(other->address, other->server, other->next, other->kept);
}

/// A line also ends whichever binding had its address, so no address is ever bound twice.
void apply_line(AllBindings& all, const LeaseKey& key, const dhcp::Binding* binding) {
  dhcp::Bindings& bindings = all[key.first];
  bindings.erase(key.second);
  if (binding == nullptr) return;
  std::erase_if(bindings,
                [&](const auto& entry) { return entry.second.address == binding->address; });
  bindings[key.second] = *binding;
}

bool apply_changes(State& state, const std::vector<Json>& changes, Time now) try {
  // A pod that is being learnt afresh has no units to change.
  if (changes.empty() || state.units.empty()) return true;
  Json json = encode_state(state);
  if (!merge_changes(json, changes)) return false;
  state = parse_state(state_journal_name, to_text(json), now);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

std::string replay_journal(State& state, std::optional<std::string_view> state_text,
                           std::string_view journal, Time now, std::string_view seal) {
  JournalLines lines = read_journal(state_text, journal, seal);
  if (!apply_changes(state, lines.changes, now) && lines.damage.empty())
    lines.damage = "a line cannot be read";
  for (const std::string& text : lines.bindings) {
    try {
      const Document line(state_journal_name, text);
      const Value record = line.root();
      const LeaseKey key{record.at("link").link_name(), record.at("mac").mac()};
      if (state.links.plan.find(key.first) == nullptr) continue;
      const auto binding =
          record.find("address") ? std::optional(read_binding(record, now)) : std::nullopt;
      apply_line(state.bindings, key, binding ? &*binding : nullptr);
    } catch (const Error&) {
      if (lines.damage.empty()) lines.damage = "a line cannot be read";
    }
  }
  state.swept.clear();
  return lines.damage;
}

void SavePlanner::note(const effect::SaveState& save) {
  if (save.only) wanted_.insert(*save.only);
  if (save.units) {
    if (!wanted_units_) wanted_units_.emplace();
    wanted_units_->insert(save.units->begin(), save.units->end());
  }
  wants_all_ = wants_all_ || (!save.only && !save.units);
}

bool SavePlanner::needs_whole_state() const {
  constexpr size_t most_units = 64;
  return wants_all_ || is_full() || !saved_ ||
         (wanted_units_ && wanted_units_->size() > most_units);
}

/// The state is written when the journal has grown as large, so a lease costs twice its own line.
bool SavePlanner::is_full() const {
  constexpr size_t smallest_limit = size_t{64} << 10;
  return seal_.bytes() > std::max(state_text_.size(), smallest_limit);
}

SavePlanner::Write SavePlanner::next(const State& state) {
  const bool needs_all = needs_whole_state();
  wants_all_ = false;
  std::set<LeaseKey> keys = std::exchange(wanted_, {});
  const auto units = std::exchange(wanted_units_, {});
  std::string lines;
  if (needs_all) {
    const size_t rest = fingerprint_of(state);
    if (std::exchange(saved_rest_, rest) != rest || is_full()) {
      saved_ = state;
      return replace(state);
    }
    keys = changed_bindings(state);
  } else if (const Json change = units ? copy_condition(state, *saved_, *units) : Json();
             !change.empty()) {
    lines = journal_line_of(change) + "\n";
    saved_rest_.reset();
  }
  for (const LeaseKey& key : keys) {
    const dhcp::Binding* binding = stored_binding(state.bindings, key);
    apply_line(saved_->bindings, key, binding);
    lines += format_binding(key, binding) + "\n";
  }
  if (lines.empty()) return {};
  if (!has_journal()) lines.insert(0, journal_heading(state_text_) + "\n");
  seal_.add(lines);
  return {Write::Kind::add_to_journal, std::move(lines), seal_.str()};
}

SavePlanner::Write SavePlanner::replace(const State& state) {
  std::string text = format_state(state);
  if (std::exchange(seal_, {}).bytes() == 0 && text == state_text_) return {};
  state_text_ = text;
  return {Write::Kind::replace_state, std::move(text)};
}

std::set<LeaseKey> SavePlanner::changed_bindings(const State& state) const {
  std::set<LeaseKey> changed;
  for (const AllBindings* all : {&state.bindings, &saved_->bindings}) {
    for (const auto& [link, bindings] : *all) {
      for (const auto& [mac, binding] : bindings) {
        const LeaseKey key{link, mac};
        if (!is_stored_alike(stored_binding(state.bindings, key),
                             stored_binding(saved_->bindings, key)))
          changed.insert(key);
      }
    }
  }
  return changed;
}

}  // namespace gcipu
