// A join's table is only an index of stored batches, in which rows with one key form a chain. All workers fill it at
// once, with atomic writes.
//
// For one integer key whose values lie close together it is dense: an array of all keys, or if many are missing, a
// bit for each and its rank. For any others it has buckets of eight hashes, each one cache line.

import { type Batch, readColumn, rowsOf } from "../../columns/batch.ts";
import {
  bitsFor,
  packSlices,
  placeBatch,
  placeSlices,
  REF_BYTES,
  type SliceTable,
  sliceAt,
} from "../../columns/selection.ts";
import {
  BUCKET_SIZE,
  DENSE_WORD_KEYS,
  DENSE_WORD_SIZE,
  JOIN_INDEX_SIZE,
  NOTES_LINKS,
  NOTES_MARKS,
  NOTES_SIZE,
} from "../../kernels/layout/operators.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import { Arena, GiB, MiB, total } from "../../memory/sizes.ts";
import { defineJob, type Job } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import { clearNullKeys, hashKeys } from "./keys.ts";
import { hashedIndexBytes, indexingBytes, itemBytes, type JoinMemory } from "./memory.ts";
import type { RowSet, Size } from "./row-set.ts";
import { type JoinKeyColumn, type JoinSide, otherSide } from "./shape.ts";

/** The minimum alone has room for a table of one piece. */
export function isOnePiece({ sizes }: JoinMemory, { held, pieces, rows }: RowSet): boolean {
  return held.length + pieces === 1 && rows <= sizes.pieceRows;
}

/** What tasks know of a table of build rows. */
export interface TableView {
  /** The address of its `JoinIndex`. */
  readonly index: number;
  readonly isDense: boolean;
  /** The first has no row of the input. In an outer join it has a row of nulls, which ref 0 then names. */
  readonly slices: SliceTable;
}

/** One job's part of a table. Others do the same for the rest meanwhile. */
export interface TablePart {
  readonly part: number;
  readonly parts: number;
  readonly batches: readonly number[];
  /** The place of the first of those among the table's. */
  readonly first: number;
  readonly scratch: Extent;
}

/** A dense index with bits has all its keys noted, and is then ranked, before any row is inserted. */
type IndexAction = "clear" | "note" | "rank" | "insert";

interface Indexing extends TablePart {
  readonly table: TableView;
  readonly keys: readonly JoinKeyColumn[];
  readonly actions: readonly IndexAction[];
  /** Those to clear. */
  readonly pages: readonly Extent[];
}

function shareOf(length: number, { part, parts }: Pick<TablePart, "part" | "parts">): [number, number] {
  return [Math.floor((length * part) / parts), Math.floor((length * (part + 1)) / parts)];
}

/** Writes for each row of a batch what its key is looked up by: the place of its head, or its hash. */
function locate(
  machine: Machine,
  table: TableView,
  keys: readonly JoinKeyColumn[],
  batch: SliceTable,
  to: number,
): void {
  if (table.isDense) {
    const { values } = readColumn(machine, sliceAt(machine, batch, 0).batch, keys[0].column);
    machine.kernels.locateDenseHeads(table.index, to, values, keys[0].storage, batch.rows);
  } else hashKeys(machine, keys, batch, to);
}

/** Gives the number of rows that joined a chain. */
function indexBatch(machine: Machine, work: Indexing, action: IndexAction, place: number): number {
  const { kernels } = machine;
  const { keys, table, batches, first } = work;
  const rows = rowsOf(machine, batches[place]);
  const arena = new Arena(work.scratch);
  const batch = placeBatch(machine, batches[place], rows, arena);
  const [refs, items] = [arena.take(itemBytes(rows)), arena.take(itemBytes(rows))];
  kernels.listConsecutive(refs, (1 + first + place) * 2 ** table.slices.rowBits, rows);
  clearNullKeys(machine, keys, batch, refs);
  if (action === "note") {
    const { values } = readColumn(machine, batches[place], keys[0].column);
    kernels.noteDenseKeys(table.index, values, keys[0].storage, refs, rows);
    return 0;
  }
  locate(machine, table, keys, batch, items);
  return (table.isDense ? kernels.insertDenseRows : kernels.insertHashedRows)(table.index, items, refs, rows);
}

export const indexJob = defineJob("join index", (machine, work: Indexing): number => {
  const { kernels } = machine;
  let chained = 0;
  for (const { address, size } of work.pages.slice(...shareOf(work.pages.length, work)))
    kernels.fillBytes(address, 0, size);
  for (const action of work.actions) {
    if (action === "rank" && work.part === 0) kernels.rankDenseKeys(work.table.index);
    if (action === "note" || action === "insert")
      chained += total(work.batches.keys(), (place) => indexBatch(machine, work, action, place));
  }
  return chained;
});

