// What each step of a repair asks of the daemon, or of `rack_tool repair`.
import type { Action } from "../actions/actions";
import type { Unit } from "../api/records";

export const beginRepair = ({ unit, master }: Unit): Action => ({
  label: "Repair",
  work: () => [["BeginRepair", unit]],
  question: {
    title: `Repair unit ${unit}?`,
    text:
      "No new job gets it, and none is stopped. Its page then takes you through the swap. Until you give its place to a new machine, you can keep the old one." +
      (master
        ? " It runs the V-IPU controller, so every job on the pod must end before you take it out."
        : ""),
    units: [unit],
  },
  leadsTo: unit,
});

export const giveUpRepair = (unit: number, hasOldMachine: boolean): Action => ({
  label: hasOldMachine ? "Keep the old machine" : "End the repair here",
  work: () => [["SetUnitEnabled", unit, true]],
  question: {
    title: `End the repair of unit ${unit}?`,
    text: "The machine that it has returns to service once it answers and has passed a trial.",
  },
});

/** Without a MAC, it is the machine on the unit's cable. */
export const fitNewcomer = (unit: number, bmc?: string): Action => ({
  label: "Use this machine",
  work: () =>
    bmc
      ? [
          ["ReplaceUnit", unit],
          ["AssignUnit", unit, "", bmc, "", ""],
        ]
      : [["ReplaceUnit", unit]],
  question: {
    title: `Give unit ${unit} to ${bmc ?? "the machine on its cable"}?`,
    text: "The old machine is forgotten. The new one takes its number and addresses, and is sent the machines' password.",
    units: [unit],
  },
});

export const finishRepair = ({ unit, master }: Unit, hasOwnPartition: boolean): Action => ({
  label: "Finish the repair",
  work: ({ flags }) => ({
    words: ["rack_tool", "repair", String(unit), ...flags],
    doing: `unit ${unit} is being brought into service`,
    done: `unit ${unit} is back in service`,
    outlivesPage: true,
  }),
  question: {
    title: `Finish the repair of unit ${unit}?`,
    text: "If the new machine runs another release than the pod's, that is written to it, which can take 1.5 hours. Then it gets a trial. This goes on if you close the page.",
    flags: {
      "--allow-unchecked-path": "The release notes allow its upgrade",
      ...((master || hasOwnPartition) && {
        "--allow-disruption": master
          ? "Stop every job, to make V-IPU's cluster again. A master needs this"
          : "Stop every job, if the pod's one partition must be made again",
      }),
    },
  },
});
