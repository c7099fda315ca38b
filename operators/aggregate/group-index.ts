// The index of a table of groups: an array while the keys span few values, and else a hash table.

import { readColumn } from "../../columns/batch.ts";
import { type Key, keyListBytes, storeKeyList } from "../../columns/keys.ts";
import {
  type PickedColumn,
  packSlices,
  placeSlices,
  REF_BYTES,
  type SliceTable,
  sliceTableBytes,
} from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { BYTES, I128, SCATTERED, UNMOVED } from "../../kernels/layout/batch.ts";
import {
  DIGIT_COUNTS_SIZE,
  ENTRY_SIZE,
  GROUP_TABLE_SIZE,
  SLOT_SIZE,
  SLOTS_PER_GROUP,
} from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, arrayBytes, pieceSize, VECTOR_BYTES } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { SORT_ROW_BYTES, sortRows, sortScratchBytes } from "../sort/sort-rows.ts";
import { fitInHash, HASH_STORAGE, hashKeys } from "./find-groups.ts";
import type { AggregateSpec } from "./reduction.ts";

/** What a task works in for the rows at hand, whichever table takes them. */
export interface RowScratch {
  /** How many items each of the next three has. */
  readonly mostRows: number;
  readonly groups: number;
  /** These two lie end to end. */
  readonly hashes: number;
  readonly newRows: number;
  readonly digitCounts: number;
  /** For what one reducer reads besides its column. */
  readonly forReducer: Extent;
}

/** A key's part in the number of a cell. */
interface Digit {
  readonly least: number;
  readonly span: number;
  readonly hasNulls: boolean;
}

/** The cells reach beyond a key's values by one of these parts of their span, so that they are seldom laid out anew. */
const MARGINS = [1 / 2, 1 / 16];
/** Narrower keys are codes and flags, whose margins would only multiply. */
const LEAST_SPAN_WITH_MARGIN = 16;
/** More would take longer to clear, each time that it moves on, than hashing takes. */
const MOST_CELLS_PER_OPEN_GROUP = 16;
/** It looks for groups to leave behind whenever it has this many. */
const MOST_OPEN_GROUPS = 4096;
/** The part of those that the next rows may still come back to. */
const LAST_CLUSTER_PART = 1 / 16;

/** A key rises if it does from each to the next of so many groups, among at least so many. */
const RISING = { samples: 16, leastGroups: 256 };
/** What the slots, or a sort, take besides their bytes for each group. */
const SLACK_BYTES = sortScratchBytes(1) - DIGIT_COUNTS_SIZE + 4 * VECTOR_BYTES;

/**
 * Finds rows' groups among those that a table keeps, and adds the keys of new ones. While the keys span few enough
 * values, as codes, dates and serial numbers do, it has a cell for each combination. Otherwise it is a hash table.
 * While one key keeps rising, earlier groups cannot come again. It leaves those behind, and so stays in the cache.
 */
export class GroupIndex {
  /** Its room also serves to put the groups in order, which takes more by their keys than by their hashes. */
  static readonly GROUP_BYTES = { toHash: SLOTS_PER_GROUP * SLOT_SIZE, toSort: SORT_ROW_BYTES };

  /** How many groups there are. */
  count = 0;
  readonly #machine: Machine;
  readonly #keys: readonly Key[];
  readonly #keptKeys: readonly Key[];
  readonly #scratch: RowScratch;
  /** The table's batch. */
  readonly #kept: number;
  readonly #capacity: number;
  readonly #keyList: number;
  readonly #state: number;
  readonly #slice: Extent;
  /** Of the slots or the cells. */
  readonly #address: number;
  readonly #bytes: number;
  #slotCount = 0;
  /** It has left the groups before this one behind. */
  #firstOpen = 0;
  /** The greatest value of each key among those. Unset once rows may have come back to them. */
  #passed: readonly number[] | undefined;
  /** Unset until the first rows come. */
  #layout: readonly Digit[] | "hashed" | undefined;

  /** Besides `GROUP_BYTES` for each group. */
  static bytes(keyCount: number): number {
    return pieceSize(keyListBytes(keyCount)) + GROUP_TABLE_SIZE + sliceTableBytes(1) + SLACK_BYTES;
  }

