import { Card, CardBody, CardHeader, CardTitle } from "@patternfly/react-core";
import { Table, Tbody, Td, Th, Thead, Tr } from "@patternfly/react-table";
import type { ReactNode } from "react";

export function Panel({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}) {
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
  label: string;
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

export function UnitLink({ unit }: { unit: number }) {
  return <a href={`#/unit/${unit}`}>Unit {unit}</a>;
}
