import { FormSelect, FormSelectOption, Pagination, TextInput } from "@patternfly/react-core";
import { useCallback, useState } from "react";

import type { Daemon, Reply } from "../api/daemon";
import { useLive, usePod } from "../api/live";
import type { PastEvent } from "../api/records";
import { Listing, Panel } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { localTime, sentence } from "../widgets/words";

const PER_PAGE = 25;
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

interface ChoiceProps {
  label: string;
  value: string;
  options: [string, string][];
  onChange: (value: string) => void;
}

function Choice({ label, value, options, onChange }: ChoiceProps) {
  return (
    <FormSelect aria-label={label} value={value} onChange={(_, chosen) => onChange(chosen)}>
      {options.map(([key, text]) => (
        <FormSelectOption key={key} value={key} label={text} />
      ))}
    </FormSelect>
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
  const [page, setPage] = useState(1);
  const filter = (change: Partial<typeof filters>) => {
    setFilters({ ...filters, ...change });
    setPage(1);
  };
  const read = useCallback(
    (daemon: Daemon) => readHistory(daemon, filters.unit, filters.hours),
    [filters.unit, filters.hours],
  );
  const all = useLive(read, { everyMs: 30000, restMs: 2000 });
  const events = (all ?? []).filter(
    ({ level, code, message }) =>
      (!filters.level || level !== "info") &&
      `${code} ${message}`.toLowerCase().includes(filters.text.trim().toLowerCase()),
  );
  const first = (page - 1) * PER_PAGE;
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
        label="Events"
        columns={["Time", "Level", "Event"]}
        rows={events.slice(first, first + PER_PAGE).map((event, index) => [
          index,
          <time className="state" dateTime={event.time}>
            {localTime(event.time)}
          </time>,
          <State state={event.level} />,
          <Prose text={told(event)} />,
        ])}
        ifEmpty={all ? "Nothing is recorded for that." : "Waiting for the daemon."}
      />
      {events.length > PER_PAGE && (
        <Pagination
          itemCount={events.length}
          page={page}
          perPage={PER_PAGE}
          perPageOptions={[]}
          onSetPage={(_, chosen) => setPage(chosen)}
        />
      )}
    </Panel>
  );
}
