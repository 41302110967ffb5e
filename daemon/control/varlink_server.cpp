#include "daemon/control/varlink_server.hpp"

#include <algorithm>

#include "daemon/control/stream.hpp"
#include "daemon/control/varlink_protocol.hpp"
#include "daemon/runtime/tally.hpp"

namespace gcipu {
namespace {

constexpr size_t max_request_bytes = 65536;
/// An admin's may list every partition of the largest pod.
constexpr size_t max_admins_request_bytes = size_t{2} << 20;
constexpr size_t max_unsent_event_bytes = 262144;
/// The admins have this much, and all other users together as much again.
constexpr size_t max_unread_reply_bytes = size_t{12} << 20;
constexpr size_t max_connections_per_user = 64;
/// Admins are not counted in this one, so that readers can never crowd them out.
constexpr size_t max_connections = 256;
constexpr auto idle_limit = std::chrono::seconds(60);

Stream::Bytes shared_bytes(std::string text) {
  return std::make_shared<const std::string>(std::move(text));
}

Stream::Bytes printed(const Outgoing& reply) {
  return shared_bytes(varlink::success(reply.json()));
}

std::string watch_message(const Event& event) {
  return varlink::success(encode(api::Watch::Reply{event_record(event)}), /*continues=*/true);
}

Error too_many_connections() {
  return Error("there are too many connections to the daemon",
               "close some, such as `gcctl watch`, and try again");
}

}  // namespace

/// Serves one call at a time. Replies then keep their order, and a client that does not read its
/// replies cannot make the daemon queue more of them.
class VarlinkConnection : public std::enable_shared_from_this<VarlinkConnection> {
 public:
  VarlinkConnection(VarlinkServer& server, Fd fd, Callback close)
      : caller(caller_of_socket(fd.get())),
        party(server.methods_.party_of(caller)),
        server_(server),
        close_(std::move(close)),
        stream_(server.loop_, std::move(fd)),
        deadline_(server.loop_) {}

  const Caller caller;
  const Party party;

  void start() {
    restart_deadline();
    await_request();
  }

  void refuse(const Error& error) {
    stream_.write(shared_bytes(varlink::failure(error)));
    close_soon();
  }

  void announce(const Stream::Bytes& for_admins, const Stream::Bytes& for_others) {
    if (!watching_) return;
    if (stream_.unsent() > max_unsent_event_bytes) return close_soon();
    stream_.write(watches_as_admin_ ? for_admins : for_others);
  }

  size_t unread_bytes() const { return watching_ ? 0 : stream_.held(); }

 private:
  void close_soon() {
    watching_ = false;
    deadline_.after({}, close_);
  }

  void restart_deadline() { deadline_.after(idle_limit, close_); }

  /// Makes a callback that does nothing once the connection has gone.
  template <typename Work>
  auto while_open(Work work) {
    return [weak = weak_from_this(), work](const auto&... arguments) {
      if (const auto self = weak.lock()) work(arguments...);
    };
  }

  void in_turn(const Callback& work) {
    const auto job = [&printer = server_.printer_, work = while_open(work)](const Callback& done) {
      work();
      // The turn lasts until its reply is printed, so that only one at a time takes memory.
      printer.submit([] {}, [done](const auto&) { done(); });
    };
    server_.turns_.wait(party, job, while_open([this] { refuse(too_many_calls()); }));
  }

  void await_request() {
    const size_t end = stream_.input.find('\0');
    const size_t most = party.is_admin ? max_admins_request_bytes : max_request_bytes;
    if (std::min(end, stream_.input.size()) > most) {
      return refuse({ErrorKind::invalid_argument,
                     fmt::format("the request is larger than {} KiB", most >> 10),
                     "end each request with a NUL byte"});
    }
    if (end == std::string::npos)
      return stream_.read([this](bool more) { more ? await_request() : close_soon(); });
    // Even parsing takes time. An admin's is done at once, since a change waits for no turn.
    if (party.is_admin) return take_request(end);
    in_turn([this, end] { take_request(end); });
  }

  void take_request(size_t end) {
    const auto request = parse_json(std::string_view(stream_.input).substr(0, end));
    stream_.input.erase(0, end + 1);
    if (!request || !member(*request, "method").is_string()) {
      return refuse({ErrorKind::invalid_argument, "the request is not a Varlink call",
                     R"(send JSON such as {"method": "io.gcipu.Network.GetStatus"}, then a NUL)"});
    }
    oneway_ = member(*request, "oneway") == true;
    const auto resolved = varlink::resolve(server_.methods_, *request);
    if (const auto* answer = std::get_if<std::string>(&resolved)) return reply(*answer);
    const api::Method& method = *std::get<const api::Method*>(resolved);
    if (method.access == api::Access::stream) return watch(method);
    const Callback work = [this, &method, parameters = member(*request, "parameters")] {
      call(method, parameters);
    };
    party.is_admin&& method.access == api::Access::read ? in_turn(work) : work();
  }

