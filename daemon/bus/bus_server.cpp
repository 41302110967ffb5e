#include "daemon/bus/bus_server.hpp"

#include <fcntl.h>
#include <poll.h>

#include <thread>
#include <utility>

#include "common/bus/marshal.hpp"
#include "common/containers.hpp"
#include "common/text.hpp"
#include "daemon/bus/interface.hpp"

namespace gcipu {
namespace {

using namespace std::chrono_literals;
using Connection = std::unique_ptr<sdbus::IConnection>;

constexpr auto call_limit = 1s;
constexpr auto retry_delay = 2s;
constexpr int messages_per_turn = 64;

}  // namespace

/// One connection, from the claim of our name to its loss.
class BusSession : public std::enable_shared_from_this<BusSession> {
 public:
  using Lost = std::function<void(const std::string& why)>;

  BusSession(Loop& loop, const MethodTable& methods, Connection connection, const Json& properties,
             Lost lost)
      : methods_(methods),
        lost_(std::move(lost)),
        connection_(std::move(connection)),
        driver_(bus::proxy_for(*connection_, bus::driver_name, bus::driver_path)),
        object_(sdbus::createObject(*connection_, sdbus::ObjectPath(bus::our_path))),
        socket_(loop, Fd(fcntl(connection_->getEventLoopPollData().fd, F_DUPFD_CLOEXEC, 0))),
        next_turn_(loop) {
    connection_->setMethodCallTimeout(call_limit);
    bus::export_interface(
        *object_, methods.methods(),
        [this](const api::Method& method, auto call) { answer(method, std::move(call)); },
        properties);
    // The name is claimed last, so that a client that sees it finds the whole interface.
    connection_->requestName(bus::ServiceName(bus::our_name));
    process_soon();
  }

  void signal_changed(const std::vector<bus::PropertyName>& names) {
    sending([&] { object_->emitPropertiesChangedSignal(bus::our_name, names); });
  }

  void signal_event(const api::Event& event) {
    sending([&] {
      auto signal = object_->createSignal(bus::InterfaceName(bus::our_name),
                                          bus::SignalName(bus::event_signal));
      bus::write_value(signal, api::type_of<api::Event>, encode(event));
      object_->emitSignal(signal);
    });
  }

 private:
  template <typename Send>
  void sending(Send send) {
    // The library may only queue the message. The next turn sends it, or finds the bus gone.
    process_soon();
    try {
      send();
    } catch (const sdbus::Error&) {
      return;
    }
  }

  void process_soon() {
    if (!next_turn_.is_set()) next_turn_.after({}, [this] { process(); });
  }

  void process() {
    try {
      for (int i = 0; i < messages_per_turn; ++i) {
        if (!bus::process_one(*connection_))
          return wait(connection_->getEventLoopPollData().events);
      }
      process_soon();
    } catch (const sdbus::Error& error) {
      next_turn_.after({}, [lost = lost_, why = error.getMessage()] { lost(why); });
    }
  }

  void wait(int events) {
    const auto wait_for = [this](Descriptor::Wait condition, bool& waiting) {
      if (std::exchange(waiting, true)) return;
      socket_.when(condition, [this, &waiting] {
        waiting = false;
        process_soon();
      });
    };
    wait_for(Descriptor::Wait::readable, waiting_to_read_);
    if ((events & POLLOUT) != 0) wait_for(Descriptor::Wait::writable, waiting_to_write_);
  }

  /// Asks the bus, which noted the caller's identity when it connected. Looking up the process
  /// instead would be unsafe, since its id may have been reused.
  Caller caller_of(const sdbus::MethodCall& call) const {
    const auto ask = [&](const char* method, auto& answer) {
      driver_->callMethod(method)
          .onInterface(bus::driver_name)
          .withArguments(std::string(call.getSender()))
          .storeResultsTo(answer);
    };
    std::map<std::string, sdbus::Variant> facts;
    try {
      ask("GetConnectionCredentials", facts);
    } catch (const sdbus::Error&) {
      // D-Bus 1.6, as in CentOS 7 before 7.5, has only this.
      uint32_t uid = 0;
      ask("GetConnectionUnixUser", uid);
      return {.uid = uid, .needs_account_groups = true};
    }
    const sdbus::Variant* user = find_value(facts, "UnixUserID");
    const sdbus::Variant* groups = find_value(facts, "UnixGroupIDs");
    if (user == nullptr) return {};
    if (groups == nullptr) return {.uid = user->get<uint32_t>(), .needs_account_groups = true};
    return {user->get<uint32_t>(), groups->get<std::vector<uint32_t>>()};
  }

