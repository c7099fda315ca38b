import { type Batch, readColumn } from "../../columns/batch.ts";
import { bitsFor, packSlices, placeSlices, REF_BYTES } from "../../columns/selection.ts";
import {
  BUCKET_SIZE,
  DENSE_WORD_KEYS,
  DENSE_WORD_SIZE,
  JOIN_INDEX_SIZE,
  NOTES_LINKS,
  NOTES_MARKS,
  NOTES_SIZE,
} from "../../kernels/layout/operators.ts";
import type { Block } from "../../memory/free-list.ts";
import { Arena, GiB, MiB, total } from "../../memory/sizes.ts";
import type { Job } from "../../runtime/job.ts";
import type { Input } from "../operator.ts";
import type { Collector } from "./collector.ts";
import { type IndexAction, indexJob, type Stretch, shareOf, type TableView } from "./matcher.ts";
import type { JoinMemory } from "./memory.ts";
import { hashedIndexBytes, indexingBytes, itemBytes } from "./memory.ts";
import { RowSet, type Size } from "./row-set.ts";
import {
  type BySide,
  bySide,
  givesMatched,
  givesUnmatched,
  type JoinShape,
  otherSide,
  SIDES,
  type Side,
} from "./shape.ts";

/** One of a join's inputs, while it has rows to give. */
export interface LiveInput {
  readonly input: Input;
  readonly estimatedBytes: number;
  /** Set once it has been begun, other than for a probe. */
  collector?: Collector;
}

/** Rows of both sides that have yet to meet. A join starts as one pairing, and breaks up those that do not fit. */
export interface Pairing extends BySide<RowSet> {
  readonly live: Partial<Record<Side, LiveInput | undefined>>;
  /** For a side whose rows must meet further rows afterwards: where they go, with their marks. */
  readonly carry: Partial<BySide<RowSet>>;
  /** How often its rows have been partitioned. */
  readonly depth: number;
  /** Unset once partitioning has stopped making it smaller, as with one hot key. */
  readonly maySplit: boolean;
  /** The part of the budget that its table may take. It falls when tables are evicted before they pay off. */
  readonly budgetPart: number;
  /** Some of its rows may have been matched already. */
  readonly hasMatches: boolean;
}

/** A partition that keeps this much of both sides is mostly one key, and splitting it again would not help. */
const NO_PROGRESS = 3 / 4;

export function isUnread({ live }: Pairing, side: Side): boolean {
  return live[side] !== undefined && live[side].collector === undefined;
}

/** One side is empty, and no row of the other can come out alone. */
export function isSettled(shape: JoinShape, pairing: Pairing): boolean {
  const isEmpty = (side: Side): boolean => pairing[side].rows === 0 && pairing.live[side] === undefined;
  const givesRows = (side: Side): boolean =>
    !isEmpty(side) && (givesUnmatched(shape[side]) || (givesMatched(shape[side]) && pairing.hasMatches));
  return SIDES.some((side) => isEmpty(otherSide(side)) && !givesRows(side));
}

export function buildSideOf(memory: JoinMemory, pairing: Pairing): Side {
  // A side that has been read whole comes first, and one that was paused for its size last.
  const rank = bySide((side) => (isUnread(pairing, side) ? 1 : pairing.live[side] ? 2 : 0));
  if (rank.left !== rank.right) return rank.left < rank.right ? "left" : "right";
  const bytes = bySide(
    (side) => pairing.live[side]?.estimatedBytes ?? tableBytes(memory, side, pairing[side]),
  );
  return bytes.left < bytes.right ? "left" : "right";
}

export function roomFor({ budget, sizes }: JoinMemory, { budgetPart }: Pairing): number {
  return Math.max(budget, sizes.windowBytes()) * budgetPart;
}

/** The minimum alone has room for a table of one piece. */
export function isOnePiece({ sizes }: JoinMemory, { held, pieces, rows }: RowSet): boolean {
  return held.length + pieces === 1 && rows <= sizes.pieceRows;
}

