// Reads a Parquet scan whose cursors do not all fit in memory. Each row group is read in stripes of columns, each
// stripe is spilled in pieces that end on the same rows, and those are zipped back into batches.

import { type Batch, batchBytesFor, rowsOf } from "../../../columns/batch.ts";
import { selectionBytes } from "../../../columns/gather.ts";
import { type RangeColumn, selectRange } from "../../../columns/selection.ts";
import { type Storage, storagesOf } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Block, Extent } from "../../../memory/free-list.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { FileSet } from "../../../spill/spill-file.ts";
import { type SpillFormat, windowBytesFor, workspaceBytesFor } from "../../../spill/spill-format.ts";
import { type RunPosition, readSpilledBatch } from "../../../spill/spill-reader.ts";
import type { SpilledRun } from "../../../spill/spill-writer.ts";
import { SpillStore } from "../../../spill/spill-writer.ts";
import { copyRows } from "../../batches.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import { pullFrom, queueBytes } from "../../queue.ts";
import { narrowPlan, placesOf, type ScanPlan } from "./plan.ts";
import { shaperOf } from "./read-task.ts";
import { type CursorSizes, mayFitInStripes, ParquetReader, readerBytes } from "./reader.ts";

/** A piece has room for strings this many times as long as expected, and some bytes more for each column. */
const STRING_HEADROOM = 2;
const SPARE_BYTES = 64;

/** Neighbouring columns that are read together. */
export interface Stripe {
  readonly plan: ScanPlan;
  /** They keep what one row group shows for the next. */
  readonly sizes: CursorSizes;
}

/** A stripe is spilled in pieces, and one piece of each stripe is in memory while they are zipped. */
interface PieceSizes {
  readonly storages: readonly Storage[];
  /** A power of two, and the same for all stripes. */
  readonly rows: number;
  /** No piece is larger, unless it is one row. */
  readonly bytes: number;
  readonly windowBytes: number;
  readonly workspaceBytes: number;
}

/** Each takes at most `cursorBytes`, unless it is one column, and none has all of several columns. */
export function cutStripes(plan: ScanPlan, sizes: CursorSizes, cursorBytes: number): Stripe[] {
  const places = placesOf(plan);
  const most = Math.min(cursorBytes, sizes.leafBytes - 1);
  const cuts: number[][] = [];
  let room = 0;
  for (const [column, { leaves }] of places.entries()) {
    const bytes = sizes.part(...leaves).leafBytes;
    if (bytes > room) {
      cuts.push([]);
      room = most;
    }
    cuts[cuts.length - 1].push(column);
    room -= bytes;
  }
  return cuts.map((columns) => ({
    plan: narrowPlan(plan, columns, places),
    sizes: sizes.part(places[columns[0]].leaves[0], places[columns[columns.length - 1]].leaves[1]),
  }));
}

function pieceRowsOf(whole: ScanPlan, batchBytes: number): number {
  return 2 ** Math.floor(Math.log2(shaperOf(whole, batchBytes).usualRows));
}

function pieceSizesOf({ plan }: Stripe, rows: number, batchBytes: number): PieceSizes {
  const storages = storagesOf(plan.schema);
  const strings = total(plan.stringLengths, (length) => STRING_HEADROOM * length * rows + SPARE_BYTES);
  const bytes = batchBytesFor(storages, rows, Math.min(Math.ceil(strings), batchBytes));
  const windowBytes = windowBytesFor(storages, bytes);
  return { storages, rows, bytes, windowBytes, workspaceBytes: workspaceBytesFor(storages, windowBytes) };
}

function stripeReadingBytes({ plan, sizes }: Stripe, sizing: Sizing): number {
  return readerBytes(plan, sizes, sizing.batchBytes) + queueBytes(sizing);
}

/** One stripe's cursors and the windows of all stripes take turns in the same memory. */
export function stripedMinimumBytes(whole: ScanPlan, stripes: readonly Stripe[], sizing: Sizing): number {
  const { batchBytes } = sizing;
  const rows = pieceRowsOf(whole, batchBytes);
  const pieces = stripes.map((stripe) => pieceSizesOf(stripe, rows, batchBytes));
  const cursors = Math.max(...stripes.map((stripe) => stripeReadingBytes(stripe, sizing)));
  const windows = total(pieces, ({ windowBytes }) => windowBytes);
  const workspace = Math.max(...pieces.map(({ workspaceBytes }) => workspaceBytes));
  const batch = Math.max(batchBytes, shaperOf(whole, batchBytes).usualBytes);
  return Math.max(cursors, windows + blockSize(batch)) + workspace;
}

