import {
  Button,
  EmptyState,
  EmptyStateBody,
  EmptyStateFooter,
  EmptyStateHeader,
  EmptyStateIcon,
  Spinner,
} from "@patternfly/react-core";
import { ExclamationCircleIcon } from "@patternfly/react-icons";
import { useEffect, useState } from "react";

import { messageOf } from "../api/daemon";
import { Prose } from "../widgets/Prose";

const SERVICE = "gc-ipu-network.service";
const ADVICE = {
  looking: ["Waiting for the daemon", ""],
  "not-set-up": [
    "This host is not set up yet",
    "Cable the pod, and run `sudo direct-attach-setup install` in a terminal.",
  ],
  starting: ["The daemon is restarting", "If this lasts, `journalctl -u gc-ipu-network` says why."],
  stopped: [
    "The daemon is not running",
    "Running jobs go on, but nothing is watched and no address is given out. Start it with `sudo systemctl start gc-ipu-network`. If it stops again, `journalctl -u gc-ipu-network` says why.",
  ],
  silent: [
    "The daemon does not answer",
    "systemd restarts it if it has hung. If this lasts, try `gcctl status` in a terminal, and see `journalctl -u gc-ipu-network`.",
  ],
} as const;

type Cause = keyof typeof ADVICE;

async function findCause(): Promise<Cause> {
  const isSetUp = await cockpit.spawn(["test", "-e", "/etc/gc-ipu-network/settings.json"]).then(
    () => true,
    () => false,
  );
  if (!isSetUp) return "not-set-up";
  const state = (await cockpit.spawn(["systemctl", "show", "-p", "ActiveState", SERVICE])).trim();
  if (state.endsWith("=active")) return "silent";
  return state.endsWith("ing") ? "starting" : "stopped";
}

export function NoDaemon({ isLost, isRoot }: { isLost: boolean; isRoot: boolean }) {
  const [cause, setCause] = useState<Cause>("looking");
  const [failure, setFailure] = useState<string>();
  useEffect(() => {
    if (!isLost) return;
    const look = () => void findCause().then(setCause, () => setCause("silent"));
    const timer = setInterval(look, 1500);
    look();
    return () => clearInterval(timer);
  }, [isLost]);
  const start = () =>
    void cockpit
      .spawn(["systemctl", "start", SERVICE], { superuser: "try", err: "message" })
      .then(undefined, (error) => setFailure(messageOf(error)));
  const [title, advice] = ADVICE[cause];
  const isWaiting = cause === "looking" || cause === "starting";

  return (
    <EmptyState variant="lg" role="status">
      <EmptyStateHeader
        titleText={title}
        headingLevel="h1"
        icon={<EmptyStateIcon icon={isWaiting ? Spinner : ExclamationCircleIcon} />}
      />
      <EmptyStateBody>
        <Prose text={advice} /> {isLost && "This page comes back by itself."}
        {failure && <p>{failure}</p>}
      </EmptyStateBody>
      {cause === "stopped" && isRoot && (
        <EmptyStateFooter>
          <Button onClick={start}>Start the daemon</Button>
        </EmptyStateFooter>
      )}
    </EmptyState>
  );
}
