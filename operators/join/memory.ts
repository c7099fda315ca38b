import { headerBytes, writeColumn } from "../../columns/batch.ts";
import { formatBytes } from "../../errors/messages.ts";
import { pieceSize } from "../../memory/arena.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/reservation.ts";
import { total } from "../../memory/sizes.ts";
import type { TaskHandle } from "../../runtime/pipeline.ts";
import type { Exclusively } from "../exclusive-steps.ts";
import { exclusiveSteps } from "../exclusive-steps.ts";
import { takeFromMinimum } from "../minimum.ts";
import type { OperatorContext } from "../operator.ts";
import { SpareBlocks } from "../spare-blocks.ts";
import type { Collector } from "./collector.ts";
import { KeyRanges } from "./key-range.ts";
import type { BySide, JoinShape, Side } from "./shape.ts";
import { bySide, SIDES } from "./shape.ts";
import type { JoinSizes } from "./sizes.ts";

/** Leaves room for the gaps between blocks, for read-ahead, and for the operators that start later. */
const USABLE_SHARE = 0.85;
const MOST_SHARE_FOR_TASKS = 1 / 4;
/** A wide row is in a workspace three times, in two windows, and in the output. */
const COPIES_OF_A_ROW = 8;

/** What a join has, whatever it is doing. */
export class JoinMemory {
  readonly context: OperatorContext;
  readonly reservation: Reservation;
  /** Holds the batches that tasks have been given, which no shrink can take back. */
  readonly loans: Reservation;
  readonly shape: JoinShape;
  readonly sizes: JoinSizes;
  /** A shrink takes its turn between the steps that move rows. */
  readonly exclusively: Exclusively;
  /** The address of a batch with one row of nulls. */
  readonly nullRow: number;
  readonly ranges: BySide<KeyRanges>;
  /** For writing and reading spill files. */
  readonly workspaces: SpareBlocks;
  readonly longestValues: BySide<number[]>;
  /** Those that have rows to come. */
  readonly collectors = new Set<Collector>();
  /** Of the keys of the side that was partitioned first. */
  bloomFilter: Block | undefined;
  /** The most that the strings of a left and a right row take together, going by the input so far. */
  widestStrings: number;
  /** What the further tasks of its pipelines work in. */
  readonly #taskBytes: number;

  constructor(context: OperatorContext, sizes: JoinSizes, shape: JoinShape, pipelineBytes: number) {
    const { scope, reservation } = context;
    const { machine } = scope;
    const take = (bytes: number): Block => takeFromMinimum(context, bytes);
    this.context = context;
    this.reservation = reservation;
    this.loans = reservation.admission.openReservation(reservation.name);
    scope.defer(() => this.loans.close());
    this.shape = shape;
    this.sizes = sizes;
    this.exclusively = exclusiveSteps(scope);
    this.nullRow = take(sizes.nullRowBytes).address;
    this.ranges = bySide((side) => new KeyRanges(machine, shape[side].keys, take(sizes.rangeBytes).address));
    this.workspaces = new SpareBlocks(reservation, take(sizes.workspaceBytes()));
    this.longestValues = bySide((side) => shape[side].storages.map(() => 0));
    this.widestStrings = total(shape.output, ({ decode }) => decode?.longestEntry ?? 0);
    this.#taskBytes = (context.sizing.tasks - 1) * pipelineBytes;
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
    return this.sizes.windowBytes(this.widestStrings) > this.sizes.windowBytes();
  }

  /** Gives all the blocks or none. */
  tryReserveAll(sizes: readonly number[], usesMinimum: boolean): Block[] | undefined {
    const blocks: Block[] = [];
    for (const bytes of sizes) {
      const block =
        (usesMinimum ? this.reservation.tryTake(bytes) : undefined) ?? this.reservation.tryReserve(bytes);
      if (block === undefined) break;
      blocks.push(block);
    }
    if (blocks.length === sizes.length) return blocks;
    for (const block of blocks) block.release();
    return undefined;
  }

  async withWorkspace<Result>(use: (workspace: Extent) => Promise<Result>): Promise<Result> {
    const workspace = await this.workspaces.borrow();
    return use(workspace.extent).finally(() => this.workspaces.giveBack(workspace));
  }

  /** Makes sure now that a side's rows can be spilled with values so long, since a shrink cannot ask for memory. */
  async widen(side: Side, lengths: readonly number[], task: TaskHandle): Promise<void> {
    const { reservation, sizes, workspaces } = this;
    const longest = this.longestValues[side];
    const widened = (): number =>
      this.widestStrings +
      total(lengths.entries(), ([column, length]) => Math.max(length - longest[column], 0));
    while (sizes.workspaceBytes(widened()) > workspaces.permanentBytes) {
      await task.alone(async () => {
        const trial = reservation.tryReserve(sizes.workspaceBytes(widened()));
        if (trial) trial.release();
        else await reservation.shrink();
        await this.exclusively(async () => {
          const [widest, bytes] = [widened(), sizes.workspaceBytes(widened())];
          if (bytes > workspaces.permanentBytes)
            await workspaces.enlarge(bytes, `a row of ${formatBytes(widest)}`, widest);
        });
      });
    }
    this.widestStrings = widened();
    for (const [column, length] of lengths.entries()) longest[column] = Math.max(longest[column], length);
  }
}
