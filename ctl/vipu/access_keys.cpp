// The users of a controller that runs with --secure.

#include "common/files/peek.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {

std::optional<std::string> Partitions::grant(const std::string& user,
                                             const api::Partition& partition) {
  if (!exists(admin_key_path)) return std::nullopt;
  prepare();
  const auto allocation = partition.units.empty() ? std::nullopt : allocate(partition.units);
  if (!allocation)
    throw NoRoom("the controller makes no allocation for the partition " + partition.name);
  revoke([&](const std::string& name) { return name == user; });
  Printout printout =
      controller_.attempt("create_user", {{"name", user}, {"allocation", *allocation}});
  // It has the key, and so must not be shown.
  std::string settings = std::exchange(printout.finished.out, "");
  if (!printout.finished.succeeded() || settings.empty()) printout.reject("this made no user");
  return settings;
}

void Partitions::revoke(const std::function<bool(const std::string&)>& is_stale) {
  if (!exists(admin_key_path)) return;
  const auto list_stale = [&] {
    const std::string table = controller_.ask("list_users").finished.out;
    return filtered(words_in(join(split(table, '|'), " ")), is_stale);
  };
  bool has_failed = false;
  for (const std::string& user : list_stale()) {
    try {
      controller_.remove("remove_user", {user});
    } catch (const Error&) {
      // Another host may have been quicker, and the other users must go all the same.
      has_failed = true;
    }
  }
  if (has_failed) controller_.remove("remove_user", list_stale());
}

}  // namespace gcipu
