import { Button } from "@patternfly/react-core";
import { useEffect, useState } from "react";

import { messageOf } from "../api/daemon";
import { usePod } from "../api/live";
import { listPartitions } from "../api/tools";
import { Failure } from "../widgets/Failure";
import { Listing, Panel } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { localTime, ranges, UNKNOWN } from "../widgets/words";

export function Partitions() {
  const { status, refusal } = usePod();
  const [isBusy, setIsBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  // A failure stands until the list is newer, or the controller has gone down or come back.
  const isControllerDown = status.warnings.some(({ action }) => action === "install");
  useEffect(() => setFailure(undefined), [status.partitions_listed, isControllerDown]);
  const refresh = () => {
    setIsBusy(true);
    void listPartitions()
      .then(
        () => setFailure(undefined),
        (error) => setFailure(messageOf(error)),
      )
      .finally(() => setIsBusy(false));
  };
  const button = !refusal && (
    <Button
      variant="secondary"
      isAriaDisabled={isBusy}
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
          <span className="prose">{one.name}</span>,
          one.size,
          one.broken ? (
            <span>
              <State state="broken" /> <Prose text={`since ${one.broken}`} />
            </span>
          ) : (
            <State state={one.state} />
          ),
          ranges(one.units) || UNKNOWN,
          <span className="prose">{one.made_by ?? "another tool"}</span>,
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
