#include "daemon/model/watch/card_watch.hpp"

#include "common/api/warning_table.hpp"

namespace gcipu {
namespace {

using api::CardState;

Warning warning_about(const FoundCard& card) {
  const Subject subject{.card = card.address};
  if (card.state == CardState::missing) return warn.card_missing(subject, card.address);
  if (card.state == CardState::no_driver) return warn.card_without_driver(subject, card.address);
  if (card.state == CardState::no_device_node) return warn.card_without_node(subject, card.address);
  return warn.card_narrow(subject, card.address, card.link_width.value_or(0), card.full_width);
}

}  // namespace

void CardWatch::take(std::vector<FoundCard> cards) {
  for (const FoundCard& card : cards) {
    if (!known_.insert_or_assign(card.address, card.model).second) continue;
    outbox_.log(
        {.name = "card-found",
         .message = fmt::format("there is a PCIe IPU, {}, at {}", card.model, card.address)});
  }
  const auto is_same = [](const api::Card& left, const api::Card& right) { return left == right; };
  if (!found_ || !std::ranges::equal(cards, *found_, is_same)) outbox_.changed();
  found_ = std::move(cards);
}

void CardWatch::assess(Report& report) const {
  if (!found_) return;
  api::Status& status = report.status;
  for (const auto& [address, model] : known_) {
    const FoundCard gone{{.address = address, .model = model, .state = CardState::missing}};
    const FoundCard* found = find_by(*found_, &FoundCard::address, address);
    const FoundCard& card = found != nullptr ? *found : gone;
    status.cards.push_back(card);
    if (card.state != CardState::ok) report.warnings.push_back(warning_about(card));
  }
  if (settings_.has_pod()) return;
  if (status.cards.empty()) report.warnings.push_back(warn.no_cards({}));
  const auto healthy = std::ranges::count(status.cards, CardState::ok, &api::Card::state);
  status.state = healthy > 0 && healthy == std::ssize(status.cards) ? api::PodState::ready
                                                                    : api::PodState::degraded;
}

Event CardWatch::forget(const std::string& address) {
  const std::string wanted = lower_case(trim(address));
  // lspci leaves the usual domain out.
  const std::string whole = std::ranges::count(wanted, ':') == 1 ? "0000:" + wanted : wanted;
  if (!known_.contains(whole)) {
    throw Error(ErrorKind::not_found, fmt::format("no PCIe IPU is known at {}", printable(address)),
                "give an address that `gcctl status` shows");
  }
  if (!found_ || find_by(*found_, &FoundCard::address, whole) != nullptr)
    throw Error(fmt::format("the host still lists the card at {}", whole), "take it out first");
  known_.erase(whole);
  return {.name = "card-forgotten",
          .message = fmt::format("the PCIe IPU at {} is forgotten", whole)};
}

}  // namespace gcipu
