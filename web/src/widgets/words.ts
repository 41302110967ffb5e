const SYMBOLS: Record<string, string> = {
  temperature: "°C",
  fan: "RPM",
  power: "W",
  voltage: "V",
  current: "A",
};
const ROLES: Record<string, string> = { bmc: "BMC", gateway: "gateway", rnic: "RNIC" };
const SPELLINGS = ["BMC", "DHCP", "IPU", "IPUoF", "MAC", "SSH", "V-IPU"];
const OPENERS =
  /^(an?|another|after|cannot|cleared|every|forwarding|it|its|no|now|only|some|the|there|these|this|two|units?|waiting)[ :]/;

export const UNKNOWN = "–";

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A name, such as a link's or a user's, keeps its small letter. */
export function sentence(text: string): string {
  return text.replace(OPENERS, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

/** The API's names have dashes for spaces, and no capitals. */
export function spoken(name: string): string {
  return name
    .split("-")
    .map((word) => SPELLINGS.find((one) => one.replace("-", "").toLowerCase() === word) ?? word)
    .join(" ");
}

/** Such as "1-4, 9". The numbers are in ascending order. */
export function ranges(numbers: number[]): string {
  const parts = numbers.map((number, index) =>
    numbers[index - 1] !== number - 1
      ? `, ${number}`
      : numbers[index + 1] !== number + 1
        ? `-${number}`
        : "",
  );
  return parts.join("").slice(2);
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

export function clockTime(time: number): string {
  return new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });
}

/** The daemon writes its times in UTC. */
export function withLocalTimes(text: string): string {
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, localTime);
}
