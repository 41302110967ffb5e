import { assign, forgetCard, locateNewcomer } from "../actions/actions";
import { Buttons } from "../actions/Buttons";
import { usePod } from "../api/live";
import { ListPanel } from "../widgets/Panel";
import { State } from "../widgets/State";
import { roleName, UNKNOWN } from "../widgets/words";
import { Partitions } from "./Partitions";
import { Problems } from "./Problems";
import { Racks } from "./Racks";

function Newcomers() {
  const parts = usePod().status.unassigned.filter(({ role }) => role);
  if (parts.length === 0) return null;
  return (
    <ListPanel
      title="Parts with no slot"
      columns={["Part", "Serial", "State", "Actions"]}
      rows={parts.map((part) => [
        part.mac,
        <span>
          {roleName(part.role)} {part.mac} <span className="faint">at {part.address}</span>
        </span>,
        <span className="prose">{part.serial ?? UNKNOWN}</span>,
        <span>
          <State state={part.state} />{" "}
          {part.locator_lit && <span className="tag">locator lit</span>}
        </span>,
        <Buttons
          actions={[assign(part), ...(part.role === "bmc" ? [locateNewcomer(part)] : [])]}
        />,
      ])}
      ifEmpty=""
    />
  );
}

function Cards() {
  const { cards, fabric } = usePod().status;
  if (cards.length === 0 && fabric !== "none") return null;
  return (
    <ListPanel
      title="PCIe IPUs"
      columns={["Address", "Model", "State", "Lanes", "Driver", "Device node"]}
      rows={cards.map((card) => [
        card.address,
        card.address,
        card.model,
        <div className="buttons">
          <State state={card.state} />
          {card.state === "missing" && <Buttons actions={[forgetCard(card.address)]} />}
        </div>,
        card.link_width ?? UNKNOWN,
        card.driver ?? UNKNOWN,
        card.device_node ?? UNKNOWN,
      ])}
      ifEmpty="This host has none."
    />
  );
}

export function Overview() {
  const { units } = usePod().status;
  if (units.length === 0)
    return (
      <>
        <Problems />
        <Cards />
      </>
    );
  return (
    <div className={`beside-rack ${units.some(({ rack }) => rack > 1) ? "several" : ""}`}>
      <Problems />
      <div className="in-view">
        <Racks />
      </div>
      <div className="panels">
        <Newcomers />
        <Partitions />
        <Cards />
      </div>
    </div>
  );
}
