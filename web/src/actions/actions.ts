// Everything that the page can change.
import type { Call, Status } from "../api/daemon";
import type { Unassigned, Unit, Warning } from "../api/records";
import { roleName } from "../widgets/words";

/** What the user may fill in before an action. */
export interface Answers {
  reason: string;
  isHard: boolean;
  unit: number;
}

export const NO_ANSWERS: Answers = { reason: "", isHard: false, unit: 0 };

/** What may stop a job goes through `gcctl`, which tells Slurm first. That can take minutes. */
export interface Command {
  gcctl: string[];
  /** What the user is told meanwhile, and at the end. */
  doing: string;
  done: string;
}

export interface Action {
  label: string;
  call: (answers: Answers) => Call | Command;
  /** An observer may do this too, since it changes only what that host knows. */
  suitsObserver?: boolean;
  /** With this, the user is asked first. */
  question?: {
    title: string;
    text: string;
    field?: keyof Answers;
    /** The units that it takes away. The daemon says what goes with them. */
    units?: number[];
    stopsJobs?: boolean;
  };
}

export const powerOn = (unit: number): Action => ({
  label: "Power on",
  call: () => ["SetPower", String(unit), true, false],
});

export const powerOff = (unit: number): Action => ({
  label: "Power off",
  call: ({ isHard }) => ({
    gcctl: ["power", "off", String(unit), "--yes", ...(isHard ? ["--hard"] : [])],
    doing: `powering off unit ${unit}`,
    done: `unit ${unit} is off`,
  }),
  question: {
    title: `Power off unit ${unit}?`,
    text: "Its BMC stays up, so you can power it on again from here.",
    field: "isHard",
    units: [unit],
    stopsJobs: true,
  },
});

export const locate = (target: number | string, on = true): Action => ({
  label: on ? "Light locator" : "Put out locator",
  call: () => ["Locate", String(target), on],
});

export const disable = (unit: number): Action => ({
  label: "Disable",
  suitsObserver: true,
  call: ({ reason }) => ["DisableUnit", unit, reason],
  question: {
    title: `Disable unit ${unit}?`,
    text: "The pod then counts as ready without it. Its power is left as it is, but V-IPU must be set up again without it.",
    field: "reason",
    units: [unit],
  },
});

export const enable = (unit: number): Action => ({
  label: "Enable",
  suitsObserver: true,
  call: () => ["SetUnitEnabled", unit, true],
});

export const replace = (unit: number): Action => ({
  label: "Replace",
  call: () => ["ReplaceUnit", unit],
  question: {
    title: `Replace unit ${unit}?`,
    text: "The old machine is forgotten, and a new one takes its number and addresses. Unplug the old one first.",
    units: [unit],
    stopsJobs: true,
  },
});

export const trust = (target: number | string): Action => ({
  label: "Trust",
  suitsObserver: true,
  call: () => ["Trust", String(target)],
  question: {
    title: `Trust ${typeof target === "number" ? `unit ${target}` : target}?`,
    text: "It is then sent the machines' password, whatever certificate or key it shows now. Do this only if you know that it is one of the pod's machines.",
  },
});

export const assign = ({ mac, role }: Unassigned): Action => ({
  label: "Assign to a slot",
  call: ({ unit }) => [
    "AssignUnit",
    unit,
    "",
    role === "bmc" ? mac : "",
    role === "bmc" ? "" : mac,
    "",
  ],
  question: {
    title: `Assign the ${roleName(role)} ${mac}`,
    text: "Its machine takes that slot's number and addresses, and is sent the machines' password.",
    field: "unit",
  },
});

export const setForwarding = (on: boolean): Action => ({
  label: on ? "Forward the ports" : "Stop forwarding",
  call: () => ["SetForwarding", on],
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
  call: () => ["ForgetCard", address],
  question: {
    title: `Forget the card at ${address}?`,
    text: "Do this if it was taken out on purpose.",
  },
});

const tryAgain: Action = { label: "Try again", suitsObserver: true, call: () => ["Discover"] };

const applySettings = (units: Unit[]): Action => ({
  label: "Apply the settings",
  suitsObserver: true,
  call: () => ({
    gcctl: ["reload", "--allow-disruption"],
    doing: "applying the settings",
    done: "the settings are applied",
  }),
  question: {
    title: "Apply the changes that wait?",
    text: "Addresses or MTUs change on links that are in use.",
    units: units.map(({ unit }) => unit),
    stopsJobs: true,
  },
});

/** The actions that a warning's fix names, or that lead to the machine that needs hands. */
export function actionsFor({ code, unit, mac }: Warning, status: Status): Action[] {
  const target = mac ?? unit;
  switch (code) {
    case "change-pending":
      return [applySettings(status.units)];
    case "password-refused":
    case "bmc-unreadable":
      return [tryAgain];
    case "certificate-changed":
    case "ssh-key-changed":
      return target === undefined ? [] : [trust(target)];
    case "stranger":
    case "no-serial":
    case "duplicate-serial":
    case "unassigned": {
      const parts = status.unassigned.filter((one) => one.role && (one.mac === mac || !mac));
      const part = parts.find(({ role }) => role === "bmc") ?? parts[0];
      return part ? [code === "stranger" ? trust(part.mac) : assign(part)] : [];
    }
  }
  if (unit === undefined) return [];
  switch (code) {
    case "unit-off":
      return [powerOn(unit), disable(unit)];
    case "part-down":
      return [disable(unit)];
    case "master-disabled":
      return [enable(unit)];
    case "new-machine":
      return [replace(unit)];
    case "ipuof-down":
      return [powerOff(unit)];
    case "fan-stopped":
    case "power-supply-failed":
    case "sensor-critical":
    case "sensor-warning":
    case "cables-swapped":
    case "no-carrier":
      return [locate(unit)];
  }
  return [];
}
