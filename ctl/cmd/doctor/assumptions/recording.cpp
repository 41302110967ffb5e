#include <boost/algorithm/hex.hpp>

#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/text/secrets.hpp"
#include "ctl/cmd/doctor/assumptions/pseudonyms.hpp"
#include "ctl/cmd/doctor/assumptions/survey.hpp"

namespace gcipu {
namespace {

constexpr int recording_format = 1;
/// `./dev replay` takes no more.
constexpr size_t max_recording_bytes = size_t{64} << 20;
constexpr int host_name_option = 12;

void learn_from_command(const RecordedCommand& command, Pseudonyms& names) {
  if (command.entry == "host_name") names.add("host", command.out);
  if (command.entry == "list_macs") {
    for (const std::string& word : words_in(command.out))
      names.add(Mac::parse(word).value_or(Mac()));
  }
  const auto rows_with = [&](const char* heading) {
    return read_table(command.out, {heading}).value_or(std::vector<Row>());
  };
  // Only a list has headings. In another table, the first row is a fact like the rest.
  for (const char* kind :
       {"host", "user", "partition", "agent", "cluster", "allocation", "name", "id"}) {
    if (!command.entry.starts_with("list_")) break;
    for (Row row : rows_with(kind)) names.add(kind, row[kind]);
  }
  for (Row row : rows_with("attribute"))
    names.learn_from(fmt::format("{}: \"{}\"", row["attribute"], row["value"]));
  // In a table with many columns, the cell that follows a key need not be its value.
  if (rows_with("attribute").empty()) names.learn_from(command.out);
  names.learn_from(command.err);
}

Pseudonyms pseudonyms_for(const Survey& survey) {
  Pseudonyms names;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  names.add("host", host.data());
  names.add("user", calling_account().name);
  for (const std::string& line : lines_of(peek("/etc/passwd"))) {
    const Words fields = split(line, ':');
    if (fields.size() > 2 && parse_integer(fields[2]) >= 1000) names.add("user", fields[0]);
  }
  for (const api::Partition& partition : survey.status().partitions) {
    names.add("user", user_of(partition).value_or(""));
    names.add("partition", partition.name);
  }
  for (const api::Unit& unit : survey.status().units) names.add("serial", unit.serial.value_or(""));
  for (const api::Lease& lease : survey.rack.daemon().call(api::ListLeases{}).leases) {
    names.add(lease.mac);
    names.add("host", lease.host.value_or(""));
  }
  for (const SurveyedPart& part : survey.parts) {
    names.add("user", part.username);
    for (const api::Exchange& exchange : part.read.exchanges) names.learn_from(exchange.body);
    for (const RecordedCommand& command : part.commands) learn_from_command(command, names);
    for (const api::DhcpOption& option : part.read.dhcp.value_or(api::DhcpRequest()).options) {
      if (option.code == host_name_option) names.add("host", boost::algorithm::unhex(option.hex));
    }
  }
  for (const RecordedCommand& command : survey.controller.commands)
    learn_from_command(command, names);
  return names;
}

/// Our own words stay, whatever a host or a user is called.
void rename_in(Json& value, Pseudonyms& names) {
  constexpr std::array ours{"role",  "entry", "id",   "result", "method",
                            "login", "power", "type", "fabric"};
  if (value.is_string()) value = names.apply(value.get<std::string>());
  if (value.is_array()) {
    for (Json& item : value) rename_in(item, names);
  }
  if (!value.is_object()) return;
  for (auto& [key, item] : value.get_ref<Json::object_t&>()) {
    if (!contains(ours, key)) rename_in(item, names);
  }
}

/// Options that hold only numbers stay, and two that hold text are cleaned. Any other may identify
/// the part, so only its size is kept.
Json cleaned_options(std::vector<api::DhcpOption> options,
                     const std::function<void(Json&)>& clean) {
  constexpr int vendor_class_option = 60;
  for (api::DhcpOption& option : options) {
    const int code = option.code;
    std::string& hex = option.hex;
    if (code == host_name_option || code == vendor_class_option) {
      Json text = boost::algorithm::unhex(hex);
      clean(text);
      hex = to_hex(text.get<std::string>().substr(0, 255));
    } else if (!contains(std::array{50, 51, 54, 55, 57}, code)) {
      hex.assign(hex.size(), '0');
    }
  }
  return encode(options);
}

/// To hide a password within a word that everybody knows would show what the password is.
void refuse_guessable(const std::string& password) {
  constexpr std::string_view known =
      "vipu-admin vipu-server vipu-virm itadmin root graphcore /xyz/openbmc_project /redfish/v1 "
      "password";
  if (!password.empty() && known.find(lower_case(password)) != std::string_view::npos)
    throw Error("a password on file is a word that every report has, so it cannot be hidden",
                "change the machines' passwords, and run this again");
}

std::string contents_of(const std::string& path, const Survey& survey, size_t bytes) {
  std::string text =
      fmt::format("\n{} has {} KiB of JSON, which you can read. It holds the results, and:\n", path,
                  (bytes + 1023) / 1024);
  const auto list = [&](const std::string& name, const SurveyedPart& part) {
    Words items;
    if (part.read.dhcp) items.emplace_back("its last DHCP request");
    if (!part.read.exchanges.empty())
      items.push_back(counted(part.read.exchanges.size(), "web page") +
                      (part.read.is_cut ? " (others were too large)" : ""));
    if (!part.commands.empty())
      items.push_back("the output of " + counted(part.commands.size(), "command"));
    if (!items.empty()) text += wrap("  - ", fmt::format("from {}: {}", name, join(items)));
  };
  for (const SurveyedPart& part : survey.parts) list(part.name, part);
  list("V-IPU", survey.controller);
  return text + wrap("",
                     "Passwords, tokens and keys are left out. Serials, MACs and the names of "
                     "hosts, users and V-IPU's objects are replaced. "
                     "IP addresses, versions, the services on each gateway and the BMCs' event "
                     "logs are as they were.");
}

}  // namespace

std::string write_recording(const std::string& path, const Survey& survey,
                            const std::vector<AssumptionResult>& results) {
  Secrets secrets;
  for (const std::string& password : survey.rack.credentials().passwords()) {
    refuse_guessable(password);
    secrets.add(password);
  }
  for (const std::string& word : split(peek(admin_key_path), '"')) {
    if (word.size() >= 12 && word.find(' ') == std::string::npos) secrets.add(word);
  }
  Pseudonyms names = pseudonyms_for(survey);
  // A password may hold a name, so the secrets go first.
  const auto clean = [&](Json& value) {
    secrets.hide_in(value);
    rename_in(value, names);
  };

  const auto brief = transformed(results, [](const AssumptionResult& one) {
    return Json{{"id", one.id}, {"result", name_of(one.result)}, {"saw", one.saw}};
  });
  Json recording{{"recording", recording_format},
                 {"version", product_version()},
                 {"fabric", name_of(survey.status().fabric)},
                 {"role", name_of(survey.status().role)},
                 {"assumptions", brief},
                 {"parts", encode(survey.parts)},
                 {"controller", encode(survey.controller)}};
  clean(recording);
  for (size_t i = 0; i < survey.parts.size(); ++i) {
    if (const auto& request = survey.parts[i].read.dhcp)
      recording["parts"][i]["read"]["dhcp"]["options"] = cleaned_options(request->options, clean);
  }
  const std::string text = to_text(recording, 2) + "\n";
  if (text.size() > max_recording_bytes)
    throw Error(fmt::format("the report would have over {} MiB", max_recording_bytes >> 20),
                "give fewer units");
  write_file_durably(path, text, 0600);
  return contents_of(path, survey, text.size());
}

}  // namespace gcipu
