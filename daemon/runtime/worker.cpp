#include "daemon/runtime/worker.hpp"

namespace gcipu {

Worker::Worker(Loop& loop) : loop_(loop), thread_([this] { work(); }) {}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Worker::submit(Callback job, Done done) {
  const std::lock_guard lock(mutex_);
  jobs_.emplace_back(std::move(job), std::move(done));
  wake_.notify_one();
}

void Worker::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    auto [job, done] = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::optional<Error> failure;
    try {
      job();
    } catch (const Error& error) {
      failure = error;
    }
    loop_.post([done = std::move(done), failure] { done(failure); });
    lock.lock();
  }
}

}  // namespace gcipu
