import { describePartition, holdOn, jobsOn } from "../api/facts";
import { usePod } from "../api/live";
import type { Unit } from "../api/records";
import { Panel } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";

const BY_ITSELF = "It returns to service by itself.";
const NEXT: Record<string, string> = {
  disabled: "Choose Enable to return it to service.",
  held: BY_ITSELF,
  "not-up": BY_ITSELF,
  recovering: BY_ITSELF,
  writing: BY_ITSELF,
};

/** Why a machine is out of service, and what brings it back. */
export function LeftToDo({ unit }: { unit: Unit }) {
  const { status, check } = usePod();
  const out = unit.out_of_service;
  if (!out) return null;
  const hold = holdOn(status, unit.unit);
  const isEmpty = !unit.bmc && !unit.gateway;
  const lines = [
    isEmpty ? "No machine has this slot yet." : `Out of service since ${out.since}: ${out.reason}.`,
    hold && out.code !== "held" && `${hold.user} holds it, to ${hold.task}.`,
    ...jobsOn(status, unit.unit).map(
      (job) => `It still has the partition ${describePartition(job)}.`,
    ),
    check.level === "critical" && `No job can start on the pod: ${check.reasons[0]}.`,
    isEmpty ? "Cable one, and assign it in the overview." : NEXT[out.code],
  ];
  return (
    <Panel title="What is left to do">
      {lines.map(
        (line) =>
          line && (
            <p key={line}>
              <Prose text={line} />
            </p>
          ),
      )}
    </Panel>
  );
}
