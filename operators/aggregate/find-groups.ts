// Finds the groups among the rows of a merge's round, or of a batch that no table can hold. Rows are matched by hash,
// and their keys are then checked a column at a time. A group is known by its first row.

import { type Key, keyListBytes, storeKeyList } from "../../columns/keys.ts";
import { DenseColumn, REF_BYTES, type SliceTable, visitColumn } from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { U32 } from "../../kernels/layout/batch.ts";
import {
  DIGIT_COUNTS_SIZE,
  ENTRY_SIZE,
  GROUP_TABLE_SIZE,
  SLOT_SIZE,
  SLOTS_PER_GROUP,
} from "../../kernels/layout/operators.ts";
import { type Arena, arrayBytes, pieceSize, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";

/** A run's first column is the hash of its keys, by which it is ordered. */
export const HASH_COLUMN = 0;
export const HASH_STORAGE = U32;

/** Which of an aggregate's keys its runs are ordered by first, in place of the hash. All its tasks share it. */
export type RunOrder = Int32Array;
const UNSETTLED = -2;
export const BY_HASH = -1;

export function unsettledOrder(): RunOrder {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)).fill(UNSETTLED);
}

/** The first choice stands, since all the runs must have one order. Gives that. */
export function settleOrder(order: RunOrder, choose: () => number): number {
  if (Atomics.load(order, 0) === UNSETTLED) Atomics.compareExchange(order, 0, UNSETTLED, choose());
  return Atomics.load(order, 0);
}

/** The keys in the order of a run, unless that goes by the hash. */
export function orderingKeys(order: RunOrder, keys: readonly Key[]): Key[] | undefined {
  const first = Atomics.load(order, 0);
  return first < 0 ? undefined : [keys[first], ...keys.toSpliced(first, 1)];
}

export function groupingBytes(rows: number, keyCount: number): number {
  const fixed = GROUP_TABLE_SIZE + DIGIT_COUNTS_SIZE + pieceSize(keyListBytes(keyCount));
  const table = arrayBytes(rows, SLOTS_PER_GROUP * SLOT_SIZE) + arrayBytes(rows, ENTRY_SIZE);
  return fixed + table + 4 * arrayBytes(rows, REF_BYTES) + DenseColumn.bytes(HASH_STORAGE, rows);
}

/** Such keys are their own hash, stirred. Without nulls, equal hashes are then equal keys. */
export function fitInHash(keys: readonly Key[]): boolean {
  return total(keys, ({ storage }) => widthOf(storage) || Infinity) <= widthOf(HASH_STORAGE);
}

/** `hashes` has a vector to spare. */
export function hashKeys(machine: Machine, table: SliceTable, keys: readonly Key[], hashes: number): void {
  const { kernels } = machine;
  const { address, count, sources, rows } = table;
  const packs = fitInHash(keys);
  let mayHoldNulls = false;
  kernels.fillBytes(hashes, 0, rows * widthOf(HASH_STORAGE));
  for (const { column, storage } of keys) {
    if (visitColumn(machine, table, column, storage)) mayHoldNulls = true;
    kernels.hashColumn(hashes, address, count, sources, widthOf(storage), packs);
  }
  if (packs) kernels.mixPacked(hashes, rows);
  for (let key = 0; mayHoldNulls && key < keys.length; key++) {
    if (visitColumn(machine, table, keys[key].column, keys[key].storage))
      kernels.hashNulls(hashes, address, count, sources, key);
  }
}

export const SPARE_ROW_BYTES = ENTRY_SIZE;

/** Rows whose groups are known. */
export interface RowsByGroup {
  readonly table: SliceTable;
  readonly count: number;
  /** For each row, the number of its group. */
  readonly groups: number;
  /** Scratch with `SPARE_ROW_BYTES` for each row. */
  readonly spare: number;
}

/** Finds the groups among rows that stay where they are, so it copies no key. */
export class RowGrouping implements RowsByGroup {
  readonly table: SliceTable;
  readonly count: number;
  readonly refs: number;
  readonly groups: number;
  /** For each group, the ref of its first row. */
  firstRefs: number;
  /** Not free while the groups are yet to be ordered. */
  readonly spare: number;

  readonly #machine: Machine;
  readonly #state: number;
  readonly #matches: number;

  /**
   * @param hashes whether the rows bring them, as those of runs in that order do
   * @param mostStretches for slices in the order of the keys: they are merged, unless they take more turns than this
   */
  constructor(
    machine: Machine,
    table: SliceTable,
    keys: readonly Key[],
    hashes: "given" | "missing",
    scratch: Arena,
    mostStretches = 0,
  ) {
    const { kernels } = machine;
    const array = (itemBytes: number): number => scratch.take(arrayBytes(table.rows, itemBytes));
    const keyList = scratch.take(keyListBytes(keys.length));
    storeKeyList(machine, keys, keyList);
    this.table = table;
    this.refs = array(REF_BYTES);
    this.groups = array(REF_BYTES);
    this.firstRefs = array(REF_BYTES);
    this.spare = array(ENTRY_SIZE);
    this.#machine = machine;
    this.#state = scratch.take(GROUP_TABLE_SIZE);
    this.#matches = array(REF_BYTES);
    kernels.setUpGroups(
      this.#state,
      table.address,
      table.count,
      table.rowBits,
      keyList,
      this.refs,
      this.groups,
      this.#matches,
      this.firstRefs,
      this.spare,
      array(SLOTS_PER_GROUP * SLOT_SIZE),
    );

    this.count = mostStretches && kernels.mergeStretches(this.#state, table.count, mostStretches);
    if (this.count > 0) return;
    if (hashes === "missing") hashKeys(machine, table, keys, this.groups);
    else this.#copyHashes();
    const matched = kernels.matchHashes(this.#state);
    const mayCollide =
      !fitInHash(keys) || keys.some(({ column, storage }) => visitColumn(machine, table, column, storage));
    this.count = matched > 0 && mayCollide ? this.#checkKeys(keys) : table.rows - matched;
  }

  /** For rows that are all different, and need no other order: has each be the group of its own number. */
  keepRowOrder(): void {
    this.#machine.kernels.listConsecutive(this.groups, 0, this.count);
    this.firstRefs = this.refs;
  }

  /** Puts the groups in the order of a run, and gives their hashes. Without `renumber`, `groups` is void. */
  order(scratch: Arena, renumber: boolean): DenseColumn {
    const hashes = new DenseColumn(this.#machine, scratch, HASH_STORAGE, this.count);
    // The list of matches has served its purpose, and has room for a ref for each group.
    this.firstRefs = this.#matches;
    const counts = scratch.take(DIGIT_COUNTS_SIZE);
    this.#machine.kernels.orderGroups(this.#state, counts, hashes.values, this.firstRefs, renumber);
    return hashes;
  }

  /** Gives the true number of groups. */
  #checkKeys(keys: readonly Key[]): number {
    const { kernels } = this.#machine;
    for (const { column, storage } of keys) {
      const mayHoldNulls = visitColumn(this.#machine, this.table, column, storage);
      kernels.checkMatches(this.#state, this.table.sources, widthOf(storage), mayHoldNulls);
    }
    return kernels.settleCollisions(this.#state);
  }

  #copyHashes(): void {
    const { sources, rowBits, rows } = this.table;
    visitColumn(this.#machine, this.table, HASH_COLUMN, HASH_STORAGE);
    this.#machine.kernels.gatherFixed(this.groups, widthOf(HASH_STORAGE), sources, rowBits, this.refs, rows);
  }
}
