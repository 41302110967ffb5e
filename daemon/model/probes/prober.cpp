#include "daemon/model/probes/prober.hpp"

namespace gcipu {

void Prober::follow(const std::vector<Pin>& pins, const std::string& link) {
  link_ = link;
  pinned_.clear();
  for (const Pin& pin : pins) pinned_.insert(pin.bmc_mac);
  for (const Mac& mac : transformed(probes_, [](const auto& entry) { return entry.first; }))
    stop_if_gone(mac);
  // The usual login is made ready before the first BMC needs it.
  if (const auto& shared = credentials_.shared.bmc) tags_.hurry(*shared);
  const auto placed = units_by_mac(state_.units);
  for (auto& [mac, device] : devices_) keep_probing(mac, device, value_or_empty(placed, mac));
}

void Prober::follow_parts(const Unit& unit) {
  for (const auto& part : {unit.bmc, unit.gateway}) {
    if (device_of(part, devices_) == nullptr) continue;
    stop_if_gone(part->mac);
    keep_probing(part->mac, devices_.at(part->mac), &unit);
  }
}

void Prober::stop_if_gone(const Mac& mac) {
  Probe* probe = find_value(probes_, mac);
  const Device* device = find_value(devices_, mac);
  if (probe == nullptr ||
      (device != nullptr && !device->is_down() && device->presence.address == probe->ref().address))
    return;
  probe->stop();
  probes_.erase(mac);
}

void Prober::keep_probing(const Mac& mac, Device& device, const Unit* unit) {
  // Admitted parts are always probed. This bounds the cost of a link full of something else.
  constexpr size_t max_probes = 2 * max_units + 64;
  if (device.is_down()) return;
  auto conditions = conditions_for(mac, device, unit);
  if (Probe* probe = find_value(probes_, mac)) {
    probe->follow(std::move(conditions), link_);
  } else if (probes_.size() < max_probes || device.trust.admitted) {
    probes_.try_emplace(mac, *this, timetable_, holds_,
                        ProbeRef{++last_id_, mac, device.presence.address, link_}, device,
                        std::move(conditions));
  }
}

ProbeConditions Prober::conditions_for(const Mac& mac, const Device& device, const Unit* unit) {
  ProbeConditions conditions{.admitted = device.trust.admitted, .is_pinned = pinned_.contains(mac)};
  if (device.role != Role::bmc) return conditions;
  conditions.passwords.login = credentials_.of_part(mac, Role::bmc, device.credentials.key);
  if (const auto& login = conditions.passwords.login) {
    conditions.passwords.tag = tags_.of(login->username, login->password);
    if (!login->new_password.empty())
      conditions.passwords.new_tag = tags_.of(login->username, login->new_password);
  }
  conditions.certificate = device.trust.certificate.known;
  conditions.certificate_may_change = device.trust.certificate.may_change;
  if (unit != nullptr && !unit->disabled) {
    const Device* gateway = device_of(unit->gateway, devices_);
    conditions.wants_power = gateway == nullptr || gateway->is_down();
  }
  return conditions;
}

void Prober::probe_again() {
  for (auto& [mac, device] : devices_) {
    device.login.failures = std::min(device.login.failures, max_failed_logins(settings_) - 1);
    device.login.must_change_password = false;
  }
  for (auto& [mac, probe] : probes_) {
    probe.forget_refusals();
    probe.read_again();
  }
}

Probe& Prober::probe_to_change(const std::string& target) {
  Probe* probe = find_value(probes_, bmc_to_change(state_, target));
  if (probe == nullptr)
    throw Error("the BMC does not answer",
                "check the machine's mains power and its management cable");
  if (probe->login()) tags_.hurry(*probe->login());
  return *probe;
}

void Prober::read_bmcs(const input::Command& command) {
  // This leaves time for a second login, which comes 8 s after a refused one.
  agenda_.set(readers_[command.request], std::chrono::seconds(15));
  for (auto& [mac, probe] : probes_) {
    if (probe.is_bmc()) probe.read_again();
  }
  answer_readers();
}

void Prober::answer_readers() {
  if (readers_.empty()) return;
  const bool is_done = std::ranges::all_of(probes_, [](const auto& entry) {
    return !entry.second.is_bmc() || entry.second.has_caught_up();
  });
  const char* news = is_done ? "every BMC has been asked" : "some BMCs have yet to answer";
  std::erase_if(readers_, [&](const auto& reader) {
    const bool ends = is_done || agenda_.has_come(reader.second);
    if (ends) outbox_.emit(effect::Answer{reader.first, news});
    return ends;
  });
}

bool Prober::receive(const input::ProbeResult& result) {
  Probe* probe = find_value(probes_, result.probe.mac);
  if (probe == nullptr || probe->ref().id != result.probe.id) {
    outbox_.emit(effect::LeaveBmc{result.probe});
    return false;
  }
  probe->receive(result.finding);
  if (probe->awaits_save()) awaiting_save_.insert(result.probe.mac);
  answer_readers();
  return true;
}

void Prober::note_save(const input::StateSaved& saved) {
  std::erase_if(awaiting_save_, [&](const Mac& mac) {
    Probe* probe = find_value(probes_, mac);
    if (probe != nullptr) probe->note_save(saved);
    return probe == nullptr || !probe->awaits_save();
  });
}

void Prober::run_deadlines() {
  for (const Mac& mac : timetable_.take_due()) {
    if (Probe* probe = find_value(probes_, mac)) probe->run_deadlines();
  }
  answer_readers();
}

}  // namespace gcipu
