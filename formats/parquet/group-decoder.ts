import { bytesOf, writeColumn } from "../../columns/batch.ts";
import { BatchBuilder } from "../../columns/batch-builder.ts";
import type { Picks } from "../../columns/selection.ts";
import { BATCH_BYTES } from "../../kernels/layout/batch.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import { Cursor } from "./cursor.ts";
import { readFixedColumn } from "./fixed-column.ts";
import type { LeafChunk } from "./leaf-chunk.ts";
import { LeafQueue } from "./leaf-queue.ts";
import { assemblyBytes, leafCount, NestedRows } from "./nested-rows.ts";
import { seek, startChunk } from "./pages.ts";
import type { Part } from "./schema.ts";
import { FlatStrings, StringColumn, type StringRows, writeStrings } from "./string-column.ts";
import { type GroupSetting, Workspace } from "./workspace.ts";

/** What a batch may hold. Here and below, a list about strings has an entry for each string or nested column. */
export interface BatchShape {
  readonly rows: number;
  readonly stringRoom: readonly number[];
}

interface DecodeRequest extends GroupSetting {
  /** The shape of each column that is nested. Each column has the next of the leaves. */
  readonly nestings: readonly (Part | undefined)[];
  readonly leaves: readonly LeafChunk[];
  readonly startRow: number;
  /** Batches are only to be tested, by their columns of fixed width. */
  readonly omitsStrings: boolean;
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
  /** For each column that has a fixed width. */
  readonly #cursors: (Cursor | undefined)[];
  #block: Extent = { address: 0, size: 0 };
  /** The first row of the latest batch, and that of the next. */
  #row: number;
  #nextRow: number;

  constructor(machine: Machine, request: DecodeRequest) {
    const { nestings, leaves, buffers, startRow, omitsStrings } = request;
    const arena = new Arena(buffers[0] as Extent);
    const assemblies = nestings.map((root) => (root ? arena.take(assemblyBytes(root)) : 0));
    const workspace = new Workspace(machine, request, arena);
    const cursors = leaves.map((leaf, index) => new Cursor(workspace, index, leaf));
    this.#machine = machine;
    this.#row = startRow;
    this.#nextRow = startRow;
    let next = 0;
    this.#cursors = nestings.map((root, column) => {
      const own = cursors.slice(next, next + (root ? leafCount(root) : 1));
      const [cursor] = own;
      next += own.length;
      if (!root) startChunk(cursor);
      if (!root && cursor.format.storage !== BYTES) return cursor;
      if (omitsStrings) return undefined;
      const queues = root ? own.map((leaf) => new LeafQueue(leaf)) : [];
      for (const [leaf, queue] of queues.entries()) queue.seek(leaf, startRow);
      if (!root) seek(cursor, startRow);
      const source = root
        ? new NestedRows(machine, root, queues, assemblies[column])
        : new FlatStrings(cursor);
      this.#strings.push({ column, source });
      return undefined;
    });
  }

  /** Begins a batch of the next rows with its strings, which settle how many those are. See `addColumn`. */
  begin(block: Extent, { rows: wanted, stringRoom }: BatchShape): Decoded {
    const [machine, strings] = [this.#machine, this.#strings];
    const builder = new BatchBuilder(machine, block, this.#cursors.length);
    const written = strings.map(
      ({ source }, index) => new StringColumn(machine, source, builder, wanted, stringRoom[index]),
    );
    const rows = writeStrings(written, wanted);
    for (let index = 0; index < strings.length; index++)
      builder.setColumn(strings[index].column, written[index].finish(rows));
    builder.finish(rows);
    this.#block = block;
    this.#row = this.#nextRow;
    this.#nextRow += rows;
    const nextLengths = rows < wanted ? strings.map(({ source }) => source.nextLength()) : undefined;
    return { rows, stringBytes: written.map(({ keptBytes }) => keptBytes), nextLengths };
  }

  lacks(column: number): boolean {
    return this.#cursors[column] !== undefined;
  }

  addAllColumns(): void {
    const picks = { refs: 0, count: this.#nextRow - this.#row };
    for (let column = 0; column < this.#cursors.length; column++)
      if (this.lacks(column)) this.addColumn(column, picks);
  }

  /** Puts some rows of a column that the batch lacks at its end. Rows that are never asked for cost little or nothing. */
  addColumn(column: number, picks: Picks): void {
    const machine = this.#machine;
    const { address: batch, size } = this.#block;
    const used = bytesOf(machine, batch);
    const room = new Arena({ address: batch + used, size: size - used });
    writeColumn(
      machine,
      batch,
      column,
      readFixedColumn(this.#cursors[column] as Cursor, room, this.#row, picks),
    );
    machine.setU32(batch + BATCH_BYTES, room.next - batch);
  }
}
