#include "daemon/model/machines/groups.hpp"

#include "common/base/containers.hpp"

namespace gcipu {
namespace {

bool share_a_thing(const Group& a, const Group& b) {
  return (a.number && a.number == b.number) || (a.bmc && a.bmc == b.bmc) ||
         (a.gateway && a.gateway == b.gateway) || (a.link && a.link == b.link);
}

template <typename T>
bool absorb(std::optional<T>& into, const std::optional<T>& other) {
  if (!into) into = other;
  return !other || into == other;
}

}  // namespace

bool Groups::join(const Group& fact) {
  const auto is_touched = [&](const Group& group) { return share_a_thing(group, fact); };
  Group merged = fact;
  for (const Group& group : groups_) {
    if (!is_touched(group)) continue;
    if (!absorb(merged.number, group.number) || !absorb(merged.link, group.link) ||
        !absorb(merged.bmc, group.bmc) || !absorb(merged.gateway, group.gateway)) {
      return false;
    }
  }
  std::erase_if(groups_, is_touched);
  groups_.push_back(merged);
  return true;
}

Group Groups::of(const Group& thing) const {
  const Group* group = find_where(groups_, [&](const Group& g) { return share_a_thing(g, thing); });
  return group != nullptr ? *group : thing;
}

}  // namespace gcipu
