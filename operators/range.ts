import { BatchBuilder } from "../columns/batch-builder.ts";
import { batchBytesFor, maxBatchRows } from "../columns/batch-size.ts";
import { widthOf } from "../columns/storage.ts";
import { INT64 } from "../functions/types/exact-types.ts";
import { I64 } from "../kernels/layout/storage.ts";
import { blockSize } from "../memory/sizes.ts";
import { runPipeline } from "../runtime/driver.ts";
import type { Target } from "../runtime/pipeline.ts";
import type { PartCode } from "../runtime/task.ts";
import type { Operator, OperatorContext, Sizing } from "./operator.ts";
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

function batchRowsOf(rows: number, { batchBytes }: Sizing): number {
  return Math.min(rows, maxBatchRows([I64], batchBytes));
}

/** What a task works in for `pushRange`. */
export function rangeBytes(rows: number, sizing: Sizing): number {
  return blockSize(batchBytesFor([I64], batchRowsOf(rows, sizing)));
}

/** Runs a pipeline of so many rows, whose work is that of so many bytes. */
export function pushRange(
  context: OperatorContext,
  { rows, bytes, hasColumn }: { readonly rows: number; readonly bytes: number; readonly hasColumn: boolean },
  target: Target,
): Promise<void> {
  const { reservation, sizing } = context;
  const cut = rowMorsels(context, target, rows, bytes);
  const spec = (): RangeSpec => ({ batchRows: batchRowsOf(rows, sizing), hasColumn, ...cut });
  return runPipeline(
    context,
    { code: rangeSource, reservation, workBytes: rangeBytes(rows, sizing), spec, ...cut },
    target,
  );
}

/** So many rows. With a `name`, they have a column that counts them from 0. */
export function rangeOperator(rows: number, name?: string): Operator {
  const hasColumn = name !== undefined;
  return {
    name: "Range",
    detail: rows === 1 ? "1 row" : `${rows} rows`,
    schema: hasColumn ? [{ name, type: INT64 }] : [],
    inputs: [],
    minimumBytes: () => 0,
    sourceBytes: (sizing) => rangeBytes(rows, sizing),
    produce: (context, _, target) =>
      pushRange(context, { rows, bytes: rows * widthOf(I64), hasColumn }, target),
  };
}
