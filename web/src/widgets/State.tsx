import {
  BanIcon,
  CheckCircleIcon,
  ExclamationCircleIcon,
  ExclamationTriangleIcon,
  InfoCircleIcon,
  InProgressIcon,
  OutlinedCircleIcon,
  PowerOffIcon,
  QuestionCircleIcon,
} from "@patternfly/react-icons";

import { spoken } from "./words";

/** Each look has a shape of its own, so that none depends on colour. */
const LOOKS = [
  { tone: "good", Icon: CheckCircleIcon, states: ["ready", "up", "ok", "active", "bound", "done"] },
  {
    tone: "bad",
    Icon: ExclamationCircleIcon,
    states: [
      "degraded",
      "down",
      "broken",
      "critical",
      "error",
      "write-failed",
      "missing",
      "refused",
      "no-carrier",
      "no-driver",
      "no-device-node",
    ],
  },
  { tone: "caution", Icon: ExclamationTriangleIcon, states: ["warning", "narrow-link"] },
  {
    tone: "plain",
    Icon: InProgressIcon,
    states: [
      "booting",
      "incomplete",
      "waiting",
      "writing",
      "maintenance",
      "pending",
      "moving",
      "repair",
      "recovering",
      "not-up",
      "powering-off",
    ],
  },
  { tone: "plain", Icon: OutlinedCircleIcon, states: ["later"] },
  { tone: "plain", Icon: PowerOffIcon, states: ["off"] },
  { tone: "plain", Icon: BanIcon, states: ["disabled", "withheld"] },
  {
    tone: "plain",
    Icon: InfoCircleIcon,
    states: ["info", "notice", "held", "offered", "released", "expired"],
  },
];

export function lookOf(state: string) {
  const look = LOOKS.find(({ states }) => states.includes(state));
  return { tone: "plain", Icon: QuestionCircleIcon, ...look, isKnown: look !== undefined };
}

/** With a `label`, that is shown in place of the state's name, which a screen reader still gets. */
export function State({ state, label }: { state: string; label?: string }) {
  const { tone, Icon } = lookOf(state);
  return (
    <span className="state">
      <Icon className={tone} />
      {label ?? spoken(state)}
      {label && label !== spoken(state) && (
        <span className="pf-v5-screen-reader">: {spoken(state)}. </span>
      )}
    </span>
  );
}
