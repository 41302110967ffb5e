#pragma once

#include <array>
#include <optional>
#include <vector>

#include "daemon/forward/relay_socket.hpp"

namespace gcipu {

/// A flow needs a pipe only while bytes are in flight, so idle ones hold none.
class PipePool {
 public:
  /// Returns nothing if the process is out of descriptors.
  std::optional<Pipe> take();
  /// The pipe must be empty.
  void give_back(Pipe pipe);

 private:
  std::vector<Pipe> idle_;
};

struct TrafficCounters {
  uint64_t accepted = 0;
  uint64_t refused = 0;
  uint64_t failed = 0;
  uint64_t bytes_to_machine = 0;
  uint64_t bytes_from_machine = 0;
};

/// A listener passes these options on to what it accepts.
void tune_for_relay(int fd);
void tune_towards_machine(int fd);

/// Closes a TCP socket with a reset, so that its peer cannot take the end for a complete stream.
void reset_on_close(int fd);

/// One relayed TCP connection. Half-closes, resets and urgent bytes all pass through, and there is
/// no idle limit. Destroying a flow that has not ended resets both sides.
class Flow {
 public:
  /// `machine` is still connecting. `ended` should destroy the flow.
  Flow(Loop& loop, RelayPoller& poller, PipePool& pipes, TrafficCounters& counters, Fd client,
       Fd machine, Callback ended);
  ~Flow();

 private:
  enum class Step { progress, wait_to_read, wait_to_write, end_of_stream, failed };
  struct Direction {
    RelaySocket& from;
    RelaySocket& to;
    uint64_t& bytes;
    std::optional<Pipe> pipe;
    size_t in_pipe = 0;
    /// This is what the next read is known to find, once the pipe is empty.
    Step next_read = Step::progress;
    bool done = false;
  };

  void connected();
  void pump(Direction& direction) { follow(direction, advance(direction)); }
  /// Moves what it can in one turn.
  Step advance(Direction& direction);
  /// Waits for more, or finishes, which may destroy the flow.
  void follow(Direction& direction, Step step);
  Step fill(Direction& direction, size_t most);
  static Step look_ahead(int fd);
  static Step pass_urgent_byte(Direction& direction, Step otherwise);
  static Step drain(Direction& direction);
  void finish(Direction& direction, bool failed);
  void end_after_grace();
  void end();

  const RelayPoller& poller_;
  PipePool& pipes_;
  TrafficCounters& counters_;
  Callback ended_;
  RelaySocket client_;
  RelaySocket machine_;
  Timer deadline_;
  std::array<Direction, 2> directions_;
  bool is_connected_ = false;
  bool failed_ = false;
};

}  // namespace gcipu
