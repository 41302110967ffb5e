import {
  Alert,
  Button,
  Checkbox,
  Form,
  FormGroup,
  FormSelect,
  FormSelectOption,
  Modal,
  TextInput,
} from "@patternfly/react-core";
import { useState } from "react";

import { messageOf } from "../api/daemon";
import { usePod } from "../api/live";
import type { Impact } from "../api/records";
import { Failure } from "../widgets/Failure";
import { type Answers, NO_ANSWERS, type Question, WAIT } from "./actions";
import { JobsAtRisk, useRisk } from "./JobsAtRisk";

interface Props {
  label: string;
  question: Question;
  onRecord?: Impact;
  perform: (answers: Answers) => Promise<void>;
  isOpen: () => boolean;
  /** The work may fail after the dialog has been closed. */
  onLateFailure: (error: unknown) => void;
  onClose: () => void;
}

function SlotField({ value, onChange }: { value: number; onChange: (unit: number) => void }) {
  const open = usePod().status.units.filter((unit) => !unit.bmc || !unit.gateway);
  if (open.length === 0)
    return (
      <p>No slot is open. If this machine replaces another, choose Repair on that unit's page.</p>
    );
  return (
    <FormGroup label="Slot" fieldId="slot">
      <FormSelect id="slot" value={value} onChange={(_, unit) => onChange(Number(unit))}>
        <FormSelectOption value={0} isPlaceholder label="Choose a slot" />
        {open.map(({ unit, rack, slot }) => (
          <FormSelectOption
            key={unit}
            value={unit}
            label={`Rack ${rack}, slot ${slot} (unit ${unit})`}
          />
        ))}
      </FormSelect>
    </FormGroup>
  );
}

export function ActionDialog({
  label,
  question,
  onRecord,
  perform,
  isOpen,
  onLateFailure,
  onClose,
}: Props) {
  const { isLost } = usePod();
  const [answers, setAnswers] = useState(NO_ANSWERS);
  const [failure, setFailure] = useState<string>();
  const [isBusy, setIsBusy] = useState(false);
  const waits = answers.flags.includes(WAIT);
  const stopsJobs = question.stopsJobs ?? false;
  const { risk, recheck } = useRisk(onRecord, stopsJobs && !waits);
  const answer = (given: Partial<Answers>) => setAnswers({ ...answers, ...given });
  const isOff = isBusy || isLost || (question.field === "unit" && answers.unit === 0);
  const submit = () => {
    if (isOff) return;
    setIsBusy(true);
    recheck()
      .then(() => (isOpen() ? perform(answers) : undefined))
      .then(onClose, (error) => {
        if (!isOpen()) return onLateFailure(error);
        setFailure(messageOf(error));
        setIsBusy(false);
      });
  };

  return (
    <Modal
      isOpen
      variant="small"
      position="top"
      title={question.title}
      showClose={false}
      onClose={onClose}
      elementToFocus={stopsJobs ? "#cancel" : undefined}
      actions={[
        <Button
          key="go"
          variant={stopsJobs && !waits ? "danger" : "primary"}
          isLoading={isBusy || undefined}
          isAriaDisabled={isOff}
          onClick={submit}
        >
          {waits ? `Wait, then ${label.toLowerCase()}` : label}
        </Button>,
        <Button key="cancel" id="cancel" variant="link" onClick={onClose}>
          Cancel
        </Button>,
      ]}
    >
      <Form
        onSubmit={(event) => {
          event.preventDefault();
          submit();
        }}
      >
        {isLost && <Failure text="the daemon does not answer. You can go on when it is back." />}
        {failure && <Failure text={failure} />}
        {risk?.impact.stops_controller && (
          <Alert isInline variant="warning" component="p" title="The V-IPU controller goes too">
            It runs on the master. Without it, no new job can start on any machine.
          </Alert>
        )}
        {risk && <JobsAtRisk risk={risk} stopsJobs={stopsJobs} />}
        <p>{question.text}</p>
        {Object.entries(question.flags ?? {}).map(([flag, text]) => (
          <Checkbox
            key={flag}
            id={flag.slice(2)}
            label={text}
            description={
              flag === WAIT && "No new job starts there meanwhile. Closing the page ends the wait."
            }
            isChecked={answers.flags.includes(flag)}
            onChange={(_, isOn) =>
              answer({
                flags: isOn
                  ? [...answers.flags, flag]
                  : answers.flags.filter((one) => one !== flag),
              })
            }
          />
        ))}
        {question.field === "reason" && (
          <FormGroup label="Reason, for others to see" fieldId="reason">
            <TextInput
              id="reason"
              maxLength={256}
              value={answers.reason}
              onChange={(_, reason) => answer({ reason })}
            />
          </FormGroup>
        )}
        {question.field === "unit" && (
          <SlotField value={answers.unit} onChange={(unit) => answer({ unit })} />
        )}
      </Form>
    </Modal>
  );
}
