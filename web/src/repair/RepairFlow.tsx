import type { ReactNode } from "react";

import { locateNewcomer, locateUnit, unassign } from "../actions/actions";
import { Buttons } from "../actions/Buttons";
import { answers, describePartition, holdOn, isInstallers, isSilent, jobsOn } from "../api/facts";
import { usePod } from "../api/live";
import type { Repair, Unit } from "../api/records";
import { Listing, Panel } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { localTime, UNKNOWN } from "../widgets/words";
import { finishRepair, fitNewcomer, giveUpRepair } from "./steps";

interface Props {
  unit: Unit;
  repair: Repair;
}

function Candidates({ unit: { unit }, repair }: Props) {
  const { status } = usePod();
  if (status.fabric === "direct") {
    return status.warnings.some((one) => one.code === "new-machine" && one.unit === unit) ? (
      <Buttons actions={[fitNewcomer(unit)]} />
    ) : (
      <p>No new machine answers on its cable yet.</p>
    );
  }
  const wasHere = (mac: string) => Number(repair.bystanders.includes(mac));
  const bmcs = status.unassigned.filter(({ role, state }) => role === "bmc" && state === "up");
  return (
    <div>
      <p>Find the BMC's MAC on the new machine's rear label.</p>
      <Listing
        label="BMCs with no slot"
        columns={["BMC", "Serial", "Came", "Actions"]}
        rows={bmcs
          .sort((left, right) => wasHere(left.mac) - wasHere(right.mac))
          .map((bmc) => [
            bmc.mac,
            bmc.mac,
            bmc.serial ?? UNKNOWN,
            <span>
              {wasHere(bmc.mac) ? "before the old one went" : "since the old one went"}
              {bmc.locator_lit && ". Its locator is lit."}
            </span>,
            <Buttons actions={[fitNewcomer(unit, bmc.mac), locateNewcomer(bmc)]} />,
          ])}
        ifEmpty="No BMC without a slot answers yet."
      />
    </div>
  );
}

/** The daemon keeps all that this shows, so any browser or `rack_tool repair` can go on from it. */
export function RepairFlow({ unit, repair }: Props) {
  const { status } = usePod();
  const number = unit.unit;
  const hasNewcomer = (["bmc", "gateway"] as const).some(
    (role) => unit[role]?.address && unit[role].mac !== repair[role],
  );
  // It is not known that any job outlives the controller.
  const jobs =
    unit.master && answers(unit.gateway)
      ? status.partitions.filter((one) => !one.broken && !isInstallers(one))
      : jobsOn(status, number);
  const hasOwnPartition = status.partitions.some(isInstallers);
  const place = `rack ${unit.rack}, slot ${unit.slot}, counted from the bottom${
    unit.serial ? `, with the serial ${unit.serial}` : ""
  }`;
  const hold = holdOn(status, number);
  const hasGone = hasNewcomer || isSilent(unit);

  const steps: [title: string, isDone: boolean, next: ReactNode][] = [
    [
      hasOwnPartition ? "Its other partitions end" : "Its jobs end",
      jobs.length === 0 || hasNewcomer,
      jobs.map((job) => (
        <p key={job.name}>
          <Prose text={`It still has the partition ${describePartition(job)}.`} />
        </p>
      )),
    ],
    [
      "The old machine is taken out",
      hasGone,
      <>
        <p>
          It is in {place}.{unit.locator_lit && " Its white locator is lit."}
          {hasOwnPartition && " The pod's one partition needs it, so see first that no job runs."}
        </p>
        <Buttons actions={[locateUnit(unit)]} />
      </>,
    ],
    [
      hasNewcomer
        ? `The new machine is ${unit.serial ?? unit.bmc?.mac ?? "the one on its cable"}`
        : "The new machine is cabled, powered and chosen",
      hasNewcomer,
      <>
        <p>It goes where the old one was: {place}.</p>
        <Candidates unit={unit} repair={repair} />
      </>,
    ],
    [
      "It gets the pod's release, and a trial",
      false,
      hold ? (
        <p>
          {hold.user} is seeing to that now. It is{" "}
          {unit.state === "writing" ? "being written" : unit.state}.
        </p>
      ) : (
        <Buttons
          actions={[
            finishRepair(unit, hasOwnPartition),
            locateUnit(unit),
            ...(status.fabric === "switched"
              ? [{ ...unassign(number), label: "It is the wrong machine" }]
              : []),
          ]}
        />
      ),
    ],
  ];
  const current = steps.findIndex(([, isDone]) => !isDone);
  const hasOldMachine = !hasNewcomer && (unit.bmc ?? unit.gateway) !== undefined;

  return (
    <Panel title="Repair" actions={<Buttons actions={[giveUpRepair(number, hasOldMachine)]} />}>
      <ol className="steps">
        {steps.map(([title, , next], index) => (
          <li key={index} aria-current={index === current ? "step" : undefined}>
            <strong className={index > current ? "faint" : undefined}>
              <State
                state={index < current ? "done" : index === current ? "waiting" : "later"}
                label={`${index + 1}. ${title}`}
              />
            </strong>
            {index === current && next}
          </li>
        ))}
      </ol>
      <p className="faint note">
        {repair.user} began this on {localTime(repair.since)}.
        {hold &&
          current < steps.length - 1 &&
          ` ${hold.user} is running rack_tool repair, which may go on by itself.`}
      </p>
    </Panel>
  );
}
