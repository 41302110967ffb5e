// The part of Cockpit's own script that the page uses. Keep to what version 164 has.
declare namespace cockpit {
  interface DBusClient {
    addEventListener(name: string, listener: () => void): void;
    call(
      path: string,
      iface: string,
      method: string,
      args: unknown[],
      options?: { type?: string },
    ): PromiseLike<unknown[]>;
    subscribe(match: { path?: string }, onSignal: () => void): { remove(): void };
    close(): void;
  }

  interface Process extends PromiseLike<string> {
    stream(onOutput: (text: string) => void): void;
    close(problem: string): void;
  }

  function dbus(name: string | null, options: { bus?: string; superuser?: "try" }): DBusClient;
  function spawn(words: string[], options?: { superuser?: "try"; err?: "message" }): Process;
  function user(): PromiseLike<{ id: number; name: string; groups: string[] }>;
  const location: { path: string[]; go(path: string[]): void };
  const transport: { host: string; csrf_token: string; uri(suffix: string): string };
  function addEventListener(name: "locationchanged", listener: () => void): void;
  function removeEventListener(name: "locationchanged", listener: () => void): void;
}
