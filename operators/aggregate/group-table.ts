// A task's table of groups, which holds their keys and states as columns. It becomes a run once it is full.

import {
  batchBytesFor,
  bitmapBytes,
  type ColumnBuffers,
  fixedRowBytes,
  headerBytes,
  OFFSET_BYTES,
  offsetAt,
  readColumn,
  writeColumn,
} from "../../columns/batch.ts";
import { orderValuesInPlace } from "../../columns/gather.ts";
import {
  placeBatch,
  type SelectedColumn,
  type Selection,
  type Slice,
  type SliceTable,
  sliceTableBytes,
  visitColumn,
} from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import { type Picker, type Reducer, statesOf } from "../../functions/aggregate/reducers.ts";
import { BYTES, I64, U32, WRITE_SLACK } from "../../kernels/layout/batch.ts";
import { BY_WHOLE } from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { BY_HASH, HASH_COLUMN, HASH_STORAGE, orderingKeys, settleOrder } from "./find-groups.ts";
import { GroupIndex, type RowScratch } from "./group-index.ts";
import { type AggregateSpec, accumulate, countRows, settleSums } from "./reduction.ts";

/** See `settleSums`. */
const MOST_ROWS = 2 ** 31;
/** It is full once it has to take the rows of a batch in steps of less than this part of its capacity. */
const LEAST_STEP = 1 / 32;
/** The room for strings beyond their mean length so far. */
const STRING_HEADROOM = 1.1;

interface ColumnPlan {
  /** In the table's batch. The first is left for the hashes, and the keys follow. */
  readonly place: number;
  readonly storage: Storage;
  /** The column of the input whose values it keeps. Any other starts as zeros. */
  readonly source: number | undefined;
  /** It holds the strings that have been picked, in turn, and the next column says which is each group's. */
  readonly isLog: boolean;
}

interface Column extends ColumnPlan, ColumnBuffers {
  /** What `validity` becomes with the first null. */
  readonly bitmap: number;
  validity: number;
  /** For its strings. */
  readonly room: number;
  /** Of a log. */
  rows: number;
  /** A count of values that has met no null is left to the count of rows. */
  countsRows: boolean;
}

/** The columns that an aggregate's tables have. */
export class TablePlan {
  readonly spec: AggregateSpec;
  readonly columns: ColumnPlan[] = [];
  /** For each reducer, the indices of its columns. */
  readonly states: readonly number[][];
  readonly rowCounts: number | undefined;
  /** What a table takes besides its groups. */
  readonly emptyBytes: number;
  /** What the index takes for each group. */
  indexBytes = GroupIndex.GROUP_BYTES.toSort;
  readonly #fixedBytes: number;

  constructor(spec: AggregateSpec) {
    const { keys, reducers } = spec.input;
    const add = (storage: Storage, source?: number, isLog = false): number =>
      this.columns.push({ place: this.columns.length + 1, storage, source, isLog }) - 1;
    for (const { storage, column } of keys) add(storage, column);
    const counts = reducers.some(({ kind }) => kind === "count rows" || kind === "count values");
    this.spec = spec;
    this.rowCounts = counts ? add(I64) : undefined;
    this.states = reducers.map((reducer) => {
      if (reducer.kind === "count rows") return [];
      if (reducer.kind !== "pick") return statesOf(reducer).map((storage) => add(storage));
      const { storage, column } = reducer;
      return storage === BYTES ? [add(BYTES, column, true), add(U32)] : [add(storage, column)];
    });
    const storages = this.columns.map(({ storage }) => storage);
    const forStrings = total(
      storages,
      (storage) => Number(storage === BYTES) * (WRITE_SLACK + sliceTableBytes(1)),
    );
    this.emptyBytes =
      batchBytesFor([HASH_STORAGE, ...storages], 1) + forStrings + GroupIndex.bytes(keys.length);
    this.#fixedBytes = fixedRowBytes(storages);
  }

  /** @param lengths for each column, what its strings take for each group */
  groupBytes(lengths: readonly number[]): number {
    return this.#fixedBytes + this.indexBytes + total(lengths, Number);
  }

  capacity(bytes: number, lengths: readonly number[]): number {
    return Math.floor((bytes - this.emptyBytes) / this.groupBytes(lengths));
  }
}

/** Keeps the keys and states of groups in one block, and folds batches into them. */
export class AggregateTable {
  readonly extent: Extent;
  readonly #machine: Machine;
  readonly #plan: TablePlan;
  readonly #scratch: RowScratch;
  readonly #capacity: number;
  readonly #batch: number;
  readonly #columns: readonly Column[];
  /** Those of the input's values, and those of them that are strings. */
  readonly #copies: readonly (Column & { source: number })[];
  readonly #strings: readonly (Column & { source: number })[];
  /** For each reducer, the addresses of its states. */
  readonly #states: readonly number[][];
  readonly #index: GroupIndex;
  readonly #rest: Extent;
  #rows = 0;
  /** How often a row has come back to a group from an earlier batch, and how often one could have. */
  #returns = 0;
  #chances = 0;

