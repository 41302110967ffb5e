import type { Status } from "../api/daemon";

const SYMBOLS: Record<string, string> = {
  temperature: "°C",
  fan: "RPM",
  power: "W",
  voltage: "V",
  current: "A",
};
const ROLES: Record<string, string> = { bmc: "BMC", gateway: "gateway", rnic: "RNIC" };

export const UNKNOWN = "–";

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The API's names have dashes for spaces. */
export function spoken(name: string): string {
  return name.replace(/-/g, " ");
}

export function roleName(role?: string): string {
  return ROLES[role ?? ""] ?? "device";
}

export function amount(value: number | undefined, kind: string): string {
  const digits = kind === "voltage" || kind === "current" ? 2 : 0;
  return value === undefined ? UNKNOWN : `${value.toFixed(digits)} ${SYMBOLS[kind] ?? ""}`;
}

export function localTime(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function readiness({ fabric, units, cards }: Status): string {
  const count = (items: { state: string }[], state: string) =>
    items.filter((item) => item.state === state).length;
  if (fabric === "none")
    return `${count(cards, "ok")} of ${counted(cards.length, "PCIe IPU")} ready`;
  const disabled = count(units, "disabled");
  const ready = `${count(units, "ready")} of ${counted(units.length - disabled, "machine")} ready`;
  return disabled > 0 ? `${ready}, ${disabled} disabled` : ready;
}

export function partitionsOn(status: Status, unit: number): string {
  const partitions = status.partitions.filter(({ units }) => units.includes(unit));
  return partitions.map(({ name }) => name).join(", ");
}
