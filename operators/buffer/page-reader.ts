// A task's way to any row of a buffer. Pages in the pool are read where they lie, and the last few from disk are kept.

import { batchBytesFor, rowsOf } from "../../columns/batch.ts";
import type { Storage } from "../../columns/types.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, KiB } from "../../memory/sizes.ts";
import { type MaybeWork, NO_WORK, type PartContext, type Work } from "../../runtime/task.ts";
import type { SpilledPage } from "../../spill/spill-file.ts";
import { type SpillFormat, windowBytesFor, workspaceBytesFor } from "../../spill/spill-format.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import { spillCorruptError } from "../../spill/spill-space.ts";
import type { Sizing } from "../operator.ts";

export interface BufferPage {
  readonly batch: number;
  readonly firstRow: number;
  readonly rows: number;
}

/** Neighbouring pages, all in the pool or all in one run. */
export type PageListing =
  | { readonly pages: readonly BufferPage[] }
  | {
      readonly pages: readonly SpilledPage[];
      readonly format: SpillFormat;
      readonly fd: number;
      readonly end: number;
    };

/** What a reader asks of the calling thread, which answers with a listing. */
export interface PageRequest {
  /** Its place among the buffers that the part reads. */
  readonly buffer: number;
  readonly row: number;
}

export interface ReaderSpec {
  /** How many pages from disk it keeps. */
  readonly slots: number;
  readonly windowBytes: number;
  /** For each buffer, the first. */
  readonly listings: readonly (PageListing | undefined)[];
}

const MOST_LISTINGS = 8;
const PAGE_BYTES = { partOfBatch: 1 / 4, most: 256 * KiB };

/** What a page on disk takes in memory, unless it is one row. */
export function pageBytesOf(storages: readonly Storage[], { batchBytes }: Sizing): number {
  return batchBytesFor(
    storages,
    1,
    Math.floor(Math.min(batchBytes * PAGE_BYTES.partOfBatch, PAGE_BYTES.most)),
  );
}

interface Slot {
  readonly address: number;
  buffer: number;
  page: BufferPage;
}

const NO_PAGE: BufferPage = { batch: 0, firstRow: 0, rows: 0 };

function has({ firstRow, rows }: Omit<BufferPage, "batch">, row: number): boolean {
  return row >= firstRow && row < firstRow + rows;
}

function pageWith<Listed extends Omit<BufferPage, "batch">>(pages: readonly Listed[], row: number): Listed {
  let [low, high] = [0, pages.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (pages[middle].firstRow <= row) low = middle;
    else high = middle;
  }
  return pages[low];
}

export class PageReader {
  readonly #context: PartContext;
  readonly #windowBytes: number;
  readonly #workspace: Extent;
  /** The last used first. */
  readonly #slots: Slot[];
  #listings: PageListing[][];
  #huge: Extent | undefined;

  constructor(context: PartContext, { slots, windowBytes, listings }: ReaderSpec, room: Extent) {
    const arena = new Arena(room);
    this.#context = context;
    this.#windowBytes = windowBytes;
    this.#slots = Array.from({ length: slots }, () => ({
      address: arena.take(windowBytes),
      buffer: 0,
      page: NO_PAGE,
    }));
    this.#workspace = arena.rest;
    this.#listings = listings.map((first) => (first ? [first] : []));
  }

  /** The page is only to be read, and only until the next call or notice. */
  *pageWith(row: number, buffer = 0): Work<BufferPage> {
    const slots = this.#slots;
    const kept = slots.findIndex((slot) => slot.buffer === buffer && has(slot.page, row));
    if (kept >= 0) return this.#use(kept).page;
    const listing = yield* this.#listingOf(row, buffer);
    if (!("fd" in listing)) return pageWith(listing.pages, row);
    const { format, fd, end } = listing;
    const { firstRow, rows, position, bytes } = pageWith(listing.pages, row);
    const context = this.#context;
    const size = Math.max(windowBytesFor(format.storages, bytes), this.#windowBytes);
    const slot = size > this.#windowBytes ? undefined : this.#use(slots.length - 1);
    const huge = slot ? undefined : yield* this.#hugeRoom(size + workspaceBytesFor(format.storages, size));
    const { address: batch } = slot ?? (huge as Extent);
    const workspace = huge ? { address: batch + size, size: huge.size - size } : this.#workspace;
    readSpilledBatch(context.machine, format, { fd, position, end }, { address: batch, size }, workspace);
    // The index has no checksum.
    if (rowsOf(context.machine, batch) !== rows || !has({ firstRow, rows }, row))
      throw spillCorruptError(format.folder, position, "a batch is not the one that was listed");
    const page = { batch, firstRow, rows };
    if (slot) [slot.buffer, slot.page] = [buffer, page];
    return page;
  }

  /** For the notice that pages have left the pool. */
  readonly forget = (): MaybeWork => {
    this.#listings = this.#listings.map(() => []);
    return NO_WORK;
  };

  /** Gives back the room for a huge row's page. */
  releaseHugeRow(): void {
    if (this.#huge) this.#context.release(this.#huge);
    this.#huge = undefined;
  }

  *#hugeRoom(bytes: number): Work<Extent> {
    if (bytes > (this.#huge?.size ?? 0)) this.releaseHugeRow();
    this.#huge ??= yield* this.#context.reserve({ bytes, purpose: "reading one row back" });
    return this.#huge;
  }

  #use(index: number): Slot {
    if (index > 0) this.#slots.unshift(...this.#slots.splice(index, 1));
    return this.#slots[0];
  }

  *#listingOf(row: number, buffer: number): Work<PageListing> {
    const known = this.#listings[buffer].find(({ pages }) =>
      has(pageWith<Omit<BufferPage, "batch">>(pages, row), row),
    );
    if (known) return known;
    const listing = yield* this.#context.ask<PageListing>({ buffer, row } satisfies PageRequest);
    this.#listings[buffer] = [listing, ...this.#listings[buffer].slice(0, MOST_LISTINGS)];
    return listing;
  }
}

/** The size of a reader's slots, and all that it works in, for buffers of these kinds of rows. */
export function readerSizes(
  kinds: readonly (readonly Storage[])[],
  sizing: Sizing,
  slots: number,
): { slots: number; windowBytes: number; bytes: number } {
  const windowBytes = Math.max(
    ...kinds.map((storages) => windowBytesFor(storages, pageBytesOf(storages, sizing))),
  );
  const workspaceBytes = Math.max(...kinds.map((storages) => workspaceBytesFor(storages, windowBytes)));
  return { slots, windowBytes, bytes: slots * windowBytes + workspaceBytes };
}
