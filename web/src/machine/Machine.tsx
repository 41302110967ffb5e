import {
  DescriptionList,
  DescriptionListDescription,
  DescriptionListGroup,
  DescriptionListTerm,
} from "@patternfly/react-core";
import { type ReactNode, useCallback } from "react";

import { ActionButton } from "../actions/Acting";
import { disable, enable, locate, powerOff, powerOn, replace, trust } from "../actions/actions";
import type { Daemon } from "../api/daemon";
import { useLive, usePod } from "../api/live";
import type { Limits, Part, Sensor, SensorLimits, Unit } from "../api/records";
import { History } from "../history/History";
import { PortLink } from "../network/Network";
import { Problems } from "../overview/Problems";
import { ListPanel, Panel } from "../widgets/Panel";
import { State } from "../widgets/State";
import { amount, localTime, partitionsOn, sentence, spoken, UNKNOWN } from "../widgets/words";
import { Plot } from "./Plot";

export function MachineActions({ unit }: { unit: Unit }) {
  const { maintenance } = usePod().status;
  const noBmc = unit.bmc?.state === "up" ? undefined : "Its BMC does not answer.";
  const locked = maintenance && `The pod is locked for the ${maintenance.task}.`;
  const answers = [unit.bmc, unit.gateway].some((part) => part && part.state !== "down");
  return (
    <div className="buttons">
      <ActionButton action={locate(unit.unit)} whyNot={noBmc} />
      <ActionButton action={locate(unit.unit, false)} whyNot={noBmc} />
      {unit.gateway?.state !== "up" && (
        <ActionButton action={powerOn(unit.unit)} whyNot={locked ?? noBmc} />
      )}
      {unit.state !== "off" && (
        <ActionButton action={powerOff(unit.unit)} whyNot={locked ?? noBmc} />
      )}
      <ActionButton action={unit.state === "disabled" ? enable(unit.unit) : disable(unit.unit)} />
      <ActionButton action={trust(unit.unit)} />
      <ActionButton
        action={replace(unit.unit)}
        whyNot={locked ?? (answers ? "Unplug the old machine first." : undefined)}
      />
    </div>
  );
}

function Facts({ facts }: { facts: [string, ReactNode][] }) {
  return (
    <DescriptionList isCompact isHorizontal horizontalTermWidthModifier={{ default: "14ch" }}>
      {facts
        .filter(([, value]) => value)
        .map(([term, value]) => (
          <DescriptionListGroup key={term}>
            <DescriptionListTerm>{term}</DescriptionListTerm>
            <DescriptionListDescription className="prose">{value}</DescriptionListDescription>
          </DescriptionListGroup>
        ))}
    </DescriptionList>
  );
}

function Sensors({ sensors, limits }: { sensors?: Sensor[]; limits: SensorLimits[] }) {
  const describe = (kind: string, { low, high }: Limits = {}) =>
    [low !== undefined && `≤ ${amount(low, kind)}`, high !== undefined && `≥ ${amount(high, kind)}`]
      .filter(Boolean)
      .join(" or ") || UNKNOWN;
  return (
    <ListPanel
      title="Sensors"
      columns={["Sensor", "Reading", "State", "Warning at", "Critical at"]}
      rows={(sensors ?? []).map(({ name, kind, value, state }) => {
        const own = limits.find((one) => one.name === name);
        return [
          name,
          <span className="prose">{name}</span>,
          amount(value, kind),
          <State state={state} />,
          describe(kind, own?.warning),
          describe(kind, own?.critical),
        ];
      })}
      ifEmpty={sensors ? "No sensor has been read." : "Waiting for the daemon."}
    />
  );
}

export function Machine({ unit }: { unit: Unit }) {
  const { status } = usePod();
  const name = String(unit.unit);
  const out = unit.out_of_service;
  const read = useCallback(
    (daemon: Daemon) => Promise.all([daemon.read("GetUnit", name), daemon.read("GetTrend", name)]),
    [name],
  );
  const [details, trend] = useLive(read, { everyMs: 5000, restMs: 300 }) ?? [];
  const port = status.forwarding.ports.find(
    (one) => one.unit === unit.unit && one.service === "bmc",
  );
  const partRow = (label: string, part?: Part): [string, ...ReactNode[]] => [
    label,
    label,
    <span>
      <State state={part?.mac ? part.state : "unknown"} />{" "}
      {part?.down_since && `since ${localTime(part.down_since)}`}
    </span>,
    part?.address ?? UNKNOWN,
    part?.mac ?? UNKNOWN,
  ];

  return (
    <>
      <Problems unit={unit.unit} />
      <div className="halves">
        <Panel title="Machine">
          <Facts
            facts={[
              ["Serial", unit.serial ?? "not known"],
              [
                "Place",
                `Rack ${unit.rack}, slot ${unit.slot}${unit.master ? ". It runs the V-IPU controller." : ""}`,
              ],
              ["Out of service", out && `Since ${localTime(out.since)}: ${out.reason}`],
              ["Disabled for", unit.disabled_reason],
              ["Power", details?.power],
              ["Partitions", partitionsOn(status, unit.unit)],
              [
                "RDMA link",
                unit.rnic.reachable ? unit.rnic.link : "This host is not cabled to its rack.",
              ],
              ["BMC firmware", details?.firmware],
              ["Pod's release", status.release?.version],
              ["BMC login", details?.login && spoken(details.login)],
              ["BMC's page", port && <PortLink port={port} />],
            ]}
          />
        </Panel>
        <ListPanel
          title="Parts"
          columns={["Part", "State", "Address", "MAC"]}
          rows={[
            partRow("BMC", unit.bmc),
            partRow("Gateway", unit.gateway),
            partRow("RNIC", unit.rnic),
          ]}
          ifEmpty=""
        />
        <Panel title="Recent readings">
          <Plot title="Hottest sensor" kind="temperature" readings={trend?.readings ?? []} />
          <Plot title="Power" kind="power" readings={trend?.readings ?? []} />
        </Panel>
        <ListPanel
          title="Evidence"
          columns={["Fact", "Known because"]}
          rows={(details?.evidence ?? []).map(({ fact, source }) => [
            fact,
            sentence(fact),
            <span className="prose">{source}</span>,
          ])}
          ifEmpty="Waiting for the daemon."
        />
      </div>
      <Sensors sensors={details?.sensors} limits={trend?.limits ?? []} />
      <History key={unit.unit} unit={unit.unit} />
    </>
  );
}
