#include "ctl/base/system/timekeeper.hpp"

#include <thread>

#include "ctl/base/system/interrupt.hpp"

namespace gcipu {

void Timekeeper::pause(Duration time) { std::this_thread::sleep_for(time); }

std::shared_ptr<void> Timekeeper::repeat(Duration interval, std::function<void()> work) {
  // The promise goes first, which ends the thread's wait. The future then joins the thread.
  struct Repeater {
    std::future<void> thread;
    std::promise<void> stop;
  };
  auto repeater = std::make_shared<Repeater>();
  repeater->thread = std::async(
      std::launch::async, [interval, work = std::move(work), stop = repeater->stop.get_future()] {
        while (stop.wait_for(interval) == std::future_status::timeout) work();
      });
  return repeater;
}

bool Timekeeper::poll_until(std::chrono::duration<double> limit,
                            const std::function<bool()>& condition, Duration interval) {
  for (const Time start = now(); !condition(); pause(interval)) {
    check_interrupt();
    if (now() - start >= limit) return false;
  }
  return true;
}

Timekeeper& real_time() {
  static Timekeeper real;
  return real;
}

}  // namespace gcipu
