export interface Column {
  label: string;
  /** It is undefined for a time that was not observed. */
  value?: number;
}

interface Props {
  title: string;
  columns: Column[];
  /** The value at the top of the plot. By default it is the largest. */
  top?: number;
  format: (value: number) => string;
}

/** One column for each hour, day or month. */
export function Columns({ title, columns, top, format }: Props) {
  const most = top ?? (Math.max(0, ...columns.map(({ value }) => value ?? 0)) || 1);
  const tell = ({ label, value }: Column) =>
    `${label}: ${value === undefined ? "not observed" : format(value)}`;
  return (
    <figure className="plot">
      <figcaption>{title}</figcaption>
      <div className="plot-values" aria-hidden>
        <span>{format(most)}</span>
        <span>0</span>
      </div>
      <div className="columns" role="img" aria-label={columns.map(tell).join(". ")}>
        {columns.map((column, index) => (
          <span
            key={index}
            title={tell(column)}
            className={column.value === undefined ? "unobserved" : undefined}
            style={{ height: `${((column.value ?? most) / most) * 100}%` }}
          />
        ))}
      </div>
      <div className="plot-times" aria-hidden>
        <span>{columns[0]?.label}</span>
        <span>{columns[columns.length - 1]?.label}</span>
      </div>
    </figure>
  );
}

export function Bar({ share, text }: { share: number; text: string }) {
  return (
    <span>
      {text}
      <span className="bar">
        <span style={{ width: `${share * 100}%` }} />
      </span>
    </span>
  );
}
