#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/declare.hpp"
#include "common/api/enums.hpp"

// The API's records of what one part has sent, and of what the daemon's readers made of it.
namespace gcipu::api {

struct Exchange {
  std::string method;
  std::string path;
  /// The request had none, "basic" or "session".
  std::optional<std::string> login;
  int status = 0;
  std::string content_type;
  std::string location;
  std::string body;
};
API_RECORD(Exchange, "An HTTP request, and its reply. With the status 0, body says why none came.",
           method, path, login, status, content_type, location, body)

struct DhcpOption {
  int code = 0;
  std::string hex;
};
API_RECORD(DhcpOption, "One option of a DHCP request.", code, hex)

struct DhcpRequest {
  std::string type;
  bool is_renewal = false;
  int64_t age_seconds = 0;
  std::vector<DhcpOption> options;
};
API_RECORD(DhcpRequest, "The last DHCP request of a part that has its lease.", type, is_renewal,
           age_seconds, options)

struct BmcHealth {
  int sensors = 0;
  int fans = 0;
  std::optional<double> power;
  /// The fans and supplies that seem to have stopped, and the readings that cannot be true.
  std::vector<std::string> idle;
  std::vector<std::string> impossible;
  std::string sensor_trouble;
  std::string log_trouble;
  /// How many entries its logs give twice, alike and with a difference.
  int entries_alike = 0;
  int entries_unlike = 0;
};
API_RECORD(BmcHealth, "What a BMC's sensors and logs came to.", sensors, fans, power, idle,
           impossible, sensor_trouble, log_trouble, entries_alike, entries_unlike)

struct PartSurvey {
  std::vector<Exchange> exchanges;
  /// Some replies were too large to keep.
  bool is_cut = false;
  std::optional<DhcpRequest> dhcp;
  /// Whether the root of its web service is a BMC's, if that was read.
  std::optional<bool> is_bmc;
  std::string foreign_maker;
  std::string certificate;
  std::optional<bool> resumes_tls;
  LoginState login{};
  bool older_api_refuses = false;
  std::string trouble;
  /// It is empty if the inventory has none, and null if that was not read.
  std::optional<std::string> serial;
  bool has_clock = false;
  std::optional<Power> power;
  std::optional<BmcHealth> health;
  /// The values among a gateway's metric labels that could be a serial.
  std::optional<std::vector<std::string>> labels;
  std::optional<bool> answers_on_rdma;
};
API_RECORD(PartSurvey, "One reading of a part. It holds no password or token.", exchanges, is_cut,
           dhcp, is_bmc, foreign_maker, certificate, resumes_tls, login, older_api_refuses, trouble,
           serial, has_clock, power, health, labels, answers_on_rdma)

}  // namespace gcipu::api
