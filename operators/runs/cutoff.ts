// The cutoff of a top-k. The keys of every so many rows of each run are kept as sorted marks, and the mark that has k
// rows at or before it bounds the result. Later rows are compared with it a key at a time, and most are dropped
// before they are copied or sorted.

import { batchBytesFor, bytesOf, fixedRowBytes, maxBatchRows } from "../../columns/batch.ts";
import { fitRows, gather, stringBytes } from "../../columns/gather.ts";
import type { Key } from "../../columns/keys.ts";
import {
  type PickedColumn,
  packSlices,
  placeBatch,
  placeSlices,
  REF_BYTES,
  type Selection,
  type Slice,
  sliceTableBytes,
} from "../../columns/selection.ts";
import type { Storage } from "../../columns/types.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, arrayBytes, blockSize, clamp, pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { CompactCopy } from "../batches.ts";
import { sortRows, sortScratchBytes } from "../sort/sort-rows.ts";

/** More marks make a tighter cutoff, and take longer to sort after each chunk. */
const MARK_LIMITS = { least: 16, most: 1024, batchBytesEach: 256 };
/** Where a mark's strings are longer than this, there are fewer marks. */
const STRING_BYTES = 32;
/** Later keys may be this many times as long as those of the first run. */
const STRING_HEADROOM = 2;

interface MarkSizes {
  readonly mostMarks: number;
  /** Of the batch of marks, which has a column for each key. */
  readonly bytes: number;
  readonly scratchBytes: number;
}

function markSizes(keys: readonly Key[], batchBytes: number): MarkSizes {
  const { least, most, batchBytesEach } = MARK_LIMITS;
  const mostMarks = clamp(Math.floor(batchBytes / batchBytesEach), least, most);
  const storages = keys.map(({ storage }) => storage);
  const bytes = pieceSize(batchBytesFor(storages, mostMarks, mostMarks * STRING_HEADROOM * STRING_BYTES));
  const sortingBytes = sliceTableBytes(2) + sortScratchBytes(2 * mostMarks);
  return { mostMarks, bytes, scratchBytes: 2 * bytes + pieceSize(mostMarks * REF_BYTES) + sortingBytes };
}

/**
 * The keys of every `step`th row of each run, the least of them in order. A mark vouches for `step` rows that
 * do not sort after it, so the marks tell where the first `count` rows end even when those are on disk.
 */
class Marks {
  readonly address: number;
  readonly #machine: Machine;
  readonly #keys: readonly Key[];
  readonly #count: number;
  readonly #sizes: MarkSizes;
  /** Chosen when the first run shows how long the keys are. */
  #step = 0;
  #rows = 0;

  constructor(machine: Machine, keys: readonly Key[], count: number, sizes: MarkSizes, address: number) {
    this.address = address;
    this.#machine = machine;
    this.#keys = keys;
    this.#count = count;
    this.#sizes = sizes;
  }

  /** The first mark that `count` of the rows so far do not sort after. */
  get cutoffRow(): number | undefined {
    return this.#rows > 0 && this.#rows * this.#step >= this.#count ? this.#rows - 1 : undefined;
  }

