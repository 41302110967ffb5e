import type { PastVitals } from "../api/records";
import { amount } from "../widgets/words";

/** Readings come every 30 s, so a longer gap is a time when nothing is known. */
const GAP_MS = 90_000;
const SPAN_MS = 3600_000;
const SHORTEST_SPAN_MS = 300_000;

interface Props {
  title: string;
  kind: "temperature" | "power";
  readings: PastVitals[];
}

export function Plot({ title, kind, readings }: Props) {
  const points = readings.flatMap((reading) => {
    const value = reading[kind];
    return value === undefined ? [] : [{ time: Date.parse(reading.time), value }];
  });
  const last = points[points.length - 1];
  if (!points[0] || !last) return <p className="faint">{title}: no reading yet.</p>;

  const values = points.map(({ value }) => value);
  const [lowest, highest] = [Math.min(...values), Math.max(...values)];
  const step = kind === "power" ? 100 : 5;
  const bottom = Math.max(0, Math.floor(lowest / step - 0.5) * step);
  const top = Math.ceil(highest / step + 0.5) * step;
  const span = Math.min(SPAN_MS, Math.max(SHORTEST_SPAN_MS, last.time - points[0].time));
  const path = points.map(({ time, value }, index) => {
    const follows = time - (points[index - 1]?.time ?? 0) < GAP_MS;
    const [x, y] = [
      100 - ((last.time - time) / span) * 100,
      ((top - value) / (top - bottom)) * 100,
    ];
    // A line of no length still shows as a dot.
    return `${follows ? "L" : "M"}${x} ${y}h0`;
  });
  const clock = (time: number) =>
    new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });

  return (
    <figure className="plot">
      <figcaption>{title}</figcaption>
      <div className="plot-values" aria-hidden>
        <span>{amount(top, kind)}</span>
        <span>{amount(bottom, kind)}</span>
      </div>
      <svg
        viewBox="-1 0 102 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`From ${amount(lowest, kind)} to ${amount(highest, kind)}, and last ${amount(last.value, kind)}`}
      >
        <path d={path.join("")} />
      </svg>
      <div className="plot-times" aria-hidden>
        <span>{clock(last.time - span)}</span>
        <span>{clock(last.time)}</span>
      </div>
    </figure>
  );
}
