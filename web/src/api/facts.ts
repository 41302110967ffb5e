// Questions that several screens ask of the daemon's status.
import type { Status } from "./daemon";
import type { Part, Partition, Unit } from "./records";

export const INSTALLER = "direct-attach-setup";

export const answers = (part?: Part) => part !== undefined && part.state !== "down";

export const isSilent = (unit: Unit) => !answers(unit.bmc) && !answers(unit.gateway);

export const partitionsOn = (status: Status, unit: number) =>
  status.partitions.filter(({ units }) => units.includes(unit));

/** The installer's partition never goes, so it says nothing of jobs. */
export const jobsOn = (status: Status, unit: number) =>
  partitionsOn(status, unit).filter(({ broken, made_by }) => !broken && made_by !== INSTALLER);

export const describePartition = ({ name, size, made_by }: Partition) =>
  `${name}, of ${size} IPU${size === 1 ? "" : "s"}, made by ${made_by ?? "another tool"}`;

export const holdOn = (status: Status, unit: number) =>
  status.holds.find(({ units }) => units.includes(unit));

export const repairOf = (status: Status, unit: number) =>
  status.repairs.find((repair) => repair.unit === unit);
