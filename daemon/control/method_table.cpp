#include "daemon/control/method_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/containers.hpp"
#include "common/base/names.hpp"

namespace gcipu {
namespace {

/// After this long, the caller may have given up, so the change must not be made any more.
constexpr auto lookup_limit = std::chrono::seconds(10);

Error slow_directory() {
  return Error("the host's directory of users is too slow to say who you are, so nothing was done",
               "use sudo, or mend LDAP or SSSD");
}

}  // namespace

void MethodTable::add(const api::Method& method, JsonHandler handler) {
  methods_.push_back(&method);
  std::ranges::sort(methods_, {}, &api::Method::line);
  handlers_[&method] = std::move(handler);
}

const api::Method* MethodTable::find(std::string_view name) const {
  const auto* found = find_where(methods_, [&](const auto* one) { return one->name == name; });
  return found != nullptr ? *found : nullptr;
}

void MethodTable::call(const api::Method& method, const Json& parameters, const Caller& caller,
                       const Respond& respond) const {
  Call call{{}, Clock::now(), caller};
  if (method.access != api::Access::change) return run(method, parameters, call, respond);
  if (caller.uid == 0) {
    return name_person(login_uid_of(caller.pid),
                       [this, &method, parameters, call, respond](const std::string& name) {
                         run(method, parameters, {name, call.arrived, call.caller}, respond);
                       });
  }

  look_up_then(caller, [this, &method, parameters, call, respond](const auto& account) mutable {
    if (!account) return respond(slow_directory());
    call.user = account->name;
    if (!account->is_admin) return respond(refuse(method, call.user));
    run(method, parameters, call, respond);
  });
}

/// Root can act while the directory is down, so a name is waited for only briefly, and only once.
void MethodTable::name_person(uid_t uid,
                              const std::function<void(const std::string&)>& then) const {
  if (const auto [known, is_new] = people_.try_emplace(uid, fmt::format("uid {}", uid)); !is_new)
    return then(known->second);
  const auto go_on = [this, uid, then, has_gone_on = std::make_shared<bool>()] {
    if (!std::exchange(*has_gone_on, true)) then(people_.at(uid));
  };
  patience_.emplace_back(loop_).after(std::chrono::seconds(1), go_on);
  lookups_.compute([uid] { return look_up({uid}).name; },
                   [this, uid, go_on](const std::string& name) {
                     people_[uid] = name;
                     go_on();
                   });
}

void MethodTable::look_up_then(const Caller& caller, const WithAccount& then) const {
  const auto job = [this, caller, then,
                    too_late = Clock::now() + lookup_limit](const Callback& done) {
    lookups_.compute([=] { return Clock::now() < too_late ? look_up(caller) : CallerAccount(); },
                     [=](const CallerAccount& found) {
                       then(Clock::now() < too_late ? std::optional(found) : std::nullopt);
                       done();
                     });
  };
  lookup_turns_.wait(party_of(caller), job, [then] { then(std::nullopt); });
}

Party MethodTable::party_of(const Caller& caller) const {
  return {caller.uid, caller.uid == 0 || (admin_gid_ && contains(caller.groups, *admin_gid_))};
}

void MethodTable::identify(const Caller& caller, const std::function<void(Party)>& then) const {
  const Party party = party_of(caller);
  if (party.is_admin || !caller.needs_account_groups) return then(party);
  look_up_then(caller, [party, then](const auto& account) {
    then({party.id, account && account->is_admin});
  });
}

Error MethodTable::refuse(const api::Method& method, const std::string& user) const {
  log_.emit({.level = Level::warning,
             .name = "not-permitted",
             .message = fmt::format("{} may not call {}", user, method.name),
             .user = user});
  return {
      ErrorKind::not_permitted,
      fmt::format("only root and the group {} may change the pod", admin_group),
      fmt::format("use sudo, or run `sudo usermod -aG {} $USER` and log in again", admin_group)};
}

void MethodTable::run(const api::Method& method, const Json& parameters, const Call& call,
                      const Respond& respond) const {
  try {
    handlers_.at (&method)(parameters, call, respond);
  } catch (const Error& error) {
    respond(error);
  }
}

Error too_many_calls() {
  return Error("too many calls are waiting for the daemon", "ask less often, and try again");
}

api::Event event_record(const Event& event) {
  return {.time = timestamp(),
          .level = event.level,
          .event = event.name,
          .message = event.message,
          .link = api::unless_empty(event.link),
          .mac = event.mac,
          .address = event.address,
          .unit = event.unit,
          .serial = api::unless_empty(event.serial),
          .user = api::unless_empty(event.user)};
}

}  // namespace gcipu
