import { Button, Card, CardBody, CardHeader, CardTitle } from "@patternfly/react-core";
import { Table, Tbody, Td, Th, Thead, Tr } from "@patternfly/react-table";
import { type PropsWithChildren, type ReactNode, useState } from "react";

const PER_PAGE = 25;

interface PanelProps {
  title: string;
  actions?: ReactNode;
}

export function Panel({ title, actions, children }: PropsWithChildren<PanelProps>) {
  return (
    <Card component="section" aria-label={title}>
      <CardHeader actions={actions ? { actions, hasNoOffset: true } : undefined}>
        <CardTitle component="h2">{title}</CardTitle>
      </CardHeader>
      <CardBody>{children}</CardBody>
    </Card>
  );
}

interface ListingProps {
  label?: string;
  columns: string[];
  /** Each row's key, and then its cells. */
  rows: [string | number, ...ReactNode[]][];
  ifEmpty: string;
}

/** A table that becomes a list on a narrow screen, and comes in pages if it is long. */
export function Listing({ label, columns, rows, ifEmpty }: ListingProps) {
  const [chosen, setChosen] = useState(0);
  if (rows.length === 0) return <p className="faint">{ifEmpty}</p>;
  const first = Math.min(chosen, Math.floor((rows.length - 1) / PER_PAGE) * PER_PAGE);
  const end = Math.min(first + PER_PAGE, rows.length);
  return (
    <>
      <Table aria-label={label} variant="compact" role="table">
        <Thead>
          <Tr>
            {columns.map((column) => (
              <Th key={column} modifier="nowrap">
                {column}
              </Th>
            ))}
          </Tr>
        </Thead>
        <Tbody>
          {rows.slice(first, end).map(([key, ...cells]) => (
            <Tr key={key}>
              {cells.map((cell, index) => (
                <Td key={index} dataLabel={columns[index]}>
                  {cell}
                </Td>
              ))}
            </Tr>
          ))}
        </Tbody>
      </Table>
      {rows.length > PER_PAGE && (
        <div className="buttons note">
          <Button
            variant="tertiary"
            size="sm"
            isAriaDisabled={first === 0}
            onClick={() => setChosen(first - PER_PAGE)}
          >
            Previous
          </Button>
          <span role="status">
            {first + 1} to {end} of {rows.length}
          </span>
          <Button
            variant="tertiary"
            size="sm"
            isAriaDisabled={end === rows.length}
            onClick={() => setChosen(end)}
          >
            Next
          </Button>
        </div>
      )}
    </>
  );
}

/** A panel that holds only a table. */
export function ListPanel({ title, actions, ...listing }: PanelProps & ListingProps) {
  return (
    <Panel title={title} actions={actions}>
      <Listing label={title} {...listing} />
    </Panel>
  );
}

export function UnitLink({ unit }: { unit: number }) {
  return (
    <a className="state" href={`#/unit/${unit}`}>
      Unit {unit}
    </a>
  );
}
