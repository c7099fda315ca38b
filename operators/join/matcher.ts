import { readColumn, rowsOf } from "../../columns/batch.ts";
import {
  placeBatch,
  REF_BYTES,
  type SelectedColumn,
  type Selection,
  type SliceTable,
  selectRange,
  sliceAt,
  visitColumn,
} from "../../columns/selection.ts";
import { type Evaluators, filterRows } from "../../functions/evaluate/evaluator.ts";
import { MARKED, UNMARKED, WALK_LEFT_SOME, WALK_ROW, WALK_SIZE } from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import { clearNullKeys, hashIsExact, hashKeys } from "./keys.ts";
import { itemBytes } from "./memory.ts";
import {
  type DecodedColumn,
  givesMatched,
  givesUnmatched,
  type JoinKey,
  type JoinShape,
  otherSide,
  type Side,
} from "./shape.ts";

/** What tasks know of a table of build rows. */
export interface TableView {
  /** The address of its `JoinIndex`. */
  readonly index: number;
  readonly isDense: boolean;
  /** The first has no row of the input. In an outer join it has a row of nulls, which ref 0 then names. */
  readonly slices: SliceTable;
}

/** One job's part of a table. Others do the same for the rest meanwhile. */
export interface Stretch {
  readonly part: number;
  readonly parts: number;
  readonly batches: readonly number[];
  /** The place of the first of those among the table's. */
  readonly first: number;
  readonly scratch: Extent;
}

/** A dense index with bits has all its keys noted, and is then ranked, before any row is inserted. */
export type IndexAction = "clear" | "note" | "rank" | "insert";

interface Indexing extends Stretch {
  readonly table: TableView;
  readonly keys: readonly JoinKey[];
  readonly actions: readonly IndexAction[];
  /** Those to clear. */
  readonly pages: readonly Extent[];
}

export function shareOf(length: number, { part, parts }: Pick<Stretch, "part" | "parts">): [number, number] {
  return [Math.floor((length * part) / parts), Math.floor((length * (part + 1)) / parts)];
}

