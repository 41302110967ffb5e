import { Button } from "@patternfly/react-core";
import { useState } from "react";

import { actionsFor } from "../actions/actions";
import { Buttons } from "../actions/Buttons";
import { usePod } from "../api/live";
import type { Unit, Warning } from "../api/records";
import { Panel, UnitLink } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { lookOf, State } from "../widgets/State";
import { sentence, spoken } from "../widgets/words";

/** On a phone, more would push the rack far down. */
const SHOWN_AT_FIRST = 8;

function Problem({ warning, linksUnit }: { warning: Warning; linksUnit: boolean }) {
  const title = spoken(warning.code).replace(/^./, (letter) => letter.toUpperCase());
  return (
    <li className={lookOf(warning.severity).tone}>
      <div>
        <strong>
          <State state={warning.severity} label={title} />
        </strong>{" "}
        {linksUnit && warning.unit !== undefined && <UnitLink unit={warning.unit} />}
        <p>
          <Prose text={`${sentence(warning.message)}.`} />
        </p>
        <p className="fix">
          Fix: <Prose text={`${warning.fix}.`} />
        </p>
      </div>
      <Buttons actions={actionsFor(warning, usePod().status)} />
    </li>
  );
}

/** A warning about several machines has no unit, but may name this one or be why it is out. */
function concerns(
  { code, message, unit: number }: Warning,
  { unit, out_of_service }: Unit,
): boolean {
  if (number !== undefined) return number === unit && code !== "repair";
  return code === out_of_service?.code || new RegExp(`\\bunit ${unit}\\b`).test(message);
}

/** The warnings of the whole pod, or of one unit. The daemon lists the worst first. */
export function Problems({ unit }: { unit?: Unit }) {
  const { status } = usePod();
  const [showsAll, setShowsAll] = useState(false);
  const warnings = status.warnings.filter((warning) => !unit || concerns(warning, unit));
  if (warnings.length === 0) return null;
  return (
    <Panel title="What is wrong">
      <ul className="problems">
        {warnings.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map((warning) => (
          <Problem key={warning.code + warning.message} warning={warning} linksUnit={!unit} />
        ))}
      </ul>
      {warnings.length > SHOWN_AT_FIRST && (
        <Button variant="link" isInline onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show all ${warnings.length}`}
        </Button>
      )}
    </Panel>
  );
}