interface SpilledStripe {
  readonly sizes: PieceSizes;
  readonly format: SpillFormat;
  readonly run: SpilledRun;
  /** By their positions, the windows for pieces that the usual one does not hold. */
  readonly largeWindows: ReadonlyMap<number, number>;
  /** What is wrong with the row after the run's last. */
  readonly failure: SpillwayError | undefined;
}

/**
 * Pieces end on multiples of a power of two, and so mostly where those of other stripes do. The end of
 * any piece is the end of a zipped batch.
 */
function cutPieces(
  machine: Machine,
  { block, rows }: Batch,
  rowsBefore: number,
  sizes: PieceSizes,
): { ends: number[]; largestBytes: number } {
  const ends: number[] = [];
  let largestBytes = 0;
  for (let start = 0, step = sizes.rows; start < rows; ) {
    const end = Math.min(start + step - ((rowsBefore + start) % step), rows);
    const bytes = selectionBytes(machine, selectRange({ batch: block.address, start, end }, sizes.storages));
    if (bytes > sizes.bytes && end - start > 1) step /= 2;
    else {
      ends.push(end);
      largestBytes = Math.max(largestBytes, bytes);
      [start, step] = [end, sizes.rows];
    }
  }
  return { ends, largestBytes };
}

/** Writes a stripe of one row group as a run, as far as it can be read. */
async function spillStripe(
  { scope, reservation }: OperatorContext,
  batches: AsyncIterable<Batch>,
  store: SpillStore,
  sizes: PieceSizes,
): Promise<SpilledStripe> {
  const { storages } = sizes;
  const writer = store.createWriter();
  const largeWindows = new Map<number, number>();
  const workspace = await reservation.reserve(sizes.workspaceBytes, "spilling some columns");
  let rows = 0;

  async function write(batch: Batch): Promise<void> {
    const { ends, largestBytes } = cutPieces(scope.machine, batch, rows, sizes);
    const wanted = workspaceBytesFor(storages, windowBytesFor(storages, largestBytes));
    const larger =
      wanted > workspace.size
        ? await reservation.reserve(wanted, "one long row", { valueBytes: wanted / 3 })
        : undefined;
    const selection = selectRange({ batch: batch.block.address, start: 0, end: batch.rows }, storages);
    const parts = { selection, ends, batchBytes: Infinity, batchRows: sizes.rows };
    for (const { position, bytes } of await writer.writeParts(parts, (larger ?? workspace).extent))
      if (bytes > sizes.bytes) largeWindows.set(position, windowBytesFor(storages, bytes));
    larger?.release();
    rows += batch.rows;
  }

  let failure: SpillwayError | undefined;
  try {
    for await (const batch of batches) await write(batch).finally(() => batch.block.release());
  } catch (error) {
    if (!(error instanceof SpillwayError && ["INVALID_INPUT", "MEMORY_LIMIT"].includes(error.code)))
      throw error;
    failure = error;
  }
  workspace.release();
  return { sizes, format: store.format, run: await writer.finish(), largeWindows, failure };
}

interface PieceLoad {
  readonly format: SpillFormat;
  readonly at: RunPosition;
  readonly window: Extent;
}

/** Reads a piece of each of several stripes, and gives the positions of the next. */
export const loadPiecesJob = defineJob(
  "loadPieces",
  (machine, { loads, workspace }: { loads: readonly PieceLoad[]; workspace: Extent }): number[] =>
    loads.map(({ format, at, window }) => readSpilledBatch(machine, format, at, window, workspace)),
);

const PURPOSE = "one row of a Parquet file";

/** A place in a spilled stripe. */
class StripeCursor {
  readonly stripe: SpilledStripe;
  /** Of the piece in the window. */
  row = 0;
  rows = 0;
  /** Of the next piece. */
  position: number;
  readonly #usual: Block;
  #window: Block;

  constructor(stripe: SpilledStripe, window: Block) {
    this.stripe = stripe;
    this.position = stripe.run.start;
    this.#usual = window;
    this.#window = window;
  }

  get address(): number {
    return this.#window.address;
  }

  get columns(): RangeColumn[] {
    const { address: batch, row: start } = this;
    return this.stripe.sizes.storages.map((storage, column) => ({ column, storage, batch, start }));
  }

