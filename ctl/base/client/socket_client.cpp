#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "common/base/names.hpp"
#include "common/net/unix_socket.hpp"
#include "common/text/text.hpp"
#include "ctl/base/client/client.hpp"

namespace gcipu {
namespace {

constexpr int reply_limit_ms = reply_limit.count();
constexpr int no_limit = -1;
constexpr size_t max_reply_bytes = size_t{16} << 20;

[[noreturn]] void unreachable(const std::string& cause, const std::string& fix) {
  throw Error(ErrorKind::unreachable, cause, fix);
}

[[noreturn]] void throw_reply(const Json& reply) {
  const std::string name = string_member(reply, "error");
  const Json& parameters = member(reply, "parameters");
  if (name.starts_with(varlink_interface)) {
    const auto failure = decode<api::Failure>(parameters);
    throw Error(api::error_kind(name), failure.message, failure.fix);
  }
  throw Error(fmt::format("the daemon refused the call: {} {}", printable(name),
                          printable(to_text(parameters))),
              restart_fix);
}

/// One Varlink request on a connection of its own, and the replies to it.
class Exchange {
 public:
  Exchange(const std::string& path, const api::Method& method, const Json& parameters)
      : socket_(connect_unix(path)) {
    if (!socket_) {
      unreachable(fmt::format("cannot reach the daemon at {}: {}", path, errno_text(errno)),
                  "start it with `systemctl start gc-ipu-network`; if it stops again, "
                  "`journalctl -u gc-ipu-network` says why");
    }
    Json request{{"method", fmt::format("{}.{}", varlink_interface, method.name)},
                 {"parameters", parameters}};
    if (method.access == api::Access::stream) request["more"] = true;
    // A failure to send shows in the reply, or in the lack of one.
    const std::string bytes = to_text(request) + '\0';
    send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  Json next_reply(int limit_ms) {
    while (input_.find('\0') == std::string::npos && input_.size() < max_reply_bytes)
      read_more(limit_ms);
    const size_t end = input_.find('\0');
    auto reply = parse_json(std::string_view(input_).substr(0, end));
    if (!reply) unreachable("what answered is not the daemon", "check --socket and $GCCTL_SOCKET");
    input_.erase(0, end + 1);
    if (!member(*reply, "error").is_null()) throw_reply(*reply);
    return reply->is_object() ? std::move((*reply)["parameters"]) : Json();
  }

 private:
  void read_more(int limit_ms) {
    pollfd wait{socket_.get(), POLLIN, 0};
    if (poll(&wait, 1, limit_ms) == 0)
      unreachable("the daemon does not answer", "run `systemctl restart gc-ipu-network`");
    std::array<char, 65536> chunk{};
    const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0)
      unreachable("the daemon closed the connection", "see `systemctl status gc-ipu-network`");
    input_.append(chunk.data(), static_cast<size_t>(count));
  }

  Fd socket_;
  std::string input_;
};

class SocketClient : public Client {
 public:
  using Client::Client;

  Json send(const api::Method& method, const Json& parameters) override {
    return Exchange(socket, method, parameters).next_reply(reply_limit_ms);
  }

  void watch(const std::function<void(const Json&)>& on_event) override {
    Exchange exchange(socket, api::method_of<api::Watch>, Json::object());
    for (int limit = reply_limit_ms;; limit = no_limit)
      on_event(member(exchange.next_reply(limit), "event"));
  }
};

}  // namespace

std::shared_ptr<Client> socket_client(std::string path) {
  return std::make_shared<SocketClient>(std::move(path));
}

}  // namespace gcipu
