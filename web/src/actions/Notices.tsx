import { Alert, AlertActionCloseButton, AlertActionLink } from "@patternfly/react-core";
import { useState } from "react";

import { Prose } from "../widgets/Prose";
import { sentence } from "../widgets/words";

const SUCCESS_SHOWN_MS = 8000;

interface Notice {
  variant: "info" | "success" | "danger";
  text: string;
  stopWaiting?: () => void;
}

/** Shows a notice in place of the last one of the same piece of work. */
export type Tell = (notice: Notice) => void;

let lastId = 0;

/** Commands may overlap, and the success of one must not hide the failure of another. */
export function useNotices() {
  const [notices, setNotices] = useState<Record<number, Notice | undefined>>({});
  const put = (id: number, notice?: Notice) => setNotices((all) => ({ ...all, [id]: notice }));
  const makeTeller = (): Tell => {
    const id = ++lastId;
    return (notice) => {
      put(id, notice);
      if (notice.variant === "success") setTimeout(() => put(id), SUCCESS_SHOWN_MS);
    };
  };
  const shown = (
    <div className="notices" aria-live="polite">
      {Object.entries(notices).map(([id, notice]) => {
        if (!notice) return null;
        const [title = "", ...rest] = notice.text.split("\n");
        return (
          <Alert
            key={id}
            isInline
            component="p"
            variant={notice.variant}
            title={<Prose text={sentence(title)} />}
            actionClose={
              notice.variant !== "info" && (
                <AlertActionCloseButton aria-label="Close" onClose={() => put(Number(id))} />
              )
            }
            actionLinks={
              notice.stopWaiting && (
                <AlertActionLink onClick={notice.stopWaiting}>Stop waiting</AlertActionLink>
              )
            }
          >
            {rest.length > 0 && <Prose text={rest.join(" ").trim()} />}
          </Alert>
        );
      })}
    </div>
  );
  return { makeTeller, shown };
}
