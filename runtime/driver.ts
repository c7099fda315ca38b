// Runs a pipeline: starts a task on each thread that memory allows, answers their calls, and passes on notices.
// One task works in the query's minimum. The others work in growth, and end with their morsel when that is wanted.

import { SpillwayError } from "../errors/spillway-error.ts";
import { Arena } from "../memory/arena.ts";
import type { Block } from "../memory/block.ts";
import type { Extent } from "../memory/free-list.ts";
import { onAbort } from "../memory/on-abort.ts";
import type { Reservation } from "../memory/reservation.ts";
import { blockSize, total } from "../memory/sizes.ts";
import { Conditions } from "./conditions.ts";
import type { Backlog, Part, RunningPipeline, Sink, Source, Target, TaskHandle } from "./pipeline.ts";
import { COME_BACK, NO_MORSEL, PipelineState, RETIRE } from "./pipeline-state.ts";
import { RowCounts } from "./row-counts.ts";
import { IN_PLACE, type Thread } from "./scheduler.ts";
import {
  type Call,
  forgetTask,
  type Need,
  type Notice,
  type Reply,
  registerPart,
  type TaskSetup,
  taskJob,
} from "./task.ts";
import type { TaskScope } from "./task-scope.ts";

/** The most of the pool that a pipeline's further tasks work in, which leaves the rest to its sink. */
const MOST_FOR_TASKS = 1 / 3;

export interface PipelineSetting {
  readonly scope: TaskScope;
  /** Part of the query's minimum, for the first task. */
  readonly work: Extent;
  readonly sizing: { readonly lanes: number };
}

interface Task {
  readonly id: number;
  readonly number: number;
  readonly thread: Thread;
  /** Unset for the task that works in the minimum. */
  readonly area: Block | undefined;
  readonly reserved: Map<number, Block>;
  readonly notices: Notice[];
  /** How many it has been sent, and how many of those it has acted on. */
  sent: number;
  noted: number;
  isBlocked: boolean;
  hasLease?: boolean;
  onNextCall?: () => void;
  /** What refused one of its calls. */
  failure?: { readonly error: unknown };
}

let tasksEver = 0;

class Driver implements RunningPipeline {
  readonly #scope: TaskScope;
  readonly #source: Source;
  readonly #sink: Sink;
  readonly #parts: readonly Part[];
  readonly #workBytes: number;
  readonly #mostTasks: number;
  readonly #state: PipelineState;
  /** Holds what tasks work in beyond the minimum. */
  readonly #reservation: Reservation;
  readonly #conditions = new Conditions();
  readonly #counts: RowCounts;
  #work: Extent;
  #tasks: Task[] = [];
  /** No further task starts while this is above 0. */
  #holds = 0;
  /** Set while all tasks are being dropped, for the pipeline to go on from this morsel. */
  #rewoundTo: number | undefined;
  /** That of the earliest morsel, so that a query fails alike on any number of threads. */
  #failure: { readonly morsel: number; readonly error: unknown } | undefined;

  constructor({ scope, work, sizing }: PipelineSetting, source: Source, { steps, sink }: Target) {
    this.#scope = scope;
    this.#work = work;
    this.#source = source;
    this.#sink = sink;
    this.#parts = [source, ...steps, sink];
    this.#workBytes = total(this.#parts, ({ workBytes }) => blockSize(workBytes));
    this.#mostTasks = Math.min(sizing.lanes, source.morsels ?? Infinity);
    this.#state = new PipelineState(this.#parts.length, this.#mostTasks);
    this.#reservation = source.reservation.admission.openReservation(source.reservation.name);
    this.#reservation.pinsGrowth = sink.mayStall === true;
    this.#reservation.onShrink = () => this.shrink();
    this.#counts = new RowCounts(this.#state, this.#mostTasks, this.#parts.length);
  }

