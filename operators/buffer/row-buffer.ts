// A buffer holds rows in order, and tasks read them by their numbers. Its last rows are in the pool, in the batches
// that they came in. Those before have been spilled, as runs of small pages.

import { type Batch, batchBytesFor, bytesOf, maxBatchRows } from "../../columns/batch.ts";
import { DenseColumn } from "../../columns/selection.ts";
import { type Schema, type Storage, storagesOf } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import { ROW_NUMBER } from "../../functions/lookups.ts";
import { I64 } from "../../kernels/layout/batch.ts";
import type { Block } from "../../memory/free-list.ts";
import { Arena, blockSize, MiB, pieceSize, total } from "../../memory/sizes.ts";
import { runPipeline } from "../../runtime/driver.ts";
import type { Part, Target } from "../../runtime/pipeline.ts";
import type { PartCode, Work } from "../../runtime/task.ts";
import { FileSet, PageIndex } from "../../spill/spill-file.ts";
import { windowBytesFor, workspaceBytesFor } from "../../spill/spill-format.ts";
import { type SpilledRun, SpillStore, type SpillWriter } from "../../spill/spill-writer.ts";
import { BatchOutput, noteLongestValues, tryKeepBatch } from "../batches.ts";
import {
  type Exclusively,
  exclusiveSteps,
  type OperatorContext,
  type Sizing,
  takeFromMinimum,
} from "../operator.ts";
import { pushRowMorsels, type RowMorsels, rowMorsels } from "../range.ts";
import {
  type BufferPage,
  type PageListing,
  PageReader,
  type PageRequest,
  pageBytesOf,
  type ReaderSpec,
  readerSizes,
} from "./page-reader.ts";

/** Buffers keep within this part of a share, which leaves the rest to those who fill and read them. */
const SHARE_PART = 2 / 3;
/** A spill frees this part of that besides, so that it is worth its jobs. */
const SPILLED_PART = 1 / 8;
/** A job writes about this much. */
const JOB_BYTES = 4 * MiB;
/** The list of batches is outside the pool. */
const MOST_BATCHES = 16_384;
const PAGES_PER_LISTING = 256;

function workspaceFor(storages: readonly Storage[], pageBytes: number): number {
  return workspaceBytesFor(storages, windowBytesFor(storages, pageBytes));
}

/** The buffers of one operator, which share its memory and a few files. */
export class BufferSet {
  readonly context: OperatorContext;
  readonly files: FileSet;
  readonly buffers = new Set<RowBuffer>();
  /** Adding, spilling and freeing take turns. */
  readonly exclusively: Exclusively;
  readonly #usualWorkspace: Block;
  #largerWorkspace: Block | undefined;

  /** The operator's minimum, for buffers of these kinds of rows. */
  static minimumBytes(kinds: readonly (readonly Storage[])[], sizing: Sizing): number {
    return kinds.reduce(
      (most, storages) => Math.max(most, workspaceFor(storages, pageBytesOf(storages, sizing))),
      0,
    );
  }

  constructor(context: OperatorContext, kinds: readonly (readonly Storage[])[]) {
    this.context = context;
    this.files = new FileSet(context.scope, context.spillSpace);
    this.exclusively = exclusiveSteps(context.scope);
    this.#usualWorkspace = takeFromMinimum(context, BufferSet.minimumBytes(kinds, context.sizing));
    context.reservation.onShrink = () => this.exclusively(() => this.spillDownTo(0));
  }

  get workspace(): Block {
    return this.#largerWorkspace ?? this.#usualWorkspace;
  }

  get heldBytes(): number {
    return total(this.buffers, (buffer) => buffer.heldBytes);
  }

  /** A shrink cannot ask for memory, so the room to spill a huge row is held for as long as that row is. */
  async makeRoom(storages: readonly Storage[], rowBytes: number): Promise<void> {
    const { reservation } = this.context;
    const bytes = workspaceFor(storages, rowBytes);
    if (bytes <= this.workspace.size) return;
    const block = reservation.tryReserve(bytes);
    if (block === undefined) await this.spillDownTo(0);
    this.#replaceWorkspace(
      block ?? (await reservation.reserveGrowth(bytes, `a row of ${formatBytes(rowBytes)}`)),
    );
  }

  async keepWithinShare(): Promise<void> {
    const { reservation } = this.context;
    const most = reservation.share * SHARE_PART;
    if (reservation.growthBytes > most) await this.#spill(this.heldBytes - most * (1 - SPILLED_PART));
    // Only holders of a share can be made to give way to another's, but a small buffer must not halve those.
    reservation.wantsShare = reservation.growthBytes > Math.max(reservation.share / 2, 0);
  }

  async spillDownTo(bytes: number): Promise<void> {
    await this.#spill(this.heldBytes - bytes);
    this.tidy();
  }

  tidy(): void {
    if (this.heldBytes > 0) return;
    this.#replaceWorkspace(undefined);
    this.context.reservation.wantsShare = false;
  }

  async #spill(bytes: number): Promise<void> {
    let left = bytes;
    for (const buffer of [...this.buffers].sort((a, b) => b.heldBytes - a.heldBytes))
      if (left > 0) left -= await buffer.spill(left);
  }

  #replaceWorkspace(block: Block | undefined): void {
    this.#largerWorkspace?.release();
    this.#largerWorkspace = block;
  }
}

