// Questions that several screens ask of the daemon's status.
import type { Status } from "./daemon";
import type { Part, Partition, Unit } from "./records";

export const INSTALLER = "direct-attach-setup";

export const answers = (part?: Part) => part !== undefined && part.state !== "down";

export const isSilent = (unit: Unit) => !answers(unit.bmc) && !answers(unit.gateway);

export const partitionsOn = (status: Status, unit: number) =>
  status.partitions.filter(({ units }) => units.includes(unit));

/** The vendor's installer makes it too, and leaves no maker. */
export const isInstallers = ({ name, made_by }: Partition) =>
  name === "p" && (made_by ?? INSTALLER) === INSTALLER;

const mayUse = ({ units, state }: Partition, unit: number) =>
  units.length > 0 ? units.includes(unit) : state === "active" || state === "pending";

/** The installer's partition never goes, so it says nothing of jobs. */
export const jobsOn = (status: Status, unit: number) =>
  status.partitions.filter((one) => mayUse(one, unit) && !one.broken && !isInstallers(one));

export const describePartition = ({ name, size, made_by }: Partition) =>
  `${name}, of ${size} IPU${size === 1 ? "" : "s"}, made by ${made_by ?? "another tool"}`;

export const holdOn = (status: Status, unit: number) =>
  status.holds.find(({ units }) => units.includes(unit));

export const repairOf = (status: Status, unit: number) =>
  status.repairs.find((repair) => repair.unit === unit);
