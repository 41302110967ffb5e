import { Button } from "@patternfly/react-core";
import { useState } from "react";

import { ActionButton } from "../actions/Acting";
import { actionsFor } from "../actions/actions";
import { usePod } from "../api/live";
import type { Warning } from "../api/records";
import { Panel, UnitLink } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { sentence, spoken } from "../widgets/words";

/** More would push the rack off the screen. */
const SHOWN_AT_FIRST = 4;

/** The warnings of the whole pod, or of one unit. */
export function Problems({ unit }: { unit?: number }) {
  const { status } = usePod();
  const [showsAll, setShowsAll] = useState(false);
  const warnings = status.warnings.filter((warning) => unit === undefined || warning.unit === unit);
  const row = (warning: Warning) => (
    <li key={warning.code + warning.message}>
      <div>
        <strong>
          <State state="warning" label={sentence(spoken(warning.code))} />
        </strong>{" "}
        {unit === undefined && warning.unit !== undefined && <UnitLink unit={warning.unit} />}
        <p>
          <Prose text={`${sentence(warning.message)}.`} />
        </p>
        <p className="faint">
          Fix: <Prose text={`${warning.fix}.`} />
        </p>
      </div>
      <div className="buttons">
        {actionsFor(warning, status).map((action) => (
          <ActionButton key={action.label} action={action} />
        ))}
      </div>
    </li>
  );
  if (warnings.length === 0) return null;
  return (
    <Panel title="What is wrong">
      <ul className="problems">
        {warnings.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map(row)}
      </ul>
      {warnings.length > SHOWN_AT_FIRST && (
        <Button variant="link" isInline onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show all ${warnings.length}`}
        </Button>
      )}
    </Panel>
  );
}
