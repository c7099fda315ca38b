import { headerBytes, writeColumn } from "../../columns/batch.ts";
import { formatBytes } from "../../errors/messages.ts";
import { pieceSize } from "../../memory/arena.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/reservation.ts";
import { total } from "../../memory/sizes.ts";
import type { Exclusively } from "../exclusive-steps.ts";
import { exclusiveSteps } from "../exclusive-steps.ts";
import { takeFromMinimum } from "../minimum.ts";
import type { OperatorContext } from "../operator.ts";
import { SpareBlocks } from "../spare-blocks.ts";
import { PieceLog } from "./piece-log.ts";
import type { BySide, JoinShape, Side } from "./shape.ts";
import { bySide, otherSide, SIDES } from "./shape.ts";
import type { JoinSizes } from "./sizes.ts";

/** Leaves room for the gaps between blocks, for read-ahead, and for the operators that start later. */
const USABLE_SHARE = 0.85;
const MOST_SHARE_FOR_TASKS = 1 / 4;
/** A wide row is in a workspace three times, in two windows, and in the output. */
const COPIES_OF_A_ROW = 8;

/** The blocks that a join works in, whatever it is doing. */
export class JoinMemory {
  readonly context: OperatorContext;
  readonly reservation: Reservation;
  readonly sizes: JoinSizes;
  readonly log: PieceLog;
  /** A shrink takes its turn between the steps that move rows. */
  readonly exclusively: Exclusively;
  /** The address of a batch with one row of nulls. */
  readonly nullRow: number;
  readonly scratch: SpareBlocks;
  /** Where spilled rows are read when the pool has no room for them. */
  readonly window: Extent;
  /** The most that the strings of a left and a right row take together, going by the input so far. */
  widestStrings: number;
  readonly longestValues: BySide<number[]>;
  /** What the further tasks of its pipelines work in. */
  readonly #taskBytes: number;
  readonly #decodedBytes: number;
  /** For writing and reading spill files. */
  readonly #workspaces: SpareBlocks;

  constructor(context: OperatorContext, sizes: JoinSizes, shape: JoinShape, pipelineBytes: number) {
    const take = (bytes: number): Block => takeFromMinimum(context, bytes);
    this.context = context;
    this.reservation = context.reservation;
    this.sizes = sizes;
    this.log = new PieceLog(context);
    this.exclusively = exclusiveSteps(context.scope);
    this.nullRow = take(sizes.nullRowBytes).address;
    this.scratch = new SpareBlocks(this.reservation, take(sizes.scratchBytes));
    this.window = take(sizes.windowBytes()).extent;
    this.longestValues = bySide((side) => shape[side].storages.map(() => 0));
    this.#taskBytes = (context.sizing.tasks - 1) * pipelineBytes;
    this.#decodedBytes = total(shape.output, ({ decode }) => decode?.longestEntry ?? 0);
    this.widestStrings = this.#decodedBytes;
    this.#workspaces = new SpareBlocks(this.reservation, take(sizes.workspaceBytes()));
    const { machine } = context.scope;
    const columns = Math.max(...SIDES.map((side) => shape[side].storages.length));
    const zeros = this.nullRow + pieceSize(headerBytes(columns));
    machine.kernels.fillBytes(this.nullRow, 0, sizes.nullRowBytes);
    for (let column = 0; column < columns; column++)
      writeColumn(machine, this.nullRow, column, { validity: zeros, offsets: zeros, values: zeros });
  }

  /** What a table, or the rows that are being partitioned, may take. */
  get budget(): number {
    const { share } = this.reservation;
    const forTasks = Math.min(this.#taskBytes, share * MOST_SHARE_FOR_TASKS);
    return Math.max(share * USABLE_SHARE - forTasks - COPIES_OF_A_ROW * this.widestStrings, 0);
  }

  /** Whether some piece may be too large for the minimum. */
  get hasWideRows(): boolean {
    return this.sizes.windowBytes(this.widestStrings) > this.window.size;
  }

  async withWorkspace<Result>(use: (workspace: Extent) => Promise<Result>): Promise<Result> {
    const workspace = await this.#workspaces.borrow();
    return use(workspace.extent).finally(() => this.#workspaces.giveBack(workspace));
  }

  /** Takes note of a side's longest values, unless it could not spill rows so wide. */
  tryWiden(side: Side, lengths: readonly number[]): boolean {
    const widest = this.#widestWith(side, lengths);
    if (this.sizes.workspaceBytes(widest) > this.#workspaces.permanentBytes) return false;
    const longest = this.longestValues[side];
    for (const [column, length] of lengths.entries()) longest[column] = Math.max(longest[column], length);
    this.widestStrings = widest;
    return true;
  }

  /**
   * Makes sure now that such rows can be spilled, since a shrink cannot ask for memory.
   *
   * @param shrink frees the join's own
   */
  async widen(side: Side, lengths: readonly number[], shrink: () => Promise<void>): Promise<void> {
    const widest = this.#widestWith(side, lengths);
    const bytes = this.sizes.workspaceBytes(widest);
    const trial = this.reservation.tryReserve(bytes);
    if (trial) trial.release();
    else await shrink();
    await this.exclusively(async () => {
      await this.#workspaces.enlarge(bytes, `a row of ${formatBytes(widest)}`, widest);
      this.tryWiden(side, lengths);
    });
  }

  releaseSpares(): void {
    this.scratch.shrink();
    this.#workspaces.shrink();
  }

  #widestWith(side: Side, lengths: readonly number[]): number {
    const own = this.longestValues[side].map((length, column) => Math.max(length, lengths[column]));
    return this.#decodedBytes + total([...own, ...this.longestValues[otherSide(side)]], Number);
  }
}
