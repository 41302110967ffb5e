import { TextInput } from "@patternfly/react-core";
import { useCallback, useState } from "react";

import type { Daemon, Reply } from "../api/daemon";
import { useLive, usePod } from "../api/live";
import type { PastEvent } from "../api/records";
import { Choice } from "../widgets/Choice";
import { Listing, Panel, UnitLink } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { localTime, sentence, UNKNOWN } from "../widgets/words";

const HOUR_MS = 3600_000;
const PERIODS = {
  "1": "Last hour",
  "24": "Last 24 hours",
  "168": "Last 7 days",
  "": "All that is kept",
};
const LEVELS = { "": "Every event", warning: "Warnings and errors" };

/** Returns the newest first. */
async function readHistory(daemon: Daemon, unit: string, hours: string): Promise<PastEvent[]> {
  const since = hours && new Date(Date.now() - Number(hours) * HOUR_MS).toISOString();
  const events: PastEvent[] = [];
  for (let after: number | undefined = 0; after !== undefined;) {
    const page: Reply<"GetHistory"> = await daemon.read("GetHistory", unit, since, after);
    events.push(...page.events);
    after = page.next;
  }
  return events.reverse();
}

function told({ message, count, first_time }: PastEvent): string {
  const repeats = first_time ? ` (${count} times since ${localTime(first_time)})` : "";
  return sentence(message) + repeats;
}

function When({ time }: { time: string }) {
  return (
    <time className="state" dateTime={time}>
      {localTime(time)}
    </time>
  );
}

/** What has happened to the pod, or to one unit. */
export function History({ unit }: { unit?: number }) {
  const { units } = usePod().status;
  const [filters, setFilters] = useState({
    hours: "24",
    level: "",
    unit: String(unit ?? ""),
    text: "",
  });
  const filter = (change: Partial<typeof filters>) => setFilters({ ...filters, ...change });
  const read = useCallback(
    (daemon: Daemon) => readHistory(daemon, filters.unit, filters.hours),
    [filters.unit, filters.hours],
  );
  const all = useLive(read, { everyMs: 30000, restMs: 2000 });
  // "Unit 1" must not find unit 12.
  const wanted = filters.text.trim().toLowerCase();
  const number = /^unit (\d+)$/.exec(wanted)?.[1];
  const events = (all ?? []).filter(
    (event) =>
      (!filters.level || event.level !== "info") &&
      (number
        ? String(event.unit) === number
        : `${event.code} ${event.message} ${event.serial ?? ""}`.toLowerCase().includes(wanted)),
  );
  const unitOptions = units.map((one): [string, string] => [String(one.unit), `Unit ${one.unit}`]);

  return (
    <Panel title="History">
      <div className="filters">
        <Choice
          label="Period"
          value={filters.hours}
          options={Object.entries(PERIODS)}
          onChange={(hours) => filter({ hours })}
        />
        <Choice
          label="Level"
          value={filters.level}
          options={Object.entries(LEVELS)}
          onChange={(level) => filter({ level })}
        />
        {unit === undefined && units.length > 0 && (
          <Choice
            label="Unit"
            value={filters.unit}
            options={[["", "Every unit"], ...unitOptions]}
            onChange={(chosen) => filter({ unit: chosen })}
          />
        )}
        <TextInput
          type="search"
          aria-label="Text to find"
          placeholder="Text to find"
          value={filters.text}
          onChange={(_, text) => filter({ text })}
        />
      </div>
      <Listing
        key={Object.values(filters).join()}
        label="Events"
        columns={["Time", "Level", "Unit", "Event"]}
        rows={events.map((event, index) => [
          index,
          <When time={event.time} />,
          <State state={event.level} />,
          event.unit === undefined ? UNKNOWN : <UnitLink unit={event.unit} />,
          <Prose text={told(event)} />,
        ])}
        ifEmpty={all ? "Nothing is recorded for that." : "Waiting for the daemon."}
      />
    </Panel>
  );
}
