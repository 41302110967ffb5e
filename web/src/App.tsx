import {
  Alert,
  Breadcrumb,
  BreadcrumbItem,
  Nav,
  NavItem,
  NavList,
  Page,
  PageSection,
  Title,
} from "@patternfly/react-core";
import { useEffect, useRef } from "react";

import { Acting } from "./actions/Acting";
import { PodContext, useConnection, usePod } from "./api/live";
import type { Unit } from "./api/records";
import { History } from "./history/History";
import { Machine, MachineActions } from "./machine/Machine";
import { Network } from "./network/Network";
import { NoDaemon } from "./no-daemon/NoDaemon";
import { Overview } from "./overview/Overview";
import { usePath, useRights } from "./session";
import { State } from "./widgets/State";
import { counted, readiness } from "./widgets/words";

const VIEWS = [
  { path: "", label: "Overview", View: Overview },
  { path: "history", label: "History", View: History },
  { path: "network", label: "Network", View: Network },
];
const REFUSAL =
  "You may look, but not change the pod. Turn on administrative access, or have an admin add you to the group gc-ipu.";

function PodHeading({ view }: { view: string }) {
  const { status } = usePod();
  const { usable, total } = status.capacity;
  const warnings =
    status.warnings.length > 0 ? counted(status.warnings.length, "warning") : "no warnings";
  return (
    <>
      <div className="heading">
        <Title headingLevel="h1" tabIndex={-1}>
          {status.fabric === "none" ? "PCIe IPUs" : `Pod ${status.subnet}`}
        </Title>
        <State state={status.state} />
        <span className="faint" role="status">
          {readiness(status)}, {usable < total && `${usable} of ${total} IPUs usable, `}
          {warnings}
          {status.role === "observer" && ". This host only observes."}
        </span>
      </div>
      <Nav variant="tertiary" aria-label="Views of the pod">
        <NavList>
          {VIEWS.map(({ path, label }) => (
            <NavItem key={path} to={`#/${path}`} isActive={path === view}>
              {label}
            </NavItem>
          ))}
        </NavList>
      </Nav>
    </>
  );
}

function MachineHeading({ unit }: { unit: Unit }) {
  return (
    <>
      <Breadcrumb>
        <BreadcrumbItem to="#/">Pod</BreadcrumbItem>
        <BreadcrumbItem isActive>Unit {unit.unit}</BreadcrumbItem>
      </Breadcrumb>
      <div className="heading machine-heading">
        <Title headingLevel="h1" tabIndex={-1}>
          Unit {unit.unit}
        </Title>
        <span role="status">
          <State state={unit.state} />
        </span>
        <MachineActions unit={unit} />
      </div>
    </>
  );
}

function PodPage() {
  const { status, refusal } = usePod();
  const [first = "", second] = usePath();
  const unit =
    first === "unit" ? status.units.find((one) => String(one.unit) === second) : undefined;
  const { path, View } = VIEWS.find((view) => view.path === first) ?? { path: "", View: Overview };

  // The link that had the focus is gone once a machine opens or closes.
  const shownUnit = useRef(unit?.unit);
  useEffect(() => {
    if (shownUnit.current !== unit?.unit) document.querySelector<HTMLElement>("h1")?.focus();
    shownUnit.current = unit?.unit;
  }, [unit?.unit]);

  return (
    <>
      <PageSection variant="light" className={unit ? undefined : "above-tabs"}>
        {unit ? <MachineHeading unit={unit} /> : <PodHeading view={path} />}
      </PageSection>
      <PageSection>
        <div className="panels">
          {refusal && <Alert isInline variant="info" component="p" title={refusal} />}
          {first === "unit" && !unit && (
            <Alert isInline variant="warning" component="p" title="The pod has no such unit." />
          )}
          {unit ? <Machine unit={unit} /> : <View />}
        </div>
      </PageSection>
    </>
  );
}

export function App() {
  const { isRoot, mayChange } = useRights();
  const connection = useConnection(isRoot);
  return (
    <Page>
      {typeof connection === "string" || mayChange === undefined ? (
        <PageSection variant="light" isFilled>
          <NoDaemon isLost={connection === "lost"} isRoot={isRoot} />
        </PageSection>
      ) : (
        <PodContext.Provider value={{ ...connection, refusal: mayChange ? undefined : REFUSAL }}>
          <Acting>
            <PodPage />
          </Acting>
        </PodContext.Provider>
      )}
    </Page>
  );
}
