#include <poll.h>

#include <deque>

#include "common/bus/marshal.hpp"
#include "common/bus/sdbus.hpp"
#include "common/text/text.hpp"
#include "ctl/base/client/client.hpp"

namespace gcipu {
namespace {

[[noreturn]] void translate(const sdbus::Error& error) {
  const std::string& name = error.getName();
  const std::string& text = error.getMessage();
  if (name.starts_with(bus::error_prefix)) {
    const size_t split = text.rfind(bus::fix_separator);
    throw Error(api::error_kind(name), text.substr(0, split),
                split == std::string::npos ? "" : text.substr(split + bus::fix_separator.size()));
  }
  if (name.ends_with(".UnknownMethod")) throw Error(printable(text), restart_fix);
  throw Error(ErrorKind::unreachable,
              "cannot reach the daemon on the system bus: " + printable(text),
              "start it with `systemctl start gc-ipu-network`, or leave out --bus");
}

struct BusConnection {
  std::unique_ptr<sdbus::IConnection> system = sdbus::createSystemBusConnection();
  std::unique_ptr<sdbus::IProxy> daemon = bus::proxy_for(*system, bus::our_name, bus::our_path);
};

class BusClient : public Client {
 public:
  using Client::Client;

  void watch(const std::function<void(const Json&)>& on_event) override try {
    // Events are queued, since `on_event` may throw and nothing may be thrown through the library.
    std::deque<Json> events;
    bool gone = false;
    const api::Method& method = api::method_of<api::Watch>;
    const auto [connection, daemon] = BusConnection();
    daemon->registerSignalHandler(
        bus::InterfaceName(bus::our_name), bus::SignalName(bus::event_signal),
        [&](auto&& signal) { events.push_back(bus::read_reply(signal, method)); });
    bus::start_listening(*daemon);
    const auto driver = bus::proxy_for(*connection, bus::driver_name, bus::driver_path);
    driver->registerSignalHandler(bus::InterfaceName(bus::driver_name),
                                  bus::SignalName("NameOwnerChanged"), [&](auto&& signal) {
                                    std::string name;
                                    std::string old_owner;
                                    signal >> name >> old_owner;
                                    gone = gone || (name == bus::our_name && !old_owner.empty());
                                  });
    bus::start_listening(*driver);

    events.push_back(send(method, {}));
    while (!gone) {
      for (; !events.empty(); events.pop_front()) on_event(member(events.front(), "event"));
      if (bus::process_one(*connection)) continue;
      const auto wanted = connection->getEventLoopPollData();
      pollfd wait{wanted.fd, wanted.events, 0};
      poll(&wait, 1, -1);
    }
    throw Error(ErrorKind::unreachable, "the daemon has left the system bus",
                "see `systemctl status gc-ipu-network`");
  } catch (const sdbus::Error& error) {
    translate(error);
  }

 private:
  Json send(const api::Method& method, const Json& parameters) override try {
    const auto [connection, daemon] = BusConnection();
    auto request =
        daemon->createMethodCall(bus::InterfaceName(bus::our_name), bus::MethodName(method.name));
    bus::write_arguments(request, method, parameters);
    auto reply = daemon->callMethod(request, reply_limit);
    return bus::read_reply(reply, method);
  } catch (const sdbus::Error& error) {
    translate(error);
  }
};

}  // namespace

std::shared_ptr<Client> bus_client() { return std::make_shared<BusClient>(default_socket()); }

}  // namespace gcipu
