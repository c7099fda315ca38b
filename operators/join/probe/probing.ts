import type { Batch } from "../../../columns/batch.ts";
import type { Block } from "../../../memory/block.ts";
import { UnderWay } from "../../../runtime/under-way.ts";
import type { TableView } from "../build/index-job.ts";
import type { Table } from "../build/table.ts";
import { Feed } from "../feed.ts";
import type { Rows } from "../rows.ts";
import { otherSide, type Side } from "../shape.ts";
import { isWornDown, type Join, type Outcome, type Phase, putBack, type Task } from "../task.ts";
import { Passage } from "./passage.ts";
import { addToBacklog } from "./replaying.ts";

/** Spilling a table and loading it again takes about this many jobs. */
const STEPS_WORTH_AN_EVICTION = 8;

/** Takes a task's probe side past its table, several batches at once, and then gives the table's singles. */
export class Probing implements Phase {
  readonly #join: Join;
  readonly #task: Task;
  readonly #buildSide: Side;
  readonly #table: Table;
  readonly #view: TableView | undefined;
  readonly #feed: Feed;
  readonly #passages = new UnderWay<Passage>();
  readonly #ready: Batch[] = [];
  /** The table's rows that are still to be looked through, once every probe row has passed. */
  #singles: Rows[] | undefined;
  #probedRows = 0;
  /** Rows that have only been seated are no progress, since an eviction puts them back. */
  #steps = 0;

  constructor(join: Join, task: Task, buildSide: Side, table: Table, view: TableView | undefined) {
    this.#join = join;
    this.#task = task;
    this.#buildSide = buildSide;
    this.#table = table;
    this.#view = view;
    this.#feed = new Feed(join.shop, task[otherSide(buildSide)]);
    // The last table has all that it needs, and others may share the rest.
    join.shop.reservation.wantsShare = join.tasks.length > 0;
  }

  async advance(): Promise<Outcome> {
    const batch = this.#ready.shift();
    this.#seatRows();
    for (const passage of this.#passages) if (!passage.isRunning) this.#tryStep(passage, false);
    if (batch) return batch;
    // A read may be using the minimum's block for output.
    if (this.#isBusy || this.#feed.isReading) return "wait";

    const [waiting] = this.#passages;
    if (waiting) return this.#tryStep(waiting, true) ? "wait" : this.#makeRoomFor(waiting);
    if (this.#singles) return "done";
    if (!this.#feed.isStarved) return "wait";
    if (this.#table.batches.length > 1) return this.#evict();
    await this.#feed.insist();
    return "wait";
  }

  async shrink(): Promise<boolean> {
    if (this.#steps < STEPS_WORTH_AN_EVICTION && isWornDown(this.#join, this.#task)) return true;
    await this.#evict();
    return false;
  }

  /** For a wide row. The table may be in its way, but once that is as small as it gets, others must give way. */
  async #makeRoomFor(passage: Passage): Promise<Outcome> {
    const { shop } = this.#join;
    if (this.#table.batches.length > 1 || (this.#singles?.length ?? 0) > 1) return this.#evict();
    shop.releaseSpares();
    const block = await shop.reservation.reserveGrowth(passage.outputBytes, "one row of its result");
    shop.start(this.#step(passage, block));
    return "wait";
  }

  /** Spills all that it holds, and leaves what has not been joined yet as a task. */
  async #evict(): Promise<"done"> {
    const [join, task] = [this.#join, this.#task];
    await join.shop.settle();
    await addToBacklog(join, this.#ready.splice(0));
    for (const passage of this.#passages) {
      await passage.cutShort();
      await passage.finish();
    }
    this.#passages.clear();
    await putBack(join, task, otherSide(this.#buildSide), this.#feed.takeReadAhead());
    await putBack(join, task, this.#buildSide, this.#singles ?? this.#table.dismantle());
    const hasPaidOff =
      this.#steps >= STEPS_WORTH_AN_EVICTION &&
      (this.#singles !== undefined || this.#probedRows >= this.#table.rows);
    join.tasks.push({ ...task, thrift: task.thrift / (hasPaidOff ? 1 : 2) });
    return "done";
  }

  release(): void {
    for (const { block } of this.#ready) block.release();
    const rows = [...this.#feed.takeReadAhead(), ...(this.#singles ?? this.#table.dismantle())];
    for (const held of [...this.#passages, ...rows]) held.release();
  }

  get #isBusy(): boolean {
    return [...this.#passages].some((passage) => passage.isRunning);
  }

  #seatRows(): void {
    const { shop, shape } = this.#join;
    while (this.#passages.size < shop.sizes.probes) {
      const scratch = shop.scratch.tryBorrow(shop.sizes.scratchBytes);
      if (scratch === undefined) return;
      let rows = this.#singles ? undefined : this.#feed.take();
      if (rows === undefined && !this.#singles && this.#feed.isDone && this.#passages.size === 0) {
        this.#singles = this.#table.dismantle();
        if (!shape[this.#buildSide].singles) for (const spent of this.#singles.splice(0)) spent.release();
      }
      rows ??= this.#singles?.shift();
      if (rows === undefined) {
        shop.scratch.giveBack(scratch);
        return;
      }
      const taken = [...this.#passages].map(({ seat }) => seat.number);
      let number = 0;
      while (taken.includes(number)) number++;
      const [side, view] = this.#singles
        ? [this.#buildSide, undefined]
        : [otherSide(this.#buildSide), this.#view];
      this.#passages.add(new Passage(this.#join, this.#task, side, rows, view, { number, scratch }));
      this.#probedRows += rows.count;
    }
  }

  /** The minimum's block is only for a consumer that waits while nothing else is under way. */
  #tryStep(passage: Passage, mayUseMinimum: boolean): boolean {
    const { shop } = this.#join;
    const { reservation, sizes } = shop;
    if (this.#ready.length >= sizes.probes) return false;
    const bytes = passage.outputBytes;
    const block =
      mayUseMinimum && bytes === sizes.outputBytes ? shop.take(bytes) : reservation.tryReserve(bytes);
    if (block) shop.start(this.#step(passage, block));
    return block !== undefined;
  }

  async #step(passage: Passage, block: Block): Promise<void> {
    passage.isRunning = true;
    const batch = await passage.step(block);
    this.#steps++;
    if (passage.isFinished) {
      await passage.finish();
      this.#passages.delete(passage);
    }
    if (batch) this.#ready.push(batch);
    passage.isRunning = false;
  }
}
