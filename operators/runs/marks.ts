import { bytesOf } from "../../columns/batch.ts";
import { batchBytesFor, fixedRowBytes } from "../../columns/batch-size.ts";
import { fitRows, stringBytes } from "../../columns/fit-rows.ts";
import { gather } from "../../columns/gather.ts";
import type { Key } from "../../columns/keys.ts";
import type { PickedColumn, Selection } from "../../columns/selection.ts";
import { packSlices, placeSlices, REF_BYTES, type Slice, sliceTableBytes } from "../../columns/slices.ts";
import { type Arena, pieceSize } from "../../memory/arena.ts";
import { clamp } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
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

export function markSizes(keys: readonly Key[], batchBytes: number): MarkSizes {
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
export class Marks {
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
