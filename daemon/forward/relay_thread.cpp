#include "daemon/forward/relay_thread.hpp"

#include <future>

namespace gcipu {

RelayThread::RelayThread(Loop& daemons_loop, const Submit& submit)
    : forwarder_(loop_, [&daemons_loop, submit](const Input& input) {
        daemons_loop.post([submit, input] { submit(input); });
      }) {
  keep_running_.every(std::chrono::hours(24), [] {});
  thread_ = std::thread([this] { loop_.run(); });
}

RelayThread::~RelayThread() {
  loop_.stop();
  thread_.join();
}

void RelayThread::run_there(const Callback& work) const {
  const auto task = std::make_shared<std::packaged_task<void()>>(work);
  std::future<void> done = task->get_future();
  loop_.post([task] { (*task)(); });
  done.get();
}

void RelayThread::apply(const ForwardingRules& rules) {
  if (rules == rules_) return;
  rules_ = rules;
  run_there([&] { forwarder_.apply(rules); });
}

RelayThread::Traffic RelayThread::traffic() const {
  Traffic traffic;
  run_there([&] { traffic = {forwarder_.open_flows(), forwarder_.counters()}; });
  return traffic;
}

}  // namespace gcipu
