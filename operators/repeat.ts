import { readColumn } from "../columns/batch.ts";
import { maxBatchRows } from "../columns/batch-size.ts";
import type { SelectedColumn } from "../columns/selection.ts";
import { placeBatch, REF_BYTES, sliceTableBytes } from "../columns/slices.ts";
import type { Storage } from "../columns/storage.ts";
import { storagesOf } from "../columns/storage.ts";
import type { Field } from "../columns/types.ts";
import { INT64 } from "../functions/types/exact-types.ts";
import { REPEAT_SIZE } from "../kernels/layout/repeat.ts";
import { I64 } from "../kernels/layout/storage.ts";
import { Arena, arrayBytes, pieceSize } from "../memory/arena.ts";
import type { PartCode } from "../runtime/task.ts";
import { DenseColumn } from "./aggregate/dense-column.ts";
import { BatchOutput } from "./batches/batch-output.ts";
import type { Operator } from "./operator.ts";
import { stepOperator } from "./step.ts";

/** The kernel may write one ordinal more than it lists. */
function scratchBytes(rows: number): number {
  return (
    REPEAT_SIZE +
    pieceSize(sliceTableBytes(1)) +
    arrayBytes(rows, REF_BYTES) +
    DenseColumn.bytes(I64, rows + 1)
  );
}

interface RepeatSpec {
  readonly count: number;
  readonly kept: readonly number[];
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
}

export const repeatStep: PartCode<RepeatSpec> = {
  name: "repeat",
  open(context, { count, kept, storages, batchBytes }, next) {
    const { machine } = context;
    const work = new Arena(context.work);
    const output = new BatchOutput(context, { address: work.take(batchBytes), size: batchBytes }, next);
    const room = maxBatchRows(storages, batchBytes);
    const progress = work.take(REPEAT_SIZE);
    const refs = work.take(arrayBytes(room, REF_BYTES));
    const ordinals = new DenseColumn(machine, work, I64, room + 1);
    return {
      *push(batch, rows) {
        const table = placeBatch(machine, batch, rows, new Arena(work.rest));
        const columns = storages.map(
          (storage, place): SelectedColumn =>
            place < kept.length ? { column: kept[place], storage, table, refs } : ordinals.selected,
        );
        const counts = readColumn(machine, batch, count).values;
        machine.kernels.fillBytes(progress, 0, REPEAT_SIZE);
        for (let listed = room; listed === room; ) {
          listed = machine.kernels.listCopies(refs, ordinals.values, room, progress, counts, rows);
          yield* output.pushAll({ rows: listed, columns });
        }
      },
    };
  },
};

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
  if (ordinalName !== undefined) schema.push({ name: ordinalName, type: INT64 });
  const storages = storagesOf(schema);
  return stepOperator(input, {
    name: "Repeat",
    detail: input.schema[count].name,
    schema,
    code: repeatStep,
    spec: ({ batchBytes }) => ({ count, kept, storages, batchBytes }),
    workBytes: ({ batchBytes }) => pieceSize(batchBytes) + scratchBytes(maxBatchRows(storages, batchBytes)),
    copied: kept,
  });
}
