#pragma once

#include "common/text/secrets.hpp"
#include "daemon/clients/http.hpp"
#include "daemon/model/inputs.hpp"
#include "daemon/runtime/worker.hpp"

namespace gcipu {

/// Keeps what a few parts send, and what the probes make of it, for `gcctl doctor --assumptions`.
/// It never keeps a request's headers or its body.
class Recorder {
 public:
  explicit Recorder(Loop& loop) : expiry_(loop), hider_(loop) {}

  /// Throws Error if too many parts are being recorded.
  void begin(const Mac& mac);
  /// Returns null unless the part is being recorded.
  api::PartSurvey* survey_of(const Mac& mac);
  Duration age_of(const Mac& mac) const { return Clock::now() - tapes_.at(mac).began; }
  /// Ends the recording, and hands it over without the passwords, or any token of its sessions.
  void end(const Mac& mac, const std::vector<std::string>& passwords,
           const std::function<void(api::PartSurvey)>& take);

  void listen_to(HttpClient& client, const Mac& mac);
  void note(const Mac& mac, const input::ProbeResult::Finding& finding);
  void note(const Mac& mac, OlderApi older_api);

 private:
  struct Tape {
    Time began = Clock::now();
    api::PartSurvey survey;
    Secrets secrets;
    size_t bytes = 0;

    void add(const HttpRequest& request, const HttpResponse& response);
  };

  std::map<Mac, Tape> tapes_;
  Timer expiry_;
  Worker hider_;
};

}  // namespace gcipu