  /** @param run sorted, of at most `count` rows, and with its keys still where their refs say */
  add(run: Selection, scratch: Arena): void {
    const columns = this.#keys.map(({ column }) => run.columns[column] as PickedColumn);
    this.#step ||= this.#stepFor({ rows: run.rows, columns });
    const rows = Math.floor(run.rows / this.#step);
    const refs = scratch.take(rows * REF_BYTES);
    if (rows > 0) this.#machine.kernels.thinRefs(refs, columns[0].refs, this.#step, rows);
    const sample = this.#copy({ rows, columns: columns.map((picked) => ({ ...picked, refs })) }, scratch);
    if (sample.end > 0) this.#merge(sample, scratch);
  }

  #stepFor(keys: Selection): number {
    const storages = keys.columns.map(({ storage }) => storage);
    const strings = stringBytes(this.#machine, keys, 0, keys.rows) / keys.rows;
    const room = this.#sizes.bytes - batchBytesFor(storages, 0);
    const fitting = Math.floor(room / (fixedRowBytes(storages) + STRING_HEADROOM * strings));
    return Math.ceil(this.#count / clamp(fitting, 1, this.#sizes.mostMarks));
  }

  /** As many as fit. Marks that are left out only make the cutoff come later. */
  #copy(marks: Selection, scratch: Arena): Slice {
    const { bytes } = this.#sizes;
    const address = scratch.take(bytes);
    const { rows } = fitRows(this.#machine, marks, 0, bytes);
    if (rows > 0) gather(this.#machine, marks, 0, rows, { address, size: bytes });
    return { batch: address, start: 0, end: rows };
  }

  #merge(sample: Slice, scratch: Arena): void {
    const machine = this.#machine;
    const known = this.#rows > 0 ? [{ batch: this.address, start: 0, end: this.#rows }] : [];
    const table = placeSlices(machine, packSlices([...known, sample]), scratch);
    const keys = this.#keys.map((key, column) => ({ ...key, column }));
    const { refs } = sortRows(machine, table, keys, scratch);
    const rows = Math.min(table.rows, Math.ceil(this.#count / this.#step));
    const columns = keys.map(({ column, storage }) => ({ column, storage, table, refs }));
    const merged = this.#copy({ rows, columns }, scratch);
    // A long key may have crowded out the mark that made a cutoff.
    if (merged.end < this.#rows) return;
    machine.kernels.copyBytes(this.address, merged.batch, bytesOf(machine, merged.batch));
    this.#rows = merged.end;
  }
}

/** Only the first `count` rows in this order are wanted. */
export interface Top {
  readonly keys: readonly Key[];
  readonly count: number;
}

export function cutoffBytes(storages: readonly Storage[], keys: readonly Key[], batchBytes: number): number {
  const { bytes, scratchBytes } = markSizes(keys, batchBytes);
  const siftingBytes = arrayBytes(maxBatchRows(storages, batchBytes), REF_BYTES) + sliceTableBytes(1);
  return blockSize(bytes + Math.max(scratchBytes, siftingBytes));
}

/** Turns away the rows that have `count` of a task's earlier rows ahead of them or tied with them. */
export class Cutoff {
  readonly #machine: Machine;
  readonly #storages: readonly Storage[];
  readonly #keys: readonly Key[];
  readonly #marks: Marks;
  readonly #scratch: Extent;

  /** @param work its start is taken, for `cutoffBytes` */
  constructor(
    machine: Machine,
    { storages, batchBytes }: { storages: readonly Storage[]; batchBytes: number },
    { keys, count }: Top,
    work: Arena,
  ) {
    const sizes = markSizes(keys, batchBytes);
    const size = cutoffBytes(storages, keys, batchBytes);
    const arena = new Arena({ address: work.take(size), size });
    this.#machine = machine;
    this.#storages = storages;
    this.#keys = keys;
    this.#marks = new Marks(machine, keys, count, sizes, arena.take(sizes.bytes));
    this.#scratch = arena.rest;
  }

  learn(run: Selection): void {
    this.#marks.add(run, new Arena(this.#scratch));
  }

  /** Gives the rows that may be wanted, if there are any. */
  sift(address: number, allRows: number): CompactCopy | undefined {
    const machine = this.#machine;
    const { cutoffRow } = this.#marks;
    const whole = (): CompactCopy => CompactCopy.ofBatch(machine, address, allRows, this.#storages);
    if (cutoffRow === undefined) return whole();
    const scratch = new Arena(this.#scratch);
    const refs = scratch.take(arrayBytes(allRows, REF_BYTES));
    let rows = allRows;
    machine.kernels.listAllRows(refs, rows);
    for (const [index, { column, storage, descending, nullsFirst }] of this.#keys.entries()) {
      const key = [column, storage, descending, nullsFirst] as const;
      const isLast = index === this.#keys.length - 1;
      rows = machine.kernels.siftRows(
        refs,
        rows,
        address,
        ...key,
        this.#marks.address,
        index,
        cutoffRow,
        isLast,
      );
      if (rows === 0) return undefined;
    }
    if (rows === allRows) return whole();

    const table = placeBatch(machine, address, allRows, scratch);
    return CompactCopy.ofRows(machine, {
      rows,
      columns: this.#storages.map((storage, column) => ({ column, storage, table, refs })),
    });
  }
}
