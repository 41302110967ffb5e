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
  // Root needs no look-up, and so can act while the directory is down.
  call.user = "root";
  if (caller.uid == 0) return run(method, parameters, call, respond);

  look_up_then(caller, [this, &method, parameters, call, respond](const auto& account) mutable {
    if (!account) return respond(slow_directory());
    call.user = account->name;
    if (!account->is_admin) return respond(refuse(method, call.user));
    run(method, parameters, call, respond);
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
