import { Alert } from "@patternfly/react-core";

import { Prose } from "./Prose";
import { sentence } from "./words";

/** Why the thing that the user has just asked for did not happen. */
export function Failure({ text }: { text: string }) {
  return (
    <Alert
      isInline
      isLiveRegion
      variant="danger"
      component="p"
      title={<Prose text={sentence(text)} />}
    />
  );
}
