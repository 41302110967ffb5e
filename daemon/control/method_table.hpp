#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "common/api.hpp"
#include "common/json.hpp"
#include "daemon/control/caller.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

using Result = std::variant<Json, Error>;
using Respond = std::function<void(const Result&)>;

struct Call {
  /// Already checked against the method's fields.
  Json parameters;
  /// Set only for a method that changes something.
  std::string user;
  Time arrived;
  std::function<bool()> caller_has_left;
};

/// The methods behind every transport, and the one place that checks who may call them.
class MethodTable {
 public:
  /// Calls `respond` once, now or later, or throws Error.
  using Handler = std::function<void(const Call&, Respond respond)>;

  MethodTable(Loop& loop, Log& log)
      : log_(log), admin_gid_(look_up_admin_group()), lookups_(loop) {}

  void add(const std::string& name, Handler handler) { handlers_[name] = std::move(handler); }
  void call(const api::Method& method, Json parameters, const Caller& caller,
            const Respond& respond) const;
  /// By what is known without a look-up.
  bool is_plainly_admin(const Caller& caller) const;

 private:
  void run(const api::Method& method, const Call& call, const Respond& respond) const;
  void run_if_permitted(const api::Method& method, const Call& call, bool is_admin,
                        const Respond& respond) const;

  Log& log_;
  std::map<std::string, Handler> handlers_;
  std::optional<gid_t> admin_gid_;
  mutable size_t waiting_lookups_ = 0;
  mutable Worker lookups_;
};

/// The name of a parameter that is missing, unknown or of the wrong type.
std::optional<std::string> find_invalid_parameter(const api::Fields& fields,
                                                  const Json& parameters);

/// The API's Event record, stamped with the present time.
Json event_json(const Event& event);

}  // namespace gcipu
