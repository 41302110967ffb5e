// Everything that the page can change. The steps of a repair are in ../repair/steps.ts.
import type { Call, Status } from "../api/daemon";
import { INSTALLER, isInstallers, repairOf } from "../api/facts";
import type { Unassigned, Unit, Warning } from "../api/records";
import { beginRepair } from "../repair/steps";
import { roleName } from "../widgets/words";

/** What the user may fill in before an action. */
export interface Answers {
  reason: string;
  unit: number;
  flags: string[];
}

export const NO_ANSWERS: Answers = { reason: "", unit: 0, flags: [] };
export const WAIT = "--wait-for-jobs";

/** What may stop a job goes through a tool, which tells Slurm and V-IPU. That can take long. */
export interface Command {
  words: string[];
  /** What the user is told meanwhile, and at the end. */
  doing: string;
  done: string;
  outlivesPage?: boolean;
}

export interface Question {
  title: string;
  text: string;
  field?: "reason" | "unit";
  /** Each flag of the command that the user may choose, with its label. */
  flags?: Record<string, string>;
  /** The units that it takes away. The daemon says what goes with them. */
  units?: number[];
  stopsJobs?: boolean;
}

export interface Action {
  label: string;
  /** The calls are made in order, up to the first that fails. */
  work: (answers: Answers, status: Status) => Call[] | Command;
  /** With this, the user is asked first. */
  question?: Question;
  /** An observer may do this too, since it changes only what that host knows. */
  suitsObserver?: boolean;
  needsRoot?: boolean;
  whyNot?: string;
  /** The unit whose page shows what comes next. */
  leadsTo?: number;
}

const WAITING = { [WAIT]: "Wait until the jobs have ended" };

/**
 * One who waits has not agreed to stop any job. But the command waits without consent only if it
 * can list the partitions, and the installer's is not among them.
 */
function withConsent(flags: string[], { partitions, partitions_listed }: Status): string[] {
  return flags.includes(WAIT) && partitions_listed && !partitions.some(isInstallers)
    ? flags
    : [...flags, "--allow-disruption"];
}

export const powerOn = (unit: number): Action => ({
  label: "Power on",
  work: () => [["SetPower", String(unit), true, false]],
});

const stopPower = (verb: "off" | "cycle", unit: number, done: string, text: string): Action => ({
  label: `Power ${verb}`,
  work: ({ flags }, status) => ({
    words: ["gcctl", "power", verb, String(unit), ...withConsent(flags, status)],
    doing: `waiting for unit ${unit} to power ${verb}`,
    done: `unit ${unit} ${done}`,
  }),
  question: {
    title: `Power ${verb} unit ${unit}?`,
    text,
    flags: { ...WAITING, "--hard": "Cut the power, with no shutdown first" },
    units: [unit],
    stopsJobs: true,
  },
});

export const powerOff = (unit: number) =>
  stopPower("off", unit, "is off", "Its BMC stays up, so you can power it on again from here.");

export const powerCycle = (unit: number) =>
  stopPower("cycle", unit, "is on again", "It shuts down and boots, which takes some minutes.");

const locate = (target: string, isLit = false): Action => ({
  label: isLit ? "Put out locator" : "Light locator",
  work: () => [["Locate", target, !isLit]],
});

export const locateUnit = ({ unit, locator_lit, bmc }: Unit): Action => ({
  ...locate(String(unit), locator_lit),
  whyNot: bmc?.state === "up" ? undefined : "Its BMC does not answer.",
});

/** A BMC shows its serial once it has been trusted with the password. */
export const locateNewcomer = ({ mac, serial, locator_lit }: Unassigned): Action =>
  serial !== undefined || locator_lit !== undefined
    ? locate(mac, locator_lit)
    : {
        label: "Trust and light locator",
        work: () => [
          ["Trust", mac],
          ["Locate", mac, true],
        ],
        question: {
          title: `Trust ${mac}?`,
          text: "To light its locator, it must be sent the machines' password. Do this only if you know that it is one of the pod's machines.",
        },
      };

export const disable = (unit: number): Action => ({
  label: "Disable",
  suitsObserver: true,
  work: ({ reason }) => [["DisableUnit", unit, reason]],
  question: {
    title: `Disable unit ${unit}?`,
    text: "No new job gets it. Its jobs run on, and its power is left as it is.",
    field: "reason",
    units: [unit],
  },
  leadsTo: unit,
});

