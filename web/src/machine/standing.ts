import type { Status } from "../api/daemon";
import type { Ipu, Unit } from "../api/records";
import { lookOf } from "../widgets/State";
import { spoken } from "../widgets/words";

/** What to say of a machine in a word or two, and how bad that looks. */
export function standingOf(unit: Unit, status: Status): { state: string; label: string } {
  const out = unit.out_of_service;
  if (!unit.bmc && !unit.gateway && !unit.rnic.mac && out?.code !== "repair")
    return { state: "later", label: "empty" };
  if (out)
    return { state: lookOf(out.code).isKnown ? out.code : "critical", label: spoken(out.code) };
  // A machine may be in service with a stopped fan. The daemon lists the worst warning first.
  const warning = status.warnings.find((one) => one.unit === unit.unit);
  if (warning) return { state: warning.severity, label: spoken(warning.code) };
  return { state: unit.state, label: spoken(unit.state) };
}

export interface IpuUse {
  look: "free" | "in-use" | "out" | "error" | "unknown";
  text: string;
}

export function ipuUse(ipu: Ipu, unit: Unit, status: Status): IpuUse {
  const out = unit.out_of_service;
  const partition = status.partitions.find(({ name }) => name === ipu.partition);
  if (ipu.state === "error") return { look: "error", text: `in error: ${ipu.error}` };
  // A job runs on while its machine is disabled or held, but not once that has failed.
  if (ipu.partition && !(out && partition?.broken))
    return {
      look: "in-use",
      text: `${ipu.user ? `in use by ${ipu.user}, ` : ""}in the partition ${ipu.partition}`,
    };
  if (out) return { look: "out", text: `out: ${out.reason}` };
  return status.partitions_listed
    ? { look: "free", text: "free" }
    : { look: "unknown", text: "in service; V-IPU has not been asked" };
}
