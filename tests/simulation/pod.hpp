#pragma once

#include <deque>
#include <set>

#include "tests/simulation/machine.hpp"

namespace gcipu::simulation {

inline constexpr const char* management_link = "eno1";
inline constexpr const char* shared_rdma_link = "bond0";

/// The machines of a pod, their cables, and the host's kernel.
class Pod {
 public:
  /// In Direct Attach, machine N is cabled to the link rN. None is plugged in yet.
  Pod(Timeline& timeline, int count, api::FabricKind fabric);

  /// The daemon sets these two.
  std::function<void(const std::string& link, const Frame&)> on_frame = [](auto&, auto&) {};
  std::function<void()> on_kernel_change = [] {};
  size_t percent_lost = 0;

  int count() const { return count_; }
  bool is_switched() const { return fabric_ == api::FabricKind::switched; }
  Machine& machine(int position);
  /// Adds a machine that is not plugged in, and has no RDMA cable.
  Machine& add_machine(int position);
  Machine& replace_machine(int position);

  /// Some other device on the management link. It has not started.
  Port& add_guest();

  /// Powers the switch that one of the host's links leads to.
  void set_switch(const std::string& link, bool is_on);
  /// The management cable that leads into a machine. In Direct Attach, those below hang on it too.
  void set_chain_cable(int position, bool is_in);
  void set_rdma_cable(int position, const std::string& link);
  void swap_rdma_cables(int first, int second);

  const KernelView& kernel() const { return kernel_; }
  std::vector<std::string> addresses_of(const std::string& link) const;
  void add_link(const std::string& name);
  void delete_link(const std::string& name);
  std::optional<Error> change_link(const LinkChange& change);

  void send_from_host(const std::string& link, const Frame& frame);
  /// The machine whose BMC or gateway the host reaches at this address, or null.
  Machine* machine_at(Ipv4 address);

 private:
  /// The host's link that a port's frames reach. It is empty if a cable is out.
  std::string link_of(const Machine& machine, const Port& port) const;
  void send_to_host(const std::string& link, Frame frame);
  bool is_lost(const std::string& link);
  void update_kernel();

  Timeline& timeline_;
  int count_;
  api::FabricKind fabric_;
  std::deque<Machine> machines_;
  std::deque<Port> guests_;
  std::set<std::string> dead_switches_;
  std::set<int> pulled_chain_cables_;
  KernelView kernel_;
  int last_index_ = 0;
};

}  // namespace gcipu::simulation
