import { batchBytesFor, fixedRowBytes, maxBatchRows } from "../../../columns/batch-size.ts";
import { type Storage, storagesOf } from "../../../columns/storage.ts";
import type { BatchShape, Decoded } from "../../../formats/parquet/group-decoder.ts";
import { DECODE_SLACK } from "../../../kernels/layout/runs.ts";
import { clamp, total } from "../../../memory/sizes.ts";
import type { ScanPlan } from "./plan.ts";

/** Room beyond the expected length of strings, so that few batches end early: a factor, and bytes a column. */
const HEADROOM = 1 + 1 / 16;
const SPARE_BYTES = 256;
/** An estimate falls to no less than this part at a time, since long strings tend to come again. */
const FASTEST_DECAY = 1 / 4;

const sum = (numbers: readonly number[]): number => total(numbers, (number) => number);

/** Chooses the rows of the next batches and the room for their strings, from the lengths seen so far. */
export class BatchShaper {
  /** No batch is larger, unless it is one row. */
  readonly usualBytes: number;
  readonly #storages: readonly Storage[];
  readonly #maxRows: number;
  #lengths: readonly number[];

  constructor(storages: readonly Storage[], stringLengths: readonly number[], batchBytes: number) {
    this.#storages = storages;
    this.#maxRows = maxBatchRows(this.#storages, batchBytes);
    this.#lengths = stringLengths;
    const most =
      stringLengths.length > 0 ? batchBytes : Math.min(batchBytes, this.#emptyBytes(this.#maxRows));
    this.usualBytes = Math.max(most, this.#emptyBytes(1));
  }

  bytesFor({ rows, stringRoom }: BatchShape): number {
    return this.#emptyBytes(rows) + sum(stringRoom);
  }

  get usualRows(): number {
    const lengths = this.#lengths;
    const rowBytes = fixedRowBytes(this.#storages) + HEADROOM * sum(lengths);
    const room = this.usualBytes - this.#emptyBytes(0) - lengths.length * SPARE_BYTES;
    return rowBytes > 0 ? clamp(Math.floor(room / rowBytes), 1, this.#maxRows) : this.#maxRows;
  }

  /** A shape that cuts `rowsLeft` rows into equal batches. */
  shape(rowsLeft: number): BatchShape {
    const rows = Math.ceil(rowsLeft / Math.ceil(rowsLeft / this.usualRows));
    const wanted = this.#lengths.map((length) => HEADROOM * length * rows + SPARE_BYTES);
    const granted = Math.min((this.usualBytes - this.#emptyBytes(rows)) / sum(wanted), 1);
    return { rows, stringRoom: wanted.map((bytes) => Math.floor(bytes * granted)) };
  }

  /** Whether a batch of this shape can begin with strings of these lengths. */
  static admits({ stringRoom }: BatchShape, lengths: readonly number[]): boolean {
    return lengths.every((length, column) => length <= stringRoom[column]);
  }

  learn({ rows: decoded, stringBytes, nextLengths }: Decoded): void {
    const rows = decoded + (nextLengths ? 1 : 0);
    if (rows === 0) return;
    this.#lengths = this.#lengths.map((length, column) => {
      // A string too long for any usual batch gets one of its own, and says nothing about the others.
      const next = nextLengths && nextLengths[column] < this.usualBytes ? nextLengths[column] : 0;
      const seen = stringBytes[column] < this.usualBytes ? stringBytes[column] : 0;
      return Math.max((seen + next) / rows, length * FASTEST_DECAY);
    });
  }

  #emptyBytes(rows: number): number {
    return batchBytesFor(this.#storages, rows, this.#lengths.length * DECODE_SLACK);
  }
}

export function shaperOf({ schema, stringLengths }: ScanPlan, batchBytes: number): BatchShaper {
  return new BatchShaper(storagesOf(schema), stringLengths, batchBytes);
}
