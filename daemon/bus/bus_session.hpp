#pragma once

#include "common/bus/sdbus.hpp"
#include "daemon/bus/interface.hpp"
#include "daemon/control/method_table.hpp"

namespace gcipu {

/// One connection to the bus, from the claim of our name to its loss. It lives on the bus's thread,
/// and goes to the daemon's loop only to run a method's handler.
class BusSession : public std::enable_shared_from_this<BusSession> {
 public:
  using Connection = std::unique_ptr<sdbus::IConnection>;
  using Lost = std::function<void(const std::string& why)>;

  BusSession(Loop& loop, Loop& daemons_loop, const MethodTable& methods, Connection connection,
             const bus::Properties& properties, Lost lost);

  /// Updates the properties, and signals those that have changed.
  void publish(const bus::Properties& properties);
  void signal_event(const api::Event& event);

 private:
  void sending(const Callback& send);
  void process_soon();
  void process();
  void wait(int events);
  void get(const api::Field& property, sdbus::Message& reply);
  Caller ask_who_is(const std::string& sender) const;
  const Caller& caller_of(const sdbus::MethodCall& call);
  void answer(const api::Method& method, sdbus::MethodCall call);
  void reply(const api::Method& method, uint64_t id, const Result& result);

  Loop& loop_;
  Loop& daemons_loop_;
  const MethodTable& methods_;
  Lost lost_;
  Json properties_;
  bool is_signalling_ = false;
  /// Reading a property takes its time from an allowance, which is spent up to here.
  Time gets_spent_until_ = long_ago;
  Connection connection_;
  std::unique_ptr<sdbus::IProxy> driver_ =
      bus::proxy_for(*connection_, bus::driver_name, bus::driver_path);
  std::unique_ptr<sdbus::IObject> object_ =
      sdbus::createObject(*connection_, sdbus::ObjectPath(bus::our_path));
  /// The bus never gives a sender's name to another.
  std::map<std::string, Caller> callers_;
  std::map<uint64_t, sdbus::MethodCall> unanswered_;
  uint64_t last_id_ = 0;
  Turns turns_{loop_, Turns::restful};
  Callback when_sent_;
  Descriptor socket_{loop_, duplicate(connection_->getEventLoopPollData().fd)};
  Timer next_turn_{loop_};
  bool waiting_to_read_ = false;
  bool waiting_to_write_ = false;
};

}  // namespace gcipu
