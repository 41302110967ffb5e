#include "common/host/cards.hpp"

#include <filesystem>

#include "common/base/containers.hpp"
#include "common/files/peek.hpp"

namespace gcipu {
namespace {

using Path = std::filesystem::path;

constexpr const char* graphcore_vendor = "0x1d95";
constexpr const char* c2_device = "0x0001";
constexpr int c2_lanes = 8;

Path target_of(const std::string& link) {
  std::error_code no_link;
  return std::filesystem::read_symlink(link, no_link);
}

/// The service cannot see /dev, but sysfs has a folder for each character device.
std::vector<Path> find_ipu_nodes(const std::string& sysfs) {
  std::vector<Path> nodes;
  for (const std::string& number : names_in(sysfs + "/dev/char")) {
    Path node = target_of(fmt::format("{}/dev/char/{}", sysfs, number));
    const std::string name = node.filename();
    if (name.starts_with("ipu") && parse_integer(name.substr(3))) nodes.push_back(std::move(node));
  }
  return nodes;
}

/// A driver need not say which card a node belongs to. Such nodes go to the cards in order.
void hand_out_nodes(std::vector<Path> nodes, std::vector<FoundCard>& cards) {
  for (FoundCard& card : cards) {
    const auto is_its_own = [&](const Path& node) {
      return contains(node, card.address) || contains(node, "virtual");
    };
    const auto node = std::ranges::find_if(nodes, is_its_own);
    if (!card.driver || node == nodes.end()) continue;
    card.device_node = "/dev/" + node->filename().string();
    nodes.erase(node);
  }
}

api::CardState state_of_card(const FoundCard& card) {
  // A card that has dropped off the bus stays in sysfs, and its registers read as all ones.
  constexpr int widest_link = 32;
  const int width = card.link_width.value_or(card.full_width);
  if (card.link_width && (width == 0 || width > widest_link)) return api::CardState::missing;
  if (!card.driver) return api::CardState::no_driver;
  if (!card.device_node) return api::CardState::no_device_node;
  return width < card.full_width ? api::CardState::narrow_link : api::CardState::ok;
}

}  // namespace

std::vector<FoundCard> read_cards(const std::string& sysfs) {
  std::vector<FoundCard> cards;
  for (const std::string& address : names_in(sysfs + "/bus/pci/devices")) {
    const std::string folder = fmt::format("{}/bus/pci/devices/{}/", sysfs, address);
    if (peek(folder + "vendor") != graphcore_vendor) continue;
    const std::string device = peek(folder + "device");
    FoundCard& card = cards.emplace_back();
    card.address = address;
    card.model = device == c2_device ? "C2" : "device " + printable(device);
    card.driver = api::unless_empty(printable(target_of(folder + "driver").filename().string()));
    // Linux has given the widths since 4.13.
    card.link_width = parse_integer(peek(folder + "current_link_width"));
    card.full_width =
        device == c2_device
            ? c2_lanes
            : static_cast<int>(parse_integer(peek(folder + "max_link_width")).value_or(0));
  }
  if (cards.empty()) return cards;
  std::ranges::sort(cards, {}, &FoundCard::address);
  hand_out_nodes(find_ipu_nodes(sysfs), cards);
  for (FoundCard& card : cards) {
    card.state = state_of_card(card);
    if (card.state == api::CardState::missing) card.link_width.reset();
  }
  return cards;
}

}  // namespace gcipu
