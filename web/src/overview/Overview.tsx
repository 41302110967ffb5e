import { ActionButton } from "../actions/Acting";
import { assign, forgetCard, locate, trust } from "../actions/actions";
import { usePod } from "../api/live";
import { ListPanel } from "../widgets/Panel";
import { State } from "../widgets/State";
import { roleName, sentence, UNKNOWN } from "../widgets/words";
import { Partitions } from "./Partitions";
import { Problems } from "./Problems";
import { Racks } from "./Racks";

function Newcomers() {
  const parts = usePod().status.unassigned.filter(({ role }) => role);
  if (parts.length === 0) return null;
  return (
    <ListPanel
      title="Parts with no slot"
      columns={["Part", "MAC", "Address", "Serial", "State", "Actions"]}
      rows={parts.map((part) => [
        part.mac,
        sentence(roleName(part.role)),
        part.mac,
        part.address,
        part.serial ?? UNKNOWN,
        <State state={part.state} />,
        <div className="buttons">
          <ActionButton action={assign(part)} />
          <ActionButton action={trust(part.mac)} />
          {part.role === "bmc" && <ActionButton action={locate(part.mac)} />}
        </div>,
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
          {card.state === "missing" && <ActionButton action={forgetCard(card.address)} />}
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
  const hasOneRack = units.every(({ rack }) => rack === 1);
  return (
    <>
      <Problems />
      {units.length > 0 && (
        <div className={hasOneRack ? "beside-rack" : "panels"}>
          <Racks />
          <Partitions />
        </div>
      )}
      <Newcomers />
      <Cards />
    </>
  );
}
