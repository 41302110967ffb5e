import type { PastReading, SensorLimits } from "../api/records";
import { amount, clockTime, localTime } from "../widgets/words";

/** Readings come every 25 s, so a longer gap is a time when nothing is known. */
const GAP_MS = 90_000;
const SHORTEST_SPAN_MS = 300_000;

interface Props {
  title: string;
  kind: string;
  readings: PastReading[];
  /** By the host's clock. The plot ends there, so that old readings do not look live. */
  now: string;
  limits?: SensorLimits;
}

export function Plot({ title, kind, readings, now, limits }: Props) {
  const points = readings.flatMap(({ time, value }) =>
    value === undefined ? [] : [{ time: Date.parse(time), value }],
  );
  const last = points[points.length - 1];
  if (!points[0] || !last) return <p className="faint prose note">{title}: no reading yet.</p>;

  const lines = (["warning", "critical"] as const).flatMap((level) =>
    [limits?.[level].low, limits?.[level].high].flatMap((value) =>
      value === undefined ? [] : [{ level, value }],
    ),
  );
  const values = points.map(({ value }) => value);
  const all = [...values, ...lines.map(({ value }) => value)];
  const margin = Math.max(Math.max(...all) - Math.min(...all), Math.abs(last.value) / 2, 1) / 10;
  const top = Math.max(...all) + margin;
  const bottom =
    Math.min(...all) >= 0 ? Math.max(0, Math.min(...all) - margin) : Math.min(...all) - margin;
  const end = Math.max(Date.parse(now), last.time);
  const span = Math.max(SHORTEST_SPAN_MS, end - points[0].time);
  const x = (time: number) => 100 - ((end - time) / span) * 100;
  const y = (value: number) => ((top - value) / (top - bottom)) * 100;
  const path = points.map(({ time, value }, index) => {
    const follows = time - (points[index - 1]?.time ?? 0) < GAP_MS;
    // A line of no length still shows as a dot.
    return `${follows ? "L" : "M"}${x(time)} ${y(value)}h0`;
  });
  const isStale = end - last.time >= GAP_MS;
  const notes = [
    `Last ${amount(last.value, kind)}, at ${localTime(new Date(last.time).toISOString())}.`,
    isStale && "There has been no reading since.",
    ...lines.map(
      ({ level, value }) =>
        `${level === "warning" ? "Warning" : "Critical"} at ${amount(value, kind)}.`,
    ),
  ];

  return (
    <figure className="plot">
      <figcaption className="prose">{title}</figcaption>
      <div className="plot-values" aria-hidden>
        <span>{amount(top, kind)}</span>
        <span>{amount(bottom, kind)}</span>
      </div>
      <svg
        viewBox="-1 -3 102 106"
        preserveAspectRatio="none"
        role="img"
        aria-label={`From ${amount(Math.min(...values), kind)} to ${amount(Math.max(...values), kind)}`}
      >
        {isStale && <rect x={x(last.time)} y={-3} width={101 - x(last.time)} height={106} />}
        {lines.map(({ level, value }, index) => (
          <path
            key={index}
            className={`limit ${level === "warning" ? "caution" : "bad"}`}
            d={`M-1 ${y(value)}h102`}
          />
        ))}
        <path d={path.join("")} />
      </svg>
      <div className="plot-times" aria-hidden>
        <span>
          {span > 86400_000 ? localTime(new Date(end - span).toISOString()) : clockTime(end - span)}
        </span>
        <span>now</span>
      </div>
      <p className="faint note">{notes.filter(Boolean).join(" ")}</p>
    </figure>
  );
}
