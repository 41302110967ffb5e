import { Buttons } from "../actions/Buttons";
import { setForwarding } from "../actions/actions";
import type { Daemon } from "../api/daemon";
import { useLive, usePod } from "../api/live";
import type { Lease, Port } from "../api/records";
import { ListPanel, UnitLink } from "../widgets/Panel";
import { Prose } from "../widgets/Prose";
import { State } from "../widgets/State";
import { roleName, UNKNOWN } from "../widgets/words";

const readLeases = (daemon: Daemon) => daemon.read("ListLeases");

/** The daemon makes each URL from the host's own address, and never from a machine's text. */
export function PortLink({ port }: { port: Port }) {
  if (!port.listening || !port.url)
    return (
      <Prose text={`not listening: ${port.failure ?? "this host has no address on the outside"}`} />
    );
  return (
    <a href={port.url} target="_blank" rel="noopener noreferrer">
      {port.url}
    </a>
  );
}

export function Network() {
  const { links, forwarding } = usePod().status;
  const leases = useLive(readLeases, { everyMs: 10000, restMs: 1000 })?.leases;
  const holder = ({ unit, role, host }: Lease) =>
    unit === undefined ? (
      (host ?? roleName(role))
    ) : (
      <span>
        <UnitLink unit={unit} /> {roleName(role)}
      </span>
    );
  return (
    <>
      <ListPanel
        title="This host's links"
        label="Links"
        columns={["Link", "Role", "State", "Address", "MTU"]}
        rows={links.map((link) => [
          link.name,
          link.name,
          link.role === "rdma" ? "RDMA" : link.role,
          <State state={link.state} />,
          link.address,
          link.mtu ?? UNKNOWN,
        ])}
        ifEmpty="There is no pod, so no link is used."
      />
      <ListPanel
        title="Forwarded ports"
        actions={
          <Buttons
            actions={[
              {
                ...setForwarding(!forwarding.enabled),
                whyNot: forwarding.allowed ? undefined : "The settings forbid forwarding.",
              },
            ]}
          />
        }
        columns={["Port", "Leads to", "Target", "URL"]}
        rows={forwarding.ports.map((port) => [
          port.port,
          port.port,
          <span>
            <UnitLink unit={port.unit} /> {port.service === "bmc" ? "BMC" : port.service}
          </span>,
          port.target,
          <PortLink port={port} />,
        ])}
        ifEmpty={forwarding.enabled ? "Ports open as machines are found." : "Forwarding is off."}
      />
      <ListPanel
        title="Leases"
        columns={["Address", "MAC", "Link", "State", "Holder"]}
        rows={(leases ?? []).map((lease) => [
          lease.link + lease.mac,
          lease.address,
          lease.mac,
          lease.link,
          <State state={lease.state} />,
          holder(lease),
        ])}
        ifEmpty={leases ? "No device has asked for an address." : "Waiting for the daemon."}
      />
    </>
  );
}