  void answer(const api::Method& method, sdbus::MethodCall call) {
    const Json parameters = bus::read_arguments(call, method);
    const Caller caller = method.access == api::Access::change ? caller_of(call) : Caller{};
    // A message must not outlive its connection, so it waits here and not in the callback.
    const uint64_t id = ++last_id_;
    unanswered_.emplace(id, std::move(call));
    methods_.call(method, parameters, caller,
                  [weak = weak_from_this(), &method, id](const Result& result) {
                    if (const auto self = weak.lock()) self->reply(method, id, result);
                  });
  }

  void reply(const api::Method& method, uint64_t id, const Result& result) {
    const sdbus::MethodCall call = std::move(unanswered_.extract(id).mapped());
    sending([&] {
      if (const auto* error = std::get_if<Error>(&result)) {
        const bus::ErrorName name(
            fmt::format("{}{}", bus::error_prefix, api::error_name(error->kind())));
        const auto text = fmt::format("{}{}{}", error->what(), bus::fix_separator, error->fix());
        return call.createErrorReply(sdbus::Error(name, text)).send();
      }
      auto message = call.createReply();
      bus::write_reply(message, method, std::get<Json>(result));
      message.send();
    });
  }

  const MethodTable& methods_;
  Lost lost_;
  Connection connection_;
  std::unique_ptr<sdbus::IProxy> driver_;
  std::unique_ptr<sdbus::IObject> object_;
  std::map<uint64_t, sdbus::MethodCall> unanswered_;
  uint64_t last_id_ = 0;
  Descriptor socket_;
  Timer next_turn_;
  bool waiting_to_read_ = false;
  bool waiting_to_write_ = false;
};

BusServer::BusServer(Loop& loop, Log& log, const MethodTable& methods)
    : loop_(loop), log_(log), methods_(methods), timer_(loop) {
  connect();
}

/// The library's handshake blocks, for more than a minute if the bus is slow to start.
void BusServer::connect() {
  std::packaged_task<Connection()> task([] { return sdbus::createSystemBusConnection(); });
  connecting_ = task.get_future();
  std::thread(std::move(task)).detach();
  if (latest_) await_connection();
}

void BusServer::await_connection() {
  timer_.after(10ms, [this] {
    connecting_.wait_for(0s) == std::future_status::ready ? join() : await_connection();
  });
}

void BusServer::join() {
  try {
    properties_ = encode(latest_.value());
    session_ = std::make_shared<BusSession>(loop_, methods_, connecting_.get(), properties_,
                                            [this](const std::string& why) { fail(why); });
    failed_ = false;
    log_.emit({Level::info, "bus-joined", fmt::format("on the system bus as {}", bus::our_name)});
  } catch (const sdbus::Error& error) {
    fail(error.getMessage());
  }
}

void BusServer::fail(const std::string& why) {
  session_.reset();
  timer_.after(retry_delay, [this] { connect(); });
  if (std::exchange(failed_, true)) return;
  log_.emit({Level::warning, "bus-lost",
             fmt::format("off the system bus ({}); the socket works, and the bus is tried again",
                         printable(why))});
}

void BusServer::publish(const api::Status& status) {
  if (!std::exchange(latest_, bus::properties_of(status))) await_connection();
  if (!session_) return;
  const Json before = std::exchange(properties_, encode(latest_.value()));
  std::vector<bus::PropertyName> changed;
  for (const api::Field& field : api::fields_of<bus::Properties>) {
    if (member(before, field.name) != member(properties_, field.name))
      changed.emplace_back(field.name);
  }
  if (!changed.empty()) session_->signal_changed(changed);
}

void BusServer::announce(const Event& event) {
  if (session_) session_->signal_event(event_record(event));
}

}  // namespace gcipu
