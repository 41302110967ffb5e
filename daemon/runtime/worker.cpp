#include "daemon/runtime/worker.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace gcipu {

Worker::Worker(Loop& loop) : loop_(loop), thread_(std::make_unique<boost::asio::thread_pool>(1)) {}

Worker::~Worker() { thread_->join(); }

void Worker::submit(Callback work, Done done) {
  boost::asio::post(*thread_, [this, work = std::move(work), done = std::move(done)]() mutable {
    std::optional<Error> failure;
    try {
      work();
    } catch (const Error& error) {
      failure = error;
    }
    loop_.post([done = std::move(done), failure] { done(failure); });
  });
}

}  // namespace gcipu
