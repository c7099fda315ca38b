import { gather } from "../../columns/gather.ts";
import { type Selection, selectRange } from "../../columns/selection.ts";
import { placeBatch, sliceTableBytes } from "../../columns/slices.ts";
import { storagesOf } from "../../columns/storage.ts";
import { isNested } from "../../columns/types.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { blockSize } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import {
  canonicalizeKeys,
  canonicalizingBytes,
  type FloatKey,
  floatKeysOf,
} from "../aggregate/canonical-keys.ts";
import { cutIntoBatches } from "../batches/copy-rows.ts";
import { reserveOutput } from "../batches/reserve-output.ts";
import type { Operator } from "../operator.ts";

interface Copying {
  readonly selection: Selection;
  readonly from: number;
  readonly rows: number;
  readonly copies: readonly FloatKey[];
  readonly output: Extent;
  readonly scratch: Extent;
}

export const copyKeysJob = defineJob("copy keys", (machine, copying: Copying) => {
  const { selection, from, rows, copies, output } = copying;
  const scratch = new Arena(copying.scratch);
  gather(machine, selection, from, rows, output);
  const table = placeBatch(machine, output.address, rows, scratch);
  canonicalizeKeys(machine, copies, table, scratch);
});

function copyKeysOperator(input: Operator, keys: readonly FloatKey[]): Operator {
  const schema = [...input.schema, ...keys.map(({ column }) => input.schema[column])];
  const inputStorages = storagesOf(input.schema);
  const copies = keys.map((key, index) => ({ ...key, column: input.schema.length + index }));
  const scratchBytes = sliceTableBytes(1) + canonicalizingBytes(copies);
  return {
    name: "CopyKeys",
    detail: keys.map(({ name }) => name).join(", "),
    schema,
    inputs: [input],
    minimumBytes: ({ batchBytes }) => blockSize(scratchBytes) + blockSize(batchBytes),
    async *run(context, [batches]) {
      const { scope, reservation } = context;
      const scratch = (await reservation.reserve(scratchBytes, "the types of its keys")).extent;
      for await (const { block, rows: end } of batches) {
        const { columns } = selectRange({ batch: block.address, start: 0, end }, inputStorages);
        const selection = { rows: end, columns: [...columns, ...keys.map(({ column }) => columns[column])] };
        for (const { from, rows, bytes } of cutIntoBatches(context, selection)) {
          const output = await reserveOutput(context, bytes, "one row");
          await scope.run(copyKeysJob, { selection, from, rows, copies, output: output.extent, scratch });
          yield { block: output, rows };
        }
        block.release();
      }
    },
  };
}

/**
 * Nested keys are compared by their bytes, where -0 differs from 0 and one NaN from another. The rows must
 * come out unchanged, so such a key gets a copy, after the input's columns, in which equal floats are alike.
 */
export function withComparableKeys(
  input: Operator,
  columns: readonly number[],
): { operator: Operator; keyColumns: number[] } {
  const keys = floatKeysOf(input.schema, columns).filter(({ type }) => isNested(type));
  const copyOf = new Map(keys.map(({ column }, index) => [column, input.schema.length + index]));
  return {
    operator: keys.length > 0 ? copyKeysOperator(input, keys) : input,
    keyColumns: columns.map((column) => copyOf.get(column) ?? column),
  };
}
