#include "ctl/sched/scheduler.hpp"

#include <sys/file.h>

#include "common/base/names.hpp"
#include "common/files/peek.hpp"
#include "ctl/base/system/timekeeper.hpp"

namespace gcipu {

bool Scheduler::shares_pod() const { return exists(slurm::run_folder); }

std::shared_ptr<void> Scheduler::drain(Client& daemon, const std::string& task) {
  const auto end = [&daemon](Fd* lock) {
    delete lock;
    try {
      end_maintenance_drain(daemon, slurm::nodes_of_pod());
    } catch (const Error&) {
      // The next health check does the same.
      return;
    }
  };
  const std::shared_ptr<Fd> lock(new Fd(daemon.open_lock(drain_lock_suffix, "drain the pod")), end);
  flock(lock->get(), LOCK_SH);
  for (const slurm::Node& node : slurm::nodes_of_pod()) {
    if (node.is_ours_to_drain())
      slurm::drain(node, slurm::maintenance_mark,
                   fmt::format("{}, by {}", task, calling_account().name));
  }
  return lock;
}

std::vector<slurm::Job> Scheduler::running_jobs() {
  const Words nodes = transformed(slurm::nodes_of_pod(), &slurm::Node::name);
  if (nodes.empty()) return {};
  return filtered(slurm::list_jobs({"--nodelist=" + join(nodes, ",")}),
                  [](const slurm::Job& job) { return job.ipus > 0 && !job.is_pending(); });
}

Scheduler& real_scheduler() {
  static Scheduler real;
  return real;
}

Booking::Booking(std::string when) {
  const auto nodes = slurm::nodes_of_pod();
  if (nodes.empty() || nodes.front().pod().empty())
    throw Error("Slurm has no pod on this host", "see `gcctl export slurm`, or leave --at out");
  name = nodes.front().pod() + "_upgrade";
  // Slurm reads no time zone.
  if (const auto time = parse_timestamp(when)) {
    if (*time < std::time(nullptr))
      throw Error(ErrorKind::invalid_argument, "that time has passed", "give a later one");
    when = fmt::format("now+{}", *time - std::time(nullptr));
  }
  const auto read_start = [&] {
    return parse_integer(slurm::read_reservation(name, "StartTime").value_or("")).value_or(0);
  };
  // The drain takes over at the start, so this hour matters only if the tool is killed.
  Words terms{"StartTime=" + when, "Duration=60"};
  if (const auto earlier = read_start(); earlier > std::time(nullptr)) {
    // If Slurm refuses the time, the earlier booking stays.
    slurm::ask({"scontrol", "update", "ReservationName=" + name, terms[0], terms[1]});
  } else {
    if (earlier != 0) slurm::ask({"scontrol", "delete", "ReservationName=" + name});
    append(terms, Words{"Flags=MAINT,IGNORE_JOBS",
                        "Nodes=" + join(transformed(nodes, &slurm::Node::name), ",")});
    slurm::reserve(name, terms);
  }
  start = read_start();
}

Booking::~Booking() {
  try {
    if (stands()) slurm::ask({"scontrol", "delete", "ReservationName=" + name});
  } catch (const Error&) {
    // It ends by itself.
    return;
  }
}

bool Booking::stands() const {
  return slurm::read_reservation(name, "StartTime") == std::to_string(start);
}

void Booking::wait() const {
  poll_until(std::chrono::years(1), [&] { return std::time(nullptr) >= start; });
  if (!stands())
    throw Error(fmt::format("the reservation {} has been deleted or moved", name), "book it again");
}

void end_maintenance_drain(const Client& daemon, const std::vector<slurm::Node>& nodes) {
  const Fd lock = daemon.open_lock(drain_lock_suffix, "drain the pod");
  if (flock(lock.get(), LOCK_EX | LOCK_NB) < 0) return;
  for (const slurm::Node& node : nodes) {
    if (node.has_reason(slurm::maintenance_mark))
      slurm::drain(node, slurm::health_mark,
                   "maintenance has ended, and the next health check decides");
  }
}

}  // namespace gcipu
