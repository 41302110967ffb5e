import {
  Alert,
  Button,
  Checkbox,
  Form,
  FormGroup,
  FormSelect,
  FormSelectOption,
  Modal,
  Spinner,
  TextInput,
} from "@patternfly/react-core";
import { useEffect, useState } from "react";

import type { Action, Answers } from "./actions";
import { messageOf } from "./daemon";
import { Failure } from "./Failure";
import { usePod } from "./live";
import { listPartitions } from "./Partitions";
import { counted, localTime } from "./words";

function JobsAtRisk({ units }: { units: number[] }) {
  const { status } = usePod();
  const hasCluster = status.partitions_listed !== undefined;
  const [look, setLook] = useState<"asking" | "fresh" | "failed">("asking");
  useEffect(() => {
    if (hasCluster)
      listPartitions().then(
        () => setLook("fresh"),
        () => setLook("failed"),
      );
  }, [hasCluster]);
  const atRisk = status.partitions.filter(
    (one) => one.units.length === 0 || one.units.some((unit) => units.includes(unit)),
  );
  return (
    <Alert
      isInline
      variant="warning"
      component="p"
      title={`This stops any job on ${units.length === 1 ? "the machine" : "the pod"}`}
    >
      {hasCluster && (
        <div className="jobs-at-risk" role="status" aria-label="Partitions at risk" tabIndex={0}>
          {look === "fresh" && (
            <p>
              {atRisk.length === 0
                ? "No partition is there now."
                : `This list is up to date, and has ${counted(atRisk.length, "partition")}.`}
            </p>
          )}
          {look === "asking" && (
            <p>
              <Spinner isInline aria-label="Waiting" /> Asking the controller.
            </p>
          )}
          {look === "failed" && status.partitions_listed && (
            <p>
              The controller could not be asked. Its partitions were last listed on{" "}
              {localTime(status.partitions_listed)}.
            </p>
          )}
          {atRisk.map(({ name, size, made_by }) => (
            <p key={name}>
              It breaks the partition {name}, of {counted(size, "IPU")}, which{" "}
              {made_by ?? "another tool"} made.
            </p>
          ))}
        </div>
      )}
    </Alert>
  );
}

interface Props {
  label: string;
  question: NonNullable<Action["question"]>;
  perform: (answers: Answers) => Promise<void>;
  onClose: () => void;
}

export function ActionDialog({ label, question, perform, onClose }: Props) {
  const { status } = usePod();
  const openSlots = status.units.filter((unit) => !unit.bmc || !unit.gateway);
  const [answers, setAnswers] = useState<Answers>({ reason: "", isHard: false, unit: 0 });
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
      elementToFocus={question.stopsJobsOn && "#cancel"}
      actions={[
        <Button
          key="go"
          variant={question.stopsJobsOn ? "danger" : "primary"}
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
        {question.stopsJobsOn && <JobsAtRisk units={question.stopsJobsOn} />}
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
