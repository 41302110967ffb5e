import { Alert, Spinner } from "@patternfly/react-core";
import { useEffect, useRef, useState } from "react";

import { describePartition } from "../api/facts";
import { usePod } from "../api/live";
import type { Impact } from "../api/records";
import { listPartitions } from "../api/tools";
import { counted, localTime } from "../widgets/words";

interface Risk {
  impact: Impact;
  listing: "asking" | "fresh" | "failed";
}

/**
 * Gives the impact that is on record, until the controller has been asked again. `recheck` throws if
 * the user's consent would cover more than they have been shown.
 */
export function useRisk(onRecord: Impact | undefined, stopsJobs: boolean) {
  const { daemon, status } = usePod();
  const [risk, setRisk] = useState<Risk | undefined>(
    onRecord && { impact: onRecord, listing: "asking" },
  );
  const hasCluster = status.partitions_listed !== undefined;
  const machines = onRecord?.units
    .map((number) => status.units.find(({ unit }) => unit === number)?.bmc?.mac)
    .join();
  const askedAbout = useRef(machines);
  useEffect(() => {
    if (!onRecord || !hasCluster) return;
    listPartitions()
      .then(() => daemon.read("GetImpact", onRecord.units))
      .then(
        (impact) => setRisk({ impact, listing: "fresh" }),
        () => setRisk((before) => before && { ...before, listing: "failed" }),
      );
  }, [daemon, hasCluster, onRecord]);

  const recheck = async () => {
    if (machines !== askedAbout.current)
      throw new Error("it is another machine now than when you asked");
    if (!risk || !stopsJobs) return;
    // A gateway that hangs may be the very reason for the work, so it is not waited for.
    if (risk.listing === "fresh") await listPartitions().catch(() => undefined);
    const impact = await daemon.read("GetImpact", risk.impact.units);
    setRisk({ ...risk, impact });
    const late = impact.partitions.find((name) => !risk.impact.partitions.includes(name));
    if (late) throw new Error(`the partition ${late} has just been made, so nothing was done`);
  };
  return { risk, recheck };
}

export function JobsAtRisk({
  risk: { impact, listing },
  stopsJobs,
}: {
  risk: Risk;
  stopsJobs: boolean;
}) {
  const { status } = usePod();
  const { units, partitions } = impact;
  const describe = (name: string) => {
    const listed = status.partitions.find((one) => one.name === name);
    return listed ? describePartition(listed) : name;
  };
  const title = stopsJobs
    ? `This stops any job on ${units.length === 1 ? "the machine" : "the pod"}`
    : "Partitions on the machine";
  if (!stopsJobs && !status.partitions_listed) return null;
  return (
    <Alert isInline variant={stopsJobs ? "warning" : "info"} component="p" title={title}>
      {status.partitions_listed && (
        <div
          className="jobs-at-risk prose"
          role="status"
          aria-label="Partitions at risk"
          tabIndex={0}
        >
          {listing === "fresh" ? (
            <p>
              {partitions.length === 0
                ? "No partition is there now."
                : `This list is up to date, and has ${counted(partitions.length, "partition")}.`}
            </p>
          ) : listing === "failed" ? (
            <p>
              The controller could not be asked. Its partitions were last listed on{" "}
              {localTime(status.partitions_listed)}.
            </p>
          ) : (
            <p>
              <Spinner isInline aria-label="Waiting" /> Asking the controller.
            </p>
          )}
          {partitions.map((name) => (
            <p key={name}>
              It {stopsJobs ? "breaks" : "has"} the partition {describe(name)}.
            </p>
          ))}
        </div>
      )}
    </Alert>
  );
}
