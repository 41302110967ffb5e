#include "daemon/control/varlink_server.hpp"

#include <algorithm>
#include <limits>

#include "common/containers.hpp"
#include "common/names.hpp"
#include "common/unix_socket.hpp"
#include "daemon/control/stream.hpp"

namespace gcipu {
namespace {

constexpr size_t max_request_bytes = 65536;
constexpr size_t max_unsent_event_bytes = 262144;
constexpr size_t max_connections_per_user = 64;
/// Admins are exempt from this one, so that readers can never crowd them out.
constexpr size_t max_connections = 256;
constexpr auto idle_limit = std::chrono::seconds(60);

constexpr std::string_view service_interface = "org.varlink.service";
constexpr const char* service_description = R"(interface org.varlink.service

method GetInfo() -> (
  vendor: string, product: string, version: string, url: string, interfaces: []string
)

method GetInterfaceDescription(interface: string) -> (description: string)

error InterfaceNotFound (interface: string)
error MethodNotFound (method: string)
error InvalidParameter (parameter: string)
error ExpectedMore ()
)";

Json success(Json parameters) { return {{"parameters", std::move(parameters)}}; }

Json failure(std::string_view interface, std::string_view name, Json parameters) {
  return {{"error", fmt::format("{}.{}", interface, name)}, {"parameters", std::move(parameters)}};
}

Json failure(const Error& error) {
  return failure(varlink_interface, api::error_name(error.kind()), error_json(error));
}

Json protocol_failure(std::string_view name, const char* key, const std::string& value) {
  return failure(service_interface, name, {{key, value}});
}

std::optional<std::string> find_invalid_field(api::Fields fields, const Json& object);

bool has_type(const Json& value, const api::Type& type) {
  using Limits = std::numeric_limits<int>;
  if (value.is_null()) return type.is_optional;
  switch (type.kind) {
    case api::Type::Kind::string:
      return value.is_string();
    case api::Type::Kind::integer:
      return value.is_number_integer() && value.get<double>() >= Limits::min() &&
             value.get<double>() <= Limits::max();
    case api::Type::Kind::real:
      return value.is_number();
    case api::Type::Kind::boolean:
      return value.is_boolean();
    case api::Type::Kind::list:
      return value.is_array() && std::all_of(value.begin(), value.end(), [&](const Json& item) {
               return has_type(item, *type.item);
             });
    case api::Type::Kind::record:
      break;
  }
  return !find_invalid_field(type.fields, value);
}

/// The name of a field that is missing, unknown or of the wrong type.
std::optional<std::string> find_invalid_field(api::Fields fields, const Json& object) {
  if (!object.is_null() && !object.is_object()) return "parameters";
  for (auto it = object.begin(); it != object.end(); ++it) {
    if (find_by(fields, &api::Field::name, it.key()) == nullptr) return it.key();
  }
  for (const api::Field& field : fields) {
    if (!has_type(member(object, field.name), *field.type)) return field.name;
  }
  return std::nullopt;
}

Json introspect(const MethodTable& table, const std::string& method, const Json& parameters) {
  if (method.ends_with(".GetInfo")) {
    return success({{"vendor", "The gc-ipu-network project"},
                    {"product", "gc-ipu-networkd"},
                    {"version", product_version()},
                    {"url", "man:gc-ipu-networkd(8)"},
                    {"interfaces", Json::array({varlink_interface, service_interface})}});
  }
  if (!method.ends_with(".GetInterfaceDescription"))
    return protocol_failure("MethodNotFound", "method", method);
  const std::string interface = string_member(parameters, "interface");
  if (interface == varlink_interface)
    return success({{"description", api::varlink_description(table.methods())}});
  if (interface == service_interface) return success({{"description", service_description}});
  if (interface.empty()) return protocol_failure("InvalidParameter", "parameter", "interface");
  return protocol_failure("InterfaceNotFound", "interface", interface);
}

}  // namespace

/// Serves one call at a time. Replies then keep their order, and a client that does not read its
/// replies cannot make the daemon queue more of them.
class VarlinkConnection : public std::enable_shared_from_this<VarlinkConnection> {
 public:
  VarlinkConnection(Loop& loop, Fd fd, const MethodTable& methods, Callback close)
      : caller(caller_of_socket(fd.get())),
        methods_(methods),
        close_(std::move(close)),
        stream_(loop, std::move(fd)),
        deadline_(loop) {}

  const Caller caller;

  void start() {
    restart_deadline();
    take_request();
  }

  void refuse(const Error& error) {
    send(failure(error));
    close_soon();
  }

  void announce(const Json& parameters) {
    if (!watching_) return;
    if (stream_.unsent() > max_unsent_event_bytes) return close_soon();
    send({{"parameters", parameters}, {"continues", true}});
  }

