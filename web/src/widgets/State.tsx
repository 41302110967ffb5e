import {
  BanIcon,
  CheckCircleIcon,
  ExclamationCircleIcon,
  ExclamationTriangleIcon,
  InfoCircleIcon,
  InProgressIcon,
  PowerOffIcon,
  QuestionCircleIcon,
} from "@patternfly/react-icons";

import { spoken } from "./words";

/** Each look has a shape of its own, so that none depends on colour. */
const LOOKS = [
  { tone: "good", Icon: CheckCircleIcon, states: ["ready", "up", "ok", "active", "bound"] },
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
    states: ["booting", "incomplete", "waiting", "writing", "maintenance", "pending", "moving"],
  },
  { tone: "plain", Icon: PowerOffIcon, states: ["off"] },
  { tone: "plain", Icon: BanIcon, states: ["disabled"] },
  {
    tone: "plain",
    Icon: InfoCircleIcon,
    states: ["info", "notice", "held", "offered", "released", "expired"],
  },
];

export function lookOf(state: string) {
  return (
    LOOKS.find(({ states }) => states.includes(state)) ?? {
      tone: "plain",
      Icon: QuestionCircleIcon,
    }
  );
}

/** With a `label`, that is shown in place of the state's name, which a screen reader still gets. */
export function State({ state, label }: { state: string; label?: string }) {
  const { tone, Icon } = lookOf(state);
  return (
    <span className="state">
      <Icon className={tone} />
      {label ?? spoken(state)}
      {label && <span className="pf-v5-screen-reader">: {spoken(state)}. </span>}
    </span>
  );
}
