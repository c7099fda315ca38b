import type { RecordBatch } from "apache-arrow";
import { exportArrays } from "../../columns/export-arrays.ts";
import { type Row, type RowOptions, rowReader } from "../../columns/to-rows.ts";
import { exportInScratch, exportMinimumBytes } from "../../operators/output/arrow-export.ts";
import { importLazily, OPEN_AT_ONCE } from "../../runtime/import-lazily.ts";
import type { Converter } from "./results.ts";

/** Few enough to die young, which keeps the heap small while rows stream. */
const PIECE = { rows: 1024, values: 16_384 };

export function toRows(options: RowOptions): Converter<Row> {
  return async (schema) => {
    const read = rowReader(schema, options);
    const pieceRows = Math.min(PIECE.rows, Math.ceil(PIECE.values / schema.length));
    return {
      minimumBytes: () => 0,
      *convert({ scope }, { block, rows }) {
        for (let start = 0; start < rows; start += pieceRows) {
          const end = Math.min(start + pieceRows, rows);
          const piece = read(scope.machine, block.address, start, end);
          if (end === rows) block.release();
          yield piece;
        }
      },
    };
  };
}

/** apache-arrow takes 90 ms and 19 MiB to load, so only callers who want its objects pay for it. */
export function loadArrow(): Promise<typeof import("../../columns/to-arrow.ts")> {
  return importLazily(() => import("../../columns/to-arrow.ts"), OPEN_AT_ONCE.arrow);
}

export const toRecordBatches: Converter<RecordBatch> = async (schema) => {
  const { toRecordBatch } = await loadArrow();
  return {
    minimumBytes: (sizing) => exportMinimumBytes(schema, sizing),
    async convert(context, { block, rows }) {
      const { result, scratch } = await exportInScratch(context, schema, (extent) => {
        const arrays = exportArrays(context.scope.machine, schema, block.address, extent);
        return typeof arrays === "number" ? arrays : toRecordBatch(schema, rows, arrays);
      });
      scratch.release();
      block.release();
      return [[result]];
    },
  };
};
