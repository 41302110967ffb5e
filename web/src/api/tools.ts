// The commands that the page runs, for what the daemon never does: asking V-IPU and telling Slurm.

/** It runs as root if the user has administrative access. A failure carries what it complained of. */
export async function runTool(...words: string[]): Promise<void> {
  await cockpit.spawn(words, { superuser: "try", err: "message" });
}

/**
 * The tool tells the daemon what it finds. This is never done on a timer, since a wrong password
 * would then lock the gateway's account.
 */
export const listPartitions = () => runTool("rack_tool", "partition", "list");
