import { BatchBuilder } from "../../columns/batch-builder.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import { Cursor } from "./cursor.ts";
import type { ParquetFile } from "./file.ts";
import { readFixedColumn } from "./fixed-column.ts";
import { Interrupted, type Interruption } from "./interruption.ts";
import type { LeafChunk } from "./leaf-chunk.ts";
import { LeafQueue } from "./leaf-queue.ts";
import { assemblyBytes, leafCount, NestedRows } from "./nested-rows.ts";
import { seek } from "./pages.ts";
import type { Part } from "./schema.ts";
import { FlatStrings, StringColumn, type StringRows, writeStrings } from "./string-column.ts";
import { type LaneBuffers, Workspace } from "./workspace.ts";

/** What a batch may hold. Here and below, a list about strings has an entry for each string or nested column. */
export interface BatchShape {
  readonly rows: number;
  readonly stringRoom: readonly number[];
}

interface DecodeRequest {
  readonly file: ParquetFile;
  readonly group: number;
  /** The shape of each column that is nested. Each column has the next of the leaves. */
  readonly nestings: readonly (Part | undefined)[];
  readonly leaves: readonly LeafChunk[];
  readonly buffers: LaneBuffers;
  /** The buffers hold cursors that an earlier job left at `startRow`. */
  readonly resumes: boolean;
  readonly startRow: number;
  readonly endRow: number;
  readonly shape: BatchShape;
  readonly blocks: readonly Extent[];
}

export interface DecodeResult extends Interruption {
  /** The rows in each block that was filled. */
  readonly batchRows: number[];
  readonly stringBytes: number[];
  /** Set when a string did not fit: the lengths of the strings in the row that comes next. */
  nextLengths?: number[];
}

/** What reads a column, and the column's place in a batch. */
interface Reader<Source> {
  readonly column: number;
  readonly source: Source;
}

interface Columns {
  readonly strings: Reader<StringRows>[];
  readonly fixed: Reader<Cursor>[];
  readonly cursors: readonly Cursor[];
}

function openColumns(machine: Machine, request: DecodeRequest): Columns {
  const { file, group, nestings, buffers, resumes, startRow } = request;
  const arena = new Arena(buffers[0] as Extent);
  const assemblies = nestings.map((root) => (root ? arena.take(assemblyBytes(root)) : 0));
  const workspace = new Workspace(machine, file, group, buffers, arena);
  const cursors = request.leaves.map((leaf, index) => new Cursor(workspace, index, leaf));
  if (resumes) for (const cursor of cursors) cursor.resume();

  const columns: Columns = { strings: [], fixed: [], cursors };
  let next = 0;
  for (let column = 0; column < nestings.length; column++) {
    const root = nestings[column];
    if (root) {
      const queues = cursors.slice(next, next + leafCount(root)).map((cursor) => new LeafQueue(cursor));
      next += queues.length;
      if (!resumes) for (const [leaf, queue] of queues.entries()) queue.seek(leaf, startRow);
      columns.strings.push({ column, source: new NestedRows(machine, root, queues, assemblies[column]) });
    } else {
      const cursor = cursors[next++];
      if (!resumes) seek(cursor, startRow);
      if (cursor.format.storage === BYTES) columns.strings.push({ column, source: new FlatStrings(cursor) });
      else columns.fixed.push({ column, source: cursor });
    }
  }
  return columns;
}

/** Gives the rows that fitted, which may be none. */
function fillBatch(
  machine: Machine,
  { strings, fixed }: Columns,
  block: Extent,
  { rows: wanted, stringRoom }: BatchShape,
  stringBytes: number[],
): number {
  const builder = new BatchBuilder(machine, block, strings.length + fixed.length);
  const written = strings.map(
    ({ source }, index) => new StringColumn(machine, source, builder, wanted, stringRoom[index]),
  );
  const rows = writeStrings(written, wanted);
  for (let index = 0; index < strings.length; index++) {
    builder.setColumn(strings[index].column, written[index].finish(rows));
    stringBytes[index] += written[index].keptBytes;
  }
  for (let index = 0; index < fixed.length; index++)
    builder.setColumn(fixed[index].column, readFixedColumn(fixed[index].source, builder, rows));
  builder.finish(rows);
  return rows;
}

function decode(machine: Machine, request: DecodeRequest, result: DecodeResult): void {
  const { shape, endRow } = request;
  const columns = openColumns(machine, request);
  let row = request.startRow;
  for (const block of request.blocks) {
    const wanted = Math.min(shape.rows, endRow - row);
    const rows = fillBatch(
      machine,
      columns,
      block,
      { rows: wanted, stringRoom: shape.stringRoom },
      result.stringBytes,
    );
    if (rows > 0) result.batchRows.push(rows);
    row += rows;
    if (rows < wanted) {
      result.nextLengths = columns.strings.map(({ source }) => source.nextLength());
      break;
    }
  }
  for (const cursor of columns.cursors) cursor.suspend();
}

/** Decodes the next rows of a row group, a batch to each block, until a string or a page does not fit. */
export const decodeParquetBatches = defineJob(
  "decodeParquetBatches",
  (machine, request: DecodeRequest): DecodeResult => {
    const result: DecodeResult = { batchRows: [], stringBytes: request.shape.stringRoom.map(() => 0) };
    try {
      decode(machine, request, result);
      return result;
    } catch (thrown) {
      if (!(thrown instanceof Interrupted)) throw thrown;
      return { ...result, ...thrown.interruption };
    }
  },
);
