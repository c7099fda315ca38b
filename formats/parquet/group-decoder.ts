import { BatchBuilder } from "../../columns/batch-builder.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import { Cursor } from "./cursor.ts";
import type { ParquetFile } from "./file.ts";
import { readFixedColumn } from "./fixed-column.ts";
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
  readonly startRow: number;
}

export interface Decoded {
  /** Those that fitted, which may be none. */
  readonly rows: number;
  readonly stringBytes: readonly number[];
  /** Set when a string did not fit: the lengths of the strings in the row that comes next. */
  readonly nextLengths: readonly number[] | undefined;
}

/** What reads a column, and the column's place in a batch. */
interface Reader<Source> {
  readonly column: number;
  readonly source: Source;
}

/** Decodes a row group from some row on. It throws `Interrupted` where a page does not fit, and cannot go on from there. */
export class GroupDecoder {
  readonly #machine: Machine;
  readonly #strings: Reader<StringRows>[] = [];
  readonly #fixed: Reader<Cursor>[] = [];

  constructor(machine: Machine, { file, group, nestings, leaves, buffers, startRow }: DecodeRequest) {
    const arena = new Arena(buffers[0] as Extent);
    const assemblies = nestings.map((root) => (root ? arena.take(assemblyBytes(root)) : 0));
    const workspace = new Workspace(machine, file, group, buffers, arena);
    const cursors = leaves.map((leaf, index) => new Cursor(workspace, index, leaf));
    this.#machine = machine;
    let next = 0;
    for (const [column, root] of nestings.entries()) {
      if (root) {
        const queues = cursors.slice(next, next + leafCount(root)).map((cursor) => new LeafQueue(cursor));
        next += queues.length;
        for (const [leaf, queue] of queues.entries()) queue.seek(leaf, startRow);
        this.#strings.push({ column, source: new NestedRows(machine, root, queues, assemblies[column]) });
      } else {
        const cursor = cursors[next++];
        seek(cursor, startRow);
        if (cursor.format.storage === BYTES) this.#strings.push({ column, source: new FlatStrings(cursor) });
        else this.#fixed.push({ column, source: cursor });
      }
    }
  }

  /** Makes a batch of the next rows. */
  fill(block: Extent, { rows: wanted, stringRoom }: BatchShape): Decoded {
    const [machine, strings, fixed] = [this.#machine, this.#strings, this.#fixed];
    const builder = new BatchBuilder(machine, block, strings.length + fixed.length);
    const written = strings.map(
      ({ source }, index) => new StringColumn(machine, source, builder, wanted, stringRoom[index]),
    );
    const rows = writeStrings(written, wanted);
    for (let index = 0; index < strings.length; index++)
      builder.setColumn(strings[index].column, written[index].finish(rows));
    for (let index = 0; index < fixed.length; index++)
      builder.setColumn(fixed[index].column, readFixedColumn(fixed[index].source, builder, rows));
    builder.finish(rows);
    const nextLengths = rows < wanted ? strings.map(({ source }) => source.nextLength()) : undefined;
    return { rows, stringBytes: written.map(({ keptBytes }) => keptBytes), nextLengths };
  }
}