interface HeldPage extends BufferPage {
  readonly block: Block;
}

export class RowBuffer {
  readonly storages: readonly Storage[];
  /** The parts of pipelines that read it. They are told when pages leave the pool. */
  readonly readers = new Set<Part>();
  rows = 0;
  /** What all its rows take in memory, and those that are there now. */
  bytes = 0;
  heldBytes = 0;
  readonly #set: BufferSet;
  readonly #store: SpillStore;
  readonly #runs: { readonly run: SpilledRun; readonly index: PageIndex; readonly endRow: number }[] = [];
  #pages: HeldPage[] = [];
  #writing: { readonly writer: SpillWriter; readonly index: PageIndex } | undefined;
  #spilledRows = 0;
  #isFull = false;

  constructor(set: BufferSet, schema: Schema) {
    const { scope, spillSpace, spilled } = set.context;
    this.storages = storagesOf(schema);
    this.#set = set;
    this.#store = new SpillStore(scope, spillSpace, spilled, schema, set.files);
    set.buffers.add(this);
  }

  /** It may be read once this has resolved. */
  async fill(batches: AsyncIterable<Batch>): Promise<void> {
    const set = this.#set;
    for await (const batch of batches) await set.exclusively(() => this.#add(batch));
    await set.exclusively(async () => {
      this.#isFull = true;
      await this.#finishRun();
    });
  }

  listingOf(row: number): PageListing {
    const spilled = this.#runs.find(({ endRow }) => row < endRow);
    if (spilled) {
      const { run, index } = spilled;
      const pages = index.around(row, PAGES_PER_LISTING);
      return { pages, format: this.#store.format, fd: run.startReading(), end: run.end };
    }
    const place = this.#pages.findIndex(({ firstRow, rows }) => row < firstRow + rows);
    const first = place - (place % PAGES_PER_LISTING);
    const pages = this.#pages.slice(first, first + PAGES_PER_LISTING);
    return { pages: pages.map(({ batch, firstRow, rows }) => ({ batch, firstRow, rows })) };
  }

  /** Spills its first rows that are in the pool, at least so many bytes of them, and says how many it did. */
  async spill(bytes: number): Promise<number> {
    let [count, freed] = [0, 0];
    while (count < this.#pages.length && freed < bytes) freed += this.#pages[count++].block.size;
    if (count === 0) return 0;
    const leaving = this.#pages.slice(0, count);
    await this.#write(leaving);
    if (this.#isFull) await this.#finishRun(count);
    else this.#pages.splice(0, count);
    await Promise.all([...this.readers].map((reader) => reader.pipeline?.notify(reader, undefined)));
    this.#release(leaving);
    return freed;
  }

  /** Nothing may be reading it. */
  free(): Promise<void> {
    return this.#set.exclusively(async () => {
      this.#release(this.#pages.splice(0));
      for (const { run, index } of this.#runs.splice(0)) for (const part of [run, index]) part.release();
      this.#set.buffers.delete(this);
      this.#set.tidy();
    });
  }

  async #add(batch: Batch): Promise<void> {
    const set = this.#set;
    const { machine } = set.context.scope;
    const longest = this.storages.map(() => 0);
    noteLongestValues(machine, batch.block.address, batch.rows, this.storages, longest);
    const rowBytes = batchBytesFor(this.storages, 1, total(longest, Number));
    const firstRow = this.rows;
    const pageOf = ({ block, rows }: Batch): HeldPage => ({ block, batch: block.address, firstRow, rows });
    this.rows += batch.rows;
    this.bytes += bytesOf(machine, batch.block.address);
    if (this.#pages.length >= MOST_BATCHES) await this.spill(this.heldBytes / 2);
    await set.makeRoom(this.storages, rowBytes);
    const kept = tryKeepBatch(set.context, batch);
    if (kept) {
      this.#pages.push(pageOf(kept));
      this.heldBytes += kept.block.size;
      return set.keepWithinShare();
    }
    await this.spill(Infinity);
    await this.#write([pageOf(batch)]);
    batch.block.release();
    set.tidy();
  }

  async #write(pages: readonly HeldPage[]): Promise<void> {
    const { files, workspace, context } = this.#set;
    this.#writing ??= { writer: this.#store.createWriter(), index: new PageIndex(files) };
    const { writer, index } = this.#writing;
    const pageBytes = pageBytesOf(this.storages, context.sizing);
    const perJob = Math.ceil((JOB_BYTES * pages.length) / total(pages, ({ block }) => block.size));
    for (let first = 0; first < pages.length; first += perJob) {
      const slices = pages
        .slice(first, first + perJob)
        .map(({ batch, rows }) => ({ batch, start: 0, end: rows }));
      index.add(
        await writer.writePages({ slices, firstRow: this.#spilledRows, pageBytes }, workspace.extent),
      );
      this.#spilledRows += total(slices, ({ end }) => end);
    }
  }

  /** @param pages how many it takes the place of, at the moment from which it is listed */
  async #finishRun(pages = 0): Promise<void> {
    if (this.#writing === undefined) return;
    const { writer, index } = this.#writing;
    this.#writing = undefined;
    const run = await writer.finish();
    index.finish();
    this.#runs.push({ run, index, endRow: this.#spilledRows });
    this.#pages.splice(0, pages);
  }

  #release(pages: readonly HeldPage[]): void {
    for (const { block } of pages) block.release();
    this.heldBytes -= total(pages, ({ block }) => block.size);
  }
}

/** The calling half of a source or a step whose tasks read buffers, each with a `PageReader`. */
export function readingPart<Spec>(
  buffers: readonly RowBuffer[],
  { reservation, scope }: OperatorContext,
  part: {
    readonly code: PartCode<Spec>;
    readonly workBytes: number;
    spec(listings: ReaderSpec["listings"]): Spec;
  },
): Part {
  const reader: Part = {
    code: part.code,
    reservation,
    workBytes: part.workBytes,
    spec: () => part.spec(buffers.map((buffer) => (buffer.rows > 0 ? buffer.listingOf(0) : undefined))),
    answer: ({ buffer, row }: PageRequest) => buffers[buffer].listingOf(row),
  };
  for (const { readers } of buffers) {
    readers.add(reader);
    scope.defer(() => void readers.delete(reader));
  }
  return reader;
}

interface ScanSpec extends RowMorsels {
  readonly reader: ReaderSpec;
  readonly columns: readonly number[];
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
}

export const bufferSource: PartCode<ScanSpec> = {
  name: "buffer",
  open(context, spec, next) {
    const { columns, storages, batchBytes } = spec;
    const work = new Arena(context.work);
    const room = { address: work.take(batchBytes), size: batchBytes };
    const mostRows = maxBatchRows([I64], batchBytes);
    const numbers = new DenseColumn(context.machine, work, I64, mostRows);
    const reader = new PageReader(context, spec.reader, work.rest);
    const output = new BatchOutput(context, room, {
      push(batch, rows) {
        reader.releaseHugeRow();
        return next.push(batch, rows);
      },
    });
    function* pushSome(row: number, end: number): Work<number> {
      const { batch, firstRow, rows } = yield* reader.pageWith(row);
      const start = row - firstRow;
      const count = Math.min(rows - start, end - row, mostRows);
      if (columns.includes(ROW_NUMBER))
        context.machine.kernels.countUpFrom(numbers.values, BigInt(row), count);
      return yield* output.pushSome({
        rows: count,
        columns: columns.map((column) =>
          column === ROW_NUMBER ? numbers.selected : { column, storage: storages[column], batch, start },
        ),
      });
    }
    return { receive: reader.forget, run: () => pushRowMorsels(context, spec, pushSome) };
  },
};

/** What a task works in for `scanBuffer`. */
export function scanningBytes(storages: readonly Storage[], sizing: Sizing): number {
  const forNumbers = DenseColumn.bytes(I64, maxBatchRows([I64], sizing.batchBytes));
  return blockSize(pieceSize(sizing.batchBytes) + forNumbers) + readerSizes([storages], sizing, 1).bytes;
}

/** Runs a pipeline whose source is some columns of a buffer. */
export function scanBuffer(
  context: OperatorContext,
  buffer: RowBuffer,
  columns: readonly number[],
  target: Target,
): Promise<void> {
  const { sizing } = context;
  const { storages, rows, bytes } = buffer;
  const cut = rowMorsels(context, target, rows, bytes);
  const part = readingPart([buffer], context, {
    code: bufferSource,
    workBytes: scanningBytes(storages, sizing),
    spec: (listings) => ({
      reader: { listings, ...readerSizes([storages], sizing, 1) },
      columns,
      storages,
      batchBytes: sizing.batchBytes,
      ...cut,
    }),
  });
  return runPipeline(context, Object.assign(part, cut), target);
}