/** @param tables how many the side may take */
export function fits(memory: JoinMemory, pairing: Pairing, side: Side, tables = 1): boolean {
  const rows = pairing[side];
  return isOnePiece(memory, rows) || tableBytes(memory, side, rows) <= tables * roomFor(memory, pairing);
}

/**
 * Gives a pairing with as much of one side as makes a table, and one with the rest, to which the other side's rows go
 * on. Within an exclusive step.
 */
export async function splitOffChunk(
  memory: JoinMemory,
  whole: Pairing,
  side: Side,
): Promise<[Pairing, Pairing]> {
  const other = otherSide(side);
  const hasMarks = memory.shape[other].singles !== undefined;
  for (const each of SIDES) await whole[each].spill();
  const room = roomFor(memory, whole);
  const chunk = new RowSet(whole[side].store).absorb(
    whole[side],
    (taken) => taken.pieces === 1 || tableBytes(memory, side, taken) <= room,
  );
  const next = hasMarks ? new RowSet(whole[other].store) : whole[other].copy();
  const carry = hasMarks ? { ...whole.carry, [other]: next } : whole.carry;
  return [
    { ...whole, [side]: chunk, carry, hasMatches: true },
    { ...whole, [other]: next, hasMatches: true },
  ];
}

/** What is left once both sides have been partitioned. The first partition of a side has the rows that cannot match. */
export function pairPartitions(whole: Pairing, partitions: BySide<readonly RowSet[]>): Pairing[] {
  const rows = bySide((side) => total(partitions[side], ({ rows }) => rows));
  const matchless = SIDES.map((own) =>
    bySide((side) => (side === own ? partitions[side][0] : new RowSet(whole[side].store))),
  );
  const others = partitions.left.map((_, place) => bySide((side) => partitions[side][place])).slice(1);
  return [...matchless, ...others].map((sides) => ({
    ...whole,
    ...sides,
    live: {},
    depth: whole.depth + 1,
    maySplit: SIDES.some((side) => sides[side].rows < rows[side] * NO_PROGRESS),
  }));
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

function layoutOf({ shape, ranges }: JoinMemory, side: Side, rows: number, spareBytes = 0): IndexLayout {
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
export function tableBytes(memory: JoinMemory, side: Side, { rows, bytes }: Size): number {
  return rows && bytes + rows * REF_BYTES + layoutOf(memory, side, rows).bytes;
}

/** An index of a set's rows, all of which are in memory and stay there until it is released. */
export class Table {
  readonly side: Side;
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
    side: Side,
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
  static tryCreate(memory: JoinMemory, side: Side, set: RowSet, room: number): Table | undefined {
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
    if (rows === 0) return new Table(memory, side, set, layout, [[], [], [], []]);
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
      new Table(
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

  /** Runs a job for each stretch of the batches, and gives the sum of the results. */
  async visit<Input>(job: Job<Input & Stretch, number>, input: Input, threads = Infinity): Promise<number> {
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
    const { singles, storages } = shape[this.side];
    const arena = new Arena(directory[0]);
    const index = arena.take(JOIN_INDEX_SIZE);
    const pageList = arena.take(pages.length * REF_BYTES);
    for (const [page, { address }] of pages.entries()) machine.setU32(pageList + page * REF_BYTES, address);
    const notes = arena.take((batches.length + 1) * NOTES_SIZE);
    for (const [place, { block }] of batches.entries()) {
      const note = notes + (place + 1) * NOTES_SIZE;
      machine.setU32(note + NOTES_LINKS, links[place].address);
      if (singles)
        machine.setU32(note + NOTES_MARKS, readColumn(machine, block.address, storages.length - 1).values);
    }
    const rest = batches.map(({ block, rows }) => ({ batch: block.address, start: 0, end: rows }));
    // A row of nulls has every gather look for nulls, so only an outer join has one.
    const hasNullRow = shape.givesPairs && shape[otherSide(this.side)].singles !== undefined;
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
