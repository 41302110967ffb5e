import { Button } from "@patternfly/react-core";
import { useEffect, useState } from "react";

import { type Daemon, messageOf, type Reply } from "../api/daemon";
import { usePod } from "../api/live";
import { downloadLink } from "../api/tools";
import { Choice } from "../widgets/Choice";
import { Failure } from "../widgets/Failure";
import { ListPanel, Panel, UnitLink } from "../widgets/Panel";
import { localTime, UNKNOWN } from "../widgets/words";
import { Bar, Columns } from "./Columns";
import { type Period, PERIODS } from "./periods";

type Report = Reply<"GetReport">;

interface Accounts {
  whole: Report;
  steps: { label: string; report: Report }[];
}

const sum = (values: number[]) => values.reduce((total, one) => total + one, 0);
const figure = (value: number) =>
  value.toLocaleString(
    undefined,
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
const kwh = (value: number) => `${figure(value)} kWh`;
// An outage must not round away.
const percent = (share: number) => `${Math.floor(share * 1000) / 10}%`;

function availability({ units }: Report): number | undefined {
  const observed = sum(units.map((one) => one.observed_seconds));
  return observed > 0
    ? sum(units.map((one) => one.availability * one.observed_seconds)) / observed
    : undefined;
}

function energy({ units }: Report): number | undefined {
  const known = units.flatMap(({ energy_kwh }) => energy_kwh ?? []);
  return known.length > 0 ? sum(known) : undefined;
}

/** The steps are asked for one at a time, since the daemon gives each caller a turn. */
async function readAccounts(daemon: Daemon, { steps, start, format }: Period): Promise<Accounts> {
  // The host's clock dates the accounts, and the browser's may differ.
  const now = new Date((await daemon.read("GetReport", "", "")).until);
  const time = (back: number) => (back < 0 ? "" : start(now, back).toISOString());
  const accounts: Accounts = {
    whole: await daemon.read("GetReport", time(steps - 1), ""),
    steps: [],
  };
  for (let back = steps - 1; back >= 0; --back) {
    const report = await daemon.read("GetReport", time(back), time(back - 1));
    accounts.steps.push({ label: start(now, back).toLocaleString(undefined, format), report });
  }
  return accounts;
}

function Tables({ report: { units, users, since } }: { report: Report }) {
  const save = (by: string) => (
    <Button
      variant="secondary"
      component="a"
      download
      href={downloadLink(
        ["gcctl", "report", "--csv", "--by", by, "--since", since],
        `ipu-pod-by-${by}.csv`,
      )}
    >
      Save as CSV
    </Button>
  );
  const mostHours = Math.max(...users.map((one) => one.ipu_hours)) || 1;
  return (
    <>
      <ListPanel
        title="Use by user"
        actions={save("user")}
        columns={["User", "IPU-hours", "Energy"]}
        rows={users.map((one) => [
          one.user,
          <span className="prose">{one.user}</span>,
          <Bar share={one.ipu_hours / mostHours} text={figure(one.ipu_hours)} />,
          kwh(one.energy_kwh),
        ])}
        ifEmpty="Nobody has had a partition in this time."
      />
      <ListPanel
        title="Machines, worst first"
        actions={save("unit")}
        columns={["Unit", "Serial", "Available", "Outages", "Energy", "IPU-hours"]}
        rows={units.map((one) => [
          one.serial ?? one.unit,
          <UnitLink unit={one.unit} />,
          <span className="prose">{one.serial ?? UNKNOWN}</span>,
          <Bar share={one.availability} text={percent(one.availability)} />,
          one.outages,
          one.energy_kwh === undefined
            ? UNKNOWN
            : `${one.unmetered_seconds > one.observed_seconds / 100 ? "at least " : ""}${kwh(one.energy_kwh)}`,
          figure(one.ipu_hours),
        ])}
        ifEmpty="No machine was observed in this time."
      />
    </>
  );
}

export function Usage() {
  const { daemon } = usePod();
  const [period, setPeriod] = useState<keyof typeof PERIODS>("month");
  const [result, setResult] = useState<Accounts | string>();
  useEffect(() => {
    let isWanted = true;
    setResult(undefined);
    void readAccounts(daemon, PERIODS[period])
      .catch(messageOf)
      .then((read) => isWanted && setResult(read));
    return () => void (isWanted = false);
  }, [daemon, period]);
  const accounts = typeof result === "object" ? result : undefined;
  const plot = (read: (report: Report) => number | undefined) =>
    accounts?.steps.map(({ label, report }) => ({ label, value: read(report) })) ?? [];
  const choice = (
    <Choice
      label="Period"
      value={period}
      options={Object.entries(PERIODS).map(([key, { label }]) => [key, label])}
      onChange={(key) => setPeriod(key as keyof typeof PERIODS)}
    />
  );

  return (
    <>
      <Panel title="The whole pod" actions={choice}>
        {typeof result === "string" && <Failure text={result} />}
        {result === undefined && <p className="faint">Waiting for the daemon.</p>}
        {accounts && (
          <>
            <div className="halves">
              <Columns title="Availability" columns={plot(availability)} top={1} format={percent} />
              <Columns title="Energy" columns={plot(energy)} format={kwh} />
            </div>
            <p className="faint note">
              From {localTime(accounts.whole.since)} to {localTime(accounts.whole.until)}. The
              daemon observed {figure(accounts.whole.observed_seconds / 3600)} hours of that. Grey
              is time that it did not.
            </p>
          </>
        )}
      </Panel>
      {accounts && <Tables report={accounts.whole} />}
    </>
  );
}
