#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "common/api/methods.hpp"
#include "common/api/schema.hpp"
#include "common/text/json_codec.hpp"
#include "daemon/control/caller.hpp"
#include "daemon/runtime/log.hpp"
#include "daemon/runtime/turns.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

/// A reply that owes nothing to the Model. Encoding one can take a hundred times as long as making
/// it, so the transports do that on threads of their own.
struct Outgoing {
  template <typename Reply>
  static std::shared_ptr<Outgoing> of(Reply reply) {
    return std::make_shared<Outgoing>(
        Outgoing{[reply = std::move(reply)] { return encode(reply); }});
  }

  std::function<Json()> json;
  /// The socket's server keeps its message here, for all who get this same reply.
  std::shared_ptr<const std::string> printed;
};

/// How a call ended, as a transport sees it.
using Result = std::variant<std::shared_ptr<Outgoing>, Error>;
using Respond = std::function<void(const Result&)>;

/// What a handler may know about a call, beside its parameters.
struct Call {
  /// This is set only for a method that changes something.
  std::string user;
  Time arrived;
  Caller caller;
};

/// Ends a call whose answer comes later. It may be copied, and must be called once.
template <typename Reply>
struct Responder {
  void operator()(Reply reply) const { respond(Outgoing::of(std::move(reply))); }
  void operator()(const Error& error) const { respond(error); }

  Respond respond;
};

/// The methods behind every transport, and the one place that checks who may call them. The
/// transports learn from it which methods exist, so add them all before the event loop runs.
class MethodTable {
 public:
  using JsonHandler = std::function<void(const Json& parameters, const Call&, const Respond&)>;

  MethodTable(Loop& loop, Log& log)
      : loop_(loop),
        log_(log),
        admin_gid_(look_up_admin_group()),
        lookup_turns_(loop),
        lookups_(loop) {}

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
  /// It is an admin if that is known without asking the host's directory of users. Any thread may
  /// call this.
  Party party_of(const Caller& caller) const;
  /// The same, but it asks the directory where the kernel or the bus does not give the groups.
  void identify(const Caller& caller, const std::function<void(Party)>& then) const;

 private:
  using WithAccount = std::function<void(const std::optional<CallerAccount>&)>;
  /// Gives nothing if the directory is too slow.
  void look_up_then(const Caller& caller, const WithAccount& then) const;
  void name_person(uid_t uid, const std::function<void(const std::string&)>& then) const;
  void run(const api::Method& method, const Json& parameters, const Call& call,
           const Respond& respond) const;
  Error refuse(const api::Method& method, const std::string& user) const;

  Loop& loop_;
  Log& log_;
  std::vector<const api::Method*> methods_;
  std::map<const api::Method*, JsonHandler> handlers_;
  std::optional<gid_t> admin_gid_;
  /// The name of each person who has acted as root, and the timer that bounded its look-up.
  mutable std::map<uid_t, std::string> people_{{0, "root"}};
  mutable std::list<Timer> patience_;
  mutable Turns lookup_turns_;
  mutable Worker lookups_;
};

/// The answer to a call that Turns has refused.
Error too_many_calls();

/// An event of the log as the API shows it, stamped with the present time.
api::Event event_record(const Event& event);

}  // namespace gcipu
