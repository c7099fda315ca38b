// Runs a pipeline: starts a task on each thread that memory allows, and keeps track of which rows are done.
// One task works in the query's minimum. The others work in growth, and end with their morsel when that is wanted.
//
// Morsels are numbered, which keeps rows in order. Of several failures, that of the earliest morsel is the query's,
// after the rows before it, so a limit is not failed by rows that it does not need. Only the task with the earliest
// morsel may wait for memory, once the others have given way, so two huge rows never hold each other up.
//
// A shrink drops what was done ahead of a stalled consumer and rewinds the source, if that gives the same rows again.
// The rest of that morsel is then done in the minimum, so none is done thrice.

import { setImmediate, setTimeout } from "node:timers/promises";
import type { Block, Extent } from "../memory/free-list.ts";
import { onAbort } from "../memory/on-abort.ts";
import type { Reservation } from "../memory/pool.ts";
import { blockSize, total } from "../memory/sizes.ts";
import { DrivenTask, type TaskDriver } from "./driven-task.ts";
import type { Backlog, Part, RunningPipeline, Sink, Source, Target } from "./pipeline.ts";
import { COME_BACK, NO_MORSEL, PipelineState, RETIRE } from "./pipeline-state.ts";
import { IN_PLACE } from "./scheduler.ts";
import { registerPart } from "./task.ts";
import type { TaskScope } from "./task-scope.ts";
import { Conditions } from "./waiting.ts";

/** The rows that each part of a pipeline has given, less those of morsels that are to be done again. */
class RowCounts {
  readonly #state: PipelineState;
  readonly #tasks: number;
  readonly #undone: number[];
  /** For each task, its morsel and its counts when it last came back. */
  readonly #seen = new Map<number, { morsel: number; rows: readonly number[] }>();
  #latest: { readonly morsel: number; readonly rows: readonly number[] }[] = [];

  constructor(state: PipelineState, tasks: number, parts: number) {
    this.#state = state;
    this.#tasks = tasks;
    this.#undone = Array<number>(parts).fill(0);
  }

  rowsOf(part: number): number {
    let rows = -this.#undone[part];
    for (let task = 0; task < this.#tasks; task++) rows += this.#state.rowsOf(task, part);
    return rows;
  }

  /**
   * For a task that is not running, and that comes back between any two morsels.
   *
   * @param firstMorsel no earlier one will be undone
   */
  note(task: number, firstMorsel: number): void {
    const rows = this.#undone.map((_, part) => this.#state.rowsOf(task, part));
    const before = this.#seen.get(task);
    this.#seen.set(task, { morsel: this.#state.morselOf(task), rows });
    this.#latest = this.#latest.filter(({ morsel }) => morsel >= firstMorsel);
    if (before === undefined) return;
    const same = this.#latest.findIndex(({ morsel }) => morsel === before.morsel);
    const [earlier] = same < 0 ? [] : this.#latest.splice(same, 1);
    const added = rows.map((count, part) => count - before.rows[part] + (earlier?.rows[part] ?? 0));
    this.#latest.push({ morsel: before.morsel, rows: added });
  }

  undoFrom(firstMorsel: number): void {
    for (const { morsel, rows } of this.#latest.splice(0)) {
      if (morsel >= firstMorsel) for (const [part, count] of rows.entries()) this.#undone[part] += count;
    }
  }
}

/** The most of the pool that a pipeline's further tasks work in, which leaves the rest to its sink. */
const MOST_FOR_TASKS = 1 / 3;

/** A join can make any amount of work of one morsel, and other holders may have memory to give meanwhile. */
const LONGEST_SHRINK_MS = 500;

export interface PipelineSetting {
  readonly scope: TaskScope;
  /** Part of the query's minimum, for the first task. */
  readonly work: Extent;
  readonly sizing: { readonly tasks: number };
}

class Driver implements RunningPipeline, TaskDriver {
  readonly scope: TaskScope;
  readonly source: Source;
  readonly sink: Sink;
  readonly parts: readonly Part[];
  readonly #workBytes: number;
  readonly #mostTasks: number;
  readonly state: PipelineState;
  readonly reservation: Reservation;
  readonly conditions = new Conditions();
  readonly #counts: RowCounts;
  #work: Extent;
  #tasks: DrivenTask[] = [];
  /** No further task starts while this is above 0. */
  #holds = 0;
  /** Set while all tasks are being dropped, for the pipeline to go on from this morsel. */
  #rewoundTo: number | undefined;
  /** That of the earliest morsel, so that a query fails alike on any number of threads. */
  #failure: { readonly morsel: number; readonly error: unknown } | undefined;

