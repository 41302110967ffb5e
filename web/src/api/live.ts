import { createContext, useContext, useEffect, useState } from "react";

import { Daemon, type Reply, type Status } from "./daemon";

const RETRY_MS = 1000;

/** The daemon, and what it said last. */
export interface Connection {
  daemon: Daemon;
  status: Status;
  /** Its one answer to whether a job can start. */
  check: Reply<"CheckPod">;
}

/** What every part of the page shares. */
export interface Pod extends Connection {
  /** The daemon has stopped answering, so the rest is old. */
  isLost: boolean;
  isRoot: boolean;
  /** Why this user may change nothing, if that is so. */
  refusal?: string;
}

export const PodContext = createContext<Pod | undefined>(undefined);

export function usePod(): Pod {
  const pod = useContext(PodContext);
  if (!pod) throw new Error("this needs a daemon that answers");
  return pod;
}

export interface Pace {
  /** The longest time between two reads, for what changes with no signal. */
  everyMs: number;
  /** The shortest, so that a flood of signals costs little. */
  restMs: number;
}

/** Reads now, after each signal, and at the pace given. Returns the way to stop. */
function follow<T>(
  daemon: Daemon,
  read: () => Promise<T>,
  pace: Pace,
  take: (value?: T) => void,
): () => void {
  let isStopped = false;
  let isBusy = false;
  let hasNews = false;
  const pause = () => new Promise((resolve) => setTimeout(resolve, pace.restMs));
  const refresh = async () => {
    hasNews = true;
    if (isBusy) return;
    isBusy = true;
    while (hasNews && !isStopped) {
      hasNews = false;
      const value = await read().catch(() => undefined);
      if (!isStopped) take(value);
      await pause();
    }
    isBusy = false;
  };
  const ask = () => void refresh();
  const unwatch = daemon.watch(ask);
  const timer = setInterval(ask, pace.everyMs);
  ask();
  return () => {
    isStopped = true;
    unwatch();
    clearInterval(timer);
  };
}

/**
 * The latest answer of `read`, which must keep its identity between renders. It is undefined before
 * the first answer and after a failure, so that nothing old passes for live.
 */
export function useLive<T>(
  read: (daemon: Daemon) => Promise<T>,
  { everyMs, restMs }: Pace,
): T | undefined {
  const { daemon } = usePod();
  const [latest, setLatest] = useState<{ from: unknown; value?: T }>();
  useEffect(
    () =>
      follow(
        daemon,
        () => read(daemon),
        { everyMs, restMs },
        (value) => setLatest({ from: read, value }),
      ),
    [daemon, read, everyMs, restMs],
  );
  return latest?.from === read ? latest.value : undefined;
}

/** Connects again by itself, and also whenever `isRoot` changes, since that decides who calls. */
export function useConnection(isRoot: boolean): { last?: Connection; isLost: boolean } {
  const [connection, setConnection] = useState<{ last?: Connection; isLost: boolean }>({
    isLost: false,
  });
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const daemon = new Daemon();
    let retry: number | undefined;
    const stop = follow(
      daemon,
      () => Promise.all([daemon.read("GetStatus"), daemon.read("CheckPod")]),
      { everyMs: 3000, restMs: 150 },
      (replies) => {
        if (!replies) {
          retry ??= setTimeout(() => setAttempt(attempt + 1), RETRY_MS);
          return setConnection(({ last }) => ({ last, isLost: true }));
        }
        // The daemon is back on this connection, and a new one would cut the user's next call.
        clearTimeout(retry);
        retry = undefined;
        setConnection({ last: { daemon, status: replies[0], check: replies[1] }, isLost: false });
      },
    );
    return () => {
      stop();
      clearTimeout(retry);
      daemon.close();
    };
  }, [attempt, isRoot]);
  return connection;
}
