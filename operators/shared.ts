// A subplan that is used more than once runs once, into a buffer. A buffer is wholly in the pool, as batches
// packed into pages, or wholly on disk, as one run. Readers get copies, so nothing that they hand on keeps
// a buffer from being spilled, and all that a spill has to move is their cursors.

import { type Batch, bytesOf, rowsOf } from "../columns/batch.ts";
import { batchBytesFor, bitmapBytes } from "../columns/batch-size.ts";
import { type Fit, RowFitter, selectionBytes } from "../columns/fit-rows.ts";
import { gather } from "../columns/gather.ts";
import { type Selection, selectRange } from "../columns/selection.ts";
import { type Storage, storagesOf } from "../columns/storage.ts";
import type { Schema } from "../columns/types.ts";
import { formatBytes } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { Arena, pieceSize } from "../memory/arena.ts";
import type { Block } from "../memory/block.ts";
import { blockSize, KiB } from "../memory/sizes.ts";
import { Pace } from "../runtime/turns.ts";
import { FileSet } from "../spill/file-set.ts";
import { readSpillJob } from "../spill/read-job.ts";
import { windowBytesFor, workspaceBytesFor } from "../spill/spill-sizes.ts";
import { SpillStore } from "../spill/spill-store.ts";
import type { SpilledRun, SpillWriter } from "../spill/spill-writer.ts";
import { type Exclusively, exclusiveSteps } from "./exclusive-steps.ts";
import { takeFromMinimum } from "./minimum.ts";
import type { Operator, OperatorContext, Sizing } from "./operator.ts";

/** When the pool is full, a reader makes do with this part of a batch, or with one row of ordinary strings. */
const READER_MINIMUM = { partOfBatch: 1 / 8, stringBytes: 2 * KiB };

/** What a plan knows of a buffer. Its columns are not dictionary codes. */
export class SharedRows {
  readonly schema: Schema;
  readonly storages: readonly Storage[];
  readers = 0;
  /** Set once all the rows are in. */
  filled: RowBuffer | undefined;

  constructor(schema: Schema) {
    this.schema = schema;
    this.storages = storagesOf(schema);
  }
}

/** A window, and after it a workspace, for spilling batches of up to `batchBytes`. */
function spillRoomBytes(storages: readonly Storage[], batchBytes: number): number {
  const windowBytes = windowBytesFor(storages, batchBytes);
  return windowBytes + workspaceBytesFor(storages, windowBytes);
}

/** What the buffers of one operator have in common. Their work and its shrinks take turns. */
class BufferSet {
  readonly context: OperatorContext;
  readonly files: FileSet;
  readonly buffers = new Set<RowBuffer>();
  /** The spilled batch that is in the window. */
  loaded: { readonly buffer: RowBuffer; readonly position: number; readonly next: number } | undefined;

  readonly #exclusively: Exclusively;
  readonly #pace = new Pace();
  readonly #usualRoom: Block;
  #largerRoom: Block | undefined;

