import { withLocalTimes } from "./words";

/** The daemon's own sentences, in which a command stands between backticks. */
export function Prose({ text }: { text: string }) {
  return (
    <span className="prose">
      {text
        .split("`")
        .map((piece, index) =>
          index % 2 === 1 ? <code key={index}>{piece}</code> : withLocalTimes(piece),
        )}
    </span>
  );
}
