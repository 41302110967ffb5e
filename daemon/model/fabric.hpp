#pragma once

#include <memory>

#include "daemon/dhcp/pool.hpp"
#include "daemon/model/state.hpp"

namespace gcipu {

class Piece;
class RnicFinder;
class Segment;

/// What depends on how the machines are cabled to the host: how addresses are leased, which devices
/// are admitted, and how units are numbered.
class Fabric {
 public:
  virtual ~Fabric() = default;

  virtual std::unique_ptr<dhcp::Pool> make_pool(const Settings& settings, LinkRole role,
                                                dhcp::Bindings& bindings) const = 0;
  /// Adds to a link's policy who may have which address.
  virtual void fill_policy(const State& state, const Settings& settings, LinkRole role,
                           dhcp::Policy& policy) const = 0;
  virtual std::unique_ptr<RnicFinder> make_finder(
      const Piece& piece, Devices& devices, std::map<std::string, Segment>& segments) const = 0;

  /// Decides which devices may be sent a password without an admin's word.
  virtual void admit(State& state, const std::vector<Pin>& pins) const = 0;
  /// Works out which parts fill each unit. Earlier pins beat later ones.
  virtual Units number_units(const State& state, const Settings& settings,
                             const std::vector<Pin>& pins) const = 0;
  /// Gives the parts what follows from their units. Returns the moves that wait for consent.
  virtual std::vector<std::string> settle_parts(State& state, const Settings& settings, Time now,
                                                bool has_consent) const = 0;
};

const Fabric& fabric_of(const State& state);

/// Returns one pin for each pinned unit. The settings' pins beat those from `gcctl unit assign`.
std::vector<Pin> pins_in_force(const State& state, const Settings& settings);

}  // namespace gcipu
