import { headerBytes, writeColumn } from "../../columns/batch.ts";
import { pieceSize } from "../../memory/arena.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/reservation.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { UnderWay } from "../../runtime/under-way.ts";
import { takeFromMinimum } from "../minimum.ts";
import type { OperatorContext } from "../operator.ts";
import { SpareBlocks } from "../spare-blocks.ts";
import { Ledger } from "./piles/ledger.ts";
import type { JoinSizes } from "./sizes.ts";

/** Leaves room for the gaps between blocks, for read-ahead, and for the operators that start later. */
const USABLE_SHARE = 0.85;
/** A batch that is being probed comes with its scratch and its output. */
const BATCHES_PER_PROBE = 2.5;
const MOST_SHARE_FOR_PROBES = 1 / 4;
/** A wide row is in a workspace three times, in two windows, and in the output. */
const COPIES_OF_A_ROW = 8;

/** What every phase of a join works with: its blocks, and the work that it has under way. */
export class Workshop {
  readonly context: OperatorContext;
  readonly scope: TaskScope;
  readonly reservation: Reservation;
  readonly sizes: JoinSizes;
  readonly ledger: Ledger;
  /** The address of a batch with one row of nulls. */
  readonly nullRow: number;
  readonly scratch: SpareBlocks;
  /** For writing and reading spill files. */
  workspaces: SpareBlocks;
  /** The most that the strings of a left and a right row take together, going by the input so far. */
  widestStrings = 0;

  readonly #running = new UnderWay<Promise<void>>();
  #hasChanged = false;
  #wake: (() => void) | undefined;

  constructor(context: OperatorContext, sizes: JoinSizes, columns: number) {
    // A scope of its own closes the join's files when it ends, and not only when the query does.
    this.scope = context.scope.openPart();
    this.context = { ...context, scope: this.scope };
    this.reservation = context.reservation;
    this.sizes = sizes;
    this.ledger = new Ledger(this.context);
    this.nullRow = this.take(sizes.nullRowBytes).address;
    const { machine } = this.scope;
    const zeros = this.nullRow + pieceSize(headerBytes(columns));
    machine.kernels.fillBytes(this.nullRow, 0, sizes.nullRowBytes);
    for (let column = 0; column < columns; column++) {
      writeColumn(machine, this.nullRow, column, { validity: zeros, offsets: zeros, values: zeros });
    }
    this.scratch = new SpareBlocks(this.reservation, this.take(sizes.scratchBytes));
    this.workspaces = new SpareBlocks(this.reservation, this.take(sizes.workspaceBytes()));
  }

  /** What a table, or the rows that are being split, may take. */
  get budget(): number {
    const { share } = this.reservation;
    const { probes, batchBytes } = this.sizes;
    const forProbes = Math.min(probes * BATCHES_PER_PROBE * batchBytes, share * MOST_SHARE_FOR_PROBES);
    return Math.max(share * USABLE_SHARE - forProbes - COPIES_OF_A_ROW * this.widestStrings, 0);
  }

  take(bytes: number): Block {
    return takeFromMinimum(this.context, bytes);
  }

  async withWorkspace<Result>(use: (workspace: Extent) => Promise<Result>): Promise<Result> {
    const workspace = await this.workspaces.borrow();
    try {
      return await use(workspace.extent);
    } finally {
      this.workspaces.giveBack(workspace);
    }
  }

  /** Nothing may be under way. */
  async enlargeWorkspace(bytes: number, purpose: string): Promise<void> {
    this.workspaces.release();
    this.workspaces = new SpareBlocks(
      this.reservation,
      await this.reservation.reserveGrowth(bytes, purpose, { valueBytes: this.widestStrings }),
    );
  }

  /** Lets work go on in the background. Its end is a change, and its failure stops the query. */
  start(work: Promise<void>): void {
    const running = this.scope.background(work).finally(() => {
      this.#running.delete(running);
      this.noteChange();
    });
    this.#running.add(this.scope.background(running));
  }

  async settle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  noteChange(): void {
    this.#hasChanged = true;
    this.#wake?.();
  }

  /** Resolves once something has changed since it last did. */
  async change(): Promise<void> {
    if (!this.#hasChanged) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#hasChanged = false;
  }

  releaseSpares(): void {
    this.scratch.shrink();
    this.workspaces.shrink();
  }
}
