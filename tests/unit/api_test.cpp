#include <filesystem>
#include <thread>

#include "common/bus/marshal.hpp"
#include "common/bus/sdbus.hpp"
#include "ctl/base/client/client.hpp"
#include "daemon/control/varlink_server.hpp"
#include "tests/unit/helpers.hpp"

// The library exports this, but its installed headers do not declare it.
namespace sdbus {
PlainMessage createPlainMessage();
}

using namespace gcipu;
using namespace gcipu::test;

// A method that the product does not have. Its structs and its handler are all that it needs.
namespace sensors {

struct Reading {
  std::string sensor;
  double celsius = 0;
  std::optional<double> limit;
};
API_RECORD(Reading, "One temperature.", sensor, celsius, limit)

struct ListReadings {
  double above = 0;
  struct Reply {
    std::vector<Reading> readings;
  };
};
API_METHOD(ListReadings, read, "The temperatures above a threshold.", above)
API_FIELDS(ListReadings::Reply, readings)

ListReadings::Reply list_readings(const ListReadings& request) {
  if (request.above < -273.15) throw Error(ErrorKind::invalid_argument, "too cold", "go higher");
  ListReadings::Reply reply{{{"inlet", 21.5}, {"ipu0", 68.125, 85.1}}};
  std::erase_if(reply.readings, [&](const Reading& r) { return r.celsius <= request.above; });
  return reply;
}

/// The same method as a client with the wrong idea of it would call it.
namespace mistaken {
struct ListReadings {
  std::string above;
  using Reply = sensors::ListReadings::Reply;
};
API_METHOD(ListReadings, read, "", above)
}  // namespace mistaken

/// Serves the method on a socket in a temporary folder.
class Server {
 public:
  Server() {
    table_.add<ListReadings>(list_readings);
    thread_ = std::thread([this] { loop_.run(); });
  }
  ~Server() {
    loop_.post([this] { loop_.stop(); });
    thread_.join();
    std::filesystem::remove_all(folder_);
  }

  const MethodTable& table() const { return table_; }
  std::shared_ptr<Client> client() const { return socket_client(folder_ + "/control"); }

 private:
  static std::string make_folder() {
    std::string path = std::filesystem::temp_directory_path() / "gcipu-api-XXXXXX";
    REQUIRE(mkdtemp(path.data()) != nullptr);
    return path;
  }

  std::string folder_ = make_folder();
  Loop loop_;
  Log log_{loop_};
  MethodTable table_{loop_, log_};
  VarlinkServer server_{loop_, table_, folder_ + "/control"};
  std::thread thread_;
};

}  // namespace sensors

TEST_CASE("a new method is served over Varlink, with real numbers") {
  const sensors::Server server;
  const auto client = server.client();
  CHECK(to_text(client->call_for_json(sensors::ListReadings{21.25})) ==
        R"({"readings":[{"sensor":"inlet","celsius":21.5,"limit":null},)"
        R"({"sensor":"ipu0","celsius":68.125,"limit":85.1}]})");
  const auto hot = client->call(sensors::ListReadings{21.75}).readings;
  REQUIRE(hot.size() == 1);
  CHECK(hot[0].limit == 85.1);

  CHECK(error_of([&] { client->call(sensors::ListReadings{-300}); }) == "too cold | go higher");
  CHECK(has(error_of([&] { client->call(sensors::mistaken::ListReadings{"warm"}); }),
            R"(InvalidParameter {"parameter":"above"})"));
  CHECK(has(error_of([&] { client->call(api::GetStatus{}); }), "MethodNotFound"));
}

TEST_CASE("introspection shows the methods that were added, and only the records that they use") {
  const sensors::Server server;
  const std::string description = api::varlink_description(server.table().methods());
  CHECK(has(description, R"(interface io.gcipu.Network

# One temperature.
type Reading (
  sensor: string,
  celsius: float,
  limit: ?float
)

# The temperatures above a threshold.
method ListReadings(
  above: float
) -> (
  readings: []Reading
)

error Failed)"));
}

TEST_CASE("a new method has a D-Bus signature, and its real numbers survive the bus's encoding") {
  const api::Method& method = api::method_of<sensors::ListReadings>;
  CHECK(bus::signature_of(*method.parameters[0].type) == "d");
  CHECK(bus::signature_of(*bus::reply_field(method).type) == "aa{sv}");

  const Json parameters = encode(sensors::ListReadings{0.1});
  const Json reply = encode(sensors::list_readings({0.1}));
  auto message = sdbus::createPlainMessage();
  bus::write_arguments(message, method, parameters);
  bus::write_reply(message, method, reply);
  message.seal();
  CHECK(to_text(bus::read_arguments(message, method)) == to_text(parameters));
  CHECK(to_text(bus::read_reply(message, method)) == to_text(reply));
}

TEST_CASE("a reply from another release is read as far as it is understood") {
  const auto status = decode<api::Status>(Json::parse(R"({
    "state": "ready", "weather": "fine", "forwarding": {"enabled": true},
    "units": [{"unit": 2, "state": "melting", "bmc": null, "rnic": {"state": "up", "link": "r2"}}]
  })"));
  CHECK(is_ready(status));
  CHECK(status.forwarding.allowed);
  CHECK(!status.maintenance);
  const api::Unit& unit = status.units.at(0);
  CHECK(unit.rnic == api::Rnic{{.state = api::PartState::up}, "r2"});
  CHECK(!unit.bmc);
  CHECK(name_of(unit.state) == std::string("unknown"));
}

TEST_CASE("a unit's number that is too large for an int does not wrap round to a real unit") {
  CHECK(decode<api::ReplaceUnit>({{"unit", (int64_t{1} << 32) + 1}}).unit > max_units);
}

TEST_CASE("an enumerator's name has dashes on the wire") {
  CHECK(name_of(api::LoginState::must_change_password) == std::string("must-change-password"));
  CHECK(parse_enum<api::LinkState>("no-carrier") == api::LinkState::no_carrier);
  CHECK(!parse_enum<api::LinkState>("no_carrier"));
}
