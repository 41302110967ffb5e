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
import { type Action, type Answers, NO_ANSWERS } from "./actions";
import { JobsAtRisk } from "./JobsAtRisk";

interface Props {
  label: string;
  question: NonNullable<Action["question"]>;
  impact?: Impact;
  perform: (answers: Answers) => Promise<void>;
  onClose: () => void;
}

export function ActionDialog({ label, question, impact, perform, onClose }: Props) {
  const { status } = usePod();
  const openSlots = status.units.filter((unit) => !unit.bmc || !unit.gateway);
  const [answers, setAnswers] = useState(NO_ANSWERS);
  const [failure, setFailure] = useState<string>();
  const [isBusy, setIsBusy] = useState(false);
  const answer = (given: Partial<Answers>) => setAnswers({ ...answers, ...given });
  const isIncomplete = question.field === "unit" && answers.unit === 0;
  const submit = () => {
    if (isBusy || isIncomplete) return;
    setIsBusy(true);
    perform(answers).then(onClose, (error) => {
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
      elementToFocus={question.stopsJobs ? "#cancel" : undefined}
      actions={[
        <Button
          key="go"
          variant={question.stopsJobs ? "danger" : "primary"}
          isLoading={isBusy || undefined}
          isAriaDisabled={isBusy || isIncomplete}
          onClick={submit}
        >
          {label}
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
        {failure && <Failure text={failure} />}
        {impact?.stops_controller && (
          <Alert isInline variant="warning" component="p" title="The V-IPU controller goes too">
            It runs on the master. Without it, no new job can start on any machine.
          </Alert>
        )}
        {impact && question.stopsJobs && <JobsAtRisk onRecord={impact} />}
        <p>{question.text}</p>
        {question.field === "isHard" && (
          <Checkbox
            id="hard"
            label="Cut the power, with no shutdown first"
            isChecked={answers.isHard}
            onChange={(_, isHard) => answer({ isHard })}
          />
        )}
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
          <FormGroup label="Slot" fieldId="slot">
            <FormSelect
              id="slot"
              value={answers.unit}
              onChange={(_, unit) => answer({ unit: Number(unit) })}
            >
              <FormSelectOption
                value={0}
                isPlaceholder
                label={
                  openSlots.length > 0
                    ? "Choose a slot"
                    : "No slot is open. Replace a machine first."
                }
              />
              {openSlots.map(({ unit, rack, slot }) => (
                <FormSelectOption
                  key={unit}
                  value={unit}
                  label={`Rack ${rack}, slot ${slot} (unit ${unit})`}
                />
              ))}
            </FormSelect>
          </FormGroup>
        )}
      </Form>
    </Modal>
  );
}
