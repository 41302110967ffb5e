// The commands that the page runs, for what the daemon never does: asking V-IPU and telling Slurm.

/** A tool that has started. It runs as root if the user has administrative access. */
export interface Run {
  /** A failure carries what the tool complained of. */
  ended: Promise<void>;
  hangUp: () => void;
}

/**
 * Cockpit ends a program when the page closes. This shell turns that into the loss of a terminal,
 * which ends a tool's wait but not work that it has begun. With `outlivesPage` the tool gets nothing.
 */
export function startTool(
  words: string[],
  onLine: (line: string) => void,
  outlivesPage = false,
): Run {
  const onClose = outlivesPage ? "exit" : "kill -HUP $!";
  const script = `trap '' PIPE; "$@" & trap '${onClose}' HUP TERM; wait $!`;
  const tool = cockpit.spawn(["sh", "-c", script, "sh", ...words], {
    superuser: "try",
    err: "message",
  });
  // Each step of a tool's progress starts with the time that has passed. A long one is wrapped,
  // and its lines may come apart, so the last step is kept until the next begins.
  let unfinished = "";
  tool.stream((text) => {
    const said = unfinished + text;
    const steps = [...said.matchAll(/^ *\d+:\d\d (.*(\n {7}.*)*)/gm)];
    unfinished = said.slice(steps[steps.length - 1]?.index ?? 0);
    steps.forEach((step) => onLine(step[1] ?? ""));
  });
  return {
    ended: Promise.resolve(tool).then(() => undefined),
    hangUp: () => tool.close("cancelled"),
  };
}

/** The tool tells the daemon what it finds. */
export const listPartitions = () =>
  startTool(["rack_tool", "partition", "list"], () => undefined).ended;

/** A link that saves what a command prints. */
export function downloadLink(words: string[], name: string): string {
  const { transport } = cockpit;
  const channel = {
    payload: "stream",
    binary: "raw",
    spawn: words,
    host: transport.host,
    external: {
      "content-disposition": `attachment; filename="${name}"`,
      "content-type": "text/csv",
    },
  };
  const path = new URL(transport.uri(`channel/${transport.csrf_token}`)).pathname;
  return `${path}?${btoa(JSON.stringify(channel))}`;
}
