import { useCallback, useState } from "react";

import type { Daemon } from "../api/daemon";
import { useLive } from "../api/live";
import type { Limits, Sensor } from "../api/records";
import { Choice } from "../widgets/Choice";
import { ListPanel, Panel } from "../widgets/Panel";
import { State } from "../widgets/State";
import { amount, UNKNOWN } from "../widgets/words";
import { Plot } from "./Plot";

const HOTTEST = "Hottest sensor";

function describe(kind: string, { low, high }: Limits = {}): string {
  const limits = [
    low !== undefined && `≤ ${amount(low, kind)}`,
    high !== undefined && `≥ ${amount(high, kind)}`,
  ];
  return limits.filter(Boolean).join(" or ") || UNKNOWN;
}

/** The daemon lists the worst sensor first, and that is plotted until the user chooses another. */
export function Sensors({ unit, sensors }: { unit: string; sensors?: Sensor[] }) {
  const [chosen, setChosen] = useState<string>();
  const name =
    chosen ?? sensors?.find(({ state }) => state === "warning" || state === "critical")?.name ?? "";
  const read = useCallback(
    (daemon: Daemon) =>
      Promise.all([daemon.read("GetTrend", unit), daemon.read("GetSensorTrend", unit, name)]),
    [unit, name],
  );
  const [trend, own = []] = useLive(read, { everyMs: 5000, restMs: 1000 }) ?? [];
  const limitsOf = (sensor: string) => trend?.limits.find((one) => one.name === sensor);
  const vitals = (key: "temperature" | "power") =>
    (trend?.readings ?? []).map((one) => ({ time: one.time, value: one[key] }));
  const names = (sensors ?? [])
    .map((one) => one.name)
    .sort((a, b) => a.localeCompare(b, undefined, { numeric: true }));

  return (
    <div className="halves">
      <Panel title="Recent readings">
        <Choice
          label="Sensor to plot"
          value={name}
          options={[["", HOTTEST], ...names.map((one): [string, string] => [one, one])]}
          onChange={setChosen}
        />
        {trend && (
          <>
            <Plot
              title={name || HOTTEST}
              kind={sensors?.find((one) => one.name === name)?.kind ?? "temperature"}
              readings={name ? own : vitals("temperature")}
              now={trend.now}
              limits={limitsOf(name)}
            />
            <Plot title="Power" kind="power" readings={vitals("power")} now={trend.now} />
          </>
        )}
      </Panel>
      <ListPanel
        title="Sensors"
        columns={["Sensor", "Reading", "State", "Critical at"]}
        rows={(sensors ?? []).map((sensor) => [
          sensor.name,
          <span className="prose">{sensor.name}</span>,
          amount(sensor.value, sensor.kind),
          <State state={sensor.state} />,
          describe(sensor.kind, limitsOf(sensor.name)?.critical),
        ])}
        ifEmpty={sensors ? "No sensor has been read." : "Waiting for the daemon."}
      />
    </div>
  );
}
