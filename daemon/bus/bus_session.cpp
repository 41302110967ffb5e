#include "daemon/bus/bus_session.hpp"

#include <poll.h>

#include <utility>

#include "common/base/containers.hpp"
#include "common/bus/marshal.hpp"

namespace gcipu {
namespace {

constexpr auto call_limit = std::chrono::seconds(1);
constexpr int messages_per_turn = 64;
constexpr size_t max_known_senders = 1024;
constexpr size_t max_argument_bytes = 65536;

}  // namespace

BusSession::BusSession(Loop& loop, Loop& daemons_loop, const MethodTable& methods,
                       Connection connection, const bus::Properties& properties, Lost lost)
    : loop_(loop),
      daemons_loop_(daemons_loop),
      methods_(methods),
      lost_(std::move(lost)),
      properties_(encode(properties)),
      connection_(std::move(connection)) {
  connection_->setMethodCallTimeout(call_limit);
  bus::export_interface(
      *object_, methods.methods(),
      [this](const api::Method& method, auto call) { answer(method, std::move(call)); },
      [this](const api::Field& property, sdbus::Message& reply) { get(property, reply); });
  // The name is claimed last, so that a client that sees it finds the whole interface.
  connection_->requestName(bus::ServiceName(bus::our_name));
  process_soon();
}

void BusSession::publish(const bus::Properties& properties) {
  const Json before = std::exchange(properties_, encode(properties));
  std::vector<bus::PropertyName> changed;
  for (const api::Field& field : api::fields_of<bus::Properties>) {
    if (member(before, field.name) != member(properties_, field.name))
      changed.emplace_back(field.name);
  }
  if (changed.empty()) return;
  is_signalling_ = true;
  sending([&] { object_->emitPropertiesChangedSignal(bus::our_name, changed); });
  is_signalling_ = false;
}

void BusSession::signal_event(const api::Event& event) {
  sending([&] {
    auto signal = object_->createSignal(bus::InterfaceName(bus::our_name),
                                        bus::SignalName(bus::event_signal));
    bus::write_value(signal, api::type_of<api::Event>, encode(event));
    object_->emitSignal(signal);
  });
}

void BusSession::sending(const Callback& send) {
  // The library may only queue the message. The next turn sends it, or finds the bus gone.
  process_soon();
  try {
    send();
  } catch (const sdbus::Error&) {
    return;
  }
}

void BusSession::process_soon() {
  if (!next_turn_.is_set()) next_turn_.after({}, [this] { process(); });
}

void BusSession::process() {
  try {
    for (int i = 0; i < messages_per_turn; ++i) {
      const bool has_more = bus::process_one(*connection_);
      const int events = connection_->getEventLoopPollData().events;
      if (when_sent_ && (events & POLLOUT) == 0) std::exchange(when_sent_, nullptr)();
      if (!has_more) return wait(events);
    }
    process_soon();
  } catch (const sdbus::Error& error) {
    next_turn_.after({}, [lost = lost_, why = error.getMessage()] { lost(why); });
  }
}

void BusSession::wait(int events) {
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

/// The library answers for a property at once, so that cannot wait for a turn. Instead the lists,
/// which are long, may take a quarter of the thread's time, and half a second at a stretch.
void BusSession::get(const api::Field& property, sdbus::Message& reply) {
  const Time began = Clock::now();
  const bool is_limited = property.type->kind == api::Type::Kind::list && !is_signalling_;
  if (is_limited && gets_spent_until_ > began) {
    throw sdbus::Error(bus::ErrorName("org.freedesktop.DBus.Error.LimitsExceeded"),
                       "the properties are being read too often; call GetStatus instead");
  }
  bus::write_value(reply, *property.type, member(properties_, property.name));
  if (!is_limited) return;
  gets_spent_until_ =
      std::max(gets_spent_until_, began - std::chrono::seconds(2)) + 4 * (Clock::now() - began);
}

/// Asks the bus, which noted the caller's identity when it connected. Looking up the process
/// instead would be unsafe, since its id may have been reused.
Caller BusSession::ask_who_is(const std::string& sender) const {
  const auto ask = [&](const char* method, auto& answer) {
    driver_->callMethod(method)
        .onInterface(bus::driver_name)
        .withArguments(sender)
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
  Caller caller{.uid = user->get<uint32_t>(), .needs_account_groups = groups == nullptr};
  if (groups != nullptr) caller.groups = groups->get<std::vector<uint32_t>>();
  if (const sdbus::Variant* pid = find_value(facts, "ProcessID"))
    caller.pid = static_cast<pid_t>(pid->get<uint32_t>());
  return caller;
}

const Caller& BusSession::caller_of(const sdbus::MethodCall& call) {
  const std::string sender(call.getSender());
  if (callers_.size() >= max_known_senders) callers_.clear();
  if (!callers_.contains(sender)) callers_.emplace(sender, ask_who_is(sender));
  return callers_.at(sender);
}

void BusSession::answer(const api::Method& method, sdbus::MethodCall call) {
  const bool is_change = method.access == api::Access::change;
  if (!is_change && call.doesntExpectReply()) return;
  const Json parameters = bus::read_arguments(call, method);
  const Caller caller = caller_of(call);
  const Party party = methods_.party_of(caller);
  // A message must not outlive its connection, so it waits here and not in the callback.
  const uint64_t id = ++last_id_;
  unanswered_.emplace(id, std::move(call));
  if (!party.is_admin && to_text(parameters).size() > max_argument_bytes) {
    return reply(method, id,
                 Error(ErrorKind::invalid_argument, "the call is larger than 64 KiB", "send less"));
  }

  const Respond respond = [&loop = loop_, weak = weak_from_this(), &method,
                           id](const Result& result) {
    loop.post([weak, &method, id, result] {
      if (const auto self = weak.lock()) self->reply(method, id, result);
    });
  };
  const auto job = [this, &method, parameters, caller, respond](const Callback& done) {
    daemons_loop_.post([&methods = methods_, &loop = loop_, weak = weak_from_this(), &method,
                        parameters, caller, respond, done] {
      methods.call(method, parameters, caller, respond);
      // This follows the reply, so the turn lasts until that has been sent.
      loop.post([weak, done] {
        const auto self = weak.lock();
        if (!self || !done) return;
        self->when_sent_ = done;
        self->process_soon();
      });
    });
  };
  if (party.is_admin && is_change) return job(nullptr);
  turns_.wait(party, job, [this, &method, id] { reply(method, id, too_many_calls()); });
}

void BusSession::reply(const api::Method& method, uint64_t id, const Result& result) {
  const sdbus::MethodCall call = std::move(unanswered_.extract(id).mapped());
  sending([&] {
    if (const auto* error = std::get_if<Error>(&result)) {
      const bus::ErrorName name(
          fmt::format("{}{}", bus::error_prefix, api::error_name(error->kind())));
      const auto text = fmt::format("{}{}{}", error->what(), bus::fix_separator, error->fix());
      return call.createErrorReply(sdbus::Error(name, text)).send();
    }
    auto message = call.createReply();
    bus::write_reply(message, method, std::get<std::shared_ptr<Outgoing>>(result)->json());
    message.send();
  });
}

}  // namespace gcipu
