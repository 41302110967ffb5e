import { Button } from "@patternfly/react-core";
import { useState } from "react";

import { ActionButton } from "../actions/Acting";
import { actionFor } from "../actions/actions";
import { usePod } from "../api/live";
import type { Warning } from "../api/records";
import { Panel, UnitLink } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { sentence, spoken } from "../widgets/words";

/** More would push the rack off the screen. */
const SHOWN_AT_FIRST = 4;

function Problem({ warning, linksUnit }: { warning: Warning; linksUnit: boolean }) {
  const action = actionFor(warning, usePod().status);
  return (
    <li>
      <div>
        <strong>
          <State state={warning.severity} label={sentence(spoken(warning.code))} />
        </strong>{" "}
        {linksUnit && warning.unit !== undefined && <UnitLink unit={warning.unit} />}
        <p>
          <Prose text={`${sentence(warning.message)}.`} />
        </p>
        <p className="faint">
          Fix: <Prose text={`${warning.fix}.`} />
        </p>
      </div>
      <div className="buttons">{action && <ActionButton action={action} />}</div>
    </li>
  );
}

/** The warnings of the whole pod, or of one unit. The daemon lists the worst first. */
export function Problems({ unit }: { unit?: number }) {
  const { status } = usePod();
  const [showsAll, setShowsAll] = useState(false);
  const warnings = status.warnings.filter((warning) => unit === undefined || warning.unit === unit);
  if (warnings.length === 0) return null;
  return (
    <Panel title="What is wrong">
      <ul className="problems">
        {warnings.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map((warning) => (
          <Problem
            key={warning.code + warning.message}
            warning={warning}
            linksUnit={unit === undefined}
          />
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
