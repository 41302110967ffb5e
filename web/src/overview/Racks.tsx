import type { Daemon } from "../api/daemon";
import { useLive, usePod } from "../api/live";
import type { Ipu, Unit, Vitals } from "../api/records";
import { ipuUse, standingOf } from "../machine/standing";
import { Panel } from "../widgets/Panel";
import { lookOf, State } from "../widgets/State";
import { amount, counted, withLocalTimes } from "../widgets/words";

const readMachines = (daemon: Daemon) =>
  Promise.all([daemon.read("ListVitals"), daemon.read("ListIpus")]);

function Slot({ unit, vitals, ipus }: { unit: Unit; vitals?: Vitals; ipus: Ipu[] }) {
  const { status } = usePod();
  const standing = standingOf(unit, status);
  const uses = ipus.map((ipu) => ipuUse(ipu, unit, status));
  const told = withLocalTimes(uses.map(({ text }, index) => `IPU ${index}: ${text}`).join(".\n"));
  const users = [...new Set(ipus.flatMap(({ user, partition }) => user ?? partition ?? []))].join(
    ", ",
  );
  const tone = standing.label === "empty" ? "empty" : lookOf(standing.state).tone;
  return (
    <li>
      <a
        className={`slot ${tone}`}
        href={`#/unit/${unit.unit}`}
        title={`Slot ${unit.slot}.\n${told}`}
      >
        <span className="slot-line">
          <strong>Unit {unit.unit}</strong>
          {unit.master && <span className="tag">master</span>}
          {unit.locator_lit && <span className="tag">lit</span>}
          <span className="slot-vitals">
            {vitals &&
              `${amount(vitals.temperature, "temperature")} · ${amount(vitals.power, "power")}`}
          </span>
          {uses.length > 0 && (
            <span className="ipus" role="img" aria-label={told}>
              {uses.map(({ look }, index) => (
                <span key={index} className={`ipu ${look}`} />
              ))}
            </span>
          )}
        </span>
        <span className="slot-line">
          <State {...standing} />
          <span className="slot-end">{users}</span>
        </span>
      </a>
    </li>
  );
}

/** Each rack as it stands, with slot 1 at the bottom. */
export function Racks() {
  const { status } = usePod();
  const [vitals = [], listed] = useLive(readMachines, { everyMs: 5000, restMs: 500 }) ?? [];
  const ipus = new Map(status.units.map(({ unit }): [number, Ipu[]] => [unit, []]));
  for (const ipu of listed?.ipus ?? []) ipus.get(ipu.unit ?? 0)?.push(ipu);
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
                    ipus={ipus.get(unit.unit) ?? []}
                  />
                ))}
            </ul>
          </div>
        ))}
      </div>
      <p className="heading faint note" aria-hidden>
        {[status.partitions_listed ? "free" : "unknown", "in-use", "out", "error"].map((look) => (
          <span key={look}>
            <span className={`ipu ${look}`} /> {look === "in-use" ? "in a partition" : look}
          </span>
        ))}
      </p>
    </Panel>
  );
}
