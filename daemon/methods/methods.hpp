#pragma once

#include "daemon/control/method_table.hpp"
#include "daemon/service/pod_service.hpp"

// What each method of common/api/methods.hpp does.
namespace gcipu {

/// A call whose parameters are still JSON, for the handlers that do not take their struct yet.
struct JsonCall : Call {
  Json parameters;
};

inline void add_json(MethodTable& table, const api::Method& method,
                     const std::function<void(const JsonCall&, const Respond&)>& handler) {
  table.add(method, [handler](const Json& parameters, const Call& call, const Respond& respond) {
    handler({call, parameters}, respond);
  });
}

void add_queries(MethodTable& table, PodService& service);
void add_changes(MethodTable& table, PodService& service, Log& log);

/// By number or serial. Throws Error.
Unit& find_unit(State& state, const std::string& name);

/// The one that the parameter "unit" numbers.
Unit& numbered_unit(PodService& service, const Json& in);

/// The one part that a MAC names, or a unit's BMC and gateway. Throws Error if none is known.
std::vector<Mac> find_parts(State& state, const std::string& target);

Mac find_bmc(State& state, const std::string& target);

}  // namespace gcipu