/** Writes for each row of a batch the link to the first build row that it may match, or 0. */
export function findChains(
  machine: Machine,
  table: TableView,
  keys: readonly JoinKeyColumn[],
  probe: SliceTable,
  links: number,
): void {
  locate(machine, table, keys, probe, links);
  if (table.isDense) machine.kernels.findDenseRows(table.index, links, probe.rows);
  else machine.kernels.findHashedRows(table.index, links, probe.rows);
  clearNullKeys(machine, keys, probe, links);
}

/** Each gather visits every slice. */
const MOST_SLICES = 1 << 14;
/** For a slice's place and a row's in that. A link keeps the last bit for itself. */
const REF_BITS = 31;
/** Positions in an index are 32 bits, and so is a key's distance from the least. */
const INDEX_LIMITS = { bytes: 2 * GiB, keys: 2 ** 31 };
/** A dense index is so much faster that it is chosen even where it is larger, up to this size. */
const SPARSE_INDEX = { bytes: 2 * MiB, bytesPerRow: 1024, partOfRoom: 1 / 8 };
/** And it does without its bits, if that makes it no more than this much larger. */
const WORTH_AN_ARRAY = 1.25;
const ROWS_PER_JOB = { least: 1 << 15, most: 1 << 19 };
/** These take less time than a message to a worker. */
const ROWS_NOT_WORTH_A_JOB = 1 << 11;

/** See `JoinIndex` in the kernels. Only a dense one has a least key. */
interface IndexLayout {
  readonly least?: bigint;
  readonly size: number;
  readonly heads: number;
  readonly bytes: number;
}

function layoutOf({ shape, ranges }: JoinMemory, side: JoinSide, rows: number, spareBytes = 0): IndexLayout {
  const hashed = { size: hashedIndexBytes(rows) / BUCKET_SIZE, heads: 0, bytes: hashedIndexBytes(rows) };
  const range = shape[side].keys.length === 1 ? ranges[side].of(0) : undefined;
  if (range === undefined) return hashed;
  const size = Math.max(Number(range.greatest - range.least), 0) + 2;
  const heads = Math.ceil(size / DENSE_WORD_KEYS) * DENSE_WORD_SIZE;
  const [asArray, ranked] = [size * REF_BYTES, heads + (rows + 1) * REF_BYTES];
  const dense = asArray <= ranked * WORTH_AN_ARRAY ? { heads: 0, bytes: asArray } : { heads, bytes: ranked };
  const pays = size < INDEX_LIMITS.keys && dense.bytes <= Math.max(hashed.bytes, spareBytes);
  return pays ? { least: range.least, size, ...dense } : hashed;
}

/** What a table of some of a side's rows takes. */
export function tableBytes(memory: JoinMemory, side: JoinSide, { rows, bytes }: Size): number {
  return rows && bytes + rows * REF_BYTES + layoutOf(memory, side, rows).bytes;
}

/** An index of a set's rows, all of which are in memory and stay there until it is released. */
export class JoinTable {
  readonly side: JoinSide;
  readonly rows: number;
  /** No shrink has anything to gain from it. */
  readonly isInMinimum: boolean;
  /** Set once it has been built. */
  view: TableView | "empty" | undefined;
  readonly #memory: JoinMemory;
  readonly #batches: readonly Batch[];
  readonly #blocks: Readonly<Record<"directory" | "scratch" | "pages" | "links", readonly Block[]>>;
  readonly #layout: IndexLayout;

  private constructor(
    memory: JoinMemory,
    side: JoinSide,
    set: RowSet,
    layout: IndexLayout,
    blocks: readonly Block[][],
  ) {
    const [directory, scratch, pages, links] = blocks;
    this.side = side;
    this.rows = set.rows;
    this.isInMinimum = [...set.held.map(({ block }) => block), ...blocks.flat()].every(
      (block) => block.fromMinimum,
    );
    this.#memory = memory;
    this.#batches = [...set.held];
    this.#blocks = { directory, scratch, pages, links };
    this.#layout = layout;
  }

