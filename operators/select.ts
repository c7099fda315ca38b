import { type Batch, bytesOf, readColumn, writeColumn, writeHeader } from "../columns/batch.ts";
import type { Machine } from "../runtime/machine.ts";
import type { Operator } from "./operator.ts";

/** Keeps some columns, each at most once. Only the batch's header changes. */
export function keepColumns(
  machine: Machine,
  { block: { address }, rows }: Batch,
  columns: readonly number[],
): void {
  const kept = columns.map((column) => readColumn(machine, address, column));
  for (const [column, buffers] of kept.entries()) writeColumn(machine, address, column, buffers);
  writeHeader(machine, address, { rows, columnCount: kept.length, bytes: bytesOf(machine, address) });
}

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
  return {
    name: "Select",
    detail: schema
      .map(({ name }, index) => (name === formerly(index) ? name : `${name} = ${formerly(index)}`))
      .join(", "),
    schema,
    inputs: [input],
    minimumBytes: () => 0,
    async *run({ scope: { machine } }, [batches]) {
      for await (const batch of batches) {
        keepColumns(machine, batch, columns);
        yield batch;
      }
    },
  };
}
