// A task's half of the Parquet writer. It gathers rows until they are worth a page for each column, and makes those
// in a slot: a place in an open row group, which lasts until the task's next call.

import type { Slice } from "../../../columns/selection.ts";
import type { Storage } from "../../../columns/types.ts";
import {
  type Amount,
  type ColumnState,
  type DataPage,
  dataPageNeeds,
  shred,
  writeDataPage,
} from "../../../formats/parquet/write/data-page.ts";
import type { Compression } from "../../../formats/parquet/write/page.ts";
import { SNAPPY_TABLE_BYTES } from "../../../kernels/layout/codecs.ts";
import { BOUNDS_SIZE, SINK_SIZE } from "../../../kernels/layout/parquet.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { Arena, blockSize, MiB, total } from "../../../memory/sizes.ts";
import type { PartCode, PartContext, SinkTask, Work } from "../../../runtime/task.ts";
import { CompactCopy } from "../../batches.ts";

/** A row group ends with the morsel that makes it `full`, and within a morsel at `most` rows or at its `bytes`. */
export const GROUP = { decent: 30_720, full: 122_880, most: 153_600, bytes: 128 * MiB };
/** In batches: the rows that are gathered; and a column's plain values, with the pages of all columns. */
const WORK_BATCHES = { staging: 1, encoding: 1.75 };
/** What a page takes besides its values. */
const LEAF_BYTES = 768 + BOUNDS_SIZE;
const MOST_STAGED = 1024;

export interface PageSpec {
  readonly columns: readonly ColumnState[];
  readonly storages: readonly Storage[];
  readonly compression: Compression;
  readonly batchBytes: number;
  /** No other task has rows between those of this one's morsels. */
  readonly isAlone: boolean;
  readonly fillsMorsels: boolean;
}

/** What a task has made in one slot. It lies together: the bounds of each leaf, and then the pages. */
export interface MadePages {
  readonly address: number;
  size: number;
  rows: number;
  /** For each leaf. */
  readonly pages: readonly DataPage[][];
}

export interface SlotWanted {
  readonly morsel: number;
  /** Those that the morsel is expected to have left. */
  readonly rows: number;
  /** The least room that is worth a lease; 0 for none. */
  readonly bytes: number;
}

export interface SlotRequest {
  readonly made: MadePages | undefined;
  readonly wanted?: SlotWanted | undefined;
  /** The task cannot wait, and does not use its memory again before another call. */
  readonly isRecalled?: boolean;
}

export interface GroupSlot {
  /** For each leaf; 0 for none. */
  readonly dictionaries: readonly number[];
  readonly rows: number;
  readonly lease: Extent | undefined;
}

function sinksBytes(nodes: readonly (readonly boolean[])[]): number {
  return nodes.reduce((most, { length }) => Math.max(most, length * SINK_SIZE), 0);
}

/** @param nodes something for each node of each column */
export function pageTaskBytes(
  nodes: readonly (readonly boolean[])[],
  leaves: number,
  batchBytes: number,
): number {
  const forRows = batchBytes * (WORK_BATCHES.staging + WORK_BATCHES.encoding);
  return blockSize(SNAPPY_TABLE_BYTES + sinksBytes(nodes) + forRows + leaves * LEAF_BYTES);
}

/** Empty for a single row. */
function halve(slices: readonly Slice[]): (readonly Slice[])[] {
  if (slices.length > 1) return [slices.slice(0, slices.length >> 1), slices.slice(slices.length >> 1)];
  const [{ batch, start, end }] = slices;
  const middle = (start + end) >> 1;
  return middle === start ? [] : [[{ batch, start, end: middle }], [{ batch, start: middle, end }]];
}

class PageTask implements SinkTask {
  readonly wantsMore?: () => boolean;
  readonly #context: PartContext;
  readonly #spec: PageSpec;
  readonly #boundsBytes: number;
  readonly #table: number;
  readonly #sinks: number;
  readonly #staging: Extent;
  /** Has the scratch at its end, and the pages too unless the slot has a lease. */
  readonly #own: Extent;
  #staged: Slice[] = [];
  #stagedRows = 0;
  #stagedBytes = 0;
  #morselRows = 0;
  #previousRows = GROUP.full;
  #slot:
    | { readonly given: GroupSlot; readonly room: Arena; readonly made: MadePages; isSpent: boolean }
    | undefined;
  #wasRecalled = false;

  constructor(context: PartContext, spec: PageSpec) {
    const work = new Arena(context.work);
    const size = spec.batchBytes * WORK_BATCHES.staging;
    this.#context = context;
    this.#spec = spec;
    this.#boundsBytes = total(spec.columns, ({ leaves }) => leaves.length * BOUNDS_SIZE);
    this.#table = work.take(SNAPPY_TABLE_BYTES);
    this.#sinks = work.take(sinksBytes(spec.columns.map(({ required }) => required)));
    this.#staging = { address: work.take(size), size };
    this.#own = work.rest;
    if (spec.fillsMorsels)
      this.wantsMore = () =>
        this.#staged.length > 0 && this.#canStage(this.#stagedBytes / this.#staged.length);
  }

