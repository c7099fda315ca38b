import type { Batch } from "../../columns/batch.ts";
import { REF_BYTES } from "../../columns/slices.ts";
import type { Block } from "../../memory/block.ts";
import { GiB, MiB } from "../../memory/sizes.ts";
import { CompactCopy } from "../batches/compact-copy.ts";
import type { KeyRange } from "./key-range.ts";
import { denseIndexBytes, emptyRange, widenRange } from "./key-range.ts";
import type { JoinMemory } from "./memory.ts";
import type { SideShape } from "./shape.ts";
import { hashedIndexBytes, itemBytes } from "./sizes.ts";

/** A ref has 31 bits, of which a row takes up to 16. Each job also visits every slice. */
const MOST_SLICES = 1 << 14;
/** Positions in an index are 32 bits. */
const MOST_INDEX_BYTES = 2 * GiB;
/** A dense index is so much faster that it is chosen even where it is larger, up to this size. */
const SPARSE_INDEX = { bytes: 2 * MiB, bytesPerRow: 1024, partOfBudget: 1 / 8 };

/** What a table of these rows takes at most. */
export function tableBytes({ rows, bytes }: { rows: number; bytes: number }): number {
  return bytes + rows * REF_BYTES + hashedIndexBytes(rows);
}

/** Makes a batch the join's own: as it is, or as a copy if it is on loan. */
export function keepBatch(
  { reservation }: JoinMemory,
  batch: Batch,
  copy: CompactCopy,
  usesMinimum = false,
): Batch | undefined {
  if (!usesMinimum && reservation.tryAdopt(batch.block)) return batch;
  const block =
    (usesMinimum ? reservation.tryTake(copy.bytes) : undefined) ?? reservation.tryReserve(copy.bytes);
  if (block === undefined) return reservation.tryAdopt(batch.block) ? batch : undefined;
  copy.writeTo(block.address);
  batch.block.release();
  return { block, rows: batch.rows };
}

/** Build rows in memory. The room for their index is reserved as they come, so that building it cannot fail. */
export class Table {
  readonly shape: SideShape;
  readonly batches: Batch[] = [];
  /** For each batch. */
  readonly links: Block[] = [];
  readonly pages: Block[] = [];
  directory: Block | undefined;
  rows = 0;
  /** Set if the index is to be dense. */
  denseRange: KeyRange | undefined;

  readonly #memory: JoinMemory;
  #range: KeyRange | undefined;
  #rowBytes = 0;

  constructor(memory: JoinMemory, shape: SideShape) {
    this.shape = shape;
    this.#memory = memory;
    this.#range = emptyRange(shape.keys);
  }

  /**
   * Takes the rows if they fit in `budget`. An empty table takes one spilled piece whatever the pool says, and
   * keeps that in the minimum, so a small table is never evicted.
   */
  tryAdd(given: Batch, budget: number): boolean {
    const {
      reservation,
      sizes,
      context: { scope },
    } = this.#memory;
    const isFirstPiece = this.batches.length === 0 && given.rows <= sizes.pieceRows;
    const reserve = (bytes: number): Block | undefined =>
      (isFirstPiece ? reservation.tryTake(bytes) : undefined) ?? reservation.tryReserve(bytes);
    const links = this.batches.length < MOST_SLICES ? reserve(itemBytes(given.rows)) : undefined;
    if (links === undefined) return false;

    const count = this.rows + given.rows;
    const range =
      this.#range && widenRange(scope.machine, this.#range, this.shape.keys[0], given, links.address);
    const [dense, hashed] = [denseIndexBytes(range, count), hashedIndexBytes(count)];
    const { bytes, bytesPerRow, partOfBudget } = SPARSE_INDEX;
    const spare = isFirstPiece
      ? 2 ** sizes.pageBits
      : Math.min(bytes, count * bytesPerRow, budget * partOfBudget);
    const isDense = dense <= Math.max(hashed, spare);
    const indexBytes = isDense ? dense : hashed;
    const copy = CompactCopy.ofBatch(scope.machine, given.block.address, given.rows, this.shape.storages);
    const rowBytes = this.#rowBytes + copy.bytes + links.size;
    const fits = isFirstPiece || (rowBytes + indexBytes <= budget && indexBytes <= MOST_INDEX_BYTES);
    const kept =
      fits &&
      this.#reserveIndex(indexBytes, reserve) &&
      keepBatch(this.#memory, given, copy, isFirstPiece && copy.bytes <= sizes.windowBytes());
    if (!kept) {
      links.release();
      return false;
    }
    this.batches.push(kept);
    this.links.push(links);
    this.rows = count;
    this.#rowBytes = rowBytes;
    this.#range = range;
    this.denseRange = isDense ? range : undefined;
    return true;
  }

  get isInMinimum(): boolean {
    const blocks = [...this.batches.map(({ block }) => block), ...this.links, ...this.pages, this.directory];
    return blocks.every((block) => block?.fromMinimum !== false);
  }

  /** Gives up the rows, and releases the rest. */
  dismantle(): Batch[] {
    for (const block of [...this.links.splice(0), ...this.pages.splice(0)]) block.release();
    this.directory?.release();
    return this.batches.splice(0);
  }

  #reserveIndex(bytes: number, reserve: (bytes: number) => Block | undefined): boolean {
    const { sizes } = this.#memory;
    const pageBytes = 2 ** sizes.pageBits;
    const pages = Math.ceil(bytes / pageBytes);
    const slices = this.batches.length + 2;
    if (sizes.directoryBytes(slices, pages) > (this.directory?.size ?? 0)) {
      const directory = reserve(sizes.directoryBytes(2 * slices, 2 * pages));
      if (directory === undefined) return false;
      this.directory?.release();
      this.directory = directory;
    }
    while (this.pages.length < pages) {
      const page = reserve(pageBytes);
      if (page === undefined) return false;
      this.pages.push(page);
    }
    return true;
  }
}
