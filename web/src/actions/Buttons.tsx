import { Button } from "@patternfly/react-core";
import { useContext, useState } from "react";

import { type Pod, usePod } from "../api/live";
import { StartContext } from "./Acting";
import type { Action } from "./actions";

function whyNot(action: Action, { status, refusal, isRoot }: Pod): string | undefined {
  if (refusal) return "You may only look.";
  if (status.role === "observer" && !action.suitsObserver)
    return "This host only observes. Use the pod's manager.";
  return action.needsRoot && !isRoot ? "Turn on administrative access for this." : action.whyNot;
}

function ActionButton({ action, isOff }: { action: Action; isOff: boolean }) {
  const start = useContext(StartContext);
  const [isBusy, setIsBusy] = useState(false);
  const onClick = () => {
    setIsBusy(!action.question);
    void start(action).finally(() => setIsBusy(false));
  };
  // A button that is off stays in the tab order, so that a screen reader finds it.
  return (
    <Button
      variant="secondary"
      isDanger={action.question?.stopsJobs}
      isAriaDisabled={isOff || isBusy}
      isLoading={isBusy || undefined}
      onClick={onClick}
    >
      {action.label}
    </Button>
  );
}

/** Why a button is off is written under it, since a phone shows no tooltip. */
export function Buttons({ actions }: { actions: Action[] }) {
  const pod = usePod();
  if (actions.length === 0) return null;
  const reasons = actions.map((action) => whyNot(action, pod));
  return (
    <div className="offers">
      <div className="buttons">
        {actions.map((action, index) => (
          <ActionButton key={index} action={action} isOff={reasons[index] !== undefined} />
        ))}
      </div>
      {[...new Set(reasons)].map(
        (reason) =>
          reason && (
            <p key={reason} className="reason">
              {reason}
            </p>
          ),
      )}
    </div>
  );
}