  /** Reserves all that it takes, so that building it cannot fail. The index lies in pages, and needs no large gap. */
  static tryCreate(memory: JoinMemory, side: JoinSide, set: RowSet, room: number): JoinTable | undefined {
    const { sizes } = memory;
    const { rows, held } = set;
    const pageBytes = 2 ** sizes.pageBits;
    const isLeast = isOnePiece(memory, set);
    const spare = Math.min(
      SPARSE_INDEX.bytes,
      rows * SPARSE_INDEX.bytesPerRow,
      room * SPARSE_INDEX.partOfRoom,
    );
    const layout = layoutOf(memory, side, rows, isLeast ? pageBytes : spare);
    if (rows === 0) return new JoinTable(memory, side, set, layout, [[], [], [], []]);
    if (held.length > MOST_SLICES || layout.bytes > INDEX_LIMITS.bytes) return undefined;
    const longest = Math.max(...held.map((batch) => batch.rows));
    if (bitsFor(held.length + 1) + bitsFor(longest) > REF_BITS) return undefined;
    const pages = Math.ceil(layout.bytes / pageBytes);
    const threads = Math.min(Math.ceil(rows / ROWS_PER_JOB.least), sizes.tasks, held.length);
    const wanted = [
      [sizes.directoryBytes(held.length + 1, pages)],
      new Array<number>(threads).fill(indexingBytes(longest)),
      Array.from({ length: pages }, (_, page) => Math.min(pageBytes, layout.bytes - page * pageBytes)),
      held.map((batch) => itemBytes(batch.rows)),
    ];
    const blocks = memory.tryReserveAll(wanted.flat(), isLeast);
    return (
      blocks &&
      new JoinTable(
        memory,
        side,
        set,
        layout,
        wanted.map(({ length }) => blocks.splice(0, length)),
      )
    );
  }

  async build(): Promise<void> {
    const table = this.rows > 0 ? this.#writeDirectory() : "empty";
    if (table !== "empty") {
      const { scratch, links } = this.#blocks;
      const actions: IndexAction[] = this.#layout.heads
        ? ["clear", "note", "rank", "insert"]
        : ["clear", "insert"];
      const [{ keys }, pages] = [
        this.#memory.shape[this.side],
        this.#blocks.pages.map(({ extent }) => extent),
      ];
      let chained = 0;
      for (const stage of scratch.length === 1 ? [actions] : actions.map((action) => [action]))
        chained += await this.visit(indexJob, {
          table,
          keys,
          actions: stage,
          pages: stage[0] === "clear" ? pages : [],
        });
      if (chained === 0) for (const block of links) block.release();
    }
    this.view = table;
  }

  /** Runs a job for each part of the batches, and gives the sum of the results. */
  async visit<Input>(job: Job<Input & TablePart, number>, input: Input, threads = Infinity): Promise<number> {
    const { scope } = this.#memory.context;
    const scratches = this.#blocks.scratch.slice(0, threads);
    const parts = scratches.length * Math.ceil(this.rows / scratches.length / ROWS_PER_JOB.most);
    let [next, sum] = [0, 0];
    const running = scratches.map(async ({ extent: scratch }) => {
      while (next < parts) {
        const part = next++;
        const [first, end] = shareOf(this.#batches.length, { part, parts });
        const batches = this.#batches.slice(first, end).map(({ block }) => block.address);
        const work = { part, parts, first, batches, scratch, ...input };
        const result =
          this.rows <= ROWS_NOT_WORTH_A_JOB ? job.run(scope.machine, work) : await scope.run(job, work);
        sum += result;
      }
    });
    await Promise.all(running);
    return sum;
  }

  release(): void {
    for (const block of Object.values(this.#blocks).flat()) block.release();
  }

  /** Writes what kernels read of it. After its slices' sources there is room for those of every task. */
  #writeDirectory(): TableView {
    const { context, shape, sizes, nullRow } = this.#memory;
    const { machine } = context.scope;
    const [batches, { directory, pages, links }, { least, size, heads }] = [
      this.#batches,
      this.#blocks,
      this.#layout,
    ];
    const { unpaired, storages } = shape[this.side];
    const arena = new Arena(directory[0]);
    const index = arena.take(JOIN_INDEX_SIZE);
    const pageList = arena.take(pages.length * REF_BYTES);
    for (const [page, { address }] of pages.entries()) machine.setU32(pageList + page * REF_BYTES, address);
    const notes = arena.take((batches.length + 1) * NOTES_SIZE);
    for (const [place, { block }] of batches.entries()) {
      const note = notes + (place + 1) * NOTES_SIZE;
      machine.setU32(note + NOTES_LINKS, links[place].address);
      if (unpaired)
        machine.setU32(note + NOTES_MARKS, readColumn(machine, block.address, storages.length - 1).values);
    }
    const rest = batches.map(({ block, rows }) => ({ batch: block.address, start: 0, end: rows }));
    // A row of nulls has every gather look for nulls, so only an outer join has one.
    const hasNullRow = shape.givesPairs && shape[otherSide(this.side)].unpaired !== undefined;
    const first = { batch: hasNullRow ? nullRow : rest[0].batch, start: 0, end: Number(hasNullRow) };
    const slices = placeSlices(machine, packSlices([first, ...rest]), arena);
    machine.kernels.setUpJoinIndex(
      index,
      size,
      heads,
      pageList,
      sizes.pageBits,
      notes,
      slices.rowBits,
      least ?? 0n,
    );
    return { index, isDense: least !== undefined, slices };
  }
}
