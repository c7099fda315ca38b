import { bytesOf, type ColumnBuffers, offsetAt } from "../../columns/batch.ts";
import { BatchBuilder } from "../../columns/batch-builder.ts";
import { batchBytesFor, bitmapBytes, OFFSET_BYTES } from "../../columns/batch-size.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { pieceSize } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { storageOfFormat } from "./array-format.ts";
import { importColumn } from "./import-column.ts";
import { type FlatArray, measureStrings, type Piece } from "./import-values.ts";
import { type BufferId, type ImportScratch, type InputArray, readValidity } from "./input-array.ts";

/** Where an import works. Plain data, so a job can take it. */
export interface ImportSpace {
  /** By id: the batch that holds each dictionary. */
  readonly dictionaries: ReadonlyMap<number, number>;
  readonly scratch: ImportScratch;
  readonly staging: Extent;
}

/** Some rows of an array. */
export interface ArrayRows<Array extends InputArray = InputArray> {
  readonly array: Array;
  readonly start: number;
  readonly rows: number;
}

/** Asks for fewer rows, or else a larger staging area. */
export class StagingFull extends Error {
  /** What the area must hold at least. */
  readonly bytes: number;
  readonly pieceBytes: number;

  constructor(bytes: number, pieceBytes: number) {
    super("The staging area is full.");
    this.bytes = bytes;
    this.pieceBytes = pieceBytes;
  }
}

/**
 * A stack in which rows of an array become a batch of one column. A nested array's children go first, just the
 * rows that it uses, and are then encoded into it. So no array has to be in memory as a whole.
 */
export class Staging {
  readonly machine: Machine;
  top: number;

  readonly #space: ImportSpace;

  constructor(machine: Machine, space: ImportSpace) {
    this.machine = machine;
    this.top = space.staging.address;
    this.#space = space;
  }

  get room(): number {
    return this.#space.staging.address + this.#space.staging.size - this.top;
  }

  take(bytes: number): number {
    this.require(bytes);
    this.top += pieceSize(bytes);
    return this.top - pieceSize(bytes);
  }

  /** Drops all that was taken from `mark` on but this batch, which moves down to there. */
  keepOnly(batch: number, mark: number): number {
    const bytes = bytesOf(this.machine, batch);
    if (batch !== mark) this.machine.kernels.copyBytes(mark, batch, bytes);
    this.top = mark + pieceSize(bytes);
    return mark;
  }

  /** Brings in the rows' part of a buffer that has `width` bytes for each. */
  load({ array, start, rows }: ArrayRows, buffer: BufferId, width: number): number {
    const address = this.take(rows * width);
    array.read(buffer, start * width, rows * width, address);
    return address;
  }

  /** 0 if none of the rows can be null. */
  loadValidity({ array, start, rows }: ArrayRows): number {
    return (
      array.nullCount && readValidity(this.machine, array, start, rows, this.take(bitmapBytes(rows) + 2))
    );
  }

  /** The rows must fit in the scratch. */
  pieceOf(part: ArrayRows<FlatArray>, dictionaries = this.#space.dictionaries): Piece {
    const { format } = part.array;
    const dictionary = format.kind === "indices" ? (dictionaries.get(format.dictionaryId) ?? 0) : 0;
    return { ...part, dictionary, scratch: this.#space.scratch };
  }

  flatBatch({ array, start, rows }: ArrayRows<FlatArray>, dictionaries = this.#space.dictionaries): number {
    const storage = storageOfFormat(array.format);
    this.require(batchBytesFor([storage], rows));
    const step = this.#space.scratch.rows;
    const pieces: Piece[] = [];
    for (let row = 0; row < rows; row += step) {
      pieces.push(
        this.pieceOf({ array, start: start + row, rows: Math.min(step, rows - row) }, dictionaries),
      );
    }
    const stringBytes = storage === BYTES ? total(pieces, (piece) => measureStrings(this.machine, piece)) : 0;
    return this.#batch(batchBytesFor([storage], rows, stringBytes), rows, (builder) =>
      importColumn(this.machine, builder, storage, pieces),
    );
  }

  /** A batch of values that take at most `bytes`. `fill` writes them, and their offsets but the first. */
  bytesBatch(
    rows: number,
    bits: number,
    bytes: number,
    fill: (offsets: number, values: number) => void,
  ): number {
    const { machine } = this;
    return this.#batch(batchBytesFor([BYTES], rows, bytes), rows, (builder) => {
      const validity =
        bits && machine.kernels.countSetBits(bits, rows) < rows ? builder.take(bitmapBytes(rows)) : 0;
      if (validity) machine.kernels.copyBytes(validity, bits, bitmapBytes(rows));
      const offsets = builder.take((rows + 1) * OFFSET_BYTES);
      machine.setU32(offsets, 0);
      fill(offsets, builder.next);
      return { validity, offsets, values: builder.take(offsetAt(machine, offsets, rows)) };
    });
  }

  #batch(size: number, rows: number, build: (builder: BatchBuilder) => ColumnBuffers): number {
    const address = this.take(size);
    const builder = new BatchBuilder(this.machine, { address, size }, 1);
    builder.setColumn(0, build(builder));
    builder.finish(rows);
    return address;
  }

  require(bytes: number): void {
    const missing = pieceSize(bytes) - this.room;
    if (missing > 0) throw new StagingFull(this.#space.staging.size + missing, bytes);
  }
}
