// The part of Cockpit's own script that the page uses. Version 239 has all of it.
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

  function dbus(name: string | null, options: { bus?: string; superuser?: "try" }): DBusClient;
  function spawn(
    words: string[],
    options?: { superuser?: "try"; err?: "message" },
  ): PromiseLike<string>;
  function user(): PromiseLike<{ id: number; name: string; groups: string[] }>;
  const location: { path: string[] };
  function addEventListener(name: "locationchanged", listener: () => void): void;
  function removeEventListener(name: "locationchanged", listener: () => void): void;
}
