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

const stopPower = (verb: "off" | "cycle", unit: number, done: string, text: string): Action => ({
  label: `Power ${verb}`,
  call: ({ isHard }) => ({
    gcctl: ["power", verb, String(unit), "--yes", ...(isHard ? ["--hard"] : [])],
    doing: `waiting for unit ${unit} to power ${verb}`,
    done: `unit ${unit} ${done}`,
  }),
  question: {
    title: `Power ${verb} unit ${unit}?`,
    text,
    field: "isHard",
    units: [unit],
    stopsJobs: true,
  },
});

export const powerOff = (unit: number) =>
  stopPower("off", unit, "is off", "Its BMC stays up, so you can power it on again from here.");

const powerCycle = (unit: number) =>
  stopPower("cycle", unit, "is on again", "It shuts down and boots, which takes some minutes.");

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

/** The button for the step that the daemon offers with a warning. */
export function actionFor({ action, unit, mac }: Warning, status: Status): Action | undefined {
  const forUnit = (make: (unit: number) => Action) => (unit === undefined ? undefined : make(unit));
  switch (action) {
    case undefined:
    case "repair":
      return undefined;
    case "reload":
      return applySettings(status.units);
    case "discover":
      return tryAgain;
    case "trust":
      return mac ? trust(mac) : forUnit(trust);
    case "assign": {
      // With no MAC, any spare part will do.
      const parts = status.unassigned.filter((one) => one.role && (one.mac === mac || !mac));
      const part = parts.find(({ role }) => role === "bmc") ?? parts[0];
      return part && assign(part);
    }
    default:
      return forUnit(
        { "power-on": powerOn, "power-cycle": powerCycle, enable, disable, replace, locate }[
          action
        ],
      );
  }
}
