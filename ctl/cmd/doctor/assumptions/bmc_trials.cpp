#include "common/text/serial.hpp"
#include "ctl/cmd/doctor/assumptions/survey.hpp"

namespace gcipu {
namespace {

using api::LoginState;

/// The exchange for the root of a BMC's web service.
const api::Exchange& root_of(const SurveyedPart& bmc) {
  const auto* root = find_by(bmc.read.exchanges, &api::Exchange::path, "/redfish/v1/");
  if (root == nullptr || !bmc.ports.contains(443)) throw CannotCheck{"its web service is not open"};
  return *root;
}

const api::PartSurvey& as_a_bmc(const SurveyedPart& bmc) {
  if (bmc.read.is_bmc != true) throw CannotCheck{"it does not answer as a BMC"};
  return bmc.read;
}

const api::PartSurvey& inside(const SurveyedPart& bmc) {
  if (as_a_bmc(bmc).login == LoginState::stranger)
    throw CannotCheck{fmt::format("it gets no password until `gcctl unit trust {}`", bmc.mac)};
  if (bmc.read.login != LoginState::ok)
    throw CannotCheck{fmt::format("there is no login to it ({})", name_of(bmc.read.login))};
  return bmc.read;
}

const std::string& serial_of(const SurveyedPart& bmc) {
  if (!inside(bmc).serial) throw CannotCheck{"its inventory was not read: " + bmc.read.trouble};
  return *bmc.read.serial;
}

const api::BmcHealth& health_of(const SurveyedPart& bmc) {
  if (!inside(bmc).health) throw CannotCheck{"its sensors and logs were not reached"};
  return *bmc.read.health;
}

const api::BmcHealth& running_sensors_of(const SurveyedPart& bmc) {
  if (health_of(bmc).sensors == 0 || bmc.read.power == api::Power::off)
    throw CannotCheck{"it is off, or lists no sensor"};
  return *bmc.read.health;
}

Seen try_root(SurveyedPart& bmc, Survey& /*survey*/) {
  const api::Exchange& root = root_of(bmc);
  if (root.status == 0) throw CannotCheck{"its web service gives no answer"};
  const std::string saw = fmt::format("/redfish/v1/ gives {} without a login", root.status);
  return judge(bmc.read.is_bmc == true, saw, saw + ", and is not a BMC's root");
}

Seen try_own_certificate(SurveyedPart& bmc, Survey& survey) {
  const auto others = std::ranges::count_if(survey.parts, [&](const SurveyedPart& other) {
    return &other != &bmc && !other.read.certificate.empty();
  });
  if (as_a_bmc(bmc).certificate.empty() || others == 0)
    throw CannotCheck{"there is no other to compare it with"};
  const auto is_twin = [&](const SurveyedPart& other) {
    return &other != &bmc && other.read.certificate == bmc.read.certificate;
  };
  return judge(std::ranges::none_of(survey.parts, is_twin), "its certificate is its own",
               "another BMC has the same certificate");
}

Seen try_web_login(SurveyedPart& bmc, Survey& /*survey*/) {
  const LoginState login = as_a_bmc(bmc).login;
  if (login == LoginState::refused || login == LoginState::unanswered)
    return {
        Judgement::fails,
        fmt::format("the login is {}, so the password is wrong or it takes one in some other way",
                    name_of(login))};
  const bool has_session =
      find_by(inside(bmc).exchanges, &api::Exchange::login, "session") != nullptr;
  return {Judgement::holds, has_session ? "it opens a session" : "it takes Basic authentication"};
}

Seen try_power(SurveyedPart& bmc, Survey& survey) {
  const auto power = inside(bmc).power;
  if (!bmc.read.trouble.empty()) throw CannotCheck{bmc.read.trouble};
  if (!power) return {Judgement::fails, "it gives no power state"};
  const api::Unit* unit = survey.unit_of(bmc);
  return judge(power == api::Power::on || unit == nullptr || !is_up(unit->gateway),
               fmt::format("the power is {}", name_of(*power)),
               "it says off while the gateway answers");
}

Seen try_logs(SurveyedPart& bmc, Survey& /*survey*/) {
  if (const std::string& trouble = health_of(bmc).log_trouble; !trouble.empty()) {
    if (bmc.read.older_api_refuses) throw CannotCheck{trouble};
    return {Judgement::fails, trouble};
  }
  const api::Exchange* log = find_where(bmc.read.exchanges, [](const api::Exchange& one) {
    return one.status == 200 && one.content_type.find("html") == std::string::npos &&
           (one.path.ends_with("/logging/enumerate") ||
            one.path.find("/Entries") != std::string::npos);
  });
  return judge(log != nullptr, log != nullptr ? "it has " + printable(log->path) : "",
               "it has no log that we know");
}

Seen try_older_login(SurveyedPart& bmc, Survey& /*survey*/) {
  if (inside(bmc).older_api_refuses) return {Judgement::fails, "its older API refuses the login"};
  const auto is_older = [](const api::Exchange& one) {
    return one.status == 200 && one.path.starts_with("/xyz/");
  };
  if (std::ranges::none_of(bmc.read.exchanges, is_older)) throw CannotCheck{"it has no older API"};
  return {Judgement::holds, "its older API answers"};
}

}  // namespace

Seen try_ssh_login(SurveyedPart& part, Survey& /*survey*/) {
  if (!part.ssh_trouble) throw CannotCheck{part.why_no_shell};
  return judge(part.ssh_trouble->empty(), "it takes the login", *part.ssh_trouble);
}

Seen try_time_server(SurveyedPart& part, Survey& /*survey*/) {
  if (!part.read.dhcp) throw CannotCheck{"it has not asked this daemon for a lease yet"};
  const api::DhcpOption* list = find_by(part.read.dhcp->options, &api::DhcpOption::code, 55);
  bool asks = false;
  for (size_t at = 0; list != nullptr && at < list->hex.size(); at += 2)
    asks = asks || list->hex.substr(at, 2) == "2a";
  return judge(asks, "it asks for option 42", "it does not ask for option 42");
}

std::vector<Trial> bmc_trials() {
  constexpr auto bmc = api::Role::bmc;
  using Part = SurveyedPart;
  return {
      {"bmc-port", bmc,
       [](Part& part, Survey&) {
         return judge(part.ports.contains(443), "port 443 is open", "port 443 is closed");
       }},
      {"bmc-tls", bmc,
       [](Part& part, Survey&) {
         return judge(root_of(part).status != 0, "it answers over TLS", root_of(part).body);
       }},
      {"bmc-root", bmc, try_root},
      {"bmc-maker", bmc,
       [](Part& part, Survey&) {
         const std::string& maker = as_a_bmc(part).foreign_maker;
         return judge(maker.empty(), "it names no other maker", "it names " + maker);
       }},
      {"bmc-own-certificate", bmc, try_own_certificate},
      {"bmc-resumes", bmc,
       [](Part& part, Survey&) {
         if (!as_a_bmc(part).resumes_tls)
           throw CannotCheck{"this was its first connection for a while"};
         return judge(*part.read.resumes_tls, "it resumed a session", "it made a full handshake");
       }},
      {"bmc-login", bmc, try_web_login},
      {"bmc-older-login", bmc, try_older_login},
      {"bmc-serial", bmc,
       [](Part& part, Survey&) {
         return judge(!serial_of(part).empty(), "it gives " + serial_of(part),
                      "it gives none there");
       }},
      {"serial-form", bmc,
       [](Part& part, Survey&) {
         const std::string& serial = serial_of(part);
         if (serial.empty()) throw CannotCheck{"it gives no serial"};
         return judge(looks_like_serial(serial), "it gives " + serial, "it gives " + serial);
       }},
      {"bmc-power", bmc, try_power},
      {"bmc-clock", bmc,
       [](Part& part, Survey&) {
         serial_of(part);
         return judge(part.read.has_clock, "it gives its time", "no manager has a DateTime");
       }},
      {"bmc-ntp", bmc, try_time_server},
      {"bmc-ssh", bmc, try_ssh_login},
      {"bmc-dropbear", bmc,
       [](Part& part, Survey&) {
         const std::string greeting = value_or_empty(part.ports, 22);
         if (greeting.empty()) throw CannotCheck{"no SSH server answers"};
         return judge(greeting.find("dropbear") != std::string::npos, greeting, greeting);
       }},
      {"sensor-pages", bmc,
       [](Part& part, Survey&) {
         const api::BmcHealth& health = health_of(part);
         if (!health.sensor_trouble.empty()) return Seen{Judgement::fails, health.sensor_trouble};
         if (health.sensors == 0 && part.read.power == api::Power::off)
           throw CannotCheck{"it is off, and lists no sensor"};
         return judge(health.sensors > 0,
                      "it has " + counted(static_cast<size_t>(health.sensors), "sensor"),
                      "it lists no sensor there");
       }},
      {"sensor-names", bmc,
       [](Part& part, Survey&) {
         const api::BmcHealth& health = running_sensors_of(part);
         const std::string saw =
             fmt::format("it has {}, and {}", counted(static_cast<size_t>(health.fans), "fan"),
                         health.power ? fmt::format("draws {:.0f} W", *health.power)
                                      : "no sensor of its input power");
         return judge(health.fans > 0 && health.power, saw, saw);
       }},
      {"sensor-activity", bmc,
       [](Part& part, Survey&) {
         const auto& idle = running_sensors_of(part).idle;
         return judge(idle.empty(), "none is idle", join(idle, "; "));
       }},
      {"sensor-range", bmc,
       [](Part& part, Survey&) {
         const auto& impossible = running_sensors_of(part).impossible;
         return judge(impossible.empty(), "every reading is possible", join(impossible, "; "));
       }},
      {"log-pages", bmc, try_logs},
      {"log-twins", bmc,
       [](Part& part, Survey&) {
         const api::BmcHealth& health = health_of(part);
         if (health.entries_alike + health.entries_unlike == 0)
           throw CannotCheck{"no entry is in two logs"};
         return judge(health.entries_unlike == 0, fmt::format("{} are alike", health.entries_alike),
                      fmt::format("{} differ in time or message", health.entries_unlike));
       }},
  };
}

}  // namespace gcipu