export const enable = (unit: number): Action => ({
  label: "Enable",
  suitsObserver: true,
  work: () => [["SetUnitEnabled", unit, true]],
  leadsTo: unit,
});

export const trust = (target: number | string): Action => ({
  label: "Trust",
  suitsObserver: true,
  work: () => [["Trust", String(target)]],
  question: {
    title: `Trust ${typeof target === "number" ? `unit ${target}` : target}?`,
    text: "It is then sent the machines' password, whatever certificate or key it shows now. Do this only if you know that it is one of the pod's machines.",
  },
});

export const assign = ({ mac, role }: Unassigned): Action => ({
  label: "Assign to a slot",
  work: ({ unit }) => [
    ["AssignUnit", unit, "", role === "bmc" ? mac : "", role === "bmc" ? "" : mac, ""],
  ],
  question: {
    title: `Assign the ${roleName(role)} ${mac}`,
    text: "Its machine takes that slot's number and addresses, and is sent the machines' password. Unassign, on the unit's page, undoes this.",
    field: "unit",
  },
});

export const unassign = (unit: number): Action => ({
  label: "Unassign",
  work: () => [["VacateUnit", unit]],
  question: {
    title: `Unassign unit ${unit}?`,
    text: "The parts that were assigned to it leave it, and can be given another slot. This is refused while a partition uses the machine.",
    units: [unit],
  },
});

/** The parts stay, and the evidence decides again which of them belong together. */
const unpin = (unit: number): Action => ({
  label: "Unassign",
  work: () => [["UnassignUnit", unit]],
  question: {
    title: `Unassign unit ${unit}?`,
    text: "What was assigned to it by hand is forgotten, and its parts are matched again by what they say.",
    units: [unit],
  },
});

export const setForwarding = (on: boolean): Action => ({
  label: on ? "Forward the ports" : "Stop forwarding",
  work: () => [["SetForwarding", on]],
  question: on
    ? {
        title: "Forward the machines' web ports?",
        text: "Your site's network can then reach each BMC's login.",
      }
    : { title: "Stop forwarding?", text: "Every connection through the ports is closed." },
});

export const forgetCard = (address: string): Action => ({
  label: "Forget",
  suitsObserver: true,
  work: () => [["ForgetCard", address]],
  question: {
    title: `Forget the card at ${address}?`,
    text: "Do this if it was taken out on purpose.",
  },
});

const tryAgain: Action = { label: "Try again", suitsObserver: true, work: () => [["Discover"]] };

const applySettings = (units: Unit[]): Action => ({
  label: "Apply the settings",
  suitsObserver: true,
  work: ({ flags }, status) => ({
    words: ["gcctl", "reload", ...withConsent(flags, status)],
    doing: "the settings are being applied",
    done: "the settings are applied",
  }),
  question: {
    title: "Apply the changes that wait?",
    text: "Addresses or MTUs change on links that are in use.",
    flags: WAITING,
    units: units.map(({ unit }) => unit),
    stopsJobs: true,
  },
});

const startController: Action = {
  label: "Start the controller",
  needsRoot: true,
  work: () => ({
    words: [INSTALLER, "install", "--non-interactive"],
    doing: "the installer is at work",
    done: "the installer has finished",
    outlivesPage: true,
  }),
  question: {
    title: "Start the V-IPU controller?",
    text: "This runs the installer again. It keeps every sound partition, and refuses whatever would stop a job.",
  },
};

/** The buttons for the steps that a warning's fix names. */
export function actionsFor({ action, unit: number, mac }: Warning, status: Status): Action[] {
  const unit = status.units.find((one) => one.unit === number);
  switch (action) {
    case "reload":
      return [applySettings(status.units)];
    case "discover":
      return [tryAgain];
    case "install":
      return [startController];
    case "trust":
      return [trust(mac ?? number ?? "")];
    case "assign": {
      // With no MAC, any spare part will do.
      const parts = status.unassigned.filter((one) => one.role && (one.mac === mac || !mac));
      const part = parts.find(({ role }) => role === "bmc") ?? parts[0];
      return part ? [assign(part)] : [];
    }
  }
  if (!action || !unit) return [];
  if (action === "locate") return [locateUnit(unit)];
  if (action === "repair" || action === "replace")
    return repairOf(status, unit.unit) ? [] : [beginRepair(unit), disable(unit.unit)];
  return [
    { "power-on": powerOn, "power-cycle": powerCycle, enable, disable, unassign: unpin }[action](
      unit.unit,
    ),
  ];
}
