import type { Daemon } from "../api/daemon";
import { useLive, usePod } from "../api/live";
import type { Unit, Vitals } from "../api/records";
import { Panel } from "../widgets/Panel";
import { lookOf, State } from "../widgets/State";
import { amount, counted, partitionsOn, spoken } from "../widgets/words";

const readVitals = (daemon: Daemon) => daemon.read("ListVitals");

function Slot({ unit, vitals }: { unit: Unit; vitals?: Vitals }) {
  const { status } = usePod();
  const warning = status.warnings.find((one) => one.unit === unit.unit);
  // A machine may be ready and yet out of service, or have a stopped fan. Both must show.
  const fault = unit.state === "ready" ? (unit.out_of_service ?? warning) : undefined;
  const state = fault ? (warning?.severity ?? "maintenance") : unit.state;
  const isEmpty = !unit.bmc && !unit.gateway && !unit.rnic.mac;
  const partitions = partitionsOn(status, unit.unit);
  return (
    <li>
      <a className={`slot ${isEmpty ? "empty" : lookOf(state).tone}`} href={`#/unit/${unit.unit}`}>
        <span className="slot-number">
          <span className="pf-v5-screen-reader">Slot </span>
          {unit.slot}
        </span>
        <span className="slot-line">
          <strong>Unit {unit.unit}</strong>
          <State state={state} label={fault && spoken(fault.code)} />
          <span className="slot-end" title={vitals?.hottest_sensor}>
            {vitals &&
              `${amount(vitals.temperature, "temperature")} · ${amount(vitals.power, "power")}`}
          </span>
        </span>
        <span className="slot-line slot-parts">
          <State state={unit.bmc?.state ?? "unknown"} label="BMC" />
          <State state={unit.gateway?.state ?? "unknown"} label="Gateway" />
          <State
            state={unit.rnic.reachable && unit.rnic.mac ? unit.rnic.state : "unknown"}
            label="RNIC"
          />
          {partitions && (
            <span className="slot-end" title={partitions}>
              <span className="partition">
                <span className="pf-v5-screen-reader">Partition </span>
                {partitions}
              </span>
            </span>
          )}
        </span>
      </a>
    </li>
  );
}

/** Each rack as it stands, with slot 1 at the bottom. */
export function Racks() {
  const { status } = usePod();
  const vitals = useLive(readVitals, { everyMs: 5000, restMs: 500 }) ?? [];
  const racks = [...new Set(status.units.map(({ rack }) => rack))];
  const watts = vitals.flatMap(({ power }) => power ?? []);
  const total = watts.length > 0 && (
    <span className="faint">
      {amount(
        watts.reduce((sum, one) => sum + one),
        "power",
      )}{" "}
      on {counted(watts.length, "machine")}
    </span>
  );
  return (
    <Panel title={racks.length > 1 ? "Racks" : "Rack"} actions={total}>
      <div className="racks">
        {racks.map((rack) => (
          <div key={rack}>
            {racks.length > 1 && <h3>Rack {rack}</h3>}
            <ul className="rack">
              {status.units
                .filter((unit) => unit.rack === rack)
                .reverse()
                .map((unit) => (
                  <Slot
                    key={unit.unit}
                    unit={unit}
                    vitals={vitals.find((one) => one.unit === unit.unit)}
                  />
                ))}
            </ul>
          </div>
        ))}
      </div>
    </Panel>
  );
}
