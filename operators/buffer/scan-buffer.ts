import { maxBatchRows } from "../../columns/batch-size.ts";
import type { Storage } from "../../columns/storage.ts";
import { ROW_NUMBER } from "../../functions/lookups.ts";
import { I64 } from "../../kernels/layout/storage.ts";
import { Arena, pieceSize } from "../../memory/arena.ts";
import { blockSize } from "../../memory/sizes.ts";
import { runPipeline } from "../../runtime/driver.ts";
import type { Target } from "../../runtime/pipeline.ts";
import type { PartCode, Work } from "../../runtime/task.ts";
import { DenseColumn } from "../aggregate/dense-column.ts";
import { BatchOutput } from "../batches/batch-output.ts";
import type { OperatorContext, Sizing } from "../operator.ts";
import type { RowMorsels } from "../row-morsels.ts";
import { pushRowMorsels, rowMorsels } from "../row-morsels.ts";
import type { ReaderSpec } from "./page-reader.ts";
import { PageReader, readerSizes } from "./page-reader.ts";
import { type RowBuffer, readingPart } from "./row-buffer.ts";

interface ScanSpec extends RowMorsels {
  readonly reader: ReaderSpec;
  readonly columns: readonly number[];
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
}

export const bufferSource: PartCode<ScanSpec> = {
  name: "buffer",
  open(context, spec, next) {
    const { columns, storages, batchBytes } = spec;
    const work = new Arena(context.work);
    const room = { address: work.take(batchBytes), size: batchBytes };
    const mostRows = maxBatchRows([I64], batchBytes);
    const numbers = new DenseColumn(context.machine, work, I64, mostRows);
    const reader = new PageReader(context, spec.reader, work.rest);
    const output = new BatchOutput(context, room, {
      push(batch, rows) {
        reader.releaseGiant();
        return next.push(batch, rows);
      },
    });
    function* pushSome(row: number, end: number): Work<number> {
      const { batch, firstRow, rows } = yield* reader.pageWith(row);
      const start = row - firstRow;
      const count = Math.min(rows - start, end - row, mostRows);
      if (columns.includes(ROW_NUMBER))
        context.machine.kernels.countUpFrom(numbers.values, BigInt(row), count);
      return yield* output.pushSome({
        rows: count,
        columns: columns.map((column) =>
          column === ROW_NUMBER ? numbers.selected : { column, storage: storages[column], batch, start },
        ),
      });
    }
    return { receive: reader.forget, run: () => pushRowMorsels(context, spec, pushSome) };
  },
};

/** What a task works in for `scanBuffer`. */
export function scanningBytes(storages: readonly Storage[], sizing: Sizing): number {
  const forNumbers = DenseColumn.bytes(I64, maxBatchRows([I64], sizing.batchBytes));
  return blockSize(pieceSize(sizing.batchBytes) + forNumbers) + readerSizes([storages], sizing, 1).bytes;
}

/** Runs a pipeline whose source is some columns of a buffer. */
export function scanBuffer(
  context: OperatorContext,
  buffer: RowBuffer,
  columns: readonly number[],
  target: Target,
): Promise<void> {
  const { sizing } = context;
  const { storages, rows, bytes } = buffer;
  const cut = rowMorsels(context, target, rows, bytes);
  const part = readingPart([buffer], context, {
    code: bufferSource,
    workBytes: scanningBytes(storages, sizing),
    spec: (listings) => ({
      reader: { listings, ...readerSizes([storages], sizing, 1) },
      columns,
      storages,
      batchBytes: sizing.batchBytes,
      ...cut,
    }),
  });
  return runPipeline(context, Object.assign(part, cut), target);
}