  constructor(
    machine: Machine,
    { input, runs }: AggregateSpec,
    scratch: RowScratch,
    kept: number,
    capacity: number,
    groupBytes: number,
    arena: Arena,
  ) {
    this.#machine = machine;
    this.#keys = input.keys;
    this.#keptKeys = runs.keys;
    this.#scratch = scratch;
    this.#kept = kept;
    this.#capacity = capacity;
    this.#passed = input.keys.map(() => -Infinity);
    this.#keyList = arena.take(keyListBytes(input.keys.length));
    this.#state = arena.take(GROUP_TABLE_SIZE);
    this.#slice = { address: arena.take(sliceTableBytes(1)), size: sliceTableBytes(1) };
    this.#bytes = capacity * groupBytes;
    this.#address = arena.take(this.#bytes + SLACK_BYTES);
    storeKeyList(machine, input.keys, this.#keyList);
  }

  /** Fills the scratch's `groups` and `newRows`. There must be room for each row to begin a group. */
  find(rows: SliceTable): void {
    const { kernels } = this.#machine;
    const { groups, hashes, newRows } = this.#scratch;
    const keys = this.#keys;
    const first = this.count;
    if (this.#passed) this.#moveOn(rows, this.#passed);
    const layout = this.#covers(rows) ?? this.#layOut(rows);
    if (layout === "hashed") {
      const areHashesKeys = fitInHash(keys) && !keys.some((_, key) => this.#hasNulls(key));
      hashKeys(this.#machine, rows, keys, hashes);
      // biome-ignore format: a line for each of the index, the rows' lists and the keys
      this.count = kernels.lookUpHashes(
        this.#address, this.#slotCount,
        hashes, groups, first, newRows,
        this.#kept, this.#keyList, rows.address, areHashesKeys);
    } else if (keys.length === 0 && first > 0) {
      kernels.fillBytes(groups, 0, rows.rows * REF_BYTES);
    } else {
      this.count = this.#lookUpCells(rows, keys, layout, first);
      kernels.keepKeys(this.#kept, this.#keyList, rows.address, newRows, first, this.count);
    }
  }

  /** One in whose order the groups seem to have come. */
  risingKey(): number | undefined {
    const [machine, kept] = [this.#machine, this.#kept];
    if (this.count < RISING.leastGroups) return undefined;
    const step = Math.floor(this.count / RISING.samples);
    const found = this.#keptKeys.findIndex((key) => {
      storeKeyList(machine, [key], this.#state);
      for (let group = step; group < this.count; group += step)
        if (machine.kernels.compareRows(this.#state, kept, group - step, kept, group) >= 0) return false;
      return true;
    });
    return found < 0 ? undefined : found;
  }

  /**
   * Finds the order of a run, by these keys or else by hash. Gives its hashes and refs, with room for 8 bytes a
   * group. The index is used up.
   */
  order(
    keys: readonly Key[] | undefined,
  ): Pick<PickedColumn, "table" | "refs"> & { order: number; hashes: number; spare: number } {
    const [machine, table] = [this.#machine, this.#keptRows(0, this.count)];
    const { digitCounts } = this.#scratch;
    if (keys) {
      const scratch = new Arena({ address: this.#address, size: this.#bytes + SLACK_BYTES });
      const { refs, spare, isUnmoved } = sortRows(machine, table, keys, scratch, digitCounts);
      // Nothing reads these, and zeros take no room on disk.
      const hashes = refs + this.count * REF_BYTES;
      machine.kernels.fillBytes(hashes, 0, this.count * widthOf(HASH_STORAGE));
      return { table, refs, order: isUnmoved ? UNMOVED : SCATTERED, hashes, spare };
    }
    const entries = this.#address;
    const hashes = entries + arrayBytes(this.count, ENTRY_SIZE);
    const refs = hashes + this.count * widthOf(HASH_STORAGE);
    hashKeys(machine, table, this.#keptKeys, hashes);
    storeKeyList(machine, this.#keptKeys, this.#keyList);
    machine.kernels.orderDistinctRows(
      this.#state,
      digitCounts,
      table.address,
      this.#keyList,
      entries,
      hashes,
      refs,
    );
    return { table, refs, order: SCATTERED, hashes, spare: entries };
  }

  #keptRows(start: number, end: number): SliceTable {
    return placeSlices(
      this.#machine,
      packSlices([{ batch: this.#kept, start, end }]),
      new Arena(this.#slice),
    );
  }

  #hasNulls(key: number): boolean {
    return readColumn(this.#machine, this.#kept, this.#keptKeys[key].column).validity !== 0;
  }

  /** A key's least and greatest value, which are infinite unless it can be a digit. */
  #measure({ address }: SliceTable, { column, storage }: Key): [number, number] {
    const { kernels, view } = this.#machine;
    const to = this.#state;
    const fits =
      storage !== BYTES && storage !== I128 && kernels.measureKey(to, address, column, widthOf(storage));
    return fits ? [view.getInt32(to, true), view.getInt32(to + 4, true)] : [-Infinity, Infinity];
  }

  /** Leaves behind all the groups, or all but the last few, if these rows lie beyond them in some key. */
  #moveOn(rows: SliceTable, passed: readonly number[]): void {
    const [from, count] = [this.#firstOpen, this.count];
    const isDue = count - from >= MOST_OPEN_GROUPS;
    if (from === 0 && !isDue) return;
    const least = this.#keys.map((key) => this.#measure(rows, key)[0]);
    [this.#firstOpen, this.#passed] = [0, undefined];
    for (const end of isDue ? [count, count - Math.ceil((count - from) * LAST_CLUSTER_PART)] : [from]) {
      const left = this.#keptRows(from, end);
      const greatest = this.#keptKeys.map((key, index) =>
        Math.max(passed[index], this.#measure(left, key)[1]),
      );
      if (!greatest.some((value, key) => value < least[key])) continue;
      [this.#firstOpen, this.#passed] = [end, greatest];
      break;
    }
    if (this.#firstOpen !== from) this.#layout = undefined;
  }

  /** The layout, if it serves for these rows too. */
  #covers(rows: SliceTable): readonly Digit[] | "hashed" | undefined {
    const layout = this.#layout;
    if (typeof layout !== "object") return layout;
    for (let key = 0; key < layout.length; key++) {
      const { least, span, hasNulls } = layout[key];
      const range = this.#measure(rows, this.#keys[key]);
      if (range[0] < least || range[1] >= least + span || hasNulls !== this.#hasNulls(key)) return undefined;
    }
    return layout;
  }

  /** Lays the index out for the groups so far and these rows. */
  #layOut(rows: SliceTable): readonly Digit[] | "hashed" {
    const { kernels } = this.#machine;
    const { hashes, mostRows } = this.#scratch;
    const kept = this.#keptRows(this.#firstOpen, this.count);
    const ranges = this.#keys.map((key, index) => {
      const [own, others] = [this.#measure(rows, key), this.#measure(kept, this.#keptKeys[index])];
      return [Math.min(own[0], others[0]), Math.max(own[1], others[1])];
    });
    const digitsWith = (part: number): Digit[] =>
      ranges.map(([least, greatest], key) => {
        const span = greatest - least + 1;
        const margin = span < LEAST_SPAN_WITH_MARGIN ? 0 : Math.floor(span * part);
        return { least: least - margin, span: span + 2 * margin, hasNulls: this.#hasNulls(key) };
      });
    const bytesOf = (digits: readonly Digit[]): number =>
      digits.reduce((bytes, { span, hasNulls }) => bytes * span * (hasNulls ? 2 : 1), REF_BYTES);
    const mostOpen = this.#firstOpen > 0 ? Math.max(kept.rows, MOST_OPEN_GROUPS) + mostRows : Infinity;
    this.#slotCount = Math.min(mostOpen, this.#capacity) * SLOTS_PER_GROUP;
    // Cells that serve only until it moves on need no margin.
    const margins = this.#firstOpen > 0 && rows.rows >= MOST_OPEN_GROUPS ? [0] : MARGINS;
    const room = Math.min(mostOpen * MOST_CELLS_PER_OPEN_GROUP * REF_BYTES, this.#bytes);
    const digits = margins.map(digitsWith).find((each) => bytesOf(each) <= room);

    kernels.fillBytes(this.#address, 0, digits ? bytesOf(digits) : this.#slotCount * SLOT_SIZE);
    for (let first = this.#firstOpen; first < this.count; first += mostRows) {
      const some = this.#keptRows(first, Math.min(first + mostRows, this.count));
      if (digits) {
        this.#lookUpCells(some, this.#keptKeys, digits, first);
      } else {
        hashKeys(this.#machine, some, this.#keptKeys, hashes);
        kernels.enterHashes(this.#address, this.#slotCount, hashes, some.rows, first);
      }
    }
    this.#layout = digits ?? "hashed";
    return this.#layout;
  }

  #lookUpCells(
    { address, rows }: SliceTable,
    keys: readonly Key[],
    digits: readonly Digit[],
    count: number,
  ): number {
    const { kernels } = this.#machine;
    const { groups, hashes: cells, newRows } = this.#scratch;
    kernels.fillBytes(cells, 0, rows * REF_BYTES);
    for (let key = 0; key < keys.length; key++) {
      const { least, span, hasNulls } = digits[key];
      kernels.addKeyDigits(
        cells,
        address,
        keys[key].column,
        widthOf(keys[key].storage),
        least,
        span,
        hasNulls,
      );
    }
    return kernels.lookUpCells(this.#address, cells, groups, rows, count, newRows);
  }
}
