#include "daemon/control/method_table.hpp"

#include <fmt/chrono.h>

#include <ctime>
#include <limits>

#include "common/containers.hpp"
#include "common/names.hpp"

namespace gcipu {
namespace {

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
  Call call{std::move(parameters), {}};
  try {
    if (method.access == api::Access::change) {
      call.user = caller.name();
      if (!caller.may_change()) {
        log_.emit({.level = Level::warning,
                   .name = "not-permitted",
                   .message = fmt::format("{} may not call {}", call.user, method.name),
                   .user = call.user});
        throw Error(ErrorKind::not_permitted,
                    fmt::format("only root and the group {} may change the pod", admin_group),
                    fmt::format("use sudo, or run `sudo usermod -aG {} $USER` and log in again",
                                admin_group));
      }
    }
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

std::string timestamp() { return fmt::format("{:%FT%T}Z", fmt::gmtime(std::time(nullptr))); }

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
