#include "ctl/sched/exports.hpp"

#include "common/base/containers.hpp"
#include "common/files/files.hpp"
#include "common/files/peek.hpp"
#include "common/settings/settings.hpp"
#include "common/text/json_codec.hpp"
#include "ctl/vipu/partitions.hpp"

namespace gcipu {
namespace {

/// Node Feature Discovery lets a feature file use this prefix without further settings.
constexpr const char* label_prefix = "feature.node.kubernetes.io/graphcore";

size_t usable_ipus(const api::Status& status) {
  const auto is_usable = [](const api::Unit& unit) {
    return !unit.out_of_service && unit.rnic.reachable;
  };
  return ipus_per_machine * static_cast<size_t>(std::ranges::count_if(status.units, is_usable));
}

}  // namespace

std::vector<api::Card> cards_with_nodes(const api::Status& status) {
  return filtered(status.cards, [](const api::Card& card) { return card.device_node.has_value(); });
}

std::string comments_on_cards(const api::Status& status) {
  std::string text;
  for (const api::Card& card : status.cards) {
    text += fmt::format("# The PCIe IPU at {} is {}{}.\n", printable(card.address),
                        name_of(card.state), card.device_node ? "" : ", and is left out");
  }
  return text;
}

ExportContext export_context(const api::Status& status) {
  return {short_host_name(), status.units.empty() ? "" : controller_host(status)};
}

std::string operator_values(const api::Status& status, const ExportContext& context) {
  const std::string heading =
      "# Values for the Helm chart of Graphcore's IPU operator.\n" + comments_on_cards(status);
  if (context.controller.empty())
    return heading + "# This host has no pod, and so no V-IPU controller to name.\n{}\n";
  const std::string controller =
      fmt::format("{0}:{1}:{2}-controller={0}", context.controller, controller_port, label_prefix);
  // Only the pod's own servers have a route to the controller.
  return fmt::format(
      "{}global:\n  vipuControllers: {}\nvipuProxy:\n  nodeSelector:\n    {}-controller: {}\n",
      heading, to_text(controller), label_prefix, to_text(context.controller));
}

std::string node_features(const api::Status& status, const ExportContext& context) {
  Blanks labels{{"ipu", "true"}, {"fabric", name_of(status.fabric)}};
  if (!context.controller.empty()) {
    labels["controller"] = context.controller;
    labels["pod-ipus"] = std::to_string(usable_ipus(status));
  }
  if (!status.cards.empty()) labels["pcie-ipus"] = std::to_string(cards_with_nodes(status).size());
  std::string text;
  for (const auto& [name, value] : labels)
    text += fmt::format("{}-{}={}\n", label_prefix, name, value);
  return text;
}

void refresh_node_features(const api::Status& status) {
  if (!exists(features_file)) return;
  const std::string labels = node_features(status, export_context(status));
  if (peek(features_file) != trim(labels)) rewrite_file_durably(features_file, labels);
}

Json ansible_inventory(const api::Status& status, const std::string& host_name,
                       const std::string& jump_host, const MachineLogins& logins) {
  // Ansible would take a plain string for a template, and a serial is a machine's own text.
  const auto inert = [](const std::string& text) { return Json{{"__ansible_unsafe", text}}; };
  // ssh-rsa is all that an old BMC has. OpenSSH still prefers any other that a BMC offers.
  const char* old_algorithms = " -o HostKeyAlgorithms=+ssh-rsa -o PubkeyAcceptedKeyTypes=+ssh-rsa";
  Json variables{
      {host_name, {{"ipu_fabric", name_of(status.fabric)}, {"ipu_cards", encode(status.cards)}}}};
  variables[host_name].update(jump_host.empty() ? Json{{"ansible_connection", "local"}}
                                                : Json{{"ansible_host", jump_host}});
  Json inventory{{"ipu_hosts", {{"hosts", Json::array({host_name})}}},
                 {"ipu_machines", {{"children", Json::array({"ipu_bmcs", "ipu_gateways"})}}}};
  for (const api::Role role : {api::Role::bmc, api::Role::gateway}) {
    const bool is_bmc = role == api::Role::bmc;
    const std::optional<Login>& login = is_bmc ? logins.bmc : logins.gateway;
    Json& hosts = inventory[is_bmc ? "ipu_bmcs" : "ipu_gateways"]["hosts"] = Json::array();
    for (const api::Unit& unit : status.units) {
      const auto address = address_of(part_in(unit, role));
      if (!address || is_disabled(unit)) continue;
      const std::string name = fmt::format("{}-unit{}-{}", host_name, unit.unit, name_of(role));
      hosts.push_back(name);
      variables[name] = {{"ansible_host", *address},
                         {"ansible_user", login    ? login->username
                                          : is_bmc ? default_bmc_user
                                                   : default_gateway_user},
                         {"ipu_unit", unit.unit},
                         {"ipu_rack", unit.rack},
                         {"ipu_slot", unit.slot},
                         {"ipu_serial", inert(unit.serial.value_or(""))}};
      // Two pods may have the same addresses, so a host key is kept under the part's own name.
      variables[name]["ansible_ssh_common_args"] =
          "-o HostKeyAlias=" + shell_word(name) + (is_bmc ? old_algorithms : "") +
          (jump_host.empty() ? "" : " -o ProxyJump=" + shell_word(jump_host));
    }
  }
  inventory["_meta"]["hostvars"] = variables;
  return inventory;
}

}  // namespace gcipu
