import { usePod } from "./api/live";
import { Prose } from "./widgets/Prose";
import { State } from "./widgets/State";
import { counted, sentence } from "./widgets/words";

/** Whether jobs can run, and on how many IPUs. The daemon decides that, and the page only words it. */
export function Verdict() {
  const { status, check } = usePod();
  const { usable, total, free, largest } = status.capacity;
  const isStopped = check.level === "critical";
  const share = usable === total ? `all ${counted(total, "IPU")}` : `${usable} of ${total} IPUs`;
  const lacksVipu = status.fabric !== "none" && !status.vipu_units && !status.partitions_listed;
  const label = lacksVipu
    ? `The machines are ready for ${share}, but V-IPU is not known to be set up`
    : `Jobs can run on ${share}`;
  const notes = [
    isStopped && check.reasons[0],
    !isStopped &&
      free !== undefined &&
      (free > 0
        ? `${free} free, and the largest partition that fits has ${largest}`
        : "every one is in a partition"),
    check.summary.replace(/, \d+ of \d+ IPUs usable$/, ""),
    status.warnings.length > 0 && counted(status.warnings.length, "warning"),
    status.role === "observer" && "this host only observes",
  ];
  return (
    <div role="status" aria-label="Whether jobs can run">
      <p className="verdict">
        <State
          state={lacksVipu && !isStopped ? "unknown" : check.level}
          label={isStopped ? "No job can start" : label}
        />
      </p>
      <p className="faint">
        <Prose text={notes.flatMap((note) => (note ? `${sentence(note)}.` : [])).join(" ")} />
      </p>
    </div>
  );
}
