import { createContext, type ReactNode, useEffect, useRef, useState } from "react";

import { messageOf } from "../api/daemon";
import { usePod } from "../api/live";
import type { Forwarding, Impact } from "../api/records";
import { startTool } from "../api/tools";
import { usePath } from "../session";
import { ActionDialog } from "./ActionDialog";
import { type Action, type Answers, type Command, NO_ANSWERS, WAIT } from "./actions";
import { type Tell, useNotices } from "./Notices";

export const StartContext = createContext<(action: Action) => Promise<void>>(() =>
  Promise.resolve(),
);

function runCommand({ words, doing, done, outlivesPage }: Command, tell: Tell): void {
  let hasStopped = false;
  const stop = () => {
    hasStopped = true;
    run.hangUp();
  };
  const show = (step: string) =>
    tell({
      variant: "info",
      text: step ? `${doing}\n${step}` : doing,
      stopWaiting: words.includes(WAIT) ? stop : undefined,
    });
  const run = startTool(words, show, outlivesPage);
  show("");
  run.ended.then(
    () => tell({ variant: "success", text: done }),
    (error) =>
      tell(
        hasStopped
          ? { variant: "success", text: "the wait has ended\nWork that had already begun goes on." }
          : { variant: "danger", text: messageOf(error) },
      ),
  );
}

/** Most methods answer with a sentence. SetForwarding answers with the ports. */
function noticeOf(reply: unknown): Parameters<Tell>[0] {
  if (typeof reply === "string") return { variant: "success", text: reply };
  const { enabled, ports } = reply as Forwarding;
  const failures = [...new Set(ports.flatMap(({ failure }) => failure ?? []))];
  return failures.length > 0
    ? {
        variant: "danger",
        text: `forwarding is on, but not every port is open\n${failures.join("; ")}`,
      }
    : { variant: "success", text: `forwarding is ${enabled ? "on" : "off"}` };
}

/** Asks the question of each action that has one, carries it out, and shows how that went. */
export function Acting({ children }: { children: ReactNode }) {
  const { daemon, status } = usePod();
  const { makeTeller, shown } = useNotices();
  const [asked, setAsked] = useState<{ action: Action; impact?: Impact }>();
  const latest = useRef(asked);
  latest.current = asked;
  const path = usePath().join("/");
  useEffect(() => setAsked(undefined), [path]);
  const tellFailure = (error: unknown) =>
    makeTeller()({ variant: "danger", text: messageOf(error) });

  const perform = async (action: Action, answers: Answers) => {
    const work = action.work(answers, status);
    if (!Array.isArray(work)) return runCommand(work, makeTeller());
    let reply;
    for (const call of work) reply = await daemon.change(...call);
    makeTeller()(noticeOf(reply));
    if (action.leadsTo) cockpit.location.go(["unit", String(action.leadsTo)]);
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
          onRecord={asked.impact}
          perform={(answers) => perform(asked.action, answers)}
          isOpen={() => latest.current === asked}
          onLateFailure={tellFailure}
          onClose={() => setAsked((now) => (now === asked ? undefined : now))}
        />
      )}
      {shown}
    </StartContext.Provider>
  );
}
