import type { Methods } from "./records";

const NAME = "io.gcipu.Network1";
const PATH = "/io/gcipu/Network1";
/** A daemon that takes longer over a question is hung, and what it said last is not live. */
const READ_LIMIT_MS = 4000;
const CHANGE_LIMIT_MS = 30000;

type Method = keyof Methods;
type Argument = string | number | boolean | number[];
/** A method's name, and then its arguments. */
export type Call<M extends Method = Method> = M extends M
  ? [M, ...Methods[M]["parameters"]]
  : never;
export type Reply<M extends Method> = Methods[M]["reply"];
export type Status = Reply<"GetStatus">;

/** Cockpit wraps each value of a record as a variant, with its type beside it. */
function unwrap(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unwrap);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value as Record<string, { v: unknown }>);
  return Object.fromEntries(entries.map(([key, variant]) => [key, unwrap(variant.v)]));
}

function signatureOf(argument: Argument): string {
  if (Array.isArray(argument)) return "ax";
  return typeof argument === "string" ? "s" : typeof argument === "number" ? "x" : "b";
}

export function messageOf(error: unknown): string {
  const { message, problem } = error as { message?: string; problem?: string };
  // A tool starts its complaint with its own name.
  return (message ?? problem ?? "it failed, and gave no reason").replace(
    /^(gcctl|rack_tool|direct-attach-setup): /gm,
    "",
  );
}

/** One connection to the daemon. Cockpit makes it as root if the user has administrative access. */
export class Daemon {
  private readonly client = cockpit.dbus(NAME, { superuser: "try" });
  private readonly listeners = new Set<() => void>();

  constructor() {
    const tell = () => this.listeners.forEach((listener) => listener());
    this.client.subscribe({ path: PATH }, tell);
    this.client.addEventListener("owner", tell);
    this.client.addEventListener("close", tell);
  }

  /** Calls `listener` whenever anything may have changed. Returns the way to stop that. */
  watch(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  read<M extends Method>(method: M, ...args: Methods[M]["parameters"]): Promise<Reply<M>> {
    return this.call(method, args, READ_LIMIT_MS) as Promise<Reply<M>>;
  }

  change(...[method, ...args]: Call): Promise<unknown> {
    return this.call(method, args, CHANGE_LIMIT_MS);
  }

  close(): void {
    this.listeners.clear();
    this.client.close();
  }

  private async call(method: string, args: Argument[], timeout: number): Promise<unknown> {
    const type = args.map(signatureOf).join("");
    // The limit is kept here too, since the bridge cannot keep it once the network has gone.
    const late = new Promise<never>((_, reject) => {
      setTimeout(() => reject(new Error("the daemon did not answer in time")), timeout);
    });
    const [reply] = await Promise.race([
      this.client.call(PATH, NAME, method, args, { type }),
      late,
    ]);
    return unwrap(reply);
  }
}