  get firstMorsel(): number {
    let first =
      this.#rewoundTo ??
      this.#failure?.morsel ??
      (this.#source.morsels === undefined ? NO_MORSEL : this.#state.nextMorsel);
    for (const { number } of this.#tasks) first = Math.min(first, this.#state.morselOf(number));
    return first;
  }

  async run({ counters }: Target): Promise<void> {
    const { signal } = this.#scope;
    const stopListening = onAbort(signal, () => this.review());
    for (const part of this.#parts) {
      registerPart(part.code);
      part.pipeline = this;
    }
    for (const { counter, before } of counters) counter.running = () => this.#rowsBefore(before);
    try {
      if (this.#work.size < this.#workBytes)
        this.#work = await this.#reservation.reserveGrowth(this.#workBytes, "the pages of its input");
      if (this.#mostTasks > 0) await this.#scope.threadsReady();
      this.review();
      await this.#conditions.until(() => this.#isOver);
      signal.throwIfAborted();
      const error = this.#failure?.error;
      // What looks like damage may be the bytes of a new file.
      if (!error || (error instanceof SpillwayError && error.code === "INVALID_INPUT")) await this.verify();
    } catch (error) {
      this.#failure = { morsel: -1, error };
    }
    this.#state.end();
    stopListening();
    for (const part of this.#parts) part.pipeline = undefined;
    for (const { counter, before } of counters) {
      counter.rows += this.#rowsBefore(before);
      counter.running = undefined;
    }
    if (signal.aborted) this.#scope.defer(() => this.#reservation.close());
    else this.#reservation.close();
    await this.#sink.endPipeline?.(this.#failure?.morsel ?? NO_MORSEL);
    if (this.#failure) throw this.#failure.error;
  }

  shrink(): Promise<void> {
    return this.#holdingBack(
      () => this.#tryRewind() ?? this.#retire(({ area, hasLease }) => !!(area ?? hasLease)),
    );
  }

  verify(): Promise<void> | undefined {
    return this.#source.verify?.();
  }

  async notify(part: Part, message: unknown): Promise<void> {
    const awaited = this.#tasks.map((task) => {
      task.notices.push({ part: this.#parts.indexOf(part), message });
      this.#state.raise(task.number, COME_BACK);
      return { task, sent: ++task.sent };
    });
    this.review();
    await this.#conditions.until(() => awaited.every(({ task, sent }) => task.noted >= sent));
    this.#scope.signal.throwIfAborted();
  }

  review(): void {
    for (const task of this.#tasks) if (this.#isVoid(task)) this.#state.raise(task.number, COME_BACK);
    // Set before anything looks at the morsels, so that no task moves on unseen.
    this.#state.isWatched = this.#sink.mayStall === true || this.#tasks.some((task) => task.isBlocked);
    this.#startTasks();
    this.#conditions.review();
    this.#sink.review?.();
  }

  get #hasRowsLeft(): boolean {
    const { morsels, hasEnded } = this.#source;
    if (this.#failure || this.#scope.signal.aborted) return false;
    return morsels === undefined ? !hasEnded : this.#state.nextMorsel < morsels;
  }

  get #isOver(): boolean {
    const mayRewind = this.#rewoundTo !== undefined || (this.#backlog?.firstMorsel ?? NO_MORSEL) < NO_MORSEL;
    return this.#tasks.length === 0 && !this.#hasRowsLeft && !mayRewind;
  }

  /** Set if its rows can be made again. */
  get #backlog(): Backlog | undefined {
    if (this.#source.morsels === undefined || this.#failure || this.#scope.signal.aborted) return undefined;
    return this.#parts.some(({ isUnrepeatable }) => isUnrepeatable) ? undefined : this.#sink.backlog;
  }

  /** Tasks that wait for a stalled consumer never end their morsels, so all that they have done ahead is dropped. */
  #tryRewind(): Promise<void> | undefined {
    const backlog = this.#sink.loans ? undefined : this.#backlog;
    const holdsGrowth = this.#sink.reservation.growthBytes > 0 || this.#tasks.some(({ area }) => area);
    if (backlog === undefined || (this.#rewoundTo === undefined && (backlog.isCatchingUp || !holdsGrowth)))
      return undefined;
    const morsel = Math.min(this.firstMorsel, backlog.firstMorsel);
    this.#rewoundTo = morsel;
    this.review();
    return (async () => {
      await this.#conditions.until(() => this.#tasks.length === 0);
      if (this.#rewoundTo === undefined) return;
      this.#rewoundTo = undefined;
      this.#state.nextMorsel = morsel;
      this.#counts.undoFrom(morsel);
      backlog.drop(morsel);
    })();
  }

  #noteCounts({ number }: Task): void {
    const backlog = this.#backlog;
    if (backlog) this.#counts.note(number, Math.min(this.firstMorsel, backlog.firstMorsel));
  }

  #rowsBefore(part: Part): number {
    return this.#counts.rowsOf(this.#parts.indexOf(part) - 1);
  }

  /** Nothing that it does can matter any more. */
  #isVoid({ number }: Task): boolean {
    return (
      this.#scope.signal.aborted ||
      this.#rewoundTo !== undefined ||
      this.#state.morselOf(number) > (this.#failure?.morsel ?? NO_MORSEL)
    );
  }

  #startTasks(): void {
    if (this.#holds > 0 || !this.#hasRowsLeft) return;
    const threads = this.#scope.threads(this.#source.isBrief);
    for (const task of this.#tasks) {
      if (task.thread === IN_PLACE && !threads.includes(IN_PLACE)) this.#state.raise(task.number, RETIRE);
    }
    for (const thread of threads) {
      if (this.#tasks.some((task) => task.thread === thread)) continue;
      if (this.#tasks.length > 0 && !this.#wantsAnotherTask) return;
      const area = this.#tasks.some((task) => task.area === undefined)
        ? this.#tryReserve(this.#workBytes)
        : null;
      if (area === undefined) return;
      let number = 0;
      while (this.#tasks.some((task) => task.number === number)) number++;
      const counts = { sent: 0, noted: 0, isBlocked: false };
      void this.#drive({
        id: tasksEver++,
        number,
        thread,
        area: area ?? undefined,
        reserved: new Map(),
        notices: [],
        ...counts,
      });
    }
  }

  get #wantsAnotherTask(): boolean {
    const { morsels, isWaiting } = this.#source;
    if (this.#tasks.length >= this.#mostTasks) return false;
    if (morsels === undefined) return isWaiting === true && !this.#tasks.some((task) => task.isBlocked);
    return !this.#backlog?.isCatchingUp && (!this.#sink.isPeeking || this.#state.nextMorsel > 1);
  }

  #tryReserve(bytes: number): Block | undefined {
    const reservation = this.#reservation;
    const { pool } = reservation.admission;
    const room = reservation.pinsGrowth
      ? pool.roomToPin
      : pool.capacity * MOST_FOR_TASKS - reservation.growthBytes;
    return bytes <= room ? reservation.tryReserve(bytes) : undefined;
  }

  async #drive(task: Task): Promise<void> {
    const state = this.#state;
    this.#tasks.push(task);
    state.lower(task.number, COME_BACK | RETIRE);
    state.setMorsel(task.number, this.#source.morsels === undefined ? NO_MORSEL : state.nextMorsel);
    this.#noteCounts(task);
    let isDone = false;
    try {
      isDone = await this.#converse(task);
    } catch (thrown) {
      const { error } = task.failure ?? { error: thrown };
      // One that held no morsel may still have held rows.
      const morsel = Math.min(state.morselOf(task.number), NO_MORSEL - 1);
      if (!this.#isVoid(task) && morsel < (this.#failure?.morsel ?? NO_MORSEL))
        this.#failure = { morsel, error };
      if (this.#failure) for (const other of this.#tasks) state.raise(other.number, RETIRE);
    }
    forgetTask(task.id);
    task.noted = Infinity;
    task.onNextCall?.();
    // A batch on loan may lie in these. Once the scope has stopped, it releases them after every job.
    const { signal } = this.#scope;
    if (!isDone) await this.#conditions.until(() => !this.#sink.loans || signal.aborted);
    if (!signal.aborted) for (const block of [task.area, ...task.reserved.values()]) block?.release();
    this.#tasks = this.#tasks.filter((other) => other !== task);
    this.review();
  }

  #setupOf({ number, area, thread }: Task): TaskSetup {
    const arena = new Arena(area ?? this.#work);
    const parts = this.#parts.map((part) => {
      const size = blockSize(part.workBytes);
      return { code: part.code.name, spec: part.spec(), work: { address: arena.take(size), size } };
    });
    return {
      number,
      state: this.#state.buffer,
      isInPlace: thread === IN_PLACE,
      parts,
      ...this.#scope.slicing,
    };
  }

  /** Says whether the task has run to its end. */
  async #converse(task: Task): Promise<boolean> {
    let setup: TaskSetup | undefined = this.#setupOf(task);
    let reply: Reply = {};
    let standing: { reply?: Reply } = {};
    let told = 0;
    while (!this.#isVoid(task)) {
      const { call, released } = await this.#scope.run(taskJob, { id: task.id, setup, reply }, task.thread);
      setup = undefined;
      task.onNextCall?.();
      this.#noteCounts(task);
      for (const address of released) task.reserved.get(address)?.release();
      for (const address of released) task.reserved.delete(address);
      if (call.kind === "done" || this.#isVoid(task)) return call.kind === "done";
      const answering = call.kind === "noted" ? undefined : this.#answer(task, call);
      if (call.kind === "noted") task.noted = told;
      this.review();
      const answered = answering ? this.#stand(answering) : standing;
      const takesNotices = (): boolean => call.kind !== "ask" && task.notices.length > 0;
      // The answer to an `ask` may be at work in the task's memory.
      const isDropped = (): boolean =>
        call.kind === "ask" ? this.#scope.signal.aborted : this.#isVoid(task);
      await this.#conditions.until(() => !!answered.reply || takesNotices() || isDropped());
      reply = answered.reply ?? {};
      if (call.kind === "ask") continue;
      standing = answered;
      this.#state.lower(task.number, COME_BACK);
      told = task.sent;
      if (takesNotices()) reply = { notices: task.notices.splice(0) };
    }
    return false;
  }

  #stand(answering: Promise<Reply>): { reply?: Reply } {
    const standing: { reply?: Reply } = {};
    void answering.then((reply) => {
      standing.reply = reply;
      this.#conditions.review();
    });
    return standing;
  }

  async #answer(task: Task, call: Call): Promise<Reply> {
    if (!("part" in call)) return {};
    const part = this.#parts[call.part];
    const handle = this.#handleOf(task, part);
    try {
      if (call.kind === "reserve") return { answer: await handle.reserve(call.need) };
      return { answer: await part.answer?.(call.request as never, handle) };
    } catch (error) {
      task.failure ??= { error };
      return { hasFailed: true };
    }
  }

  #handleOf(task: Task, part: Part): TaskHandle {
    const state = this.#state;
    const isFirst = (): boolean => state.morselOf(task.number) <= this.firstMorsel;
    const blockUntil = async (isReady: () => boolean): Promise<void> => {
      const isGone = (): boolean => task.noted === Infinity || this.#isVoid(task);
      if (!isReady()) {
        task.isBlocked = true;
        this.review();
        // Another that waits may be served first, and leave this one unready again.
        while (!isGone() && !isReady()) await this.#conditions.until(() => isGone() || isReady());
        task.isBlocked = false;
      }
      if (isGone()) throw new SpillwayError("INTERNAL", "A task's pipeline has stopped.");
    };
    const alone = async <Result>(work: () => Promise<Result>): Promise<Result> => {
      await blockUntil(isFirst);
      return this.#holdingBack(async () => {
        await (this.#tryRewind() ?? this.#retire((other) => other !== task));
        await blockUntil(() => true);
        task.isBlocked = true;
        this.review();
        return work().finally(() => {
          task.isBlocked = false;
        });
      });
    };
    const hold = (block: Block): Extent => {
      if (task.noted === Infinity) block.release();
      task.reserved.set(block.address, block);
      return block.extent;
    };
    const reserve = async ({ bytes, purpose, outlook }: Need): Promise<Extent> => {
      const reservation = this.#reservation;
      const mayTry = isFirst() || bytes <= reservation.admission.pool.roomToPin;
      const block =
        (mayTry ? reservation.tryReserve(bytes) : undefined) ??
        (await alone(() => reservation.reserveFor(part.reservation.name, bytes, purpose, outlook)));
      return hold(block);
    };
    return {
      number: task.number,
      get morsel() {
        return state.morselOf(task.number);
      },
      set morsel(morsel) {
        state.setMorsel(task.number, morsel);
      },
      get isRetiring() {
        return (state.flagsOf(task.number) & RETIRE) !== 0;
      },
      get isFirst() {
        return isFirst();
      },
      blockUntil,
      alone,
      hold,
      reserve,
      tryLease: (bytes) => {
        const block = this.#tryReserve(bytes);
        task.hasLease ||= block !== undefined;
        return block && hold(block);
      },
      nextCall: () =>
        new Promise((resolve) => {
          task.onNextCall = resolve;
          if (task.noted === Infinity) resolve();
        }),
    };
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
  async #retire(isMeant: (task: Task) => boolean): Promise<void> {
    const meant = this.#tasks.filter(isMeant);
    for (const { number } of meant) this.#state.raise(number, RETIRE);
    this.review();
    // Those that were blocked may go on now, which they do within a few microtasks.
    await new Promise(setImmediate);
    await this.#conditions.until(() => meant.every((task) => task.noted === Infinity || task.isBlocked));
  }
}

/** Resolves once all the source's rows have gone into the target's sink. */
export function runPipeline(setting: PipelineSetting, source: Source, target: Target): Promise<void> {
  return setting.scope.track(() => new Driver(setting, source, target).run(target));
}
