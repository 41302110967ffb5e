#include "daemon/methods/methods.hpp"
#include "daemon/model/commands/commands.hpp"

namespace gcipu {
namespace {

/// A BMC's logs may take 35 s, and a visit that was under way as long again.
constexpr auto longest_survey = std::chrono::seconds(90);

void add_what_is_known(const Model& model, const Device& device, api::PartSurvey& survey) {
  survey.login = device.login.state;
  const Identity& identity = device.identity;
  if (device.role != Role::gateway || model.settings().is_observer()) return;
  if (!identity.cable.empty() || identity.rnic) {
    survey.answers_on_rdma = true;
  } else if (identity.is_silent_on_rdma || !model.settings().is_switched()) {
    survey.answers_on_rdma = false;
  }
}

}  // namespace

void add_survey_methods(MethodTable& table, Driver& driver) {
  table.add<api::EndSurvey>([&driver](const auto& request, const Call&, const auto& respond) {
    const Mac mac = Commands::read_mac(request.mac);
    const Model& model = driver.model();
    api::PartSurvey* survey = driver.recorder().survey_of(mac);
    if (survey == nullptr)
      throw Error(ErrorKind::not_found, fmt::format("{} is not being recorded", mac),
                  "call BeginSurvey first");
    if (const Device* device = find_value(model.state().devices, mac)) {
      // A login that has been refused once is tried again in a moment.
      const bool awaits_login = device->role == Role::bmc && survey->is_bmc == true &&
                                device->login.state == LoginState::untried;
      if ((device->reading.is_awaited || awaits_login) && !device->is_down() &&
          driver.recorder().age_of(mac) < longest_survey)
        return respond(api::EndSurvey::Reply{});
      add_what_is_known(model, *device, *survey);
    }
    survey->dhcp = model.network().last_request_of(mac, Clock::now());
    driver.recorder().end(mac, model.credentials().passwords(), [respond](api::PartSurvey done) {
      respond(api::EndSurvey::Reply{std::move(done)});
    });
  });
}

}  // namespace gcipu
