export interface Period {
  label: string;
  steps: number;
  /** When the step began that is `back` before the present one, in the reader's zone. */
  start: (now: Date, back: number) => Date;
  format: Intl.DateTimeFormatOptions;
}

const days = (steps: number): Period => ({
  label: `Last ${steps} days`,
  steps,
  start: (now, back) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - back),
  format: { month: "short", day: "numeric" },
});

export const PERIODS = {
  day: {
    label: "Last 24 hours",
    steps: 24,
    start: (now, back) => new Date(new Date(now).setMinutes(0, 0, 0) - back * 3600_000),
    format: { weekday: "short", hour: "numeric" },
  },
  week: days(7),
  month: days(30),
  year: {
    label: "Last 12 months",
    steps: 12,
    start: (now, back) => new Date(now.getFullYear(), now.getMonth() - back),
    format: { year: "numeric", month: "short" },
  },
} satisfies Record<string, Period>;
