#pragma once

#include "ctl/base/client/client.hpp"
#include "ctl/sched/slurm.hpp"

// What is kept of a job that has ended: the machines that Poplar blames, and its energy.
namespace gcipu {

/// Makes the folder for Poplar's event record, and returns the task prolog's line for it.
std::string keep_event_record(const std::string& job_id, uid_t owner);

/// Returns each unit that a record names, with what it says.
std::map<int, std::string> units_blamed_by(std::string_view record, const api::Status& status);

/// Puts what the record says in the machines' history, and removes its folder.
void report_event_record(Client& daemon, const std::string& job_id);

/// Adds the energy to a job's comment in Slurm's accounts, since slurmctld lets nobody change a job
/// that has ended. It takes some seconds.
void note_energy(const std::string& job_id, double kwh);

}  // namespace gcipu
