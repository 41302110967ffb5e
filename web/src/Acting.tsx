import { Alert, AlertActionCloseButton, AlertGroup, Button, Tooltip } from "@patternfly/react-core";
import { createContext, type ReactNode, useContext, useEffect, useState } from "react";

import type { Action, Answers } from "./actions";
import { ActionDialog } from "./ActionDialog";
import { messageOf } from "./daemon";
import { usePod } from "./live";
import { Prose } from "./Prose";
import { sentence } from "./words";

const NO_ANSWERS: Answers = { reason: "", isHard: false, unit: 0 };
const SUCCESS_SHOWN_MS = 8000;

interface Outcome {
  hasFailed: boolean;
  text: string;
}

const StartContext = createContext<(action: Action) => Promise<void>>(() => Promise.resolve());

/** Asks the question of each action that has one, carries it out, and shows how that went. */
export function Acting({ children }: { children: ReactNode }) {
  const { daemon } = usePod();
  const [asked, setAsked] = useState<Action>();
  const [outcome, setOutcome] = useState<Outcome>();

  useEffect(() => {
    if (outcome?.hasFailed !== false) return;
    const timer = setTimeout(() => setOutcome(undefined), SUCCESS_SHOWN_MS);
    return () => clearTimeout(timer);
  }, [outcome]);

  const perform = async (action: Action, answers: Answers) => {
    const reply = await daemon.change(...action.call(answers));
    setOutcome({ hasFailed: false, text: typeof reply === "string" ? reply : "done" });
  };
  const start = async (action: Action) => {
    if (action.question) return setAsked(action);
    await perform(action, NO_ANSWERS).catch((error) =>
      setOutcome({ hasFailed: true, text: messageOf(error) }),
    );
  };
  const [title = "", ...rest] = outcome?.text.split("\n") ?? [];

  return (
    <StartContext.Provider value={start}>
      {children}
      {asked?.question && (
        <ActionDialog
          label={asked.label}
          question={asked.question}
          perform={(answers) => perform(asked, answers)}
          onClose={() => setAsked(undefined)}
        />
      )}
      <AlertGroup isToast isLiveRegion>
        {outcome && (
          <Alert
            component="p"
            variant={outcome.hasFailed ? "danger" : "success"}
            title={<Prose text={sentence(title)} />}
            actionClose={
              <AlertActionCloseButton aria-label="Close" onClose={() => setOutcome(undefined)} />
            }
          >
            {rest.length > 0 && <Prose text={rest.join(" ").trim()} />}
          </Alert>
        )}
      </AlertGroup>
    </StartContext.Provider>
  );
}

export function ActionButton({ action, whyNot }: { action: Action; whyNot?: string }) {
  const { status, refusal } = usePod();
  const start = useContext(StartContext);
  const [isBusy, setIsBusy] = useState(false);
  const isForManager = status.role === "observer" && !action.suitsObserver;
  const reason =
    refusal ?? (isForManager ? "This host only observes. Use the pod's manager." : whyNot);
  const onClick = () => {
    setIsBusy(!action.question);
    void start(action).finally(() => setIsBusy(false));
  };
  // A button that is off stays in the tab order, so that its reason can be reached by keyboard.
  const button = (
    <Button
      variant="secondary"
      isDanger={action.question?.stopsJobsOn !== undefined}
      isAriaDisabled={reason !== undefined || isBusy}
      isLoading={isBusy || undefined}
      onClick={onClick}
    >
      {action.label}
    </Button>
  );
  return reason ? <Tooltip content={reason}>{button}</Tooltip> : button;
}
