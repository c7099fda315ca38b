import { readColumn } from "../../../columns/batch.ts";
import type { SelectedColumn, Selection } from "../../../columns/selection.ts";
import { placeBatch, REF_BYTES, type SliceTable, visitColumn } from "../../../columns/slices.ts";
import { Evaluator } from "../../../functions/evaluate/evaluator.ts";
import { filterRows } from "../../../functions/evaluate/filter-rows.ts";
import { WALK_LEFT_SOME, WALK_ROW, WALK_SIZE } from "../../../kernels/layout/join.ts";
import { U8 } from "../../../kernels/layout/storage.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { findChains, type TableView } from "../build/index-job.ts";
import { hashIsExact } from "../keys.ts";
import { type DecodedColumn, type JoinShape, otherSide, type Side } from "../shape.ts";
import { itemBytes } from "../sizes.ts";

/** A batch on its way past a table. Its scratch is its own until it is done. */
export interface Probe {
  readonly shape: JoinShape;
  readonly side: Side;
  readonly table: TableView;
  readonly batch: number;
  readonly marks: number;
  readonly rows: number;
  /** The most pairs that are listed at a time. */
  readonly capacity: number;
  readonly scratch: Extent;
}

/** Marks that are set sooner spare later rows their walk, so a join that only marks build rows takes short steps. */
const MARKING_STEP = { pairs: 1024, pairsPerSlice: 4 };

/** The steps from a probe row to its pairs: candidates, then equal keys, then the condition, then marks. */
export class Matcher {
  readonly #machine: Machine;
  readonly #probe: Probe;
  readonly #batch: SliceTable;
  readonly #markBatch: SliceTable;
  readonly #walk: number;
  readonly #links: number;
  /** For each pair. */
  readonly #rows: number;
  readonly #refs: number;
  readonly #rest: Extent;

  constructor(machine: Machine, probe: Probe) {
    const arena = new Arena(probe.scratch);
    this.#machine = machine;
    this.#probe = probe;
    this.#batch = placeBatch(machine, probe.batch, probe.rows, arena);
    this.#markBatch = placeBatch(machine, probe.marks, probe.rows, arena);
    this.#walk = arena.take(WALK_SIZE);
    this.#links = arena.take(itemBytes(probe.rows));
    this.#rows = arena.take(itemBytes(probe.capacity));
    this.#refs = arena.take(itemBytes(probe.capacity));
    this.#rest = arena.rest;
  }

  /** The row that the walk has reached. */
  get row(): number {
    return this.#machine.getU32(this.#walk + WALK_ROW);
  }

  /** Whether the walk left a row's chain unfinished because of the quota. */
  get leftSome(): boolean {
    return this.#machine.getU32(this.#walk + WALK_LEFT_SOME) !== 0;
  }

  findChains(): void {
    const { table, shape, side } = this.#probe;
    findChains(this.#machine, table, shape[side].keys, this.#batch, this.#links);
  }

  startWalk(): void {
    this.#machine.kernels.fillBytes(this.#walk, 0, WALK_SIZE);
  }

  /** Lists candidates after the first `listed` pairs, and gives their number. */
  listCandidates(listed: number, end: number, quota: number): number {
    const { kernels } = this.#machine;
    const { table, shape, side, capacity } = this.#probe;
    const walk = [table.index, this.#walk, this.#links, end] as const;
    const room = capacity - listed;
    if (shape.givesPairs || shape[side].singles) {
      return kernels.listJoinPairs(...walk, quota, ...this.#pairsFrom(listed), room);
    }
    const step = Math.max(MARKING_STEP.pairs, MARKING_STEP.pairsPerSlice * table.slices.count);
    return kernels.listUnmarkedPairs(...walk, ...this.#pairsFrom(listed), Math.min(room, step));
  }

  /** Gives the number of candidates that are left. */
  keepEqualKeys(listed: number, candidates: number): number {
    const { kernels } = this.#machine;
    const { table, shape, side, batch } = this.#probe;
    const { slices } = table;
    const [rows, refs] = this.#pairsFrom(listed);
    const { keys } = shape[side];
    const build = shape[otherSide(side)];
    let count = candidates;
    for (const [key, { column, storage, tree }] of table.isDense || hashIsExact(keys) ? [] : keys.entries()) {
      visitColumn(this.#machine, slices, build.keys[key].column, storage);
      count = kernels.keepEqualKeys(
        rows,
        refs,
        count,
        batch,
        column,
        storage,
        tree,
        slices.sources,
        slices.rowBits,
      );
    }
    return count;
  }

  /** Gives the number that are left. If it throws, they are as they were. `room` replaces the usual scratch. */
  keepByCondition(listed: number, candidates: number, room: Extent | undefined): number {
    const machine = this.#machine;
    const { condition } = this.#probe.shape;
    if (condition === undefined || candidates === 0) return candidates;
    const arena = new Arena(this.#rest);
    const places = arena.take(itemBytes(candidates));
    const evaluator = new Evaluator(machine, condition.program, condition, room ?? arena.rest);
    const count = filterRows(machine, evaluator, this.select(condition.columns, listed, candidates), places);
    machine.kernels.keepListedPairs(...this.#pairsFrom(listed), places, count);
    return count;
  }

  mark(listed: number, count: number): void {
    const { kernels } = this.#machine;
    const { table, shape, side } = this.#probe;
    const [rows, refs] = this.#pairsFrom(listed);
    if (shape[side].singles)
      kernels.markProbeRows(this.#marks, shape.givesPairs ? 0 : this.#links, rows, count);
    if (shape[otherSide(side)].singles) kernels.markBuildRows(table.index, refs, count);
  }

  /** Walks on, pairing the rows that are `wanted` with the row of nulls. Gives their number. */
  listSingles(listed: number, end: number, wanted: number): number {
    const { kernels } = this.#machine;
    const [rows, refs] = this.#pairsFrom(listed);
    const count = kernels.listRowsByMark(
      rows,
      this.#walk,
      this.#marks,
      end,
      wanted,
      this.#probe.capacity - listed,
    );
    kernels.fillBytes(refs, 0, count * REF_BYTES);
    return count;
  }

  /** Moves `count` pairs to the front. */
  shiftPairs(from: number, count: number): void {
    for (const list of [this.#rows, this.#refs]) {
      this.#machine.kernels.copyBytes(list, list + from * REF_BYTES, count * REF_BYTES);
    }
  }

  select(columns: readonly DecodedColumn[], from: number, count: number): Selection {
    const { shape, side, table, batch, marks } = this.#probe;
    const [rows, refs] = this.#pairsFrom(from);
    // Where each row has one match, as with a foreign key, its columns are copied whole.
    const isRange = this.#machine.kernels.areConsecutive(rows, count);
    const start = this.#machine.getU32(rows);
    const probed = isRange ? { batch, start } : { table: this.#batch, refs: rows };
    const marked = isRange ? { batch: marks, start } : { table: this.#markBatch, refs: rows };
    const select = ({ side: own, ...selected }: DecodedColumn): SelectedColumn => {
      const { storages } = shape[own];
      if (selected.column === storages.length) return { storage: U8, ...selected, ...marked };
      const source = own === side ? probed : { table: table.slices, refs };
      return { storage: storages[selected.column], ...selected, ...source };
    };
    return { rows: count, columns: columns.map(select) };
  }

  get #marks(): number {
    const { marks, shape, side } = this.#probe;
    return readColumn(this.#machine, marks, shape[side].storages.length).values;
  }

  #pairsFrom(pair: number): [rows: number, refs: number] {
    return [this.#rows + pair * REF_BYTES, this.#refs + pair * REF_BYTES];
  }
}
