import { type Batch, rowsOf } from "../../../../columns/batch.ts";
import type { RangeColumn } from "../../../../columns/selection.ts";
import type { Block } from "../../../../memory/block.ts";
import { workspaceBytesFor } from "../../../../spill/spill-sizes.ts";
import { copyRows } from "../../../batches/copy-rows.ts";
import type { OperatorContext } from "../../../operator.ts";
import { loadPiecesJob, type PieceLoad } from "./load-job.ts";
import type { SpilledStripe } from "./spill-stripe.ts";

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
export async function* zipStripes(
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