  constructor(context: OperatorContext, roomBytes: number) {
    // A scope of its own closes the files when the operator ends, and not only when the query does.
    const scope = context.scope.openPart();
    this.context = { ...context, scope };
    this.files = new FileSet(scope, context.spillSpace);
    this.#exclusively = exclusiveSteps(scope);
    this.#usualRoom = takeFromMinimum(context, roomBytes);
    context.reservation.onShrink = () => this.step(() => this.#spillAll());
  }

  get room(): Block {
    return this.#largerRoom ?? this.#usualRoom;
  }

  async step<Result>(work: () => Promise<Result>): Promise<Result> {
    const { reservation } = this.context;
    await this.#pace.giveTurnIfOwed();
    return this.#exclusively(async () => {
      const result = await work();
      // Only holders of a share can be made to give way to another's, but a small buffer must not halve those.
      reservation.wantsShare = reservation.growthBytes > Math.max(reservation.share / 2, 0);
      return result;
    });
  }

  /** A shrink cannot ask for memory, so the room to spill a giant row is held for as long as that row is. */
  async makeRoom(storages: readonly Storage[], batchBytes: number): Promise<void> {
    const { reservation } = this.context;
    const bytes = spillRoomBytes(storages, batchBytes);
    if (bytes <= this.room.size) return;
    const block = reservation.tryReserve(bytes);
    if (block === undefined) await this.#spillAll();
    const purpose = `a row of ${formatBytes(batchBytes)}`;
    this.#replaceRoom(block ?? (await reservation.reserveGrowth(bytes, purpose)));
  }

  forget(buffer: RowBuffer): void {
    this.buffers.delete(buffer);
    if (this.buffers.size === 0) this.#replaceRoom(undefined);
  }

  async end(): Promise<void> {
    const { reservation, scope } = this.context;
    reservation.onShrink = undefined;
    await this.step(async () => {
      for (const buffer of this.buffers) buffer.free();
    });
    await scope.endPart();
  }

  async #spillAll(): Promise<void> {
    for (const buffer of this.buffers) await buffer.spill();
    this.#replaceRoom(undefined);
  }

  #replaceRoom(block: Block | undefined): void {
    this.#largerRoom?.release();
    this.#largerRoom = block;
    this.loaded = undefined;
  }
}

interface Page {
  readonly block: Block;
  used: number;
}

/** A reader's place. */
interface Cursor {
  /** The number of its batch, and how many rows of that it has given. */
  batch: number;
  given: number;
  /** Where that batch is: in this page, or in the file once there are no pages. */
  page: number;
  position: number;
}

/** The rows of one subplan. Its async methods run within a step of its set. */
class RowBuffer {
  readonly set: BufferSet;
  /** Those of the readers that have yet to start. */
  readonly unclaimed: Cursor[];
  /** Those of the readers that have yet to end. */
  readonly #cursors: Set<Cursor>;
  readonly #storages: readonly Storage[];
  readonly #store: SpillStore;
  readonly #pages: Page[] = [];
  #batches = 0;
  #writtenBatches = 0;
  #bytes = 0;
  #largestBytes = 0;
  #isFull = false;
  #writer: SpillWriter | undefined;
  #run: SpilledRun | undefined;

  constructor(set: BufferSet, { schema, storages, readers }: SharedRows) {
    const { scope, spillSpace, spilled } = set.context;
    this.set = set;
    this.unclaimed = Array.from({ length: readers }, () => ({ batch: 0, given: 0, page: 0, position: 0 }));
    this.#cursors = new Set(this.unclaimed);
    this.#storages = storages;
    this.#store = new SpillStore(scope, spillSpace, spilled, schema, set.files);
    set.buffers.add(this);
  }

