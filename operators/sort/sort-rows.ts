// Sorts rows in memory. Each is packed into 64 bits: as many keys as fit, above the row's place in the input, which
// makes the sort stable. A radix sort orders those words, and passes over bits that are already in order. Further
// keys, and strings a few bytes at a time, are looked at only for tied rows.

import { type Key, partsOf } from "../../columns/keys.ts";
import { bitsFor, type SliceTable, visitColumn } from "../../columns/selection.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import {
  DIGIT_COUNTS_SIZE,
  ENTRY_BITS,
  ENTRY_SIZE,
  SORT_STATE_SIZE,
} from "../../kernels/layout/operators.ts";
import { type Arena, pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";

/** With room for the vector that is stored over the last entry. */
function entriesBytes(rows: number): number {
  return pieceSize((rows + 2) * ENTRY_SIZE);
}

/** A tie has at least two rows, and is listed in as many bytes as an entry takes. */
function tiesBytes(rows: number): number {
  return entriesBytes(Math.ceil(rows / 2));
}

/** Two entries, and two halves of a tie. */
export const SORT_ROW_BYTES = 3 * ENTRY_SIZE;

export function sortScratchBytes(rows: number): number {
  return SORT_STATE_SIZE + DIGIT_COUNTS_SIZE + 2 * entriesBytes(rows) + 2 * tiesBytes(rows);
}

/**
 * Packs as many keys as fit into each row's entry, every one narrowed to the range that it has in these
 * rows, and sorts when the entry is full. Later keys are then packed only for the rows that are tied.
 */
class KeySorter {
  readonly #machine: Machine;
  readonly #table: SliceTable;
  readonly #state: number;
  readonly #refBits: number;
  /** The lowest bit of the entries that has been packed. */
  #position = ENTRY_BITS;
  #tied = true;

  constructor(machine: Machine, table: SliceTable, state: number) {
    this.#machine = machine;
    this.#table = table;
    this.#state = state;
    this.#refBits = bitsFor(table.count) + table.rowBits;
    machine.kernels.beginSort(state, table.address, table.count, table.sources, table.rowBits, this.#refBits);
  }

  sortBy(keys: readonly Key[]): void {
    for (const [index, key] of keys.entries()) {
      if (!this.#tied) return;
      if (visitColumn(this.#machine, this.#table, key.column, key.storage)) {
        this.#makeRoom();
        this.#machine.kernels.packNulls(this.#state, key.nullsFirst, --this.#position);
      }
      if (key.storage === BYTES) this.#sortStrings(key, index === keys.length - 1);
      else this.#packValues(key);
    }
    this.#sortPacked(true);
  }

  #packValues({ storage: whole, descending }: Key): void {
    const { kernels } = this.#machine;
    for (const { storage, stride, offset } of partsOf(whole)) {
      let unpacked = kernels.measureKeyPart(this.#state, storage, stride, offset);
      while (unpacked > 0 && this.#tied) {
        this.#makeRoom();
        const bits = Math.min(unpacked, this.#position - this.#refBits);
        unpacked -= bits;
        this.#position -= bits;
        kernels.packKeyPart(this.#state, storage, stride, offset, descending, unpacked, bits, this.#position);
      }
    }
  }

  #sortStrings({ descending }: Key, isLast: boolean): void {
    this.#sortPacked(false);
    this.#tied = this.#machine.kernels.sortStrings(this.#state, descending, isLast) !== 0;
  }

  #makeRoom(): void {
    if (this.#position === this.#refBits) this.#sortPacked(false);
  }

  #sortPacked(isLast: boolean): void {
    if (this.#position === ENTRY_BITS) return;
    this.#tied = this.#machine.kernels.sortPacked(this.#state, isLast) !== 0;
    this.#position = ENTRY_BITS;
  }
}

export interface SortedRows {
  /** In sorted order, with room for as many again. */
  readonly refs: number;
  /** Scratch that is free again, with 8 bytes for each row. */
  readonly spare: number;
  /** The rows were in order already. */
  readonly isUnmoved: boolean;
}

/** Equal rows keep the order that they have. */
export function sortRows(
  machine: Machine,
  table: SliceTable,
  keys: readonly Key[],
  scratch: Arena,
  counts = scratch.take(DIGIT_COUNTS_SIZE),
): SortedRows {
  const { rows } = table;
  const state = scratch.take(SORT_STATE_SIZE);
  const entries = scratch.take(entriesBytes(rows));
  const temp = scratch.take(entriesBytes(rows));
  machine.kernels.setUpSort(
    state,
    entries,
    temp,
    counts,
    scratch.take(tiesBytes(rows)),
    scratch.take(tiesBytes(rows)),
  );
  new KeySorter(machine, table, state).sortBy(keys);
  const isUnmoved = machine.kernels.endSort(state, temp, rows) !== 0;
  return { refs: temp, spare: entries, isUnmoved };
}
