import { Card, CardBody, CardHeader, CardTitle } from "@patternfly/react-core";
import { Table, Tbody, Td, Th, Thead, Tr } from "@patternfly/react-table";
import type { PropsWithChildren, ReactNode } from "react";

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

/** A table that becomes a list on a narrow screen. */
export function Listing({ label, columns, rows, ifEmpty }: ListingProps) {
  if (rows.length === 0) return <p className="faint">{ifEmpty}</p>;
  return (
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
        {rows.map(([key, ...cells]) => (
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
  return <a href={`#/unit/${unit}`}>Unit {unit}</a>;
}
