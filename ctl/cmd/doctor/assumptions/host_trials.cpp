#include "common/files/peek.hpp"
#include "common/host/rdma.hpp"
#include "ctl/cmd/doctor/assumptions/survey.hpp"
#include "ctl/vipu/ipus.hpp"

namespace gcipu {
namespace {

/// Throws CannotCheck unless one of that kind is up.
const api::Link& first_link(const Survey& survey, api::LinkRole role) {
  const api::Link* link = find_where(survey.status().links, [&](const api::Link& one) {
    return one.role == role && one.state == api::LinkState::up;
  });
  if (link == nullptr) throw CannotCheck{"no such link is up"};
  return *link;
}

Seen try_speed(const api::Link& link, int64_t expected) {
  const int64_t speed =
      parse_integer(peek(fmt::format("/sys/class/net/{}/speed", link.name))).value_or(0);
  if (speed <= 0) throw CannotCheck{link.name + " reports no speed"};
  const std::string saw = fmt::format("{} runs at {} Mb/s", link.name, speed);
  return judge(speed >= expected, saw, saw);
}

Seen try_cards(const Survey& survey, api::CardState fault) {
  const auto& cards = survey.status().cards;
  if (cards.empty()) throw CannotCheck{"this host has no PCIe IPU"};
  const api::Card* card = find_by(cards, &api::Card::state, fault);
  return judge(card == nullptr, "so it is with " + counted(cards.size(), "IPU"),
               card != nullptr ? fmt::format("{} shows {}", card->address, name_of(fault)) : "");
}

Seen try_site_addresses(SurveyedPart& /*controller*/, Survey& survey) {
  const api::Status& status = survey.status();
  if (status.role != api::HostRole::observer)
    throw CannotCheck{"this host gives out the addresses"};
  const auto found =
      static_cast<size_t>(std::ranges::count_if(status.units, [](const api::Unit& unit) {
        return address_of(unit.bmc) && address_of(unit.gateway);
      }));
  const std::string saw =
      fmt::format("{} of {} answer there", found, counted(status.units.size(), "machine"));
  return judge(found > 0, saw, saw);
}

Seen try_inventory(SurveyedPart& controller, Survey& survey) {
  const Printout printout = survey.rack.this_host().attempt("list_host_ipus");
  const Finished& done = printout.finished;
  if (!done.succeeded()) throw CannotCheck{"it is not in the PATH, or finds no device"};
  controller.commands.push_back({printout.key, printout.command, 0, done.out, done.err});
  const size_t count = ipus_in_inventory(done.out, survey.status()).size();
  return judge(count > 0, "it lists " + counted(count, "IPU"), "it lists no IPU in that form");
}

}  // namespace

std::vector<Trial> host_trials() {
  using Part = SurveyedPart;
  using api::LinkRole;
  return {
      {"site-addresses", {}, try_site_addresses},
      {"ipu-inventory", {}, try_inventory},
      {"host-rnic",
       {},
       [](Part&, Survey& survey) {
         const std::string& link = first_link(survey, LinkRole::rdma).name;
         return judge(!rdma_device_of(link).empty(), link + " has one", link + " has none");
       }},
      {"host-counters",
       {},
       [](Part&, Survey& survey) {
         const std::string& link = first_link(survey, LinkRole::rdma).name;
         if (rdma_device_of(link).empty()) throw CannotCheck{link + " has no RDMA device"};
         const size_t count = rdma_errors_of(link).size();
         return judge(count > 0, fmt::format("{} has {}", link, counted(count, "counter")),
                      link + " has none of them");
       }},
      {"rdma-speed",
       {},
       [](Part&, Survey& survey) { return try_speed(first_link(survey, LinkRole::rdma), 100000); }},
      {"management-speed",
       {},
       [](Part&, Survey& survey) {
         return try_speed(first_link(survey, LinkRole::management), 1000);
       }},
      {"card-lanes",
       {},
       [](Part&, Survey& survey) { return try_cards(survey, api::CardState::narrow_link); }},
      {"card-driver",
       {},
       [](Part&, Survey& survey) { return try_cards(survey, api::CardState::no_driver); }},
      {"card-node",
       {},
       [](Part&, Survey& survey) { return try_cards(survey, api::CardState::no_device_node); }},
  };
}

}  // namespace gcipu
