import { REF_BYTES } from "../../../columns/slices.ts";
import type { Block } from "../../../memory/block.ts";
import { GiB, MiB, total } from "../../../memory/sizes.ts";
import type { Rows } from "../rows.ts";
import type { SideShape } from "../shape.ts";
import { hashedIndexBytes, itemBytes } from "../sizes.ts";
import type { Workshop } from "../workshop.ts";
import { denseIndexBytes, emptyRange, type KeyRange, widenRange } from "./key-range.ts";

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

/** Build rows in memory. The room for their index is reserved as they come, so that building it cannot fail. */
export class Table {
  readonly shape: SideShape;
  readonly batches: Rows[] = [];
  /** For each batch. */
  readonly links: Block[] = [];
  readonly pages: Block[] = [];
  directory: Block | undefined;
  rows = 0;
  /** Set if the index is to be dense. */
  denseRange: KeyRange | undefined;

  readonly #shop: Workshop;
  #range: KeyRange | undefined;
  #rowBytes = 0;

  constructor(shop: Workshop, shape: SideShape) {
    this.shape = shape;
    this.#shop = shop;
    this.#range = emptyRange(shape.keys);
  }

  /** Takes the rows if they fit in `budget`. An empty table takes one spilled piece whatever the pool says. */
  tryAdd(rows: Rows, budget: number): boolean {
    const { reservation, sizes, scope } = this.#shop;
    const isFirstPiece = this.batches.length === 0 && rows.count <= sizes.pieceRows;
    const reserve = (bytes: number): Block | undefined =>
      reservation.tryReserve(bytes) ?? (isFirstPiece ? this.#shop.take(bytes) : undefined);
    const links = this.batches.length < MOST_SLICES ? reserve(itemBytes(rows.count)) : undefined;
    if (links === undefined) return false;

    const count = this.rows + rows.count;
    const range =
      this.#range && widenRange(scope.machine, this.#range, this.shape.keys[0], rows, links.address);
    const [dense, hashed] = [denseIndexBytes(range, count), hashedIndexBytes(count)];
    const { bytes, bytesPerRow, partOfBudget } = SPARSE_INDEX;
    const spare = isFirstPiece
      ? 2 ** sizes.pageBits
      : Math.min(bytes, count * bytesPerRow, budget * partOfBudget);
    const isDense = dense <= Math.max(hashed, spare);
    const indexBytes = isDense ? dense : hashed;
    const rowBytes = this.#rowBytes + rows.bytes + links.size;
    const fits = isFirstPiece || (rowBytes + indexBytes <= budget && indexBytes <= MOST_INDEX_BYTES);
    if (!fits || !this.#reserveIndex(indexBytes, reserve)) {
      links.release();
      return false;
    }
    this.batches.push(rows);
    this.links.push(links);
    this.rows = count;
    this.#rowBytes = rowBytes;
    this.#range = range;
    this.denseRange = isDense ? range : undefined;
    return true;
  }

  /** Puts one batch in place of the last few, whose rows it has. Says whether there was room. */
  tryReplaceLast(count: number, merged: Rows): boolean {
    const links = this.#shop.reservation.tryReserve(itemBytes(merged.count));
    if (links === undefined) return false;
    const replaced = [
      ...this.batches.splice(-count, count, merged),
      ...this.links.splice(-count, count, links),
    ];
    for (const old of replaced) old.release();
    this.#rowBytes = total(this.batches, ({ bytes }) => bytes) + total(this.links, ({ size }) => size);
    return true;
  }

  /** Gives up the rows, and releases the rest. */
  dismantle(): Rows[] {
    for (const block of [...this.links.splice(0), ...this.pages.splice(0)]) block.release();
    this.directory?.release();
    return this.batches.splice(0);
  }

  #reserveIndex(bytes: number, reserve: (bytes: number) => Block | undefined): boolean {
    const { sizes } = this.#shop;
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
