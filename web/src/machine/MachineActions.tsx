import { useCallback } from "react";

import {
  type Action,
  disable,
  enable,
  locateUnit,
  powerCycle,
  powerOff,
  powerOn,
  trust,
  unassign,
} from "../actions/actions";
import { Buttons } from "../actions/Buttons";
import type { Daemon } from "../api/daemon";
import { repairOf } from "../api/facts";
import { useLive, usePod } from "../api/live";
import type { Unit } from "../api/records";
import { beginRepair } from "../repair/steps";

export function MachineActions({ unit }: { unit: Unit }) {
  const { status } = usePod();
  const number = unit.unit;
  const read = useCallback((daemon: Daemon) => daemon.read("GetUnit", String(number)), [number]);
  const details = useLive(read, { everyMs: 30000, restMs: 300 });
  const locked = status.maintenance && `The pod is locked for the ${status.maintenance.task}.`;
  const locator = locateUnit(unit);
  const byBmc = (action: Action): Action => ({ ...action, whyNot: locked ?? locator.whyNot });

  const actions = [byBmc(locator)];
  if (unit.gateway?.state !== "up") actions.push(byBmc(powerOn(number)));
  if (unit.state !== "off") actions.push(byBmc(powerOff(number)), byBmc(powerCycle(number)));
  // A repair has its own buttons.
  if (!repairOf(status, number)) {
    actions.push(unit.state === "disabled" ? enable(number) : disable(number), beginRepair(unit));
    if (details?.assigned) actions.push({ ...unassign(number), whyNot: locked });
  }
  if (details?.login === "stranger" || status.warnings.some(({ code }) => code === "not-admitted"))
    actions.push(trust(number));
  return <Buttons actions={actions} />;
}