  async add({ block }: Batch): Promise<void> {
    const selection = this.#rowsAt(block.address);
    const bytes = pieceSize(selectionBytes(this.set.context.scope.machine, selection));
    this.#batches++;
    this.#bytes += bytes;
    this.#largestBytes = Math.max(this.#largestBytes, bytes);
    await this.set.makeRoom(this.#storages, bytes);
    if (this.#writer || !this.#tryHold(selection, bytes)) {
      await this.spill();
      await this.#write(selection);
    }
    block.release();
  }

  async finish(): Promise<void> {
    this.#isFull = true;
    await this.#finishRun();
    if (this.#cursors.size === 0) this.free();
  }

  async spill(): Promise<void> {
    const { machine } = this.set.context.scope;
    for (const { block, used } of this.#pages.splice(0)) {
      for (let at = block.address; at < block.address + used; at += bytesOf(machine, at))
        await this.#write(this.#rowsAt(at));
      block.release();
    }
    if (this.#isFull) await this.#finishRun();
  }

  /** The address of the cursor's batch, which holds for this step. Nothing, at the end. */
  async batchAt({ batch, page, position }: Cursor): Promise<number | undefined> {
    const { set } = this;
    if (batch >= this.#batches) return undefined;
    if (this.#run === undefined) return this.#pages[page].block.address + position;
    if (set.loaded?.buffer !== this || set.loaded.position !== position) {
      await set.makeRoom(this.#storages, this.#largestBytes);
      const room = new Arena(set.room);
      const size = windowBytesFor(this.#storages, this.#largestBytes);
      const next = await set.context.scope.run(readSpillJob, {
        format: this.#store.format,
        at: { fd: this.#run.startReading(), position, end: this.#run.end },
        window: { address: room.take(size), size },
        workspace: room.rest,
      });
      set.loaded = { buffer: this, position, next };
    }
    return set.room.address;
  }

  /** Moves on by some rows of the batch that `batchAt` gave. */
  advance(cursor: Cursor, batch: number, rows: number): void {
    const { context, loaded } = this.set;
    cursor.given += rows;
    if (cursor.given < rowsOf(context.scope.machine, batch)) return;
    cursor.batch++;
    cursor.given = 0;
    if (loaded?.buffer === this) {
      cursor.position = loaded.next;
      return;
    }
    cursor.position += bytesOf(context.scope.machine, batch);
    if (cursor.position < this.#pages[cursor.page].used) return;
    cursor.page++;
    cursor.position = 0;
  }

  async close(cursor: Cursor): Promise<void> {
    this.#cursors.delete(cursor);
    if (this.#cursors.size === 0) this.free();
  }

  /** A reader that was left at work by an early end finds no more rows. */
  free(): void {
    this.#batches = 0;
    for (const { block } of this.#pages.splice(0)) block.release();
    this.#run?.release();
    this.set.forget(this);
  }

  #rowsAt(batch: number): Selection {
    const end = rowsOf(this.set.context.scope.machine, batch);
    return selectRange({ batch, start: 0, end }, this.#storages);
  }

  /** Pages double up to the size of a batch, so neither tiny buffers nor tiny batches take much more than their rows. */
  #tryHold(selection: Selection, bytes: number): boolean {
    const { reservation, scope, sizing } = this.set.context;
    let page = this.#pages.at(-1);
    if (page === undefined || page.used + bytes > page.block.size) {
      const batches = Math.max(Math.floor(Math.min(this.#bytes, sizing.batchBytes) / bytes), 1);
      const block = reservation.tryReserve(batches * bytes);
      if (block === undefined) return false;
      page = { block, used: 0 };
      this.#pages.push(page);
    }
    const address = page.block.address + page.used;
    gather(scope.machine, selection, 0, selection.rows, { address, size: bytes });
    page.used += bytesOf(scope.machine, address);
    return true;
  }

  /** A batch stays one batch on disk, so a cursor keeps its count of them. */
  async #write(selection: Selection): Promise<void> {
    this.#writer ??= this.#store.createWriter();
    this.set.loaded = undefined;
    const whole = { selection, ends: [selection.rows], batchBytes: Infinity, batchRows: Infinity };
    const [{ position }] = await this.#writer.writeParts(whole, this.set.room.extent);
    for (const cursor of this.#cursors) if (cursor.batch === this.#writtenBatches) cursor.position = position;
    this.#writtenBatches++;
  }

  async #finishRun(): Promise<void> {
    this.#run ??= await this.#writer?.finish();
  }
}

/** Gives `main`'s rows, once each shared input in turn has been run into its buffer. */
export function withSharedOperator(
  shared: readonly { readonly buffer: SharedRows; readonly input: Operator }[],
  main: Operator,
): Operator {
  const minimumBytes = ({ batchBytes }: Sizing): number =>
    shared.reduce((most, { buffer: { storages } }) => {
      // The bound on a full batch also counts the padding and validity bits that it may not have.
      const fullBytes = pieceSize(batchBytesFor(storages, 1, batchBytes + bitmapBytes(batchBytes)));
      return Math.max(most, spillRoomBytes(storages, fullBytes));
    }, 0);
  return {
    name: "WithShared",
    detail: "",
    schema: main.schema,
    inputs: [...shared.map(({ input }) => input), main],
    takesInputsInTurn: true,
    minimumBytes,
    async *run(context, inputs) {
      const set = new BufferSet(context, minimumBytes(context.sizing));
      try {
        for (const [place, { buffer }] of shared.entries()) {
          const rows = new RowBuffer(set, buffer);
          for await (const batch of inputs[place]) await set.step(() => rows.add(batch));
          await set.step(() => rows.finish());
          buffer.filled = rows;
        }
        yield* inputs[shared.length];
      } finally {
        // A limit may have stopped it early, and the operators after that want the memory.
        if (!context.scope.signal.aborted) await set.end();
      }
    },
  };
}

/** Gives some columns of a buffer's rows, in order. Each use of a buffer needs a reader of its own. */
export function readSharedOperator(buffer: SharedRows, columns: readonly number[], label: string): Operator {
  const schema = columns.map((column) => buffer.schema[column]);
  const storages = storagesOf(schema);
  const minimumBytes = ({ batchBytes }: Sizing): number => {
    const oneRow = batchBytesFor(storages, 1, READER_MINIMUM.stringBytes);
    return blockSize(Math.max(batchBytes * READER_MINIMUM.partOfBatch, oneRow));
  };

  /** Copies the next rows, into `given` if there is one. Gives a size if it has no block for a single row. */
  async function copyNext(
    { reservation, scope: { machine, signal }, sizing }: OperatorContext,
    source: RowBuffer,
    cursor: Cursor,
    given: Block | undefined,
  ): Promise<Batch | number | undefined> {
    const batch = await source.batchAt(cursor);
    // A reader that has been stopped meanwhile must not fail the step, which is the buffer's.
    if (batch === undefined || signal.aborted) {
      given?.release();
      return undefined;
    }
    const selection = {
      rows: rowsOf(machine, batch) - cursor.given,
      columns: columns.map((column, place) => ({
        column,
        storage: storages[place],
        batch,
        start: cursor.given,
      })),
    };
    const fitter = new RowFitter(machine, selection);
    const all = { rows: selection.rows, bytes: fitter.bytesFor(0, selection.rows) };
    const fitIn = (bytes: number): Fit => (all.bytes <= bytes ? all : fitter.fitOrOne(0, bytes));
    let fit = fitIn(Math.min(given?.size ?? Infinity, sizing.batchBytes));
    let block = given ?? reservation.tryReserve(fit.bytes);
    if (block === undefined) {
      fit = fitIn(Math.min(minimumBytes(sizing), sizing.batchBytes));
      block = reservation.tryTake(fit.bytes);
    }
    if (block === undefined) return fit.bytes;
    gather(machine, selection, 0, fit.rows, block);
    source.advance(cursor, batch, fit.rows);
    return { block, rows: fit.rows };
  }

  buffer.readers++;
  return {
    name: "ReadShared",
    detail: label,
    schema,
    inputs: [],
    minimumBytes,
    async *run(context) {
      const source = buffer.filled;
      const cursor = source?.unclaimed.pop();
      if (source === undefined || cursor === undefined)
        throw new SpillwayError("INTERNAL", `The rows of ${label} were read too soon or too often.`);
      try {
        for (let block: Block | undefined; ; ) {
          const next = await source.set.step(() => copyNext(context, source, cursor, block));
          if (next === undefined) return;
          block = undefined;
          // This waits outside a step, since it may take a spill of the buffers to make the room.
          if (typeof next === "number") block = await context.reservation.reserveGrowth(next, "one row");
          else yield next;
        }
      } finally {
        if (!source.set.context.scope.signal.aborted) await source.set.step(() => source.close(cursor));
      }
    },
  };
}
