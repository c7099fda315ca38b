// The calling thread's side of one task: resumes it on its thread, has the parts answer its calls, and passes on notices.

import { SpillwayError } from "../errors/spillway-error.ts";
import type { Block, Extent } from "../memory/free-list.ts";
import type { Reservation } from "../memory/pool.ts";
import { Arena, blockSize } from "../memory/sizes.ts";
import type { Part, Sink, TaskHandle } from "./pipeline.ts";
import { COME_BACK, type PipelineState, RETIRE } from "./pipeline-state.ts";
import { IN_PLACE, type Thread } from "./scheduler.ts";
import {
  forgetTask,
  type Need,
  type Notice,
  type Reply,
  type TaskCall,
  type TaskSetup,
  taskJob,
} from "./task.ts";
import type { TaskScope } from "./task-scope.ts";
import type { Conditions } from "./waiting.ts";

/** What a task needs of its pipeline's driver. */
export interface TaskDriver {
  readonly scope: TaskScope;
  readonly state: PipelineState;
  readonly parts: readonly Part[];
  readonly sink: Sink;
  readonly conditions: Conditions;
  /** Holds what tasks work in beyond the minimum. */
  readonly reservation: Reservation;
  readonly firstMorsel: number;
  /** Nothing that the task does can matter any more. */
  isVoid(task: DrivenTask): boolean;
  review(): void;
  noteCounts(task: DrivenTask): void;
  /** Within what the pipeline's tasks may take together. */
  tryReserve(bytes: number): Block | undefined;
  /** Does the work once the other tasks have given way. */
  withOnly<Result>(task: DrivenTask, work: () => Promise<Result>): Promise<Result>;
}

interface Answer {
  reply?: Reply;
}

let tasksEver = 0;

export class DrivenTask implements TaskHandle {
  readonly number: number;
  readonly thread: Thread;
  readonly area: Block | undefined;
  /** It has growth that it gives back only by ending. */
  holdsGrowth: boolean;
  isBlocked = false;
  hasEnded = false;
  readonly #driver: TaskDriver;
  readonly #id = tasksEver++;
  readonly #held = new Map<number, Block>();
  readonly #notices: Notice[] = [];
  /** How many notices it has been sent, and how many of those it has acted on. */
  #sent = 0;
  #noted = 0;
  /** What refused one of its calls. */
  #refusal: { readonly error: unknown } | undefined;
  #onNextCall: (() => void) | undefined;

  constructor(driver: TaskDriver, number: number, thread: Thread, area: Block | undefined) {
    this.number = number;
    this.thread = thread;
    this.area = area;
    this.holdsGrowth = area !== undefined;
    this.#driver = driver;
    driver.state.lower(number, COME_BACK | RETIRE);
  }

  get morsel(): number {
    return this.#driver.state.morselOf(this.number);
  }

  set morsel(morsel: number) {
    this.#driver.state.setMorsel(this.number, morsel);
  }