 private:
  void close_soon() {
    watching_ = false;
    deadline_.after({}, close_);
  }

  void restart_deadline() { deadline_.after(idle_limit, close_); }

  void send(const Json& message) { stream_.write(to_text(message) + '\0'); }

  void take_request() {
    const size_t end = stream_.input.find('\0');
    if (std::min(end, stream_.input.size()) > max_request_bytes) {
      return refuse({ErrorKind::invalid_argument, "the request is larger than 64 KiB",
                     "end each request with a NUL byte"});
    }
    if (end == std::string::npos)
      return stream_.read([this](bool more) { more ? take_request() : close_soon(); });
    const auto request = parse_json(std::string_view(stream_.input).substr(0, end));
    stream_.input.erase(0, end + 1);
    if (!request || !member(*request, "method").is_string()) {
      return refuse({ErrorKind::invalid_argument, "the request is not a Varlink call",
                     R"(send JSON such as {"method": "io.gcipu.Network.GetStatus"}, then a NUL)"});
    }
    oneway_ = member(*request, "oneway") == true;
    dispatch(*request);
  }

  void dispatch(const Json& request) {
    const std::string name = string_member(request, "method");
    const Json& parameters = member(request, "parameters");
    const size_t dot = name.rfind('.');
    const std::string interface = name.substr(0, dot);
    if (interface == service_interface) return reply(introspect(methods_, name, parameters));
    if (interface != varlink_interface)
      return reply(protocol_failure("InterfaceNotFound", "interface", interface));
    const api::Method* method = methods_.find(name.substr(dot + 1));
    if (method == nullptr) return reply(protocol_failure("MethodNotFound", "method", name));
    if (const auto invalid = find_invalid_field(method->parameters, parameters))
      return reply(protocol_failure("InvalidParameter", "parameter", *invalid));
    if (method->access == api::Access::stream) return watch(*method, request);
    Caller asking = caller;
    if (!oneway_) {
      asking.has_left = [weak = weak_from_this()] {
        const auto self = weak.lock();
        return !self || self->stream_.is_closed();
      };
    }
    methods_.call(*method, parameters, asking, [weak = weak_from_this()](const Result& result) {
      const auto self = weak.lock();
      if (!self) return;
      if (const Error* error = std::get_if<Error>(&result)) return self->reply(failure(*error));
      // A large status costs more to copy into success() than to print.
      self->reply_with_text(R"({"parameters":)" + to_text(std::get<Json>(result)) + "}");
    });
  }

  void watch(const api::Method& method, const Json& request) {
    if (oneway_ || member(request, "more") != true)
      return reply(failure(service_interface, "ExpectedMore", Json::object()));
    watching_ = true;
    deadline_.cancel();
    stream_.when_closed([this] { close_soon(); });
    methods_.call(method, {}, caller,
                  [this](const Result& first) { announce(std::get<Json>(first)); });
  }

  void reply(const Json& message) { reply_with_text(to_text(message)); }

  void reply_with_text(const std::string& message) {
    if (!oneway_) stream_.write(message + '\0');
    restart_deadline();
    stream_.when_sent([this] { take_request(); });
  }

  const MethodTable& methods_;
  Callback close_;
  Stream stream_;
  Timer deadline_;
  bool oneway_ = false;
  bool watching_ = false;
};

VarlinkServer::VarlinkServer(Loop& loop, const MethodTable& methods, std::string path)
    : loop_(loop),
      methods_(methods),
      path_(std::move(path)),
      acceptor_(loop, listen_unix(path_), [this](Fd fd) { accept(std::move(fd)); }) {}

VarlinkServer::~VarlinkServer() { unlink(path_.c_str()); }

void VarlinkServer::accept(Fd fd) {
  const uint64_t id = ++last_id_;
  auto connection = std::make_shared<VarlinkConnection>(loop_, std::move(fd), methods_,
                                                        [this, id] { connections_.erase(id); });
  const Caller& caller = connection->caller;
  const auto its_own = static_cast<size_t>(std::ranges::count_if(
      connections_, [&](const auto& entry) { return entry.second->caller.uid == caller.uid; }));
  if (its_own >= max_connections_per_user ||
      (connections_.size() >= max_connections && !methods_.is_plainly_admin(caller))) {
    return connection->refuse(Error("there are too many connections to the daemon",
                                    "close some, such as `gcctl watch`, and try again"));
  }
  connections_[id] = connection;
  connection->start();
}

void VarlinkServer::announce(const Event& event) const {
  const Json json = encode(api::Watch::Reply{event_record(event)});
  for (const auto& [id, connection] : connections_) connection->announce(json);
}

}  // namespace gcipu
