#pragma once

#include "common/api/records.hpp"
#include "common/settings/credentials.hpp"
#include "common/text/json_fwd.hpp"

// The pod as other systems' configuration. No password is ever part of it.
namespace gcipu {

inline constexpr const char* features_file =
    "/etc/kubernetes/node-feature-discovery/features.d/gc-ipu-network";

/// What `gcctl export` needs beside the status.
struct ExportContext {
  std::string host_name;
  /// The V-IPU controller's address. It is empty on a host that has no pod.
  std::string controller;
};

std::vector<api::Card> cards_with_nodes(const api::Status& status);
std::string comments_on_cards(const api::Status& status);

std::string operator_values(const api::Status& status, const ExportContext& context);
/// The labels that Node Feature Discovery is to give this node, as its feature file.
std::string node_features(const api::Status& status, const ExportContext& context);
/// Brings that file up to date, if the installer has written one.
void refresh_node_features(const api::Status& status);
/// `jump_host` is the pod's host as the play's own ssh knows it. With none, a play runs here.
Json ansible_inventory(const api::Status& status, const std::string& host_name,
                       const std::string& jump_host, const MachineLogins& logins);

/// Throws Error if the pod's controller is not known.
ExportContext export_context(const api::Status& status);

}  // namespace gcipu
