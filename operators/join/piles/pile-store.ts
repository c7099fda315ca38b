import type { Selection } from "../../../columns/selection.ts";
import { type Storage, storagesOf } from "../../../columns/storage.ts";
import type { Schema } from "../../../columns/types.ts";
import type { RunPosition } from "../../../spill/spill-reader.ts";
import { SpillStore } from "../../../spill/spill-store.ts";
import type { SpilledRun } from "../../../spill/spill-writer.ts";
import type { Workshop } from "../workshop.ts";
import type { Ledger, Piece } from "./ledger.ts";

/** A file that has pieces in use. Its latest run is held for all of them, which keeps it open. */
interface Home {
  readonly run: SpilledRun;
  pieces: number;
}

/** Where the piles of one side, or of the output, are written. */
export class PileStore {
  readonly storages: readonly Storage[];
  readonly spills: SpillStore;
  readonly ledger: Ledger;
  readonly #shop: Workshop;
  /** By descriptor. */
  readonly #homes: Home[] = [];

  constructor(shop: Workshop, schema: Schema) {
    this.storages = storagesOf(schema);
    this.spills = new SpillStore(shop.scope, shop.context.spillSpace, shop.context.spilled, schema);
    this.ledger = shop.ledger;
    this.#shop = shop;
  }

  /** Writes the rows up to the last of `ends` as one run, and adds each of its parts to a pile. */
  async write(
    { columns }: Selection,
    ends: readonly number[],
    piles: readonly { add(piece: Piece): void }[],
  ): Promise<void> {
    const selection = { columns, rows: ends[ends.length - 1] };
    if (selection.rows === 0) return;
    const { sizes } = this.#shop;
    const parts = {
      selection,
      ends,
      batchBytes: sizes.pieceBytes(this.storages),
      batchRows: sizes.pieceRows,
    };
    await this.#shop.withWorkspace(async (workspace) => {
      const writer = this.spills.createWriter();
      const batches = await writer.writeParts(parts, workspace);
      const run = await writer.finish();
      this.#hold(run, batches.length);
      for (const { part, position, rows, bytes } of batches) {
        piles[part].add({ fd: run.fd, position, rows, bytes });
      }
    });
  }

  startReading({ fd, position }: Piece): RunPosition {
    const { run } = this.#homes[fd];
    return { fd: run.startReading(), position, end: run.end };
  }

  /** For a piece that is now in one more pile. */
  share({ fd }: Piece): void {
    this.#homes[fd].pieces++;
  }

  release({ fd }: Piece): void {
    const home = this.#homes[fd];
    if (--home.pieces === 0) home.run.release();
  }

  #hold(run: SpilledRun, pieces: number): void {
    const before = this.#homes[run.fd]?.pieces ? this.#homes[run.fd] : undefined;
    const [earlier, latest] = before && before.run.end > run.end ? [run, before.run] : [before?.run, run];
    earlier?.release();
    this.#homes[run.fd] = { run: latest, pieces: pieces + (before?.pieces ?? 0) };
  }
}
