#include "common/files/peek.hpp"
#include "ctl/cmd/doctor/checks.hpp"

namespace gcipu {
namespace {

/// The daemon cannot see /dev, so this is the one thing that it leaves to us.
void check_cards(const Facts& facts, Faults& faults) {
  for (const api::Card& card : facts.status().cards) {
    if (!card.device_node || exists(*card.device_node)) continue;
    faults.push_back({fmt::format("the PCIe IPU at {} should have {}, which is not there",
                                  printable(card.address), printable(*card.device_node)),
                      "run `sudo udevadm trigger`, or load ipu_driver again"});
  }
}

}  // namespace

std::vector<Check> card_checks() {
  return {{"cards",
           "each PCIe IPU has its driver, its node and all its lanes",
           check_cards,
           {warn.card_missing.code, warn.card_without_driver.code, warn.card_without_node.code,
            warn.card_narrow.code, warn.no_cards.code}}};
}

}  // namespace gcipu
