import { createContext, useContext, useEffect, useState } from "react";

import { Daemon, type Status } from "./daemon";

const RETRY_MS = 1000;

/** What every part of the page shares while the daemon answers. */
export interface Pod {
  daemon: Daemon;
  status: Status;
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

export type Connection = "connecting" | "lost" | { daemon: Daemon; status: Status };

/** Connects again by itself, and also whenever `isRoot` changes, since that decides who calls. */
export function useConnection(isRoot: boolean): Connection {
  const [connection, setConnection] = useState<Connection>("connecting");
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const daemon = new Daemon();
    let retry: number | undefined;
    const stop = follow(
      daemon,
      () => daemon.read("GetStatus"),
      { everyMs: 3000, restMs: 150 },
      (status) => {
        setConnection(status ? { daemon, status } : "lost");
        if (!status) retry ??= setTimeout(() => setAttempt(attempt + 1), RETRY_MS);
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