  get isRetiring(): boolean {
    return (this.#driver.state.flagsOf(this.number) & RETIRE) !== 0;
  }

  get isFirst(): boolean {
    return this.morsel <= this.#driver.firstMorsel;
  }

  /** Says whether it ran to its end, and was not dropped. */
  async run(minimum: Extent): Promise<boolean> {
    this.#countWork(1);
    try {
      return await this.#converse(this.#setupIn(new Arena(this.area ?? minimum)));
    } catch (thrown) {
      throw this.#refusal ? this.#refusal.error : thrown;
    } finally {
      forgetTask(this.#id);
      this.#countWork(-1);
      this.hasEnded = true;
      this.#onNextCall?.();
    }
  }

  /** Gives a test of whether the task has acted on it. */
  send(notice: Notice): () => boolean {
    const sent = ++this.#sent;
    this.#notices.push(notice);
    this.#driver.state.raise(this.number, COME_BACK);
    return () => this.hasEnded || this.#noted >= sent;
  }

  release(): void {
    for (const block of [this.area, ...this.#held.values()]) block?.release();
  }

  async blockUntil(isReady: () => boolean): Promise<void> {
    const driver = this.#driver;
    const isGone = (): boolean => this.hasEnded || driver.isVoid(this);
    if (!isReady()) {
      this.isBlocked = true;
      driver.review();
      // Another that waits may be served first, and leave this one unready again.
      while (!isGone() && !isReady()) await driver.conditions.until(() => isGone() || isReady());
      this.isBlocked = false;
    }
    if (isGone()) throw new SpillwayError("INTERNAL", "A task's pipeline has stopped.");
  }

  async alone<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.blockUntil(() => this.isFirst);
    return this.#driver.withOnly(this, async () => {
      // The others may have given way by a rewind, which drops this one too.
      await this.blockUntil(() => true);
      return this.blockOn(work());
    });
  }

  blockOn<Result>(work: Promise<Result>): Promise<Result> {
    this.isBlocked = true;
    this.#driver.review();
    return work.finally(() => {
      this.isBlocked = false;
    });
  }

  hold(block: Block): Extent {
    if (this.hasEnded) block.release();
    else this.#held.set(block.address, block);
    return block.extent;
  }

  async reserve(part: Reservation, { bytes, purpose, outlook }: Need): Promise<Extent> {
    const { reservation } = this.#driver;
    const { pool, roomToPin } = reservation.admission;
    const isHuge = bytes > pool.hugeBytes;
    // The rows before may be as large, and must be out of the way.
    if (isHuge) await this.blockUntil(() => this.isFirst && !this.#driver.sink.isBusy);
    // Among the blocks of other tasks, a huge one would split the pool.
    const mayTry = !isHuge && (this.isFirst || bytes <= roomToPin);
    const block = mayTry ? reservation.tryReserve(bytes) : undefined;
    const extent = this.hold(
      block ?? (await this.alone(() => reservation.reserveFor(part.name, bytes, purpose, outlook))),
    );
    // It is held only for a row or a page.
    for (const sign of [1, -1]) part.countBorrowed(sign * extent.size);
    return extent;
  }

  tryLease(bytes: number): Extent | undefined {
    const block = this.#driver.tryReserve(bytes);
    this.holdsGrowth ||= block !== undefined;
    return block && this.hold(block);
  }

  nextCall(): Promise<void> {
    return new Promise((resolve) => {
      this.#onNextCall = resolve;
      if (this.hasEnded) resolve();
    });
  }

  #countWork(sign: 1 | -1): void {
    for (const { reservation, workBytes } of this.#driver.parts) reservation.countBorrowed(sign * workBytes);
  }

  #setupIn(work: Arena): TaskSetup {
    const { state, scope } = this.#driver;
    const parts = this.#driver.parts.map((part) => {
      const size = blockSize(part.workBytes);
      return { code: part.code.name, spec: part.spec(), work: { address: work.take(size), size } };
    });
    return {
      number: this.number,
      state: state.buffer,
      isInPlace: this.thread === IN_PLACE,
      parts,
      sink: this.#driver.parts.indexOf(this.#driver.sink),
      ...scope.slicing,
    };
  }

  async #converse(first: TaskSetup): Promise<boolean> {
    const driver = this.#driver;
    const { scope, conditions, state } = driver;
    let setup: TaskSetup | undefined = first;
    let reply: Reply = {};
    /** That to the wait which notices have interrupted. */
    let standing: Answer = {};
    let told = 0;
    while (!driver.isVoid(this)) {
      const { call, released } = await scope.run(taskJob, { id: this.#id, setup, reply }, this.thread);
      setup = undefined;
      this.#onNextCall?.();
      driver.noteCounts(this);
      for (const address of released) {
        this.#held.get(address)?.release();
        this.#held.delete(address);
      }
      if (call.kind === "done" || driver.isVoid(this)) return call.kind === "done";
      if (call.kind === "noted") this.#noted = told;
      const answer: Answer = call.kind === "noted" ? standing : this.#answer(call);
      driver.review();
      if (call.kind === "ask") {
        // The answer may be at work in the task's memory, which a stopped scope keeps until its jobs have ended.
        await conditions.until(() => answer.reply !== undefined || scope.signal.aborted);
        reply = answer.reply ?? {};
        continue;
      }
      await conditions.until(
        () => answer.reply !== undefined || this.#notices.length > 0 || driver.isVoid(this),
      );
      state.lower(this.number, COME_BACK);
      [standing, told] = [answer, this.#sent];
      reply = this.#notices.length > 0 ? { notices: this.#notices.splice(0) } : (answer.reply ?? {});
    }
    return false;
  }

  #answer(call: TaskCall): Answer {
    if (!("part" in call)) return { reply: {} };
    const part = this.#driver.parts[call.part];
    const answer: Answer = {};
    void (async () => {
      try {
        const given =
          call.kind === "reserve"
            ? this.reserve(part.reservation, call.need)
            : part.answer?.(call.request as never, this);
        answer.reply = { answer: await given };
      } catch (error) {
        this.#refusal ??= { error };
        answer.reply = { hasFailed: true };
      }
      this.#driver.conditions.review();
    })();
    return answer;
  }
}
