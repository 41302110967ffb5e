#pragma once

#include "ctl/setup/host.hpp"
#include "ctl/setup/session.hpp"

namespace gcipu {

struct Answers {
  /// The whole settings file, with any keys that the admin added by hand.
  Json settings;
  /// Set if it was answered in this run.
  std::optional<bool> forward;
  /// The whole credentials file, if it is to change.
  std::optional<std::string> credentials;

  void set_subnet(const std::string& subnet);
  void set_links(const std::string& mgmt, const Words& rnic);
  /// Over those on file, which otherwise stay.
  void add_logins(const Json& logins);
  void set_forward(bool wanted);
};

/// From the earlier answers, the flags and, on a terminal, the user. Checked against the host.
Answers gather_answers(Session& session, const Host& host);

/// In questions.cpp.
void ask_questions(Session& session, const Host& host, Answers& answers);

/// Throws Error, naming a free subnet, if the host routes part of the pod's addresses elsewhere.
void require_free_subnet(const Host& host, const Settings& settings);
Prefix free_subnet(const Host& host, size_t machines);

}  // namespace gcipu
