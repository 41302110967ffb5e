#pragma once

#include "common/base/names.hpp"
#include "ctl/base/client/client.hpp"
#include "ctl/base/terminal/console.hpp"

// Runs the admin's programs in notify.d when warnings begin and end.
namespace gcipu {

struct NotifyOptions {
  std::string folder = notifiers_folder;
  std::string state_dir = notify_state_dir;
};

/// The service's work. It returns only by throwing.
[[noreturn]] void run_notifiers(Client& daemon, const NotifyOptions& options, Console& console);

/// Sends each notifier a message that says that it is a test. Returns whether all took it.
bool test_notifiers(Client& daemon, const NotifyOptions& options, Console& console);

}  // namespace gcipu