/** Writes for each row of a batch what its key is looked up by: the place of its head, or its hash. */
function locate(
  machine: Machine,
  table: TableView,
  keys: readonly JoinKey[],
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
function findChains(
  machine: Machine,
  table: TableView,
  keys: readonly JoinKey[],
  probe: SliceTable,
  links: number,
): void {
  locate(machine, table, keys, probe, links);
  if (table.isDense) machine.kernels.findDenseRows(table.index, links, probe.rows);
  else machine.kernels.findHashedRows(table.index, links, probe.rows);
  clearNullKeys(machine, keys, probe, links);
}

/** A batch on its way past a table. */
interface Probe {
  readonly shape: JoinShape;
  readonly side: Side;
  readonly table: TableView;
  readonly batch: number;
  readonly rows: number;
  /** The most pairs that are listed at a time. */
  readonly capacity: number;
  readonly scratch: Extent;
  readonly evaluators: Evaluators;
  /** No further build rows will come, so a row without a match has none. */
  readonly isLast: boolean;
}

/** A step stops after this many, so that a shrink or an abort never waits long. */
const CANDIDATES_PER_STEP = 1 << 19;
/** Listing on for less than the rest is not worth a step. */
const FULL_ENOUGH = 7 / 8;
const NO_QUOTA = 1 << 30;
/** Marks that are set sooner spare later rows their walk, so a join that only marks build rows takes short steps. */
const MARKING_STEP = { pairs: 1024, pairsPerSlice: 4 };

/** The steps from a probe row to its pairs: candidates, then equal keys, then the condition, then marks. */
export class Matcher {
  readonly #machine: Machine;
  readonly #probe: Probe;
  readonly #batch: SliceTable;
  readonly #walk: number;
  readonly #links: number;
  /** For each pair. */
  readonly #rows: number;
  readonly #refs: number;
  readonly #rest: Extent;
  #stage: "pairs" | "singles" | "listed";
  /** Rows from here on are left out. */
  #end: number;
  /** The most candidates that one walk takes for a row. */
  #quota = NO_QUOTA;
  /** Pairs that are listed, and how many of them have been given out. */
  #listed = 0;
  #given = 0;
  /** Pairs after those, on which the condition has yet to be tried. */
  #unchecked = 0;

  constructor(machine: Machine, probe: Probe) {
    const { table, shape, side } = probe;
    const arena = new Arena(probe.scratch);
    this.#machine = machine;
    this.#probe = probe;
    this.#batch = placeBatch(machine, probe.batch, probe.rows, arena);
    this.#walk = arena.take(WALK_SIZE);
    this.#links = arena.take(itemBytes(Math.max(probe.rows, probe.capacity)));
    this.#rows = arena.take(itemBytes(probe.capacity));
    this.#refs = arena.take(itemBytes(probe.capacity));
    this.#rest = arena.rest;
    this.#end = probe.rows;
    this.#stage = table.slices.count > 1 ? "pairs" : "singles";
    if (this.#stage === "pairs") findChains(machine, table, shape[side].keys, this.#batch, this.#links);
    this.#startWalk();
    // Where one match settles a row, each walk takes twice as many candidates for the rows that are left.
    if (!shape.givesPairs && shape[side].singles) this.#quota = 1;
  }

  get isDone(): boolean {
    return this.#stage === "listed" && this.#listed === this.#given;
  }

  /**
   * The next rows of the output, which may be none yet. It throws `HeapTooSmall` if the condition needs more room,
   * and can then be called again.
   *
   * @param conditionRoom replaces the usual scratch
   */
  peek(conditionRoom: Extent | undefined): Selection {
    const { shape, capacity } = this.#probe;
    this.#listed -= this.#given;
    for (const list of this.#given > 0 ? [this.#rows, this.#refs] : [])
      this.#machine.kernels.copyBytes(
        list,
        list + this.#given * REF_BYTES,
        (this.#listed + this.#unchecked) * REF_BYTES,
      );
    this.#given = 0;
    let effort = CANDIDATES_PER_STEP;
    while (this.#stage === "pairs" && this.#listed < capacity * FULL_ENOUGH && effort > 0)
      effort -= this.#listPairs(conditionRoom);
    if (this.#stage === "singles") this.#listSingles();
    return this.#listed > 0 ? this.#select(shape.output, 0, this.#listed) : { rows: 0, columns: [] };
  }

  pass(rows: number): void {
    this.#given += rows;
  }

  /** Leaves out the rows after the one that it has reached, none of which has been in any output. Gives those. */
  cutShort(): Selection {
    const { shape, side, batch, rows } = this.#probe;
    if (this.#stage === "pairs") this.#end = Math.min(this.#row + 1, this.#end);
    return selectRange({ batch, start: this.#end, end: rows }, shape[side].storages);
  }

  /** Once it is done: the rows that must meet further build rows. In a join without pairs, a match settles a row. */
  unsettled(): Selection {
    const { shape, side, batch } = this.#probe;
    const { storages } = shape[side];
    if (shape.givesPairs) return selectRange({ batch, start: 0, end: this.#end }, storages);
    const [table, refs] = [this.#batch, this.#rows];
    this.#startWalk();
    const rows = this.#machine.kernels.listRowsByMark(
      refs,
      this.#walk,
      this.#marks,
      this.#end,
      UNMARKED,
      this.#end,
    );
    return { rows, columns: storages.map((storage, column) => ({ column, storage, table, refs })) };
  }

  /** The row that the walk has reached. */
  get #row(): number {
    return this.#machine.getU32(this.#walk + WALK_ROW);
  }

  get #marks(): number {
    const { batch, shape, side } = this.#probe;
    return readColumn(this.#machine, batch, shape[side].storages.length - 1).values;
  }

  #startWalk(): void {
    this.#machine.kernels.fillBytes(this.#walk, 0, WALK_SIZE);
  }

  #pairsFrom(pair: number): [rows: number, refs: number] {
    return [this.#rows + pair * REF_BYTES, this.#refs + pair * REF_BYTES];
  }

  /** Gives the number of candidates. */
  #listPairs(conditionRoom: Extent | undefined): number {
    const { kernels } = this.#machine;
    const { table, shape, side } = this.#probe;
    const [rows, refs] = this.#pairsFrom(this.#listed);
    const candidates = this.#unchecked || this.#listCandidates();
    this.#unchecked = this.#keepEqualKeys(candidates);
    const matches = this.#keepByCondition(conditionRoom);
    this.#unchecked = 0;
    if (shape[side].singles)
      kernels.markProbeRows(this.#marks, shape.givesPairs ? 0 : this.#links, rows, matches);
    if (shape[otherSide(side)].singles) kernels.markBuildRows(table.index, refs, matches);
    if (shape.givesPairs) this.#listed += matches;
    if (this.#row >= this.#end) {
      if (this.#machine.getU32(this.#walk + WALK_LEFT_SOME))
        this.#quota = Math.min(2 * this.#quota, NO_QUOTA);
      else this.#stage = "singles";
      this.#startWalk();
    }
    return candidates;
  }

  #listCandidates(): number {
    const { kernels } = this.#machine;
    const { table, shape, side, capacity } = this.#probe;
    const walk = [table.index, this.#walk, this.#links, this.#end] as const;
    const to = this.#pairsFrom(this.#listed);
    const room = capacity - this.#listed;
    if (shape.givesPairs || shape[side].singles)
      return kernels.listJoinPairs(...walk, this.#quota, ...to, room);
    const step = Math.max(MARKING_STEP.pairs, MARKING_STEP.pairsPerSlice * table.slices.count);
    return kernels.listUnmarkedPairs(...walk, ...to, Math.min(room, step));
  }

  /** Gives the number of candidates that are left. */
  #keepEqualKeys(candidates: number): number {
    const {
      table: { slices, isDense },
      shape,
      side,
      batch,
    } = this.#probe;
    const [rows, refs] = this.#pairsFrom(this.#listed);
    const { keys } = shape[side];
    let count = candidates;
    for (const [key, { column, storage, tree }] of isDense || hashIsExact(keys) ? [] : keys.entries()) {
      visitColumn(this.#machine, slices, shape[otherSide(side)].keys[key].column, storage);
      // biome-ignore format: the pairs, the probe side's column, and the build side's
      count = this.#machine.kernels.keepEqualKeys(
        rows, refs, count,
        batch, column, storage, tree,
        slices.sources, slices.rowBits,
      );
    }
    return count;
  }

  /** Gives the number of unchecked pairs that are left. If it throws, they are as they were. */
  #keepByCondition(room: Extent | undefined): number {
    const [machine, candidates] = [this.#machine, this.#unchecked];
    const {
      shape: { condition },
      capacity,
      evaluators,
    } = this.#probe;
    if (condition === undefined || candidates === 0) return candidates;
    const arena = new Arena(this.#rest);
    const places = arena.take(itemBytes(capacity));
    const evaluator = evaluators.prepare(condition.program, condition, room ?? arena.rest, candidates);
    const count = filterRows(
      machine,
      evaluator,
      this.#select(condition.columns, this.#listed, candidates),
      places,
    );
    machine.kernels.keepListedPairs(...this.#pairsFrom(this.#listed), places, count);
    return count;
  }

  /** Pairs the rows that come out alone with the row of nulls. */
  #listSingles(): void {
    const { kernels } = this.#machine;
    const { shape, side, isLast, capacity } = this.#probe;
    const due =
      (givesMatched(shape[side]) ? MARKED : 0) | (givesUnmatched(shape[side]) && isLast ? UNMARKED : 0);
    const [rows, refs] = this.#pairsFrom(this.#listed);
    const count =
      due && kernels.listRowsByMark(rows, this.#walk, this.#marks, this.#end, due, capacity - this.#listed);
    kernels.fillBytes(refs, 0, count * REF_BYTES);
    this.#listed += count;
    if (!due || this.#row >= this.#end) this.#stage = "listed";
  }

  #select(columns: readonly DecodedColumn[], from: number, count: number): Selection {
    const { shape, side, table, batch } = this.#probe;
    const [rows, refs] = this.#pairsFrom(from);
    // Where each row has one match, as with a foreign key, its columns are copied whole.
    const start = this.#machine.kernels.areConsecutive(rows, count) ? this.#machine.getU32(rows) : undefined;
    const select = ({ side: own, column, decode }: DecodedColumn): SelectedColumn => {
      const storage = shape[own].storages[column];
      if (own !== side) return { column, storage, decode, table: table.slices, refs };
      return start === undefined
        ? { column, storage, decode, table: this.#batch, refs: rows }
        : { column, storage, decode, batch, start };
    };
    return { rows: count, columns: columns.map(select) };
  }
}
