#include "daemon/clients/probe_runner.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "common/text/serial.hpp"
#include "daemon/clients/bmc_replies.hpp"
#include "daemon/clients/health_reader.hpp"
#include "daemon/model/machines/logins.hpp"

namespace gcipu {

constexpr uint16_t gateway_agent_port = 8080;

/// The Model has not let a power request go out, and has told the caller why.
struct Withdrawn {};

ProbeRunner::ProbeRunner(Loop& loop, Submit submit, std::function<bool(RequestId)> caller_has_left)
    : loop_(loop), submit_(std::move(submit)), caller_has_left_(std::move(caller_has_left)) {}

ProbeRunner::~ProbeRunner() = default;

void ProbeRunner::start(const effect::LeaveBmc& effect) { checked_.erase(effect.probe.id); }

void ProbeRunner::start(const effect::CheckBmc& effect) {
  if (!on_finished_) spawn(check_bmc(effect.probe));
}

void ProbeRunner::start(const effect::TagLogin& effect) {
  tagger_.compute(
      [effect] {
        return input::LoginTagged{effect.login, login_tag(effect.login, effect.salt)};
      },
      submit_);
}

void ProbeRunner::finish(Callback done) {
  on_finished_ = std::move(done);
  if (visits_with_sessions_ == 0) return on_finished_();
  for (const auto& [id, client] : polling_) client->cut_short();
  finish_deadline_.after(std::chrono::seconds(3), on_finished_);
}

void ProbeRunner::start(const effect::CutVisitShort& effect) {
  if (BmcClient* client = value_or_empty(polling_, effect.probe.id)) client->cut_short();
}

void ProbeRunner::start(const effect::VisitBmc& effect) {
  if (effect.health) polling_[effect.probe.id] = checked_.at(effect.probe.id).get();
  spawn(visit_bmc(effect, std::move(checked_.at(effect.probe.id))));
}

void ProbeRunner::spawn(Task<> task) {
  boost::asio::co_spawn(loop_.context(), std::move(task), rethrow_any);
}

void ProbeRunner::report(const ProbeRef& probe, input::ProbeResult::Finding finding) {
  recorder_.note(probe.mac, finding);
  submit_(input::ProbeResult{probe, std::move(finding)});
}

Task<bool> ProbeRunner::is_open(const ProbeRef& probe, uint16_t port) const {
  return accepts_connections(loop_, {{probe.address, port}, probe.link});
}

Task<> ProbeRunner::identify(ProbeRef probe) {
  BmcClient client(loop_, probe.address, probe.link);
  recorder_.listen_to(client.http(), probe.mac);
  bool may_be_bmc = false;
  try {
    if (co_await client.read_root())
      co_return report(probe, input::Identified{Role::bmc, foreign_maker_of(client.root())});
  } catch (const Error&) {
    may_be_bmc = client.http().has_connected();
  }
  bool is_gateway = co_await is_open(probe, gateway_metrics_port);
  if (!is_gateway && !may_be_bmc) is_gateway = co_await is_open(probe, gateway_agent_port);
  report(probe, is_gateway ? input::Identified{Role::gateway} : input::Identified{});
}

Task<> ProbeRunner::check_gateway(effect::CheckGateway check) {
  const ProbeRef& probe = check.probe;
  input::GatewayChecked found;
  found.answers = co_await is_open(probe, gateway_metrics_port);
  if (found.answers && check.read_metrics) {
    HttpClient client(loop_, {{probe.address, gateway_metrics_port}, probe.link},
                      HttpClient::Security::plain, max_gateway_metrics_bytes);
    recorder_.listen_to(client, probe.mac);
    const HttpRequest request{"GET", "/metrics", {}, {}};
    try {
      const HttpResponse response = co_await client.send(request);
      found.labels = serial_labels(response.is_success() ? std::string_view(response.body) : "");
    } catch (const Error&) {
      found.labels.emplace();
    }
  }
  if (!found.answers) found.answers = co_await is_open(probe, gateway_agent_port);
  report(probe, found);
}

Task<> ProbeRunner::check_port(effect::CheckPort check) {
  bool is_open = false;
  for (const effect::CheckPort::Target& target : check.targets) {
    const Peer peer{target.endpoint, target.link};
    if (!is_open) is_open = co_await accepts_connections(loop_, peer);
  }
  submit_(input::PortChecked{check, is_open});
}

Task<> ProbeRunner::check_bmc(ProbeRef probe) {
  auto client = std::make_unique<BmcClient>(loop_, probe.address, probe.link);
  recorder_.listen_to(client->http(), probe.mac);
  input::BmcChecked found;
  try {
    // A stuck service still accepts connections, so only an answer shows that it is up.
    found.answers = co_await client->read_root();
  } catch (const HttpTimeout& stall) {
    found.stall = stall.what();
  } catch (const Error&) {
    found.answers = false;
  }
  if (found.answers) {
    found.certificate = client->http().certificate();
    found.foreign_maker = foreign_maker_of(client->root());
    checked_[probe.id] = std::move(client);
  }
  report(probe, found);
}

Task<> ProbeRunner::visit_bmc(effect::VisitBmc visit, std::unique_ptr<BmcClient> client) {
  using Outcome = input::VisitEnded::Outcome;
  input::VisitEnded end;
  client->older_api = visit.older_api;
  const bool has_session = visit.use_session || visit.older_api == OlderApi::needs_own_session;
  if (has_session) ++visits_with_sessions_;
  try {
    end = co_await work_on_bmc(visit, *client);
  } catch (const VisitCutShort&) {
    end = {Outcome::cut_short};
  } catch (const LoginRefused&) {
    end = {Outcome::login_refused};
  } catch (const PasswordChangeRequired&) {
    end = {Outcome::must_change_password};
  } catch (const ServiceBusy& error) {
    end = {Outcome::busy, error.what()};
  } catch (const Error& error) {
    end = {Outcome::failed, error.what()};
  }
  polling_.erase(visit.probe.id);
  const Mac& mac = visit.probe.mac;
  const std::vector<Logout> earlier = std::exchange(unclosed_[mac], {});
  const std::vector<Logout> still_open = co_await client->log_out(earlier);
  append(unclosed_[mac], still_open);
  if (unclosed_[mac].empty()) unclosed_.erase(mac);
  recorder_.note(mac, client->older_api);
  if (client->older_api != visit.older_api) end.older_api = client->older_api;
  report(visit.probe, end);
  if (has_session && --visits_with_sessions_ == 0 && on_finished_) on_finished_();
}

Task<input::VisitEnded> ProbeRunner::work_on_bmc(const effect::VisitBmc& visit, BmcClient& client) {
  if (visit.health && !visit.health->find_pages) client.system_path = visit.health->pages.system;
  try {
    const auto method = visit.use_session ? BmcClient::Method::session : BmcClient::Method::basic;
    co_await client.log_in(visit.login, method);
  } catch (const PasswordChangeRequired&) {
    if (visit.new_password.empty()) throw;
  }
  report(visit.probe, input::LoggedIn{});
  input::VisitEnded end;
  if (!visit.new_password.empty()) {
    co_await change_password(visit, client);
    end.outcome = input::VisitEnded::Outcome::cut_short;
    co_return end;
  }
  if (visit.power) co_await switch_power(visit, client);
  if (visit.read_inventory) {
    const input::InventoryRead found = co_await client.read_inventory();
    report(visit.probe, found);
    if (found.serial.empty() && !found.trouble.empty()) throw Error(found.trouble);
  }
  end.power = co_await client.read_power();
  // A light that has just been switched may still read as it was.
  if (!visit.power) end.locator_lit = client.locator_lit;
  const Time power_read_at = Clock::now();
  if (visit.health) {
    input::HealthRead found{visit.health->pages, end.power};
    found.pages.system = client.system_path;
    if (visit.health->find_pages) found.pages.may_lack_sensors = found.pages.may_lack_logs = true;
    if (visit.health->read_log) {
      co_await read_bmc_logs(client, found);
      // The power may have changed while a slow log was read.
      if (Clock::now() - power_read_at > std::chrono::seconds(2)) {
        end.power = co_await client.read_power();
        found.power = end.power;
      }
    }
    co_await read_bmc_sensors(client, found);
    report(visit.probe, found);
  }
  co_return end;
}

Task<> ProbeRunner::change_password(const effect::VisitBmc& visit, BmcClient& client) {
  input::PasswordChanged result;
  try {
    co_await client.change_password(visit.new_password);
  } catch (const Error& error) {
    result.failure = error.what();
  }
  report(visit.probe, result);
}

Task<> ProbeRunner::switch_power(const effect::VisitBmc& visit, BmcClient& client) {
  const PowerAction& action = *visit.power;
  bool is_sent = false;
  const Callback ask_model = [&] {
    report(visit.probe, input::ReadyToSwitch{action.request, caller_has_left_(action.request)});
    if (std::exchange(may_switch_, std::nullopt) != action.request) throw Withdrawn();
    is_sent = true;
  };
  input::PowerSent sent{action.request};
  try {
    if (action.is_locator) co_await client.set_locator(action.on, ask_model);
    if (!action.is_locator) co_await client.set_power(action.on, action.hard, ask_model);
  } catch (const Withdrawn&) {
    co_return;
  } catch (const Error& error) {
    if (!is_sent) throw;
    sent.failure = error.what();
  }
  report(visit.probe, sent);
}

}  // namespace gcipu
