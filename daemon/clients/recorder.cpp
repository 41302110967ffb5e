#include "daemon/clients/recorder.hpp"

#include "common/text/json_codec.hpp"
#include "daemon/clients/bmc_replies.hpp"
#include "daemon/model/watch/sensor_rules.hpp"

namespace gcipu {
namespace {

constexpr size_t max_tapes = 16;
/// Escaped as JSON, this must still fit in a reply.
constexpr size_t max_tape_bytes = size_t{5} << 20;
constexpr size_t max_tape_exchanges = 2048;

void count_twin_entries(const std::vector<BmcLogEntry>& log, api::BmcHealth& health) {
  using Facts = std::array<std::string, 3>;
  std::set<Facts> whole;
  std::set<Facts> partial;
  for (const BmcLogEntry& entry : log) {
    const Facts facts{entry.id, std::to_string(entry.time.value_or(0)),
                      entry.bare_message.empty() ? entry.message : entry.bare_message};
    // One log may repeat a message within a second, so only a shared id shows a twin.
    const bool shares_time = !partial.insert({facts[0], facts[1], ""}).second;
    const bool shares_message = !partial.insert({facts[0], "", facts[2]}).second;
    if (!whole.insert(facts).second) {
      ++health.entries_alike;
    } else if (shares_time || shares_message) {
      ++health.entries_unlike;
    }
  }
}

api::BmcHealth health_in(const input::HealthRead& read) {
  std::vector<SensorReading> sensors = read.sensors;
  api::BmcHealth health{.sensors = static_cast<int>(sensors.size()),
                        .sensor_trouble = read.trouble,
                        .log_trouble = read.log_trouble};
  for (SensorReading& reading : sensors) {
    if (reading.kind == SensorKind::fan) ++health.fans;
    if (const SensorFault fault = drop_nonsense(reading); !fault.text.empty())
      health.impossible.push_back(reading.name + " " + fault.text);
    const SensorFault fault = judge_sensor(reading, read.sensors);
    if (reading.value == 0 && (fault.kind == SensorFault::Kind::fan_stopped ||
                               fault.kind == SensorFault::Kind::supply_failed))
      health.idle.push_back(reading.name + " " + fault.text);
  }
  health.power = machine_power(read.sensors);
  if (read.log) count_twin_entries(*read.log, health);
  return health;
}

}  // namespace

void Recorder::Tape::add(const HttpRequest& request, const HttpResponse& response) {
  const std::string token = value_or_empty(request.headers, "x-auth-token");
  const std::string cookies = value_or_empty(request.headers, "cookie");
  secrets.add(token);
  secrets.add(response.header("x-auth-token"));
  for (const auto& [name, value] : cookies_in(response.header("set-cookie"))) {
    // A short one is a flag, and would match ordinary text.
    if (value.size() >= 8)
      secrets.add(value.starts_with('"') ? value.substr(1, value.size() - 2) : value);
  }
  if (response.was_resumed)
    survey.resumes_tls = *response.was_resumed || survey.resumes_tls == true;

  api::Exchange exchange{request.method,
                         request.path,
                         {},
                         static_cast<int>(response.status),
                         response.header("content-type"),
                         response.header("location"),
                         response.body};
  if (request.headers.contains("authorization")) exchange.login = "basic";
  if (!token.empty() || !cookies.empty()) exchange.login = "session";
  std::erase_if(survey.exchanges, [&](const api::Exchange& old) {
    const bool is_same =
        old.method == exchange.method && old.path == exchange.path && old.login == exchange.login;
    if (is_same) bytes -= old.body.size();
    return is_same;
  });
  if (bytes + exchange.body.size() > max_tape_bytes ||
      survey.exchanges.size() == max_tape_exchanges) {
    survey.is_cut = true;
    return;
  }
  bytes += exchange.body.size();
  survey.exchanges.push_back(std::move(exchange));
}

void Recorder::begin(const Mac& mac) {
  if (tapes_.size() >= max_tapes && !tapes_.contains(mac))
    throw Error(fmt::format("{} parts are being recorded already", max_tapes),
                "try again in three minutes");
  tapes_[mac] = {};
  expiry_.after(std::chrono::minutes(3), [this] { tapes_.clear(); });
}

api::PartSurvey* Recorder::survey_of(const Mac& mac) {
  Tape* tape = find_value(tapes_, mac);
  return tape != nullptr ? &tape->survey : nullptr;
}

void Recorder::end(const Mac& mac, const std::vector<std::string>& passwords,
                   const std::function<void(api::PartSurvey)>& take) {
  const auto hide = [passwords,
                     tape = std::make_shared<Tape>(std::move(tapes_.extract(mac).mapped()))] {
    for (const std::string& password : passwords) tape->secrets.add(password);
    Json all = encode(tape->survey);
    tape->secrets.hide_in(all);
    auto survey = decode<api::PartSurvey>(all);
    // Neither of these is a secret, though both look like one.
    survey.dhcp = tape->survey.dhcp;
    survey.certificate = tape->survey.certificate;
    return survey;
  };
  hider_.compute(hide, take);
}

void Recorder::listen_to(HttpClient& client, const Mac& mac) {
  client.witness = [this, mac](const HttpRequest& request, const HttpResponse& response) {
    if (Tape* tape = find_value(tapes_, mac)) tape->add(request, response);
  };
}

void Recorder::note(const Mac& mac, OlderApi older_api) {
  if (api::PartSurvey* survey = survey_of(mac))
    survey->older_api_refuses = older_api == OlderApi::refuses;
}

void Recorder::note(const Mac& mac, const input::ProbeResult::Finding& finding) {
  api::PartSurvey* survey = survey_of(mac);
  if (survey == nullptr) return;
  if (const auto* device = std::get_if<input::Identified>(&finding)) {
    survey->is_bmc = device->role == Role::bmc;
    survey->foreign_maker = device->foreign_maker;
  } else if (const auto* bmc = std::get_if<input::BmcChecked>(&finding)) {
    survey->is_bmc = bmc->answers;
    survey->foreign_maker = bmc->foreign_maker;
    survey->certificate = bmc->certificate;
  } else if (const auto* gateway = std::get_if<input::GatewayChecked>(&finding)) {
    if (gateway->labels) survey->labels = gateway->labels;
  } else if (const auto* inventory = std::get_if<input::InventoryRead>(&finding)) {
    survey->serial = inventory->serial;
    survey->has_clock = inventory->clock.has_value();
  } else if (const auto* health = std::get_if<input::HealthRead>(&finding)) {
    if (health->log || !survey->health) survey->health = health_in(*health);
  } else if (const auto* visit = std::get_if<input::VisitEnded>(&finding)) {
    survey->power = visit->power;
    survey->trouble = visit->trouble;
  }
}

}  // namespace gcipu
