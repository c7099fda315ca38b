// Cuts and joins the rows of Arrow arrays into batches of the pool's size, whatever the size of their record
// batches.

import { BatchBuilder, batchBytesFor } from "../../columns/batch.ts";
import { MAX_VALUE_BYTES, type Storage } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import { storageOfFormat } from "./array-format.ts";
import { type ArrayPiece, importColumn, isFlatArray, measureStrings } from "./import-values.ts";
import { arrayOfBatch, type InputArray } from "./input-array.ts";
import { malformedColumn } from "./message.ts";
import { type ArrayRows, type ImportSpace, StagingFull, StagingStack, stageArray } from "./staging.ts";

/** The batches to make. */
export interface ImportTarget extends ImportSpace {
  readonly storages: readonly Storage[];
  readonly maxRows: number;
  /** Only a batch of one row may take more. */
  readonly maxBytes: number;
}

/** Rows that overshot are cut by a little more than the excess, so that the next try is likely the last. */
const SHRINK_MARGIN = 31 / 32;

function checkValueSize({ name }: InputArray, bytes: number): void {
  if (bytes > MAX_VALUE_BYTES)
    throw malformedColumn(name, `has a value of over ${formatBytes(MAX_VALUE_BYTES)}`);
}

/** Chooses rows of Arrow arrays, from any number of record batches, and then makes one pool batch of them. */
export class BatchImport {
  rows = 0;

  readonly #machine: Machine;
  readonly #target: ImportTarget;
  readonly #staging: StagingStack;
  /** By column. */
  readonly #pieces: ArrayPiece[][];
  #stringBytes = 0;

  constructor(machine: Machine, target: ImportTarget) {
    this.#machine = machine;
    this.#target = target;
    this.#staging = new StagingStack(machine, target);
    this.#pieces = target.storages.map(() => []);
  }

  /** A block of this size holds the batch. */
  get bytes(): number {
    return batchBytesFor(this.#target.storages, this.rows, this.#stringBytes);
  }

  /** How many rows the next batch should try. Staging more than it can take is work lost. */
  get rowsLikelyToFit(): number {
    const { staging, maxBytes } = this.#target;
    if (this.#staging.top === staging.address) return Infinity;
    return Math.ceil((this.rows * maxBytes * SHRINK_MARGIN) / this.bytes);
  }

  /**
   * Takes rows from `start` on, at most up to `end`, and returns how many. An empty batch takes at least one, or
   * throws `StagingFull`.
   */
  add(arrays: readonly InputArray[], start: number, end: number): number {
    const { storages, scratch, maxRows, maxBytes } = this.#target;
    let pieces = this.#piecesOf(arrays, start, Math.min(end - start, maxRows - this.rows, scratch.rows));
    for (let { rows } = pieces; rows > 0; ) {
      const stringBytes = this.#stringBytes + this.#measure(pieces.columns);
      const bytes = batchBytesFor(storages, this.rows + rows, stringBytes);
      if (bytes <= maxBytes || this.rows + rows === 1) {
        for (const [column, piece] of pieces.columns.entries()) this.#pieces[column].push(piece);
        this.rows += rows;
        this.#stringBytes = stringBytes;
        return rows;
      }
      const share = Math.max(maxBytes - this.bytes, 0) / Math.max(bytes - this.bytes, 1);
      rows = Math.max(Math.floor(rows * share * SHRINK_MARGIN), this.rows === 0 ? 1 : 0);
      pieces = { rows, columns: pieces.columns.map((piece) => ({ ...piece, rows })) };
    }
    return 0;
  }

  /** Reads, checks and converts the rows. */
  build(block: Extent): void {
    const builder = new BatchBuilder(this.#machine, block, this.#pieces.length);
    for (const [column, storage] of this.#target.storages.entries()) {
      builder.setColumn(column, importColumn(this.#machine, builder, storage, this.#pieces[column]));
    }
    builder.finish(this.rows);
  }

  #measure(pieces: readonly ArrayPiece[]): number {
    let bytes = 0;
    for (const [column, piece] of pieces.entries()) {
      const own = this.#target.storages[column] === BYTES ? measureStrings(this.#machine, piece) : 0;
      if (piece.rows === 1) checkValueSize(piece.array, own);
      bytes += own;
    }
    return bytes;
  }

  /** A piece of each array, with as many of the rows as the staging area holds. */
  #piecesOf(
    arrays: readonly InputArray[],
    start: number,
    most: number,
  ): { rows: number; columns: ArrayPiece[] } {
    const mark = this.#staging.top;
    for (let rows = most; rows > 0; ) {
      const columns: ArrayPiece[] = [];
      try {
        for (const array of arrays) columns.push(this.#pieceOf({ array, start, rows }));
        return { rows, columns };
      } catch (thrown) {
        if (!(thrown instanceof StagingFull)) throw thrown;
        if (rows === 1) checkValueSize(arrays[columns.length], thrown.pieceBytes);
        if (this.rows + rows === 1) throw thrown;
        this.#staging.top = mark;
        const share = this.#target.staging.size / thrown.bytes / 2;
        rows = Math.max(Math.floor(rows * share), rows > 1 ? 1 : 0);
      }
    }
    return { rows: 0, columns: [] };
  }

  #pieceOf(part: ArrayRows): ArrayPiece {
    const { array, rows } = part;
    if (isFlatArray(array)) return this.#staging.pieceOf({ ...part, array });
    const staged = arrayOfBatch(this.#machine, array, stageArray(this.#staging, part));
    return this.#staging.pieceOf({ array: staged, start: 0, rows });
  }
}

/** Far more than fit in the pool, unless they are empty and so need no bytes of the input either. */
const MAX_ENTRIES = 2 ** 28;

export interface DictionaryUpdate {
  readonly id: number;
  readonly isDelta: boolean;
  /** One array at least. */
  readonly entries: readonly InputArray[];
}

/** Plans a batch of one column that holds all the entries, after the earlier ones for a delta. */
export function planDictionary(machine: Machine, space: ImportSpace, update: DictionaryUpdate): BatchImport {
  const [first] = update.entries;
  const earlier = space.dictionaries.get(update.id);
  if (update.isDelta && !earlier)
    throw malformedColumn(first.name, "adds to a dictionary that it does not have");
  const kept = update.isDelta && earlier ? [arrayOfBatch(machine, first, earlier)] : [];
  const storages = [storageOfFormat(first.format)];
  const plan = new BatchImport(machine, { ...space, storages, maxRows: Infinity, maxBytes: Infinity });
  for (const array of [...kept, ...update.entries]) {
    if (plan.rows + array.rows > MAX_ENTRIES)
      throw malformedColumn(array.name, `has a dictionary of over ${MAX_ENTRIES} values`);
    for (let row = 0; row < array.rows; ) {
      const added = plan.add([array], row, array.rows);
      if (added === 0) throw new StagingFull(space.staging.size, 0);
      row += added;
    }
  }
  return plan;
}
