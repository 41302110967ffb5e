#include "daemon/control/method_table.hpp"

#include <fmt/format.h>

#include <limits>

#include "common/containers.hpp"
#include "common/names.hpp"

namespace gcipu {
namespace {

constexpr size_t max_waiting_lookups = 256;
/// Later than this, a change would be made after its caller had been told that it failed.
constexpr auto lookup_limit = std::chrono::seconds(10);

Error slow_directory() {
  return Error("the host's directory of users is too slow to say who you are, so nothing was done",
               "use sudo, or mend LDAP or SSSD");
}

bool has_type(const Json& value, const api::Field& field) {
  if (value.is_null()) return field.is_optional();
  if (field.type.ends_with("string")) return value.is_string();
  if (field.type.ends_with("bool")) return value.is_boolean();
  using Limits = std::numeric_limits<int>;
  return value.is_number_integer() && value.get<double>() >= Limits::min() &&
         value.get<double>() <= Limits::max();
}

}  // namespace

void MethodTable::call(const api::Method& method, Json parameters, const Caller& caller,
                       const Respond& respond) const {
  Call call{std::move(parameters), {}, Clock::now(), caller.has_left};
  if (method.access != api::Access::change) return run(method, call, respond);
  // Root needs no look-up, and so can act while the directory is down.
  call.user = "root";
  if (caller.uid == 0) return run(method, call, respond);

  if (waiting_lookups_ >= max_waiting_lookups) return respond(slow_directory());
  ++waiting_lookups_;
  const auto found = std::make_shared<Identity>();
  lookups_.submit([found, caller] { *found = look_up(caller); },
                  [this, &method, call, found, respond](const auto&) mutable {
                    --waiting_lookups_;
                    call.user = found->name;
                    if (Clock::now() - call.arrived > lookup_limit)
                      return respond(slow_directory());
                    run_if_permitted(method, call, found->is_admin, respond);
                  });
}

bool MethodTable::is_plainly_admin(const Caller& caller) const {
  return caller.uid == 0 || (admin_gid_ && contains(caller.groups, *admin_gid_));
}

void MethodTable::run_if_permitted(const api::Method& method, const Call& call, bool is_admin,
                                   const Respond& respond) const {
  if (is_admin) return run(method, call, respond);
  log_.emit({.level = Level::warning,
             .name = "not-permitted",
             .message = fmt::format("{} may not call {}", call.user, method.name),
             .user = call.user});
  respond(Error(
      ErrorKind::not_permitted,
      fmt::format("only root and the group {} may change the pod", admin_group),
      fmt::format("use sudo, or run `sudo usermod -aG {} $USER` and log in again", admin_group)));
}

void MethodTable::run(const api::Method& method, const Call& call, const Respond& respond) const {
  try {
    handlers_.at(method.name)(call, respond);
  } catch (const Error& error) {
    respond(error);
  }
}

std::optional<std::string> find_invalid_parameter(const api::Fields& fields,
                                                  const Json& parameters) {
  if (!parameters.is_null() && !parameters.is_object()) return "parameters";
  for (auto it = parameters.begin(); it != parameters.end(); ++it) {
    const auto is_it = [&](const api::Field& field) { return field.name == it.key(); };
    if (find_where(fields, is_it) == nullptr) return it.key();
  }
  for (const api::Field& field : fields) {
    if (!has_type(member(parameters, field.name), field)) return field.name;
  }
  return std::nullopt;
}

Json event_json(const Event& event) {
  return {{"time", timestamp()},
          {"level", name_of(event.level)},
          {"event", event.name},
          {"message", event.message},
          {"link", or_null(event.link)},
          {"mac", or_null(event.mac)},
          {"address", or_null(event.address)},
          {"unit", or_null(event.unit)},
          {"serial", or_null(event.serial)},
          {"user", or_null(event.user)}};
}

}  // namespace gcipu
