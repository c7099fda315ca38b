import { readColumn } from "../columns/batch.ts";
import { maxBatchRows } from "../columns/batch-size.ts";
import type { SelectedColumn } from "../columns/selection.ts";
import { placeBatch, REF_BYTES, sliceTableBytes } from "../columns/slices.ts";
import { storagesOf } from "../columns/storage.ts";
import type { Field } from "../columns/types.ts";
import { REPEAT_SIZE } from "../kernels/layout/repeat.ts";
import { I64 } from "../kernels/layout/storage.ts";
import { Arena, arrayBytes } from "../memory/arena.ts";
import { blockSize } from "../memory/sizes.ts";
import { Pace } from "../runtime/turns.ts";
import { DenseColumn } from "./aggregate/dense-column.ts";
import { copyRows } from "./batches/copy-rows.ts";
import { takeFromMinimum } from "./minimum.ts";
import type { Operator } from "./operator.ts";

/** The kernel may write one ordinal more than it lists. */
function scratchBytes(rows: number): number {
  return REPEAT_SIZE + sliceTableBytes(1) + arrayBytes(rows, REF_BYTES) + DenseColumn.bytes(I64, rows + 1);
}

/**
 * Gives the `kept` columns of each row as many times as its int64 column `count` says: never, if that is
 * null or under 1. With an `ordinalName`, a last column counts each row's copies from 0.
 */
export function repeatOperator(
  input: Operator,
  count: number,
  kept: readonly number[],
  ordinalName: string | undefined,
): Operator {
  const schema: Field[] = kept.map((column) => input.schema[column]);
  if (ordinalName !== undefined)
    schema.push({ name: ordinalName, type: { kind: "int", bits: 64, signed: true } });
  const storages = storagesOf(schema);
  return {
    name: "Repeat",
    detail: input.schema[count].name,
    schema,
    inputs: [input],
    minimumBytes: ({ batchBytes }) =>
      blockSize(scratchBytes(maxBatchRows(storages, batchBytes))) + blockSize(batchBytes),
    async *run(context, [batches]) {
      const { machine, signal } = context.scope;
      const room = maxBatchRows(storages, context.sizing.batchBytes);
      const scratch = takeFromMinimum(context, scratchBytes(room));
      const pace = new Pace();
      for await (const { block, rows } of batches) {
        const arena = new Arena(scratch);
        const progress = arena.take(REPEAT_SIZE);
        const table = placeBatch(machine, block.address, rows, arena);
        const refs = arena.take(arrayBytes(room, REF_BYTES));
        const ordinals = new DenseColumn(machine, arena, I64, room + 1);
        const columns = storages.map(
          (storage, place): SelectedColumn =>
            place < kept.length ? { column: kept[place], storage, table, refs } : ordinals.selected,
        );
        const counts = readColumn(machine, block.address, count).values;
        machine.kernels.fillBytes(progress, 0, REPEAT_SIZE);
        for (let listed = room; listed === room; ) {
          listed = machine.kernels.listCopies(refs, ordinals.values, room, progress, counts, rows);
          for await (const copies of copyRows(context, columns, listed)) {
            yield copies;
            await pace.giveTurnIfOwed();
            signal.throwIfAborted();
          }
        }
        block.release();
      }
    },
  };
}