  async nextLoad({ reservation }: OperatorContext): Promise<PieceLoad> {
    const { format, run, largeWindows } = this.stripe;
    const bytes = largeWindows.get(this.position);
    if (bytes) this.#window = await reservation.reserve(bytes, PURPOSE);
    const at = { fd: run.startReading(), position: this.position, end: run.end };
    return { format, at, window: this.#window.extent };
  }

  /** A large window holds one row, so it goes with the first step. */
  advance(rows: number): void {
    this.row += rows;
    if (this.#window !== this.#usual) this.#window.release();
    this.#window = this.#usual;
  }

  close(): void {
    this.#window.release();
    this.#usual.release();
  }
}

async function loadPieces(context: OperatorContext, cursors: readonly StripeCursor[]): Promise<void> {
  const { scope, reservation } = context;
  const loads: PieceLoad[] = [];
  for (const cursor of cursors) loads.push(await cursor.nextLoad(context));
  const bytes = loads.map(({ format, window }) => workspaceBytesFor(format.storages, window.size));
  const workspace = await reservation.reserve(Math.max(...bytes), PURPOSE);
  const positions = await scope.run(loadPiecesJob, { loads, workspace: workspace.extent });
  workspace.release();
  for (const [index, cursor] of cursors.entries()) {
    cursor.position = positions[index];
    cursor.row = 0;
    cursor.rows = rowsOf(scope.machine, cursor.address);
  }
}

/** Sets the first `count` rows of the stripes side by side. */
async function* zipStripes(
  context: OperatorContext,
  stripes: readonly SpilledStripe[],
  count: number,
): AsyncGenerator<Batch> {
  const cursors: StripeCursor[] = [];
  try {
    for (const stripe of stripes)
      cursors.push(
        new StripeCursor(stripe, await context.reservation.reserve(stripe.sizes.windowBytes, PURPOSE)),
      );
    for (let left = count; left > 0; ) {
      await loadPieces(
        context,
        cursors.filter(({ row, rows }) => row === rows),
      );
      const step = Math.min(left, ...cursors.map(({ row, rows }) => rows - row));
      yield* copyRows(
        context,
        cursors.flatMap(({ columns }) => columns),
        step,
      );
      for (const cursor of cursors) cursor.advance(step);
      left -= step;
    }
  } finally {
    // Once the query has stopped, a job may still be writing to a window.
    if (!context.scope.signal.aborted) for (const cursor of cursors) cursor.close();
  }
}

async function* readStripe(stripe: Stripe, context: OperatorContext): AsyncGenerator<Batch> {
  const { plan, sizes } = stripe;
  const sizing = { ...context.sizing, tasks: 1 };
  const work = await context.reservation.reserve(
    stripeReadingBytes(stripe, sizing),
    sizes.largestPurpose,
    sizes.outlook,
  );
  try {
    yield* pullFrom({ ...context, work, sizing }, storagesOf(plan.schema), (inner, target) =>
      new ParquetReader(plan, sizes, inner).run(target),
    );
  } finally {
    work.release();
  }
}

/**
 * For columns whose cursors do not fit at once. Each row group is read and spilled a stripe at a time, and
 * then zipped back into whole rows. A stripe whose pages prove too large is cut again.
 */
export async function* readInStripes(
  whole: ScanPlan,
  planned: readonly Stripe[],
  outer: OperatorContext,
): AsyncGenerator<Batch> {
  const { scope, spillSpace, spilled, sizing } = outer;
  const reservation = outer.reservation.admission.openReservation(outer.reservation.name, outer.work);
  const context = { ...outer, reservation };
  scope.defer(() => reservation.close());
  const files = new FileSet(scope, spillSpace);
  const pieceRows = pieceRowsOf(whole, sizing.batchBytes);
  const stripes = [...planned];

  function spill(stripe: Stripe, group: number, rows: number): Promise<SpilledStripe> {
    const { plan } = stripe;
    const groups = [{ ...plan.groups[group], rows }];
    const batches = readStripe({ ...stripe, plan: { ...plan, groups } }, context);
    const store = new SpillStore(scope, spillSpace, spilled, plan.schema, files);
    return spillStripe(context, batches, store, pieceSizesOf(stripe, pieceRows, sizing.batchBytes));
  }

  for (const [group, { rows, rowsDone = 0 }] of whole.groups.entries()) {
    const done: SpilledStripe[] = [];
    // The rows before a failure are handed on first, since a limit may need no others.
    let failure: SpillwayError | undefined;
    let count = rows - rowsDone;
    try {
      while (done.length < stripes.length && count > 0) {
        const stripe = stripes[done.length];
        const result = await spill(stripe, group, rowsDone + count);
        if (mayFitInStripes(stripe.plan, result.failure)) {
          result.run.release();
          stripes.splice(
            done.length,
            1,
            ...cutStripes(stripe.plan, stripe.sizes, stripe.sizes.totalBytes / 2),
          );
        } else {
          done.push(result);
          failure = result.failure ?? failure;
          count = result.run.rows;
        }
      }
      const { input } = whole.footer.places[whole.groups[group].index];
      for await (const batch of zipStripes(context, done, count)) yield { ...batch, input };
    } finally {
      for (const { run } of done) run.release();
    }
    if (failure) throw failure;
  }
  reservation.close();
}
