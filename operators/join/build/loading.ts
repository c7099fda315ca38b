import { Feed, isEmpty, isLive } from "../feed.ts";
import { Pile } from "../piles/pile.ts";
import { Probing } from "../probe/probing.ts";
import type { Rows } from "../rows.ts";
import { otherSide, type Side } from "../shape.ts";
import { Splitting } from "../split/splitting.ts";
import { isWornDown, type Join, type Outcome, type Phase, putBack, type Task } from "../task.ts";
import { buildIndex } from "./build-index.ts";
import { mergeSmallBatches } from "./merge-small-batches.ts";
import { Table } from "./table.ts";

/** Brings a task's build side into a table, or as much of it as fits. */
export class Loading implements Phase {
  readonly #join: Join;
  readonly #task: Task;
  readonly #side: Side;
  readonly #feed: Feed;
  readonly #table: Table;

  constructor(join: Join, task: Task, side: Side) {
    this.#join = join;
    this.#task = task;
    this.#side = side;
    this.#feed = new Feed(join.shop, task[side]);
    this.#table = new Table(join.shop, join.shape[side]);
  }

  async advance(): Promise<Outcome> {
    const { shop } = this.#join;
    const [feed, table] = [this.#feed, this.#table];
    for (let rows = feed.take(); rows; rows = feed.take()) {
      shop.reservation.wantsShare = true;
      // The minimum has room for a table of one piece, and what an input lends must go back.
      const mayHold = !rows.isOnLoan || (table.rows === 0 && !isLive(this.#task[this.#side]));
      if (!mayHold || !table.tryAdd(rows, shop.budget * this.#task.thrift)) return this.#overflow([rows]);
      if (rows.isOnLoan && !feed.isDone) return this.#overflow([]);
      await mergeSmallBatches(shop, table, this.#task[this.#side].pile.store.storages);
    }
    if (feed.isDone) return this.#probe(this.#task);
    if (!feed.isStarved) return "wait";
    if (table.rows > 0) return this.#overflow([]);
    await feed.insist();
    return "wait";
  }

  async shrink(): Promise<boolean> {
    if (isWornDown(this.#join, this.#task)) return true;
    const held = this.#giveUpRows();
    await putBack(this.#join, this.#task, this.#side, held);
    this.#join.tasks.push({ ...this.#task, thrift: this.#task.thrift / (held.length > 0 ? 2 : 1) });
    return false;
  }

  release(): void {
    for (const rows of this.#giveUpRows()) rows.release();
  }

  #giveUpRows(): Rows[] {
    return [...this.#table.dismantle(), ...this.#feed.takeReadAhead()];
  }

  async #overflow(refused: readonly Rows[]): Promise<Outcome> {
    const [join, task, side] = [this.#join, this.#task, this.#side];
    await join.shop.settle();
    const [own, other] = [task[side], task[otherSide(side)]];
    if (!isLive(own) && !isLive(other)) {
      await putBack(join, task, side, [...refused, ...this.#feed.takeReadAhead()]);
      if (this.#table.rows === 0) await this.#loadOnePiece();
      return this.#probe(isEmpty(own) ? task : this.#deferRest());
    }
    const held = [...this.#giveUpRows(), ...refused];
    if (own.input) own.input.isTooLarge = true;
    const otherBytes = isLive(other) && !other.input?.isTooLarge ? other.input?.estimatedBytes : undefined;
    const otherMayFit =
      otherBytes !== undefined && (otherBytes === Infinity || otherBytes < join.shop.budget);
    // With nothing in the table, it is the pool that was full, and that says nothing of this side's size.
    if (!isLive(own) || !otherMayFit || this.#table.rows === 0)
      return new Splitting(join, task, side, this.#feed, held);
    // The estimates were wrong or missing. If the other side fits, the rest of this one need not be spilled.
    await putBack(join, task, side, held);
    join.tasks.push(task);
    return "done";
  }

  async #loadOnePiece(): Promise<void> {
    await this.#feed.insist();
    await this.#join.shop.settle();
    this.#table.tryAdd(this.#feed.takeReadAhead()[0], 0);
  }

  /** Leaves the build rows that did not fit as a task for later, which the probe rows go on to. */
  #deferRest(): Task {
    const [task, side, probeSide] = [this.#task, this.#side, otherSide(this.#side)];
    const [build, probe] = [task[side].pile, task[probeSide].pile];
    const hasMarks = this.#join.shape[probeSide].singles !== undefined;
    const next = hasMarks ? new Pile(probe.store) : probe.copy();
    this.#join.tasks.push({
      ...task,
      [side]: { pile: new Pile(build.store).absorb(build) },
      [probeSide]: { pile: next },
    });
    return hasMarks ? { ...task, carry: { ...task.carry, [probeSide]: next } } : task;
  }

  async #probe(task: Task): Promise<Outcome> {
    const { shop, shape, tasks } = this.#join;
    const { directory, rows } = this.#table;
    if (rows === 0 && isLive(task[otherSide(this.#side)]) && task[this.#side].input) {
      // With one side known to be empty, the other may not have to be read.
      tasks.push({ ...task, [this.#side]: { pile: task[this.#side].pile } });
      return "done";
    }
    const hasNullRow = shape.givesPairs && shape[otherSide(this.#side)].singles !== undefined;
    const view = directory && (await buildIndex(shop, this.#table, directory, hasNullRow));
    return new Probing(this.#join, task, this.#side, this.#table, view);
  }
}
