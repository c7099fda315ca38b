// The source that takes the rows out of a set. A morsel is a batch from memory, or some pieces that its task reads.

import { type Batch, maxBatchRows } from "../../columns/batch.ts";
import { gather } from "../../columns/gather.ts";
import type { Slice } from "../../columns/selection.ts";
import { type Extent, splitExtent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { Arena, clamp, pieceSize, total } from "../../memory/sizes.ts";
import { type PipelineSetting, runPipeline } from "../../runtime/driver.ts";
import type { Source, Target, TaskHandle } from "../../runtime/pipeline.ts";
import { type Consumer, NO_WORK, type PartCode, type PartContext, type Work } from "../../runtime/task.ts";
import { type SpillFormat, windowBytesFor } from "../../spill/spill-format.ts";
import { concatenate, concatenatingBytes } from "../batches.ts";
import { type JoinMemory, MOST_MERGED } from "./memory.ts";
import { type OpenPiece, type RowSet, readPieceJob } from "./row-set.ts";

/** A morsel is up to this many batches' worth. Those that are under way at an eviction are spilled again. */
const MOST_BATCHES = 4;

/** What a task reads pieces in. With an output, it makes small ones into one batch. */
interface Room {
  readonly workspace: Extent;
  readonly windows: Extent;
  /** The largest window that the workspace is made for. */
  readonly widestPiece?: number;
  readonly output?: { readonly batch: Extent; readonly scratch: Extent };
}

interface MorselRequest {
  /** The sink would rather have more rows in the morsel at hand. */
  readonly continues: boolean;
  readonly lease: Room | undefined;
}

type Morsel = { readonly number: number; readonly lease: Room | undefined } & (
  | { readonly batch: number; readonly rows: number }
  | { readonly pieces: readonly OpenPiece[]; readonly format: SpillFormat }
);

function* pushPieces(
  context: PartContext,
  { pieces, format }: { pieces: readonly OpenPiece[]; format: SpillFormat },
  { workspace, windows, output }: Room,
  next: Consumer,
): Work {
  const { machine } = context;
  const { storages } = format;
  const mostRows = output ? maxBatchRows(storages, output.batch.size) : 0;
  for (let at = 0; at < pieces.length; ) {
    const arena = new Arena(windows);
    const slices: Slice[] = [];
    let rows = 0;
    for (; at < pieces.length; at++) {
      const piece = pieces[at];
      const size = windowBytesFor(storages, piece.bytes);
      if (rows > 0 && (rows + piece.rows > mostRows || size > arena.room)) break;
      const window = { address: arena.take(size), size };
      readPieceJob.run(machine, { format, piece, window, workspace });
      slices.push({ batch: window.address, start: 0, end: piece.rows });
      rows += piece.rows;
    }
    const joined = slices.length > 1 ? output : undefined;
    if (joined)
      gather(
        machine,
        concatenate(machine, slices, storages, new Arena(joined.scratch)),
        0,
        rows,
        joined.batch,
      );
    yield* next.push(joined?.batch.address ?? windows.address, rows);
    yield* context.checkpoint();
  }
}

function* pushMorsels(context: PartContext, workspaceBytes: number, next: Consumer): Work {
  const { sink } = context;
  const [workspace, windows] = splitExtent(context.work, workspaceBytes);
  for (let request: MorselRequest = { continues: false, lease: undefined }; ; ) {
    const morsel = yield* context.wait<Morsel | undefined>(request);
    if (morsel === undefined) return yield* request.continues ? sink.endMorsel(false) : NO_WORK;
    context.beginMorsel(morsel.number);
    if ("batch" in morsel) yield* next.push(morsel.batch, morsel.rows);
    else yield* pushPieces(context, morsel, morsel.lease ?? { workspace, windows }, next);
    request = { continues: sink.wantsMore?.() === true, lease: morsel.lease };
    if (!request.continues) yield* sink.endMorsel(false);
  }
}

/** Its spec is the size of a workspace. */
export const rowSource: PartCode<number> = {
  name: "join rows",
  open: (context, workspaceBytes, next) => ({ run: () => pushMorsels(context, workspaceBytes, next) }),
};

class RowSource implements Source {
  readonly code = rowSource;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly #memory: JoinMemory;
  readonly #rows: RowSet;
  readonly #goesOn: () => boolean;
  readonly #wantsLeases: boolean;
  /** By the number of a task, what lets go of its morsel. */
  readonly #releases = new Map<number, () => void>();
  #morsels = 0;

  constructor(memory: JoinMemory, rows: RowSet, target: Target, goesOn: () => boolean) {
    this.reservation = memory.reservation;
    this.workBytes = memory.sizes.readBytes;
    this.#memory = memory;
    this.#rows = rows;
    this.#goesOn = goesOn;
    // A sink puts small batches together itself.
    this.#wantsLeases = target.steps.length > 0 || memory.hasWideRows;
  }

  /** The first morsel may be all that there is. */
  get isWaiting(): boolean {
    return this.#morsels > 0;
  }

  get hasEnded(): boolean {
    return this.#rows.held.length + this.#rows.pieces === 0 || !this.#goesOn();
  }

  spec(): number {
    return this.#memory.sizes.workspaceBytes();
  }

  async answer({ continues, lease }: MorselRequest, task: TaskHandle): Promise<Morsel | undefined> {
    const [rows, { sizes, loans }] = [this.#rows, this.#memory];
    const { store } = rows;
    this.#releases.get(task.number)?.();
    this.#releases.delete(task.number);
    if (task.isRetiring || this.hasEnded) return undefined;
    if (!continues) task.morsel = this.#morsels++;
    if (rows.held.length === 0) {
      if (this.#wantsLeases && rows.pieces > 1) lease ??= this.#tryLease(task);
      const widest = lease?.widestPiece ?? sizes.windowBytes();
      const mostBytes =
        sizes.batchBytes * clamp(rows.bytes / sizes.batchBytes / (2 * sizes.tasks), 1, MOST_BATCHES);
      const taking = rows.take(
        ({ pieces, bytes }, piece) =>
          windowBytesFor(store.storages, piece.bytes) <= widest &&
          (pieces === 1 || (pieces <= MOST_MERGED && bytes <= mostBytes)),
      );
      const pieces = Array.from(taking, (piece) => store.open(piece));
      this.#releases.set(task.number, () => {
        for (const piece of pieces) store.release(piece);
      });
      if (pieces.length > 0) return { number: task.morsel, lease, pieces, format: store.spills.format };
    }
    const batch = rows.takeHeld() ?? (await this.#readWideRow(task));
    loans.tryAdopt(batch.block);
    this.#releases.set(task.number, () => batch.block.release());
    return { number: task.morsel, lease, batch: batch.block.address, rows: batch.rows };
  }

  #readWideRow(task: TaskHandle): Promise<Batch> {
    const [piece] = this.#rows.take();
    return task.alone(() => this.#rows.store.read(piece));
  }

  #tryLease(task: TaskHandle): Room | undefined {
    const { sizes, widestStrings } = this.#memory;
    const { batchBytes, batchRows } = sizes;
    const widestPiece = Math.min(sizes.windowBytes(widestStrings), batchBytes);
    const parts = [
      sizes.workspaceBytes(Math.min(widestStrings, batchBytes)),
      batchBytes,
      batchBytes,
      concatenatingBytes(batchRows, MOST_MERGED),
    ];
    const lease = sizes.windowBytes() <= batchBytes ? task.tryLease(total(parts, pieceSize)) : undefined;
    if (lease === undefined) return undefined;
    const arena = new Arena(lease);
    const [workspace, windows, batch, scratch] = parts.map((size) => ({ address: arena.take(size), size }));
    return { workspace, windows, widestPiece, output: { batch, scratch } };
  }
}

/** Pushes a set's rows to a target, until it is empty or `goesOn` says to stop. */
export async function pushRows(
  memory: JoinMemory,
  setting: PipelineSetting,
  rows: RowSet,
  target: Target,
  goesOn = (): boolean => true,
): Promise<void> {
  memory.loans.pinsGrowth = target.sink.mayStall === true;
  // Rows that are on their way to the disk have arrived by the next exclusive step.
  while (await memory.exclusively(async () => rows.rows > 0 && goesOn()))
    await runPipeline(setting, new RowSource(memory, rows, target, goesOn), target);
}
