import {
  DescriptionList,
  DescriptionListDescription,
  DescriptionListGroup,
  DescriptionListTerm,
} from "@patternfly/react-core";
import { type ReactNode, useCallback } from "react";

import type { Daemon } from "../api/daemon";
import { partitionsOn, repairOf } from "../api/facts";
import { useLive, usePod } from "../api/live";
import type { Part, Unit } from "../api/records";
import { History } from "../history/History";
import { PortLink } from "../network/Network";
import { Problems } from "../overview/Problems";
import { RepairFlow } from "../repair/RepairFlow";
import { ListPanel, Panel } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { amount, localTime, spoken, UNKNOWN } from "../widgets/words";
import { LeftToDo } from "./LeftToDo";
import { Sensors } from "./Sensors";
import { ipuUse } from "./standing";

const readIpus = (daemon: Daemon) => daemon.read("ListIpus");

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

function Ipus({ unit }: { unit: Unit }) {
  const { status } = usePod();
  const ipus = useLive(readIpus, { everyMs: 10000, restMs: 1000 })?.ipus ?? [];
  return (
    <ListPanel
      title="IPUs"
      columns={["IPU", "Use", "Health", "Busy", "Temperature"]}
      rows={ipus
        .filter((ipu) => ipu.unit === unit.unit)
        .map((ipu) => [
          ipu.index,
          ipu.index,
          <Prose text={ipuUse(ipu, unit, status).text} />,
          <State state={ipu.state} />,
          ipu.utilisation === undefined ? UNKNOWN : `${ipu.utilisation.toFixed()}%`,
          amount(ipu.temperature, "temperature"),
        ])}
      ifEmpty="Waiting for the daemon."
    />
  );
}

export function Machine({ unit }: { unit: Unit }) {
  const { status } = usePod();
  const name = String(unit.unit);
  const repair = repairOf(status, unit.unit);
  const read = useCallback((daemon: Daemon) => daemon.read("GetUnit", name), [name]);
  const details = useLive(read, { everyMs: 5000, restMs: 300 });
  const outage = details?.last_outage;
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
      {repair ? <RepairFlow unit={unit} repair={repair} /> : <LeftToDo unit={unit} />}
      <Problems unit={unit} />
      <Sensors unit={name} sensors={details?.sensors} />
      <div className="halves">
        <Panel title="Machine">
          <Facts
            facts={[
              ["Serial", unit.serial ?? "not known"],
              [
                "Place",
                `Rack ${unit.rack}, slot ${unit.slot}${unit.master ? ". It runs the V-IPU controller." : ""}`,
              ],
              ["Last failed", outage && <Prose text={`${outage.time}: ${outage.reason}`} />],
              ["Disabled for", unit.disabled_reason],
              ["Power", details?.power],
              [
                "Partitions",
                partitionsOn(status, unit.unit)
                  .map((one) => one.name)
                  .join(", "),
              ],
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
        <Ipus unit={unit} />
        <ListPanel
          title="Evidence"
          columns={["Fact", "Known because"]}
          rows={(details?.evidence ?? []).map(({ fact, source }) => [
            fact,
            <span className="prose">{fact}</span>,
            <span className="prose">{source}</span>,
          ])}
          ifEmpty="Waiting for the daemon."
        />
      </div>
      <History unit={unit.unit} />
    </>
  );
}
