// Limits and row numbers. Both pass the calling thread, since only the order of morsels says which row is the nth.

import { maxBatchRows } from "../columns/batch.ts";
import { DenseColumn, selectRange } from "../columns/selection.ts";
import { type Storage, storagesOf } from "../columns/types.ts";
import { INT64 } from "../functions/types/exact-types.ts";
import { I64 } from "../kernels/layout/batch.ts";
import { Arena, pieceSize } from "../memory/sizes.ts";
import type { PartCode } from "../runtime/task.ts";
import { BatchOutput, trimBatch } from "./batches.ts";
import { type Operator, stepOperator } from "./operator.ts";

/** Passes over `offset` rows, gives `count`, and then stops its input. */
export function limitOperator(input: Operator, count: number, offset: number): Operator {
  const storages = storagesOf(input.schema);
  return {
    name: "Limit",
    detail: offset > 0 ? `${count} after ${offset}` : `${count}`,
    schema: input.schema,
    inputs: [input],
    minimumBytes: () => 0,
    async *run({ scope: { machine } }, [batches]) {
      let toSkip = offset;
      let wanted = count;
      if (wanted === 0) return;
      for await (const batch of batches) {
        const start = Math.min(toSkip, batch.rows);
        const rows = Math.min(wanted, batch.rows - start);
        toSkip -= start;
        wanted -= rows;
        if (rows > 0) trimBatch(machine, batch.block.address, storages, start, rows);
        if (rows > 0) yield { block: batch.block, rows };
        else batch.block.release();
        if (wanted === 0) return;
      }
    },
  };
}

interface NumberSpec {
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
}

export const numberStep: PartCode<NumberSpec> = {
  name: "number",
  open(context, { storages, batchBytes }, next) {
    const work = new Arena(context.work);
    const output = new BatchOutput(context, { address: work.take(batchBytes), size: batchBytes }, next);
    const numbers = new DenseColumn(context.machine, work, I64, maxBatchRows(storages, batchBytes));
    return {
      push(batch, rows) {
        context.machine.kernels.countUpFrom(numbers.values, BigInt(context.firstRow), rows);
        const { columns } = selectRange({ batch, start: 0, end: rows }, storages);
        return output.pushAll({ rows, columns: [...columns, numbers.selected] });
      },
    };
  },
};

/** Adds a last column that counts the rows from 0, as int64. */
export function numberRowsOperator(input: Operator, name = "position"): Operator {
  const storages = storagesOf(input.schema);
  // A task does not know how many rows the morsels before its own have. A queue and a feed bring them into order.
  const inOrder: Operator = {
    name: "InOrder",
    detail: "",
    schema: input.schema,
    inputs: [input],
    minimumBytes: () => 0,
    run: (_, [batches]) => batches,
  };
  return stepOperator(inOrder, {
    name: "NumberRows",
    detail: "",
    schema: [...input.schema, { name, type: INT64 }],
    code: numberStep,
    spec: ({ batchBytes }) => ({ storages, batchBytes }),
    workBytes: ({ batchBytes }) =>
      pieceSize(batchBytes) + DenseColumn.bytes(I64, maxBatchRows(storages, batchBytes)),
  });
}