  void call(const api::Method& method, const Json& parameters) {
    Caller asking = caller;
    if (!oneway_) {
      asking.has_left = [weak = weak_from_this()] {
        const auto self = weak.lock();
        return !self || self->stream_.is_closed();
      };
    }
    const auto respond = [this, &method](const Result& result) {
      if (const Error* error = std::get_if<Error>(&result)) return reply(varlink::failure(*error));
      const auto& outgoing = std::get<std::shared_ptr<Outgoing>>(result);
      if (method.access == api::Access::change) return send_reply(printed(*outgoing));
      if (outgoing->printed) return send_reply(outgoing->printed);
      const auto send = while_open([this](const auto& bytes) { send_reply(bytes); });
      server_.printer_.compute(
          [outgoing] { return printed(*outgoing); },
          [outgoing, send](const auto& bytes) { send(outgoing->printed = bytes); });
    };
    server_.methods_.call(method, parameters, asking, while_open(respond));
  }

  void watch(const api::Method& method) {
    deadline_.cancel();
    stream_.when_closed([this] { close_soon(); });
    // It is not told of what happened before it asked.
    server_.send_events();
    watching_ = true;
    server_.methods_.identify(caller,
                              while_open([this](Party who) { watches_as_admin_ = who.is_admin; }));
    server_.methods_.call(method, {}, caller, [this](const Result& first) {
      const Json parameters = std::get<std::shared_ptr<Outgoing>>(first)->json();
      stream_.write(shared_bytes(varlink::success(parameters, /*continues=*/true)));
    });
  }

  void reply(std::string message) { send_reply(shared_bytes(std::move(message))); }

  void send_reply(Stream::Bytes bytes) {
    if (!oneway_) stream_.write(std::move(bytes));
    restart_deadline();
    stream_.when_sent([this] { await_request(); });
    if (stream_.unsent() > 0) server_.limit_unread_soon();
  }

  VarlinkServer& server_;
  Callback close_;
  Stream stream_;
  Timer deadline_;
  bool oneway_ = false;
  bool watching_ = false;
  bool watches_as_admin_ = false;
};

VarlinkServer::~VarlinkServer() {
  send_events();
  unlink(path_.c_str());
}

void VarlinkServer::accept(Fd fd) {
  const uint64_t id = ++last_id_;
  auto connection = std::make_shared<VarlinkConnection>(*this, std::move(fd),
                                                        [this, id] { connections_.erase(id); });
  const Party party = connection->party;
  Tally tally;
  for (const auto& [key, other] : connections_) {
    if (other->party.is_admin == party.is_admin) tally.add(key, other->party.id);
  }
  if (tally.of(party.id) >= max_connections_per_user)
    return connection->refuse(too_many_connections());
  if (tally.total() >= max_connections && !party.is_admin) {
    const auto other = tally.gives_way_to(party.id);
    if (!other) return connection->refuse(too_many_connections());
    connections_.erase(*other);
  }
  connections_[id] = connection;
  connection->start();
}

void VarlinkServer::limit_unread_soon() {
  if (next_check_.is_set()) return;
  next_check_.after({}, [this] {
    for (const bool of_admins : {true, false}) limit_unread(of_admins);
  });
}

void VarlinkServer::limit_unread(bool of_admins) {
  while (true) {
    Tally tally;
    size_t holders = 0;
    for (const auto& [id, connection] : connections_) {
      if (connection->party.is_admin != of_admins || connection->unread_bytes() == 0) continue;
      tally.add(id, connection->party.id, connection->unread_bytes());
      ++holders;
    }
    if (tally.total() <= max_unread_reply_bytes || holders == 1) return;
    connections_.erase(tally.first_to_go());
  }
}

/// Events come in bursts, and each write to each watcher is a system call, so they are gathered.
void VarlinkServer::announce(const Event& event) {
  events_for_admins_ += watch_message(event);
  events_for_others_ += watch_message(for_anyone(event));
  constexpr auto gathering_time = std::chrono::milliseconds(10);
  if (!next_events_.is_set()) next_events_.after(gathering_time, [this] { send_events(); });
}

void VarlinkServer::send_events() {
  if (events_for_admins_.empty()) return;
  const auto for_admins = shared_bytes(std::exchange(events_for_admins_, {}));
  const auto for_others = shared_bytes(std::exchange(events_for_others_, {}));
  for (const auto& [id, connection] : connections_) connection->announce(for_admins, for_others);
}

}  // namespace gcipu