  *push(batch: number, rows: number): Work {
    if (rows === 0) return;
    const copy = CompactCopy.ofBatch(this.#context.machine, batch, rows, this.#spec.storages);
    const fits = this.#canStage(copy.bytes);
    this.#staged.push(
      fits ? copy.writeTo(this.#staging.address + this.#stagedBytes) : { batch, start: 0, end: rows },
    );
    this.#stagedBytes += copy.bytes;
    this.#stagedRows += rows;
    this.#morselRows += rows;
    // A morsel that the task fills ends with its pages.
    if (!fits) yield* this.#unstage(this.wantsMore ? 0 : Math.max(this.#previousRows - this.#morselRows, 1));
  }

  *endMorsel(isFollowed: boolean): Work {
    if ((isFollowed || this.#spec.isAlone) && this.#morselRows < GROUP.decent) return;
    yield* this.#unstage(0);
    [this.#previousRows, this.#morselRows] = [this.#morselRows, 0];
    // The pages go with the request for the next slot, which saves a call.
    if (this.#slot) this.#slot.isSpent = true;
  }

  *end(): Work {
    yield* this.#unstage(0);
    yield* this.#context.wait({ made: this.#leaveSlot() } satisfies SlotRequest);
  }

  /** A row group is about to be written. */
  *receive(): Work {
    this.#wasRecalled = true;
    if (this.#slot)
      yield* this.#context.ask({ made: this.#leaveSlot(), isRecalled: true } satisfies SlotRequest);
  }

  #canStage(bytes: number): boolean {
    const hasRoom = this.#stagedBytes + bytes <= this.#staging.size;
    return hasRoom && this.#staged.length < MOST_STAGED && this.#stagedRows < GROUP.decent;
  }

  /** @param laterRows those that the morsel is expected to have after these */
  *#unstage(laterRows: number): Work {
    const slices = this.#staged;
    [this.#staged, this.#stagedRows, this.#stagedBytes] = [[], 0, 0];
    if (slices.length > 0) yield* this.#encode(slices, laterRows);
  }

  /** Short of memory, it makes smaller pages. */
  *#encode(slices: readonly Slice[], laterRows: number): Work {
    const context = this.#context;
    const { columns } = this.#spec;
    const most = columns.map((column) => shred(context.machine, column, this.#sinks, slices));
    let [room, scratch] = [0, 0];
    for (const { leaves, index } of columns) {
      const needs = leaves.map((leaf, place) => dataPageNeeds(leaf, most[index][place]));
      room += total(needs, (need) => need.room);
      scratch = Math.max(
        scratch,
        total(needs, (need) => need.scratch),
      );
    }
    const rows = laterRows + total(slices, ({ start, end }) => end - start);
    const bytes = this.#boundsBytes + room + scratch;
    if (scratch <= this.#own.size) {
      if (this.#tryMakePages(slices, most, room, scratch, this.#own)) return;
      const needsLease = laterRows > 0 || bytes > this.#own.size;
      yield* this.#takeSlot(rows, needsLease ? bytes - scratch : 0, this.#own);
      if (this.#tryMakePages(slices, most, room, scratch, this.#own)) return;
    }
    const halves = halve(slices);
    for (const half of halves) yield* this.#encode(half, laterRows);
    if (halves.length > 0) return;
    // It holds the row's values, and their pages.
    const block = yield* context.reserve({
      bytes,
      purpose: "encoding one row",
      outlook: { valueBytes: bytes / 2 },
    });
    yield* this.#takeSlot(rows, 0, block);
    if (!this.#tryMakePages(slices, most, room, scratch, block)) throw new Error("a row outgrew its measure");
    yield* this.end();
    context.release(block);
  }

  #tryMakePages(
    slices: readonly Slice[],
    most: readonly Amount[][],
    bytes: number,
    size: number,
    own: Extent,
  ): boolean {
    if (this.#slot === undefined || this.#slot.isSpent) return false;
    const { given, room, made } = this.#slot;
    if (bytes + (given.lease ? 0 : size) > room.room) return false;
    const { machine } = this.#context;
    const compressor = { compression: this.#spec.compression, table: this.#table };
    let place = 0;
    for (const column of this.#spec.columns) {
      const scratch = new Arena({ address: own.address + own.size - size, size });
      shred(machine, column, this.#sinks, slices, { most: most[column.index], scratch });
      for (const leaf of column.leaves) {
        const page = writeDataPage(machine, compressor, leaf, {
          sink: this.#sinks + leaf.sinkOffset,
          bounds: made.address + place * BOUNDS_SIZE,
          dictionary: given.dictionaries[place],
          room: room.next,
        });
        room.take(page.address + page.size - room.next);
        made.pages[place++].push(page);
      }
    }
    made.size = room.next - made.address;
    made.rows += total(slices, ({ start, end }) => end - start);
    this.#slot.isSpent = made.rows >= given.rows;
    return true;
  }

  *#takeSlot(rows: number, bytes: number, own: Extent): Work {
    const context = this.#context;
    let given: GroupSlot;
    // The notice may have overtaken a slot in the group that it was about.
    do {
      this.#wasRecalled = false;
      const wanted = { morsel: context.morsel, rows, bytes };
      given = yield* context.wait<GroupSlot>({ made: this.#leaveSlot(), wanted } satisfies SlotRequest);
    } while (this.#wasRecalled);
    const room = new Arena(given.lease ?? own);
    const address = room.take(this.#boundsBytes);
    context.machine.kernels.fillBytes(address, 0, this.#boundsBytes);
    const made = { address, size: 0, rows: 0, pages: given.dictionaries.map(() => []) };
    this.#slot = { given, room, made, isSpent: false };
  }

  #leaveSlot(): MadePages | undefined {
    const made = this.#slot?.made;
    this.#slot = undefined;
    return made?.rows ? made : undefined;
  }
}

/** The task half. Its calling half is `RowGroups` in writer.ts. */
export const parquetSink: PartCode<PageSpec> = {
  name: "write Parquet",
  open: (context, spec) => new PageTask(context, spec),
};
