import { maxBatchRows } from "../columns/batch-size.ts";
import { selectRange } from "../columns/selection.ts";
import { storagesOf } from "../columns/storage.ts";
import { I64 } from "../kernels/layout/storage.ts";
import { Arena } from "../memory/arena.ts";
import { blockSize } from "../memory/sizes.ts";
import { DenseColumn } from "./aggregate/dense-column.ts";
import { copyRows } from "./batches/copy-rows.ts";
import type { Operator, Sizing } from "./operator.ts";

/** Adds a last column that counts the rows from 0, as int64. */
export function numberRowsOperator(input: Operator, name = "position"): Operator {
  const storages = storagesOf(input.schema);
  const scratchBytes = ({ batchBytes }: Sizing): number =>
    DenseColumn.bytes(I64, maxBatchRows(storages, batchBytes));
  return {
    name: "NumberRows",
    detail: "",
    schema: [...input.schema, { name, type: { kind: "int", bits: 64, signed: true } }],
    inputs: [input],
    minimumBytes: (sizing) => blockSize(scratchBytes(sizing)) + blockSize(sizing.batchBytes),
    async *run(context, [batches]) {
      const { machine } = context.scope;
      const scratch = await context.reservation.reserve(scratchBytes(context.sizing), "row numbers");
      let position = 0;
      for await (const { block, rows } of batches) {
        const numbers = new DenseColumn(machine, new Arena(scratch), I64, rows);
        machine.kernels.countUpFrom(numbers.values, BigInt(position), rows);
        position += rows;
        const { columns } = selectRange({ batch: block.address, start: 0, end: rows }, storages);
        yield* copyRows(context, [...columns, numbers.selected], rows);
        block.release();
      }
    },
  };
}
