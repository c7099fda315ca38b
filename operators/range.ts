import { BatchBuilder } from "../columns/batch-builder.ts";
import { batchBytesFor, maxBatchRows } from "../columns/batch-size.ts";
import { widthOf } from "../columns/storage.ts";
import { INT64 } from "../functions/types/exact-types.ts";
import { I64 } from "../kernels/layout/storage.ts";
import { blockSize } from "../memory/sizes.ts";
import { runPipeline } from "../runtime/driver.ts";
import type { PartCode } from "../runtime/task.ts";
import type { Operator, Sizing } from "./operator.ts";
import { pushRowMorsels, type RowMorsels, rowMorsels } from "./row-morsels.ts";

interface RangeSpec extends RowMorsels {
  readonly batchRows: number;
  readonly hasColumn: boolean;
}

export const rangeSource: PartCode<RangeSpec> = {
  name: "range",
  open: (context, spec, next) => ({
    run: () =>
      pushRowMorsels(context, spec, function* (start, end) {
        const rows = Math.min(end - start, spec.batchRows);
        const builder = new BatchBuilder(context.machine, context.work, Number(spec.hasColumn));
        if (spec.hasColumn) {
          const values = builder.take(rows * widthOf(I64));
          context.machine.kernels.countUpFrom(values, BigInt(start), rows);
          builder.setColumn(0, { validity: 0, offsets: 0, values });
        }
        builder.finish(rows);
        yield* next.push(builder.batch, rows);
        yield* context.checkpoint();
        return rows;
      }),
  }),
};

/** So many rows. With a `name`, they have a column that counts them from 0. */
export function rangeOperator(rows: number, name?: string): Operator {
  const hasColumn = name !== undefined;
  const rowsAt = ({ batchBytes }: Sizing): number => Math.min(rows, maxBatchRows([I64], batchBytes));
  const sourceBytes = (sizing: Sizing): number => blockSize(batchBytesFor([I64], rowsAt(sizing)));
  return {
    name: "Range",
    detail: rows === 1 ? "1 row" : `${rows} rows`,
    schema: hasColumn ? [{ name, type: INT64 }] : [],
    inputs: [],
    minimumBytes: () => 0,
    sourceBytes,
    produce(context, _, target) {
      const { reservation, sizing } = context;
      const cut = rowMorsels(context, target, rows, rows * widthOf(I64));
      const spec = (): RangeSpec => ({ batchRows: rowsAt(sizing), hasColumn, ...cut });
      const source = { code: rangeSource, reservation, workBytes: sourceBytes(sizing), spec, ...cut };
      return runPipeline(context, source, target);
    },
  };
}
