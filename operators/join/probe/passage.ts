import { type Batch, readColumn } from "../../../columns/batch.ts";
import { maxBatchRows } from "../../../columns/batch-size.ts";
import { placeBatch } from "../../../columns/slices.ts";
import { UNMARKED, WALK_ROW, WALK_SIZE } from "../../../kernels/layout/join.ts";
import { SOURCE_SIZE } from "../../../kernels/layout/slices.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Block } from "../../../memory/block.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { TableView } from "../build/index-job.ts";
import type { Pile } from "../piles/pile.ts";
import { pickRows, type Rows } from "../rows.ts";
import type { Side } from "../shape.ts";
import { itemBytes, LONE_TABLE_BYTES } from "../sizes.ts";
import type { Join, Task } from "../task.ts";
import type { Probe } from "./matcher.ts";
import { isFinished, type ProbeResult, type Progress, probeJob, startProgress } from "./probe-job.ts";

/** What a batch needs to itself while it is probed. Each seat has its own sources for the table. */
interface Seat {
  readonly number: number;
  readonly scratch: Block;
}

/** One batch's way past a table. With no table, it only gives the rows that come out alone. */
export class Passage {
  readonly seat: Seat;
  isRunning = false;
  /** What its next batch of output takes. */
  outputBytes: number;

  readonly #join: Join;
  readonly #task: Task;
  readonly #rows: Rows;
  readonly #probe: Probe;
  #progress: Progress;

  constructor(join: Join, task: Task, side: Side, rows: Rows, table: TableView | undefined, seat: Seat) {
    const { shop, shape } = join;
    const arena = new Arena(seat.scratch);
    const nulls = new Arena({ address: arena.take(LONE_TABLE_BYTES), size: LONE_TABLE_BYTES });
    const sources = table && table.slices.sources + (seat.number + 1) * table.slices.count * SOURCE_SIZE;
    this.#probe = {
      shape,
      side,
      table:
        table && sources
          ? { ...table, slices: { ...table.slices, sources } }
          : { index: 0, isDense: false, slices: placeBatch(shop.scope.machine, shop.nullRow, 1, nulls) },
      batch: rows.address,
      marks: rows.marks,
      rows: rows.count,
      capacity: shop.sizes.batchRows,
      scratch: arena.rest,
    };
    this.seat = seat;
    this.outputBytes = shop.sizes.outputBytes;
    this.#join = join;
    this.#task = task;
    this.#rows = rows;
    this.#progress = startProgress(rows.count);
  }

  get isFinished(): boolean {
    return isFinished(this.#progress);
  }

  /** Goes on as far as fills the block. */
  async step(block: Block): Promise<Batch | undefined> {
    const { rows, neededBytes } = await this.#run(block);
    this.outputBytes = neededBytes ?? this.#join.shop.sizes.outputBytes;
    if (rows === 0) block.release();
    return rows > 0 ? { block, rows } : undefined;
  }

  /**
   * Ends it without any memory for output. The row that it has reached is finished into the backlog, since
   * no other table could tell which of its pairs are left. The rows after that go back to the task.
   */
  async cutShort(): Promise<void> {
    const { side, shape } = this.#probe;
    const { stage, row, end } = this.#progress;
    if (stage === "new") this.#progress = { ...this.#progress, stage: "listed", end: 0 };
    if (stage === "pairs") this.#progress = { ...this.#progress, end: Math.min(row + 1, end) };
    while (!this.isFinished) {
      const { selection } = await this.#run(undefined);
      if (selection) await this.#join.backlog.write(selection);
    }
    await this.#task[side].pile.write(this.#rows.select(shape[side], this.#progress.end));
  }

  /** Sends the rows on, if they have further build rows to meet, and releases them. */
  async finish(): Promise<void> {
    const carry = this.#task.carry[this.#probe.side];
    if (carry) await this.#carryOn(carry);
    this.release();
  }

  release(): void {
    this.#rows.release();
    this.#join.shop.scratch.giveBack(this.seat.scratch);
  }

  /** A condition on wide rows borrows a workspace first, since a table may leave no room to reserve. */
  async #run(output: Block | undefined): Promise<ProbeResult> {
    const { shop } = this.#join;
    let result = await this.#runWith(output, undefined);
    if (result.lacksConditionRoom && shop.workspaces.permanentBytes > shop.sizes.scratchBytes) {
      result = await shop.withWorkspace((workspace) => this.#runWith(output, workspace));
    }
    for (
      let bytes = 2 * (shop.sizes.scratchBytes + shop.widestStrings);
      result.lacksConditionRoom;
      bytes *= 2
    ) {
      const room = await shop.reservation.reserveGrowth(
        bytes,
        "the strings that its condition makes of one pair",
      );
      result = await this.#runWith(output, room.extent);
      room.release();
    }
    return result;
  }

  async #runWith(output: Block | undefined, conditionRoom: Extent | undefined): Promise<ProbeResult> {
    const { scope, sizes } = this.#join.shop;
    const result = await scope.run(probeJob, {
      probe: this.#probe,
      progress: this.#progress,
      isLast: this.#task.carry[this.#probe.side] === undefined,
      batchBytes: sizes.batchBytes,
      batchRows: maxBatchRows(this.#join.backlog.store.storages, sizes.batchBytes),
      output: output?.extent,
      conditionRoom,
    });
    this.#progress = result.progress;
    return result;
  }

  /** In a join without pairs a match has settled a row, so only the others go on. */
  #carryOn(carry: Pile): Promise<void> {
    const { machine } = this.#join.shop.scope;
    const { shape, side, batch, marks, scratch } = this.#probe;
    const { end } = this.#progress;
    if (shape.givesPairs) return carry.write(this.#rows.select(shape[side], 0, end));
    const arena = new Arena(scratch);
    const [table, markTable] = [batch, marks].map((address) => placeBatch(machine, address, end, arena));
    const refs = arena.take(itemBytes(end));
    const { values } = readColumn(machine, marks, shape[side].storages.length);
    const walk = arena.take(WALK_SIZE);
    machine.setU32(walk + WALK_ROW, 0);
    const rows = machine.kernels.listRowsByMark(refs, walk, values, end, UNMARKED, end);
    return carry.write({ rows, columns: pickRows(shape[side], table, markTable, refs) });
  }
}
