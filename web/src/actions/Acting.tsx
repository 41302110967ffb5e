import { Alert, AlertActionCloseButton, AlertGroup, Button, Tooltip } from "@patternfly/react-core";
import { createContext, type ReactNode, useContext, useState } from "react";

import { messageOf } from "../api/daemon";
import { usePod } from "../api/live";
import type { Impact } from "../api/records";
import { runTool } from "../api/tools";
import { Prose } from "../widgets/Prose";
import { sentence } from "../widgets/words";
import { ActionDialog } from "./ActionDialog";
import { type Action, type Answers, NO_ANSWERS } from "./actions";

const SUCCESS_SHOWN_MS = 8000;

interface Notice {
  id: number;
  variant: "info" | "success" | "danger";
  text: string;
}

let lastId = 0;

function Toast({ variant, text, onClose }: Notice & { onClose: () => void }) {
  const [title = "", ...rest] = text.split("\n");
  return (
    <Alert
      component="p"
      variant={variant}
      title={<Prose text={sentence(title)} />}
      actionClose={<AlertActionCloseButton aria-label="Close" onClose={onClose} />}
    >
      {rest.length > 0 && <Prose text={rest.join(" ").trim()} />}
    </Alert>
  );
}

const StartContext = createContext<(action: Action) => Promise<void>>(() => Promise.resolve());

/** Asks the question of each action that has one, carries it out, and shows how that went. */
export function Acting({ children }: { children: ReactNode }) {
  const { daemon } = usePod();
  const [asked, setAsked] = useState<{ action: Action; impact?: Impact }>();
  // Commands may overlap, and the success of one must not hide the failure of another.
  const [notices, setNotices] = useState<Notice[]>([]);
  const dismiss = (id: number) => setNotices((all) => all.filter((one) => one.id !== id));
  const tell = (variant: Notice["variant"], text: string) => {
    const id = ++lastId;
    setNotices((all) => [...all, { id, variant, text }]);
    if (variant === "success") setTimeout(() => dismiss(id), SUCCESS_SHOWN_MS);
    return id;
  };
  const tellFailure = (error: unknown) => void tell("danger", messageOf(error));

  const perform = async (action: Action, answers: Answers) => {
    const call = action.call(answers);
    if ("gcctl" in call) {
      const progress = tell("info", call.doing);
      void runTool("gcctl", ...call.gcctl)
        .then(() => tell("success", call.done), tellFailure)
        .finally(() => dismiss(progress));
    } else {
      const reply = await daemon.change(...call);
      tell("success", typeof reply === "string" ? reply : "done");
    }
  };
  const ask = async (action: Action) => {
    const units = action.question?.units;
    setAsked({ action, impact: units && (await daemon.read("GetImpact", units)) });
  };
  const start = (action: Action) =>
    (action.question ? ask(action) : perform(action, NO_ANSWERS)).catch(tellFailure);

  return (
    <StartContext.Provider value={start}>
      {children}
      {asked?.action.question && (
        <ActionDialog
          label={asked.action.label}
          question={asked.action.question}
          impact={asked.impact}
          perform={(answers) => perform(asked.action, answers)}
          onClose={() => setAsked(undefined)}
        />
      )}
      <AlertGroup isToast isLiveRegion>
        {notices.map((notice) => (
          <Toast key={notice.id} {...notice} onClose={() => dismiss(notice.id)} />
        ))}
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
      isDanger={action.question?.stopsJobs}
      isAriaDisabled={reason !== undefined || isBusy}
      isLoading={isBusy || undefined}
      onClick={onClick}
    >
      {action.label}
    </Button>
  );
  return reason ? <Tooltip content={reason}>{button}</Tooltip> : button;
}
