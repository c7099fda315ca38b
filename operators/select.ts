// Drops, reorders and renames columns without copying them.

import { bytesOf, readColumn, writeColumn, writeHeader } from "../columns/batch.ts";
import type { Machine } from "../runtime/machine.ts";
import type { PartCode } from "../runtime/task.ts";
import { type Operator, stepOperator } from "./operator.ts";

/** Keeps some columns, each at most once. Only the batch's header changes. */
export function keepColumns(
  machine: Machine,
  address: number,
  rows: number,
  columns: readonly number[],
): void {
  const kept = columns.map((column) => readColumn(machine, address, column));
  for (const [column, buffers] of kept.entries()) writeColumn(machine, address, column, buffers);
  writeHeader(machine, address, { rows, columnCount: kept.length, bytes: bytesOf(machine, address) });
}

export const selectStep: PartCode<readonly number[]> = {
  name: "select",
  open: ({ machine }, columns, next) => ({
    push(batch, rows) {
      keepColumns(machine, batch, rows, columns);
      return next.push(batch, rows);
    },
  }),
};

/** Keeps some columns, and may rename them. */
export function selectOperator(
  input: Operator,
  columns: readonly number[],
  names: readonly string[] = [],
): Operator {
  const schema = columns.map((column, index) => ({
    ...input.schema[column],
    name: names[index] ?? input.schema[column].name,
  }));
  const formerly = (index: number): string => input.schema[columns[index]].name;
  const detail = schema
    .map(({ name }, index) => (name === formerly(index) ? name : `${name} = ${formerly(index)}`))
    .join(", ");
  const step = { code: selectStep, spec: () => columns, workBytes: () => 0, copied: columns };
  return {
    ...stepOperator(input, { name: "Select", detail, schema, ...step }),
    async *run({ scope: { machine } }, [batches]) {
      for await (const batch of batches) {
        keepColumns(machine, batch.block.address, batch.rows, columns);
        yield batch;
      }
    },
  };
}