  /** The extent must have a capacity of 1 or more. */
  constructor(
    machine: Machine,
    plan: TablePlan,
    scratch: RowScratch,
    extent: Extent,
    lengths: readonly number[],
  ) {
    const arena = new Arena(extent);
    const capacity = plan.capacity(extent.size, lengths);
    this.extent = extent;
    this.#machine = machine;
    this.#plan = plan;
    this.#scratch = scratch;
    this.#capacity = capacity;
    this.#batch = arena.take(headerBytes(1 + plan.columns.length));
    this.#columns = plan.columns.map(({ place, storage, source, isLog }, index) => {
      const isString = storage === BYTES;
      const room = Math.floor(capacity * lengths[index]);
      // A log has a null before its strings.
      const bitmap = source === undefined ? 0 : arena.take(bitmapBytes(capacity + 1));
      const offsets = isString ? arena.take((capacity + 2) * OFFSET_BYTES) : 0;
      const values = arena.take(isString ? room + WRITE_SLACK : capacity * widthOf(storage));
      const buffers = { bitmap, validity: 0, offsets, values };
      const column = {
        place,
        storage,
        source,
        isLog,
        room,
        rows: Number(isLog),
        countsRows: true,
        ...buffers,
      };
      writeColumn(machine, this.#batch, place, column);
      if (isString) machine.kernels.fillBytes(offsets, 0, 2 * OFFSET_BYTES);
      if (isLog) this.#allowNulls(column);
      if (isLog) machine.view.setUint8(bitmap, 0xfe);
      return column;
    });
    this.#copies = this.#columns.filter(
      (column): column is Column & { source: number } => column.bitmap !== 0,
    );
    this.#strings = this.#copies.filter(({ storage }) => storage === BYTES);
    this.#states = plan.states.map((indices) => indices.map((index) => this.#columns[index].values));
    this.#index = new GroupIndex(machine, plan.spec, scratch, this.#batch, capacity, plan.indexBytes, arena);
    this.#rest = arena.rest;
  }

  /** How much of its capacity it uses. A log may use more than the groups do. */
  get used(): number {
    let used = this.#index.count;
    for (const { rows } of this.#strings) used = Math.max(used, rows - 1);
    return used;
  }

  /** How many groups the input seems to have, if it comes in no order. Infinite if rows do not come back to them. */
  get expectedGroups(): number {
    return this.#returns > 0 ? this.#chances / this.#returns : Infinity;
  }

  /** For each of a plan's columns, what its strings may take for each group, going by these rows and a table. */
  static lengths(
    machine: Machine,
    plan: TablePlan,
    { batch, start, end }: Slice,
    table?: AggregateTable,
  ): number[] {
    return plan.columns.map(({ storage, source }, index) => {
      if (storage !== BYTES || source === undefined) return 0;
      const { offsets } = readColumn(machine, batch, source);
      const coming = (offsetAt(machine, offsets, end) - offsetAt(machine, offsets, start)) / (end - start);
      const kept = table ? table.#bytesOf(table.#columns[index]) / Math.max(table.used, 1) : 0;
      return Math.max(coming, kept) * STRING_HEADROOM;
    });
  }

  /** How many of these rows it can take in its next step. 0 if it is full. */
  roomFor(batch: number, start: number, end: number): number {
    const machine = this.#machine;
    const wanted = Math.min(end - start, this.#scratch.mostRows);
    let rows = Math.min(wanted, this.#capacity - this.used, MOST_ROWS - this.#rows);
    for (const column of this.#strings) {
      const { offsets } = readColumn(machine, batch, column.source);
      const last = offsetAt(machine, offsets, start) + column.room - this.#bytesOf(column);
      while (offsetAt(machine, offsets, start + rows) > last) rows >>= 1;
    }
    return this.#rows === 0 || rows >= Math.min(wanted, this.#capacity * LEAST_STEP) ? rows : 0;
  }

  /** @param table one slice of `batch`, for which it has room */
  add(batch: number, table: SliceTable): void {
    const machine = this.#machine;
    const { groups, hashes } = this.#scratch;
    const { spec, states, rowCounts } = this.#plan;
    const first = this.#index.count;
    for (const column of this.#copies)
      if (column.validity === 0 && readColumn(machine, batch, column.source).validity !== 0)
        this.#allowNulls(column);
    this.#index.find(table);
    const { count } = this.#index;
    if (count > first) this.#begin(table, first, count);

    const rows = { table, count, groups, spare: hashes };
    const counts = rowCounts === undefined ? 0 : this.#columns[rowCounts].values;
    for (let index = 0; index < states.length; index++) {
      const reducer = spec.input.reducers[index];
      if (reducer.kind === "count rows") continue;
      const column = this.#columns[states[index][0]];
      if (reducer.kind === "pick") {
        this.#pick(reducer, column, table, this.#states[index]);
        continue;
      }
      const mayHoldNulls = visitColumn(machine, table, reducer.column, reducer.storage);
      if (reducer.kind === "count values" && column.countsRows) {
        if (!mayHoldNulls) continue;
        machine.kernels.copyBytes(column.values, counts, count * widthOf(I64));
      }
      column.countsRows = false;
      accumulate(machine, rows, reducer, this.#states[index], new Arena(this.#scratch.forReducer));
    }
    if (counts !== 0) countRows(machine, rows, counts);
    this.#rows += table.rows;
  }

  /** Takes over the groups of a smaller table. */
  adopt(other: AggregateTable): void {
    const { copyBytes } = this.#machine.kernels;
    for (const [index, from] of other.#columns.entries()) {
      const to = this.#columns[index];
      const rows = from.isLog ? from.rows : other.#index.count;
      [to.rows, to.countsRows] = [from.rows, from.countsRows];
      if (from.validity !== 0) this.#allowNulls(to);
      if (from.validity !== 0) copyBytes(to.validity, from.validity, bitmapBytes(rows));
      if (from.storage === BYTES) copyBytes(to.offsets, from.offsets, (rows + 1) * OFFSET_BYTES);
      copyBytes(to.values, from.values, other.#bytesOf(from));
    }
    this.#index.count = other.#index.count;
    this.#rows = other.#rows;
  }

  /** Has the runs be ordered by a key that rises in its groups, if no task has chosen yet. */
  settleOrder(): void {
    if (settleOrder(this.#plan.spec.order, () => this.#index.risingKey() ?? BY_HASH) === BY_HASH)
      this.#plan.indexBytes = GroupIndex.GROUP_BYTES.toHash;
  }

  /** Its groups in the order of a run. The table is used up. */
  toRun(): Selection {
    const machine = this.#machine;
    const { spec, states, rowCounts = 0 } = this.#plan;
    const { count } = this.#index;
    this.settleOrder();
    const { table, refs, order, hashes, spare } = this.#index.order(orderingKeys(spec.order, spec.runs.keys));
    const arena = new Arena(this.#rest);
    const select = ({ place, storage }: Column): SelectedColumn => ({
      column: place,
      storage,
      table,
      refs,
      order,
    });
    const selectStates = (reducer: Reducer, index: number): SelectedColumn[] => {
      const columns = states[index].map((state) => this.#columns[state]);
      if (reducer.kind === "count rows" || (reducer.kind === "count values" && columns[0].countsRows))
        return [select(this.#columns[rowCounts])];
      settleSums(machine, reducer, this.#states[index], count);
      const [log, picked] = columns;
      if (!log.isLog) return columns.map(select);
      orderValuesInPlace(machine, { rows: count, columns: [select(picked)] }, spare);
      const strings = placeBatch(machine, this.#batch, log.rows, arena);
      return [{ column: log.place, storage: BYTES, table: strings, refs: picked.values }];
    };
    writeColumn(machine, this.#batch, HASH_COLUMN, { validity: 0, offsets: 0, values: hashes });
    const columns = [
      { column: HASH_COLUMN, storage: HASH_STORAGE, batch: this.#batch, start: 0 },
      ...this.#columns.slice(0, spec.input.keys.length).map(select),
      ...spec.input.reducers.flatMap(selectStates),
    ];
    return orderValuesInPlace(machine, { rows: count, columns }, spare);
  }

  #bytesOf({ storage, offsets, isLog, rows }: Column): number {
    const { count } = this.#index;
    return storage === BYTES
      ? offsetAt(this.#machine, offsets, isLog ? rows : count)
      : count * widthOf(storage);
  }

  #allowNulls(column: Column): void {
    column.validity = column.bitmap;
    this.#machine.kernels.fillBytes(column.bitmap, 0xff, bitmapBytes(this.#capacity + 1));
    writeColumn(this.#machine, this.#batch, column.place, column);
  }

  /** Gives new groups their first states. */
  #begin({ address, rows }: SliceTable, first: number, end: number): void {
    const { kernels } = this.#machine;
    const { groups, newRows } = this.#scratch;
    for (let index = this.#plan.spec.input.keys.length; index < this.#columns.length; index++) {
      const { place, storage, source, isLog, values } = this.#columns[index];
      const width = widthOf(storage);
      if (source === undefined) kernels.fillBytes(values + first * width, 0, (end - first) * width);
      else if (!isLog) kernels.keepValues(this.#batch, place, address, source, width, newRows, first, end);
    }
    // The older half would mislead, since the commonest keys are there.
    this.#returns += kernels.countRowsInGroups(groups, rows, first >> 1, first);
    this.#chances += rows * (first - (first >> 1));
  }

  #pick(
    { column, storage, direction, by = BY_WHOLE }: Picker,
    to: Column,
    { address }: SliceTable,
    states: readonly number[],
  ): void {
    const { kernels } = this.#machine;
    const { groups } = this.#scratch;
    const batch = this.#batch;
    if (to.isLog)
      to.rows = kernels.keepBestStrings(
        batch,
        to.place,
        address,
        column,
        groups,
        direction,
        by,
        states[1],
        to.rows,
      );
    else if (direction !== 0 || to.validity !== 0)
      kernels.keepBestValues(batch, to.place, address, column, groups, direction, storage, this.#rows);
  }
}
