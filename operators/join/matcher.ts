// Probes a table with one batch: lists candidate pairs, checks their keys a column at a time, applies any further
// condition, and sets marks. A join without pairs leaves a chain at the first match, or cuts marked rows out of it,
// and so stays linear on a hot key.

import { readColumn } from "../../columns/batch.ts";
import {
  placeBatch,
  REF_BYTES,
  type SelectedColumn,
  type Selection,
  type SliceTable,
  selectRange,
  visitColumn,
} from "../../columns/selection.ts";
import { type Evaluators, filterRows } from "../../functions/evaluate/evaluator.ts";
import { MARKED, UNMARKED, WALK_LEFT_SOME, WALK_ROW, WALK_SIZE } from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { hashIsExact } from "./keys.ts";
import { itemBytes } from "./memory.ts";
import {
  type DecodedColumn,
  givesMatched,
  givesUnmatched,
  type JoinShape,
  type JoinSide,
  otherSide,
} from "./shape.ts";
import { findChains, type TableView } from "./table.ts";

/** A batch on its way past a table. */
interface Probe {
  readonly shape: JoinShape;
  readonly side: JoinSide;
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
  #stage: "pairs" | "unpaired" | "listed";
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
    this.#stage = table.slices.count > 1 ? "pairs" : "unpaired";
    if (this.#stage === "pairs") findChains(machine, table, shape[side].keys, this.#batch, this.#links);
    this.#startWalk();
    // Where one match settles a row, each walk takes twice as many candidates for the rows that are left.
    if (!shape.givesPairs && shape[side].unpaired) this.#quota = 1;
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
    if (this.#stage === "unpaired") this.#listUnpaired();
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
    if (shape[side].unpaired)
      kernels.markProbeRows(this.#marks, shape.givesPairs ? 0 : this.#links, rows, matches);
    if (shape[otherSide(side)].unpaired) kernels.markBuildRows(table.index, refs, matches);
    if (shape.givesPairs) this.#listed += matches;
    if (this.#row >= this.#end) {
      if (this.#machine.getU32(this.#walk + WALK_LEFT_SOME))
        this.#quota = Math.min(2 * this.#quota, NO_QUOTA);
      else this.#stage = "unpaired";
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
    if (shape.givesPairs || shape[side].unpaired)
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
  #listUnpaired(): void {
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
