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
import { Machine } from "./machine/Machine";
import { MachineActions } from "./machine/MachineActions";
import { standingOf } from "./machine/standing";
import { Network } from "./network/Network";
import { NoDaemon } from "./no-daemon/NoDaemon";
import { Overview } from "./overview/Overview";
import { usePath, useRights } from "./session";
import { Usage } from "./usage/Usage";
import { Verdict } from "./Verdict";
import { State } from "./widgets/State";

const VIEWS = [
  { path: "", label: "Overview", View: Overview },
  { path: "history", label: "History", View: History },
  { path: "usage", label: "Usage", View: Usage },
  { path: "network", label: "Network", View: Network },
];
const REFUSAL =
  "You may look, but not change the pod. Turn on administrative access, or have an admin add you to the group gc-ipu.";

function PodHeading({ view }: { view: string }) {
  const { status } = usePod();
  return (
    <>
      <div className="heading pod-heading">
        <Title headingLevel="h1" tabIndex={-1}>
          {status.fabric === "none" ? "PCIe IPUs" : `Pod ${status.subnet}`}
        </Title>
        <Verdict />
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
  const { status } = usePod();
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
          <State {...standingOf(unit, status)} />
        </span>
        {unit.locator_lit && <span className="tag">locator lit</span>}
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
      <PageSection isFilled>
        <div className="panels">
          {refusal && <Alert isInline variant="info" component="p" title={refusal} />}
          {first === "unit" && !unit && (
            <Alert isInline variant="warning" component="p" title="The pod has no such unit." />
          )}
          {unit ? <Machine key={unit.unit} unit={unit} /> : <View />}
        </div>
      </PageSection>
    </>
  );
}

export function App() {
  const { isRoot, mayChange } = useRights();
  const { last, isLost } = useConnection(isRoot);
  const noDaemon = (
    <PageSection variant="light" isFilled>
      <NoDaemon isLost={isLost} isRoot={isRoot} />
    </PageSection>
  );
  // A dialog and a command's notices outlast a restart of the daemon.
  return (
    <Page>
      {last && mayChange !== undefined ? (
        <PodContext.Provider
          value={{ ...last, isLost, isRoot, refusal: mayChange ? undefined : REFUSAL }}
        >
          <Acting>{isLost ? noDaemon : <PodPage />}</Acting>
        </PodContext.Provider>
      ) : (
        noDaemon
      )}
    </Page>
  );
}
