import { Button } from "@patternfly/react-core";
import { useState } from "react";

import { messageOf } from "../api/daemon";
import { usePod } from "../api/live";
import { listPartitions } from "../api/tools";
import { Failure } from "../widgets/Failure";
import { Listing, Panel } from "../widgets/Panel";
import { State } from "../widgets/State";
import { localTime, UNKNOWN } from "../widgets/words";

export function Partitions() {
  const { status, refusal } = usePod();
  const [isBusy, setIsBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  const refresh = () => {
    setIsBusy(true);
    void listPartitions()
      .then(
        () => setFailure(undefined),
        (error) => setFailure(messageOf(error)),
      )
      .finally(() => setIsBusy(false));
  };
  const button = (
    <Button
      variant="secondary"
      isAriaDisabled={refusal !== undefined || isBusy}
      isLoading={isBusy || undefined}
      onClick={refresh}
    >
      List again
    </Button>
  );
  return (
    <Panel title="Partitions" actions={button}>
      {failure && <Failure text={failure} />}
      <Listing
        label="Partitions"
        columns={["Name", "IPUs", "State", "Units", "Made by"]}
        rows={status.partitions.map((one) => [
          one.name,
          one.name,
          one.size,
          one.broken ? (
            <State state="broken" label={`broken: ${one.broken}`} />
          ) : (
            <State state={one.state} />
          ),
          one.units.join(", ") || UNKNOWN,
          one.made_by ?? "another tool",
        ])}
        ifEmpty={
          status.partitions_listed ? "There was none." : "The controller has not been asked yet."
        }
      />
      {status.partitions_listed && (
        <p className="faint note">As listed on {localTime(status.partitions_listed)}.</p>
      )}
    </Panel>
  );
}
