// One program holds all the targets, and $FUZZ_TARGET names the one to run. A parser may throw
// Error. Any other exception is a fault.
#include <fstream>
#include <map>

#include "common/settings/credentials.hpp"
#include "common/text/json_codec.hpp"
#include "common/text/secrets.hpp"
#include "common/text/serial.hpp"
#include "common/text/text.hpp"
#include "ctl/cmd/doctor/assumptions/pseudonyms.hpp"
#include "ctl/host/import/import.hpp"
#include "ctl/host/receipt/snapshot.hpp"
#include "ctl/host/survey/firewall.hpp"
#include "ctl/machines/release/version.hpp"
#include "ctl/sched/job_evidence.hpp"
#include "ctl/sched/slurm.hpp"
#include "ctl/vipu/ipus.hpp"
#include "ctl/vipu/partition_file.hpp"
#include "ctl/vipu/tables.hpp"
#include "daemon/clients/bmc_replies.hpp"
#include "daemon/clients/health_replies.hpp"
#include "daemon/dhcp/datagram.hpp"
#include "daemon/dhcp/message.hpp"
#include "daemon/history/account_files.hpp"
#include "daemon/model/links/arp.hpp"
#include "daemon/model/watch/sensor_rules.hpp"
#include "daemon/plan/address_plan.hpp"
#include "daemon/store/journal.hpp"
#include "tests/fuzz/target.hpp"

namespace gcipu::fuzz {
namespace {

template <typename Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void packets(std::string_view input) {
  decode_arp(as_bytes(input));
  dhcp::decode_datagram(as_bytes(input), input.size() % 2 == 0);
  const auto decoded = dhcp::decode(as_bytes(input));
  const auto* message = std::get_if<dhcp::Message>(&decoded);
  if (message == nullptr) return;
  if (const auto again = dhcp::encode(*message, dhcp::reply_limit(*message)))
    require(std::get<dhcp::Message>(dhcp::decode(*again)) == *message);
}

void settings(std::string_view input) {
  unless_refused([&] { return parse_credentials("credentials.json", input); });
  unless_refused([&] { return make_plan(parse_settings("settings.json", input), {}); });
}

/// Every file has the input's bytes, so that an include never reaches the disk.
class OneText : public Sources {
 public:
  explicit OneText(std::string_view text) : text_(text) {}
  std::optional<std::vector<std::string>> files_in(const std::string& /*path*/) const override {
    return std::nullopt;
  }

 private:
  std::optional<std::string> bytes_of(const std::string& /*path*/,
                                      size_t /*limit*/) const override {
    return text_;
  }
  std::vector<Ipv4> look_up(const std::string& /*name*/) const override { return {}; }

  std::string text_;
};

void imports(std::string_view input) {
  OneText sources(input);
  const Json links{{"fabric", "switched"}, {"mgmt", "eno1"}, {"rnic", "bond0"}};
  const auto imported =
      unless_refused([&] { return import_inventory(read_inventory("/file", sources), links, {}); });
  if (imported) settings_from(imported->settings);
}

void stored(std::string_view input) {
  if (const auto state = unless_refused([&] { return parse_state("state.json", input, Time()); })) {
    const std::string text = format_state(*state);
    require(format_state(parse_state("state.json", text, Time())) == text);
  }
  unless_refused([&] { return parse_snapshot("receipt.json", std::string(input)); });
}

/// Whatever a journal holds, the state that results can be stored and read again.
void journal(std::string_view input) {
  static const State before = parse_state("state.json", R"({"version": 2, "fabric": "switched",
    "role": "manager", "subnet": "10.1.0.0/22", "hardware": [], "retiring": [], "bindings": [],
    "links": [{"name": "eno1", "role": "management", "addresses": ["10.1.3.101/22"]}],
    "devices": [], "units": [{"unit": 1}], "pins": []})",
                                          Time());
  State state = before;
  unless_refused([&] {
    replay_journal(state, std::nullopt, input, Time());
    // The fuzzer would never find a change's checksum.
    if (const auto change = parse_json(input))
      replay_journal(state, std::nullopt, journal_line_of(*change) + "\n", Time());
    return true;
  });
  parse_state("state.json", format_state(state), Time());
}

