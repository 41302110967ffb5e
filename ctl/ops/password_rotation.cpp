// A new password is on disk, beside the old one, before any machine hears of it. The old one goes
// only once the new one has logged in. So wherever this stops, the file has one that works.

#include "ctl/ops/password_rotation.hpp"

#include "common/base/names.hpp"
#include "ctl/base/system/interrupt.hpp"
#include "ctl/base/system/parallel.hpp"
#include "ctl/machines/password_file.hpp"

namespace gcipu {
namespace {

/// Only this many have two passwords at a time, so that the largest pod's file stays in its limit.
constexpr size_t parts_per_round = 64;

struct Rotation {
  Remote part;
  api::Role role{};
  Login login;
  bool is_proven = false;
};

std::vector<Rotation> parts_to_rotate(const RotationOptions& options, const Rack& rack) {
  std::vector<Rotation> all;
  const auto add = [&](const Remote& part, api::Role role) {
    if (part.mac.empty()) return;
    const char* device = role == api::Role::bmc ? "bmc" : "gw";
    if (options.device.empty() || options.device == device)
      all.push_back({part, role, part.login()});
  };
  for (const api::Unit& unit : choose_units(rack.daemon(), options.selection)) {
    for (const api::Role role : {api::Role::bmc, api::Role::gateway})
      add(rack.part_of(unit, role), role);
  }
  // A BMC that wants its first password changed gives no serial, and so may have no unit yet.
  if (!options.selection.is_empty() || !has_warning(rack.status(), warn.password_change_required))
    return all;
  for (const api::Unassigned& device : rack.status().unassigned) {
    if (device.role == api::Role::bmc && !rack.unassigned(device).is_stranger())
      add(rack.unassigned(device), api::Role::bmc);
  }
  return all;
}

void change_and_prove(const Rack& rack, Rotation& rotation) {
  Remote& part = rotation.part;
  const std::string& wanted = rotation.login.new_password;
  // The daemon changes a BMC's password itself, since it logs in all the time and must know when.
  if (rotation.role == api::Role::bmc) {
    rack.daemon().call(api::ChangeBmcPassword{part.mac});
    return;
  }
  if (part.working_login().password != wanted) part.change_password(wanted);
  if (!part.accepts_password(wanted)) {
    throw Error(part.name + " takes no new password, so the file keeps the old one too",
                fmt::format("check the old one, and \"change_password\" in {}", site_profile_path));
  }
}

void rotate_round(Console& console, int fan_out, const Rack& rack, PasswordFile& file,
                  const std::vector<Rotation*>& round) {
  for (Rotation* one : round) {
    if (one->login.new_password.empty()) one->login.new_password = random_password();
    file.set_login(Mac::parse(one->part.mac).value(), one->login);
  }
  file.save();
  rack.daemon().call(api::Reload{});
  const auto rotate = [&](size_t i) {
    Rotation& one = *round[i];
    if (is_interrupted()) return;
    try {
      change_and_prove(rack, one);
      one.is_proven = true;
      console.show(one.part.name + " has a new password");
    } catch (const Error& error) {
      const bool names_part = std::string_view(error.what()).starts_with(one.part.name);
      console.report(names_part ? "rack_tool" : one.part.name, error);
    }
  };
  in_parallel(round.size(), rotate, fan_out);
  for (const Rotation* one : round) {
    if (!one->is_proven) continue;
    file.set_login(Mac::parse(one->part.mac).value(),
                   {one->login.username, one->login.new_password});
    if (one->part.credentials_key)
      file.drop_unit_login(*one->part.credentials_key, one->role, one->login.password);
  }
  file.save();
  rack.daemon().call(api::Reload{});
}

}  // namespace

bool rotate_passwords(const Site& site, const RotationOptions& options, Console& console) {
  PasswordFile file(credentials_path());
  const Rack rack(site);
  require_unlocked(rack.status());
  if (rack.status().role == api::HostRole::observer)
    throw Error("this host only observes the pod", "run this on the pod's manager");
  // Settings that the daemon refuses would keep it from reading the new passwords.
  rack.daemon().call(api::Reload{});

  std::vector<Rotation> all = parts_to_rotate(options, rack);
  std::vector<std::vector<Rotation*>> rounds;
  for (Rotation& one : all) {
    try {
      if (!one.part.answers || one.part.is_stranger())
        throw Error(one.part.name + " does not answer, and keeps its password",
                    "see `gcctl status`");
      one.part.require_password();
      if (rounds.empty() || rounds.back().size() == parts_per_round) rounds.emplace_back();
      rounds.back().push_back(&one);
    } catch (const Error& error) {
      console.report("rack_tool", error);
    }
  }
  for (const auto& round : rounds) {
    rotate_round(console, options.fan_out, rack, file, round);
    check_interrupt();
  }
  const auto proven = static_cast<size_t>(std::ranges::count(all, true, &Rotation::is_proven));
  console.say(fmt::format("{} of {} parts have new passwords, which are in {}.", proven, all.size(),
                          file.path()));
  if (proven > 0) {
    console.say(
        "Make a new backup with `direct-attach-setup backup FILE`, and copy the passwords to any "
        "observer.");
  }
  return proven == all.size();
}

}  // namespace gcipu
