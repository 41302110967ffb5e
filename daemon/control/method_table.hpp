#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "common/api/methods.hpp"
#include "common/api/schema.hpp"
#include "common/json_codec.hpp"
#include "daemon/control/caller.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

/// How a call ended, as a transport sees it.
using Result = std::variant<Json, Error>;
using Respond = std::function<void(const Result&)>;

/// What a handler may know about a call, beside its parameters.
struct Call {
  /// This is set only for a method that changes something.
  std::string user;
  Time arrived;
  std::function<bool()> caller_has_left;
};

/// Ends a call whose answer comes later. It may be copied, and must be called once.
template <typename Reply>
struct Responder {
  void operator()(const Reply& reply) const {
    respond(Result(std::in_place_index<0>, encode(reply)));
  }
  void operator()(const Error& error) const { respond(error); }

  Respond respond;
};

/// The methods behind every transport, and the one place that checks who may call them. The
/// transports learn from it which methods exist, so add them all before the event loop runs.
class MethodTable {
 public:
  using JsonHandler = std::function<void(const Json& parameters, const Call&, const Respond&)>;

  MethodTable(Loop& loop, Log& log)
      : log_(log), admin_gid_(look_up_admin_group()), lookups_(loop) {}

  /// Serves the method M. The handler may throw Error, and has one of these forms:
  ///   M::Reply (const M&)
  ///   M::Reply (const M&, const Call&)
  ///   void (const M&, const Call&, Responder<M::Reply>)
  template <typename M, typename Handler>
  void add(Handler handler) {
    add(api::method_of<M>,
        [handler](const Json& parameters, const Call& call, const Respond& respond) {
          const Responder<typename M::Reply> responder{respond};
          if constexpr (std::invocable<Handler, M>) {
            responder(handler(decode<M>(parameters)));
          } else if constexpr (std::invocable<Handler, M, Call>) {
            responder(handler(decode<M>(parameters), call));
          } else {
            handler(decode<M>(parameters), call, responder);
          }
        });
  }
  void add(const api::Method& method, JsonHandler handler);

  /// They are in the order of their declaration.
  const std::vector<const api::Method*>& methods() const { return methods_; }
  const api::Method* find(std::string_view name) const;

  /// Checks that the caller may call the method, runs its handler, and responds once.
  void call(const api::Method& method, const Json& parameters, const Caller& caller,
            const Respond& respond) const;
  /// Whether the caller is known to be an admin without asking the host's directory of users.
  bool is_plainly_admin(const Caller& caller) const;

 private:
  void run(const api::Method& method, const Json& parameters, const Call& call,
           const Respond& respond) const;
  Error refuse(const api::Method& method, const std::string& user) const;

  Log& log_;
  std::vector<const api::Method*> methods_;
  std::map<const api::Method*, JsonHandler> handlers_;
  std::optional<gid_t> admin_gid_;
  mutable size_t waiting_lookups_ = 0;
  mutable Worker lookups_;
};

/// An event of the log as the API shows it, stamped with the present time.
api::Event event_record(const Event& event);

}  // namespace gcipu