void slurm_replies(std::string_view input) {
  for (const slurm::Job& job :
       unless_refused([&] { return slurm::parse_jobs(input); }).value_or(std::vector<slurm::Job>()))
    require(slurm::is_job_partition(job.partition()));
  unless_refused([&] { return slurm::parse_nodes(input); });
}

void bmc_replies(std::string_view input) {
  const Json body = parse_json(input).value_or(Json());
  for (const std::string& path : {local_path(input), link_path(body)})
    require(path.empty() || (path.starts_with('/') && is_token(path)));
  for (const std::string& serial : {machine_serial({body, body}), inventory_serial(body)})
    require(printable(serial) == serial);
  is_service_root(body);
  demands_password_change(body);
  parse_power(input);
  auto sensors = sensors_in(body);
  make_names_unique(sensors);
  require(sensors.size() <= max_sensors);
  for (const SensorReading& reading : sensors)
    require(!reading.value || std::isfinite(*reading.value));
  const std::string summary = summarise_readings(sensors);
  require(printable(summary, summary.size()) == summary);
  auto entries = log_entries_in(body);
  sort_log(entries);
  for (const BmcLogEntry& entry : entries) timestamp(entry.time.value_or(0));
}

void gateway_replies(std::string_view input) {
  require(serial_labels(input).size() <= max_serial_labels);
  read_table(input, {"size"});
  read_pairs(input);
  static const api::Status status{.units = {{.rnic = {{.address = Ipv4::parse("10.44.44.130")}}}}};
  require(check_partition_file(input, status).devices <= ipus_per_machine);
  ipus_in_table(input, status, {{"ag1", "10.44.44.2"}});
  ipus_in_inventory(input, status);
  units_blamed_by(input, status);
}

void reports(std::string_view input) {
  constexpr std::string_view password = "0pen&Bmc";
  Secrets secrets;
  secrets.add(password);
  Json value = fmt::format("{}{}{}", input, password, input);
  secrets.hide_in(value);
  require(value.get<std::string>().find(password) == std::string::npos);
  Pseudonyms names;
  names.learn_from(input);
  require(names.apply(fmt::format("{}\n\n70:69:79:20:01:2a", input)).find("79:20:01:2a", 0) ==
              std::string::npos ||
          input.find("79:20:01:2a") != std::string::npos);
}

void accounts(std::string_view input) {
  static const std::string folder = [] {
    std::string path = "/tmp/gc-ipu-fuzz.XXXXXX";
    return std::string(mkdtemp(path.data()));
  }();
  std::ofstream(folder + "/history-accounts-2026-03-01") << input;
  constexpr std::time_t since = 1772323200;
  constexpr std::time_t until = since + 86400;
  unless_refused([&] {
    return to_text(encode(report_of(AccountFiles(folder).read(since, until), since, until)));
  });
}

void firewalls(std::string_view input) {
  for (const Firewall& firewall : {parse_nft(parse_json(input).value_or(Json())),
                                   parse_iptables("iptables", std::string(input))}) {
    find_blockage(firewall, "input", {"eno2", "tcp", 7800});
    find_forwards(firewall, {7800}, {{0x0a2c2c00}, 24});
  }
}

template <typename Value>
void reads_back(std::string_view input) {
  if (const auto value = Value::parse(input)) require(Value::parse(value->str()) == value);
}

void words(std::string_view input) {
  reads_back<Ipv4>(input);
  reads_back<Prefix>(input);
  reads_back<Mac>(input);
  reads_back<Endpoint>(input);
  reads_back<Version>(input);
  const std::string_view left = input.substr(0, input.size() / 2);
  const std::string_view right = input.substr(left.size());
  if (const auto version = Version::find_in(left)) version->matches(right);
  require(!natural_less(left, right) || !natural_less(right, left));
  require(same_machine(left, right) == same_machine(right, left));
}

}  // namespace
}  // namespace gcipu::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace gcipu::fuzz;
  static const auto target = std::map<std::string, void (*)(std::string_view)>{
      {"accounts", accounts},
      {"bmc-replies", bmc_replies},
      {"dhcp-engine", dhcp_engine},
      {"firewalls", firewalls},
      {"gateway-replies", gateway_replies},
      {"packets", packets},
      {"reports", reports},
      {"settings", settings},
      {"imports", imports},
      {"journal", journal},
      {"slurm-replies", slurm_replies},
      {"stored", stored},
      {"words", words}}.at(std::getenv("FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
