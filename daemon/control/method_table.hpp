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

namespace gcipu {

using Result = std::variant<Json, Error>;
using Respond = std::function<void(const Result&)>;

struct Call {
  /// Already checked against the method's fields.
  Json parameters;
  /// Set only for a method that changes something.
  std::string user;
};

/// The methods behind every transport, and the one place that checks who may call them.
class MethodTable {
 public:
  /// Calls `respond` once, now or later, or throws Error.
  using Handler = std::function<void(const Call&, Respond respond)>;

  explicit MethodTable(Log& log) : log_(log) {}

  void add(const std::string& name, Handler handler) { handlers_[name] = std::move(handler); }
  void call(const api::Method& method, Json parameters, const Caller& caller,
            const Respond& respond) const;

 private:
  Log& log_;
  std::map<std::string, Handler> handlers_;
};

/// The name of a parameter that is missing, unknown or of the wrong type.
std::optional<std::string> find_invalid_parameter(const api::Fields& fields,
                                                  const Json& parameters);

/// The present, in the form of RFC 3339.
std::string timestamp();

/// The API's Event record, stamped with the present time.
Json event_json(const Event& event);

}  // namespace gcipu
