import type { Batch } from "../../columns/batch.ts";
import { rowsOf } from "../../columns/batch.ts";
import type { Selection } from "../../columns/selection.ts";
import type { Storage } from "../../columns/storage.ts";
import { storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import { spillCorruptError } from "../../spill/spill-errors.ts";
import type { SpillFormat } from "../../spill/spill-format.ts";
import type { RunPosition } from "../../spill/spill-reader.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import { windowBytesFor } from "../../spill/spill-sizes.ts";
import { SpillStore } from "../../spill/spill-store.ts";
import type { SpilledRun } from "../../spill/spill-writer.ts";
import type { JoinMemory } from "./memory.ts";
import type { PieceLog } from "./piece-log.ts";
import type { RowSet } from "./row-set.ts";

/** One batch of a spilled run. */
export interface Piece {
  readonly fd: number;
  readonly position: number;
  readonly rows: number;
  /** A block of this size holds it. */
  readonly bytes: number;
}

/** A piece, with what it takes to read it. */
export type OpenPiece = Piece & RunPosition;

interface PieceRead {
  readonly format: SpillFormat;
  readonly piece: OpenPiece;
  readonly window: Extent;
  readonly workspace: Extent;
}

export const readPieceJob = defineJob(
  "join read",
  (machine, { format, piece, window, workspace }: PieceRead) => {
    readSpilledBatch(machine, format, piece, window, workspace);
    if (rowsOf(machine, window.address) !== piece.rows)
      throw spillCorruptError(format.folder, piece.position, `a batch does not have its ${piece.rows} rows`);
  },
);

/** Where the pieces of one side, or of the output, are written. */
export class PieceStore {
  readonly storages: readonly Storage[];
  readonly spills: SpillStore;
  readonly log: PieceLog;
  readonly #memory: JoinMemory;
  /** By descriptor, the files that have pieces in use. The latest run is held for all of those, which keeps one open. */
  readonly #homes: { readonly run: SpilledRun; pieces: number }[] = [];

  constructor(memory: JoinMemory, log: PieceLog, schema: Schema) {
    const { scope, spillSpace, spilled } = memory.context;
    this.storages = storagesOf(schema);
    this.spills = new SpillStore(scope, spillSpace, spilled, schema);
    this.log = log;
    this.#memory = memory;
  }

  /** Writes the rows up to the last of `ends` as one run, and adds each of its parts to a set. */
  async write({ columns }: Selection, ends: readonly number[], sets: readonly RowSet[]): Promise<void> {
    const selection = { columns, rows: ends[ends.length - 1] };
    if (selection.rows === 0) return;
    const { sizes } = this.#memory;
    const parts = {
      selection,
      ends,
      batchBytes: sizes.pieceBytes(this.storages),
      batchRows: sizes.pieceRows,
    };
    await this.#memory.withWorkspace(async (workspace) => {
      const writer = this.spills.createWriter();
      const batches = await writer.writeParts(parts, workspace);
      const run = await writer.finish();
      const before = this.#homes[run.fd]?.pieces ? this.#homes[run.fd] : undefined;
      const [earlier, latest] = before && before.run.end > run.end ? [run, before.run] : [before?.run, run];
      earlier?.release();
      this.#homes[run.fd] = { run: latest, pieces: batches.length + (before?.pieces ?? 0) };
      for (const { part, position, rows, bytes } of batches)
        sets[part].add({ fd: run.fd, position, rows, bytes });
    });
  }

  open({ fd, position, rows, bytes }: Piece): OpenPiece {
    const { run } = this.#homes[fd];
    return { fd: run.startReading(), position, rows, bytes, end: run.end };
  }

  /** Reads a piece for the last time, into the minimum unless it is a wide row. */
  async read(piece: Piece): Promise<Batch> {
    const { reservation, sizes, workspaces, context } = this.#memory;
    const bytes = windowBytesFor(this.storages, piece.bytes);
    workspaces.shrink();
    const block =
      (bytes <= sizes.windowBytes() ? reservation.tryTake(bytes) : undefined) ??
      (await reservation.reserveGrowth(bytes, `a row of ${formatBytes(bytes)}`));
    const read = { format: this.spills.format, piece: this.open(piece), window: block.extent };
    await this.#memory.withWorkspace((workspace) => context.scope.run(readPieceJob, { workspace, ...read }));
    this.release(piece);
    return { block, rows: piece.rows };
  }

  /** For a piece that is now listed once more. */
  share({ fd }: Piece): void {
    this.#homes[fd].pieces++;
  }

  release({ fd }: Piece): void {
    const home = this.#homes[fd];
    if (--home.pieces === 0) home.run.release();
  }
}