  constructor({ scope, work, sizing }: PipelineSetting, source: Source, { steps, sink }: Target) {
    this.scope = scope;
    this.#work = work;
    this.source = source;
    this.sink = sink;
    this.parts = [source, ...steps, sink, ...(sink.branches ?? [])];
    this.#workBytes = total(this.parts, ({ workBytes }) => blockSize(workBytes));
    this.#mostTasks = Math.min(sizing.tasks, source.morsels ?? Infinity);
    this.state = new PipelineState(this.parts.length, this.#mostTasks);
    this.reservation = source.reservation.admission.openReservation(source.reservation.name);
    this.reservation.pinsGrowth = sink.mayStall === true;
    // Bound, since V8 puts a function that is assigned to a property in the old generation, which would keep the source.
    this.reservation.onShrink = this.shrink.bind(this);
    this.#counts = new RowCounts(this.state, this.#mostTasks, this.parts.length);
  }

  get firstMorsel(): number {
    let first =
      this.#rewoundTo ??
      this.#failure?.morsel ??
      (this.source.morsels === undefined ? NO_MORSEL : this.state.nextMorsel);
    for (const { number } of this.#tasks) first = Math.min(first, this.state.morselOf(number));
    return first;
  }

  async run({ counters }: Target): Promise<void> {
    const { signal } = this.scope;
    const stopListening = onAbort(signal, () => this.review());
    for (const part of this.parts) {
      registerPart(part.code);
      part.pipeline = this;
    }
    for (const { counter, before } of counters) counter.running = this.#rowsBefore.bind(this, before);
    try {
      if (this.#work.size < this.#workBytes)
        this.#work = await this.reservation.reserveGrowth(this.#workBytes, "the pages of its input");
      if (this.#mostTasks > 0) await this.scope.threadsReady();
      // The tasks so far may not come back before their end.
      this.scope.onEachStart(() => this.state.isOver || this.review());
      this.review();
      await this.conditions.until(() => this.#endIfOver());
      signal.throwIfAborted();
      // Also after a failure, which may have come of the bytes of a new file.
      await this.verify();
    } catch (error) {
      this.#failure = { morsel: -1, error };
    }
    this.state.end();
    stopListening();
    for (const part of this.parts) part.pipeline = undefined;
    for (const { counter, before } of counters) {
      counter.rows += this.#rowsBefore(before);
      counter.running = undefined;
    }
    if (signal.aborted) this.scope.defer(() => this.reservation.close());
    else this.reservation.close();
    await this.sink.endPipeline?.(this.#failure?.morsel ?? NO_MORSEL);
    if (this.#failure) throw this.#failure.error;
  }

  shrink(): Promise<void> {
    const shrinking = this.#holdingBack(() => this.#tryRewind() ?? this.#retire((task) => task.holdsGrowth));
    return Promise.race([shrinking, setTimeout(LONGEST_SHRINK_MS, undefined, { ref: false })]);
  }

  withOnly<Result>(task: DrivenTask, work: () => Promise<Result>): Promise<Result> {
    return this.#holdingBack(async () => {
      await (this.#tryRewind() ?? this.#retire((other) => other !== task));
      return work();
    });
  }

  verify(): Promise<void> | undefined {
    return this.source.verify?.();
  }

  async notify(part: Part, message: unknown): Promise<void> {
    const awaited = this.#tasks.map((task) => task.send({ part: this.parts.indexOf(part), message }));
    this.review();
    await this.conditions.until(() => awaited.every((isNoted) => isNoted()));
    this.scope.signal.throwIfAborted();
  }

  review(): void {
    for (const task of this.#tasks) if (this.isVoid(task)) this.state.raise(task.number, COME_BACK);
    // Set before anything looks at the morsels, so that no task moves on unseen.
    this.state.isWatched = this.sink.backlog !== undefined || this.#tasks.some((task) => task.isBlocked);
    this.#startTasks();
    this.conditions.review();
    this.sink.review?.();
  }

  get #hasRowsLeft(): boolean {
    const { morsels, hasEnded } = this.source;
    if (this.state.isOver || this.#failure || this.scope.signal.aborted) return false;
    return morsels === undefined ? !hasEnded : this.state.nextMorsel < morsels;
  }

  /** The end is final at once: a source may have rows again later, but the tasks' memory is then another pipeline's. */
  #endIfOver(): boolean {
    const mayRewind = this.#rewoundTo !== undefined || (this.#backlog?.firstMorsel ?? NO_MORSEL) < NO_MORSEL;
    if (this.#tasks.length === 0 && !this.#hasRowsLeft && !mayRewind) this.state.end();
    return this.state.isOver;
  }

  /** Set if its rows can be made again. */
  get #backlog(): Backlog | undefined {
    if (this.source.morsels === undefined || this.#failure || this.scope.signal.aborted) return undefined;
    return this.parts.some(({ isUnrepeatable }) => isUnrepeatable) ? undefined : this.sink.backlog;
  }

  /** Tasks that wait for a stalled consumer never end their morsels, so all that they have done ahead is dropped. */
  #tryRewind(): Promise<void> | undefined {
    const backlog = this.sink.loans ? undefined : this.#backlog;
    const holdsGrowth = this.sink.reservation.growthBytes > 0 || this.#tasks.some(({ area }) => area);
    if (backlog === undefined || (this.#rewoundTo === undefined && (backlog.isCatchingUp || !holdsGrowth)))
      return undefined;
    const morsel = Math.min(this.firstMorsel, backlog.firstMorsel);
    this.#rewoundTo = morsel;
    this.review();
    return (async () => {
      await this.conditions.until(() => this.#tasks.length === 0);
      if (this.#rewoundTo === undefined) return;
      this.#rewoundTo = undefined;
      this.state.nextMorsel = morsel;
      this.#counts.undoFrom(morsel);
      backlog.drop(morsel);
    })();
  }

  noteCounts({ number }: DrivenTask): void {
    const backlog = this.#backlog;
    if (backlog) this.#counts.note(number, Math.min(this.firstMorsel, backlog.firstMorsel));
  }

  #rowsBefore(part: Part): number {
    return this.#counts.rowsOf(this.parts.indexOf(part) - 1);
  }

  isVoid({ number }: DrivenTask): boolean {
    return (
      this.scope.signal.aborted ||
      this.#rewoundTo !== undefined ||
      this.state.morselOf(number) > (this.#failure?.morsel ?? NO_MORSEL)
    );
  }

  #startTasks(): void {
    if (this.#holds > 0 || !this.#hasRowsLeft || this.#work.size < this.#workBytes) return;
    const threads = this.scope.threads(this.source.isBrief);
    for (const task of this.#tasks) {
      if (task.thread === IN_PLACE && !threads.includes(IN_PLACE)) this.state.raise(task.number, RETIRE);
    }
    for (const thread of threads) {
      if (this.#tasks.some((task) => task.thread === thread)) continue;
      if (this.#tasks.length > 0 && !this.#wantsAnotherTask) return;
      const needsArea = this.#tasks.some((task) => task.area === undefined);
      const area = needsArea ? this.tryReserve(this.#workBytes) : undefined;
      if (needsArea && area === undefined) return;
      let number = 0;
      while (this.#tasks.some((task) => task.number === number)) number++;
      void this.#drive(new DrivenTask(this, number, thread, area));
    }
  }

  get #wantsAnotherTask(): boolean {
    const { morsels, isWaiting } = this.source;
    if (this.#tasks.length >= this.#mostTasks) return false;
    if (morsels === undefined) return isWaiting === true && !this.#tasks.some((task) => task.isBlocked);
    return !this.#backlog?.isCatchingUp && (!this.sink.isPeeking || this.state.nextMorsel > 1);
  }

  tryReserve(bytes: number): Block | undefined {
    const reservation = this.reservation;
    const { pool } = reservation.admission;
    const room = reservation.pinsGrowth
      ? reservation.admission.roomToPin
      : pool.capacity * MOST_FOR_TASKS - reservation.growthBytes;
    return bytes <= room ? reservation.tryReserve(bytes) : undefined;
  }

  async #drive(task: DrivenTask): Promise<void> {
    const { signal } = this.scope;
    this.#tasks.push(task);
    task.morsel = this.source.morsels === undefined ? NO_MORSEL : this.state.nextMorsel;
    this.noteCounts(task);
    const isDone = await task.run(this.#work).catch((error: unknown) => this.#fail(task, error));
    // Whoever has a loan may be waiting for this task to take note of something, or to end.
    this.conditions.review();
    // A batch on loan may lie in its memory. Once the scope has stopped, that is released after every job.
    if (!isDone) await this.conditions.until(() => !this.sink.loans || signal.aborted);
    if (!signal.aborted) task.release();
    this.#tasks = this.#tasks.filter((other) => other !== task);
    this.review();
  }

  #fail(task: DrivenTask, error: unknown): void {
    if (this.isVoid(task)) return;
    // One that held no morsel may still have held rows.
    const morsel = Math.min(task.morsel, NO_MORSEL - 1);
    if (morsel < (this.#failure?.morsel ?? NO_MORSEL)) this.#failure = { morsel, error };
    for (const { number } of this.#tasks) this.state.raise(number, RETIRE);
  }

  async #holdingBack<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#holds++;
    try {
      return await work();
    } finally {
      this.#holds--;
      // A task that started at once would take the memory that has just been freed for someone else.
      if (this.#tasks.length === 0) this.review();
    }
  }

  /** Resolves once these tasks have ended, or can get no further. */
  async #retire(isMeant: (task: DrivenTask) => boolean): Promise<void> {
    const meant = this.#tasks.filter(isMeant);
    for (const { number } of meant) this.state.raise(number, RETIRE);
    this.review();
    // Those that were blocked may go on now, which they do within a few microtasks.
    await setImmediate();
    await this.conditions.until(() => meant.every((task) => task.hasEnded || task.isBlocked));
  }
}

/** Resolves once all the source's rows have gone into the target's sink. */
export function runPipeline(setting: PipelineSetting, source: Source, target: Target): Promise<void> {
  return setting.scope.track(() => new Driver(setting, source, target).run(target));
}
