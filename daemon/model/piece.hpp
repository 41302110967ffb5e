#pragma once

#include "daemon/model/outbox.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

/// The base of each piece of the Model. A piece may read the settings and the state, but can change
/// only the part of the state that its constructor is given.
class Piece {
 public:
  Piece(Agenda& agenda, Outbox& outbox, const Settings& settings, const State& state)
      : agenda_(agenda), outbox_(outbox), settings_(settings), state_(state) {}

 protected:
  Time now() const { return agenda_.moment.now; }
  std::time_t wall() const { return agenda_.moment.wall; }

  Agenda& agenda_;
  Outbox& outbox_;
  const Settings& settings_;
  const State& state_;
};

}  // namespace gcipu
