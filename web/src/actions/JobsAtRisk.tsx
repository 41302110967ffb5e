import { Alert, Spinner } from "@patternfly/react-core";
import { useEffect, useState } from "react";

import { usePod } from "../api/live";
import type { Impact } from "../api/records";
import { listPartitions } from "../api/tools";
import { counted, localTime } from "../widgets/words";

/** Shows the partitions that are on record, until the controller has been asked again. */
export function JobsAtRisk({ onRecord }: { onRecord: Impact }) {
  const { daemon, status } = usePod();
  const hasCluster = status.partitions_listed !== undefined;
  const [fresh, setFresh] = useState<Impact>();
  const [hasFailed, setHasFailed] = useState(false);
  useEffect(() => {
    if (hasCluster)
      listPartitions()
        .then(() => daemon.read("GetImpact", onRecord.units))
        .then(setFresh, () => setHasFailed(true));
  }, [daemon, hasCluster, onRecord]);
  const { units, partitions } = fresh ?? onRecord;
  const describe = (name: string) => {
    const listed = status.partitions.find((one) => one.name === name);
    if (!listed) return name;
    return `${name}, of ${counted(listed.size, "IPU")}, which ${listed.made_by ?? "another tool"} made`;
  };
  return (
    <Alert
      isInline
      variant="warning"
      component="p"
      title={`This stops any job on ${units.length === 1 ? "the machine" : "the pod"}`}
    >
      {status.partitions_listed && (
        <div className="jobs-at-risk" role="status" aria-label="Partitions at risk" tabIndex={0}>
          {fresh ? (
            <p>
              {partitions.length === 0
                ? "No partition is there now."
                : `This list is up to date, and has ${counted(partitions.length, "partition")}.`}
            </p>
          ) : hasFailed ? (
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
            <p key={name}>It breaks the partition {describe(name)}.</p>
          ))}
        </div>
      )}
    </Alert>
  );
}
