// A task is one thread's run of a pipeline: it claims morsels of the source, and pushes their batches through
// every step into the sink. It is a generator, so where it needs the calling thread it yields, and its thread is
// free until the driver resumes it.

import { SpillwayError } from "../errors/spillway-error.ts";
import type { Outlook } from "../memory/claim.ts";
import type { Extent } from "../memory/free-list.ts";
import { defineJob } from "./job.ts";
import type { Machine } from "./machine.ts";
import { COME_BACK, PipelineState, RETIRE } from "./pipeline-state.ts";

export interface Need {
  readonly bytes: number;
  /** Completes "For …, Sort needs 4 MiB". */
  readonly purpose: string;
  readonly outlook?: Outlook | undefined;
}

/** What a task comes back with. After it has acted on notices, it is `noted`, and its earlier call still stands. */
export type TaskCall =
  | { readonly kind: "ask" | "wait"; readonly part: number; readonly request: unknown }
  | { readonly kind: "reserve"; readonly part: number; readonly need: Need }
  | { readonly kind: "pause" | "noted" | "done" };

export interface Notice {
  readonly part: number;
  readonly message: unknown;
}

export interface Reply {
  readonly answer?: unknown;
  /** In place of an answer. The driver keeps the error. */
  readonly hasFailed?: boolean;
  readonly notices?: readonly Notice[];
}

export type Work<Result = void> = Generator<TaskCall, Result, Reply>;

/** What is left of a `Work` that has nothing to do. */
export const NO_WORK: Iterable<never> = [];

export type MaybeWork = Iterable<TaskCall, void, Reply>;

export interface Listener {
  /** Called at any checkpoint or wait of the task, so also in the middle of a push. It may `ask`, but not `wait`. */
  receive?(message: unknown): MaybeWork;
}

export interface Consumer extends Listener {
  /** The batch is the consumer's to change until this ends. */
  push(batch: number, rows: number, isFiltered?: boolean): MaybeWork;
  /** What a step first does to a batch, unless the source has, so as not to decode rows that would be dropped. */
  readonly filter?: object | undefined;
}

export interface SourceTask extends Listener {
  run(): Work;
}

export interface SinkTask extends Consumer {
  /** Whether the next batch of the source is better added to this morsel than begun as another. */
  wantsMore?(): boolean;
  /** @param isFollowed the task goes on with the very next morsel */
  endMorsel(isFollowed: boolean): MaybeWork;
  /** Hands on all that it holds. */
  end(): MaybeWork;
  /** The rows before a failure are wanted, since a limit may need no others. */
  readonly outlastsFailure?: boolean;
}

/** The task half of a source, step or sink. Its spec is plain data, from the calling half: see `Part` in pipeline.ts. */
export interface PartCode<Spec = never, Opened = SourceTask | Consumer> {
  readonly name: string;
  open(context: PartContext, spec: Spec, next: Consumer): Opened;
}

const codes = new Map<string, PartCode>();

/** Lets tasks on this thread run it. */
export function registerPart(code: PartCode): void {
  codes.set(code.name, code);
}

export interface TaskSetup {
  readonly number: number;
  readonly state: SharedArrayBuffer;
  /** Not 0 while a job waits for a thread. */
  readonly contention: Int32Array;
  /** How long it runs before it gives way: always on the calling thread, and elsewhere under contention. */
  readonly sliceMs: number;
  readonly isInPlace: boolean;
  readonly parts: readonly { readonly code: string; readonly spec: unknown; readonly work: Extent }[];
  /** Its place among the parts. Any after it are its branches. */
  readonly sink: number;
}

const FAILED = new SpillwayError("INTERNAL", "The driver refused a task's call.");

class Task {
  readonly machine: Machine;
  readonly state: PipelineState;
  readonly number: number;
  readonly sink: SinkTask;
  readonly work: Work;
  /** The addresses of reserved blocks that the next call gives back. */
  readonly released: number[] = [];
  morsel = -1;
  input = 0;
  firstRow = 0;
  sliceStart = 0;
  readonly #setup: TaskSetup;
  readonly #parts: Listener[] = [];

  constructor(machine: Machine, setup: TaskSetup) {
    const { parts, number } = setup;
    this.machine = machine;
    this.state = new PipelineState(parts.length, setup.state);
    this.number = number;
    this.#setup = setup;
    for (let part = parts.length - 1; part >= 0; part--) {
      const { code, spec, work } = parts[part];
      const opened = codes
        .get(code)
        ?.open(new PartContext(this, part, work), spec as never, this.#after(part));
      if (opened === undefined) throw new Error(`${code} is not in the worker's table`);
      this.#parts[part] = opened;
    }
    this.sink = this.#parts[setup.sink] as SinkTask;
    this.work = this.#run(this.#parts[0] as SourceTask);
  }

  get branches(): SinkTask[] {
    return this.#parts.slice(this.#setup.sink + 1) as SinkTask[];
  }

  get isThreadWanted(): boolean {
    return this.#setup.isInPlace || Atomics.load(this.#setup.contention, 0) !== 0;
  }

  get owesPause(): boolean {
    if (this.state.flagsOf(this.number) & COME_BACK) return true;
    return this.isThreadWanted && performance.now() - this.sliceStart >= this.#setup.sliceMs;
  }

  *call<Answer>(call: TaskCall): Work<Answer> {
    let reply = yield call;
    for (; reply.notices; reply = yield { kind: "noted" }) {
      for (const { part, message } of reply.notices) yield* this.#parts[part].receive?.(message) ?? NO_WORK;
    }
    if (reply.hasFailed) throw FAILED;
    return reply.answer as Answer;
  }

  #after(part: number): Consumer {
    const next = this.#parts[part + 1] as Consumer;
    return {
      get filter() {
        return next.filter;
      },
      push: (batch, rows, isFiltered) => {
        this.state.addRows(this.number, part, rows);
        return next.push(batch, rows, isFiltered);
      },
    };
  }

  *#run(source: SourceTask): Work {
    try {
      yield* source.run();
    } catch (thrown) {
      if (this.sink.outlastsFailure) yield* this.sink.end();
      throw thrown;
    }
    yield* this.sink.end();
  }
}

/** What a source, step or sink has of its task. */
export class PartContext {
  readonly machine: Machine;
  /** Of the `workBytes` that it declared. */
  readonly work: Extent;
  readonly #task: Task;
  readonly #part: number;

  constructor(task: Task, part: number, work: Extent) {
    this.machine = task.machine;
    this.work = work;
    this.#task = task;
    this.#part = part;
  }

  /** Below `Sizing.tasks`, and unlike that of any other task that is running. */
  get taskNumber(): number {
    return this.#task.number;
  }

  get morsel(): number {
    return this.#task.morsel;
  }

  /** Set by a source of several files: the number of the one that the rows at hand are of. */
  get input(): number {
    return this.#task.input;
  }

  set input(input: number) {
    this.#task.input = input;
  }

  /** Set by a feed: how many rows came before the batch at hand. */
  get firstRow(): number {
    return this.#task.firstRow;
  }

  set firstRow(row: number) {
    this.#task.firstRow = row;
  }

  get sink(): SinkTask {
    return this.#task.sink;
  }

  /** For a sink that has `branches`. */
  get branches(): SinkTask[] {
    return this.#task.branches;
  }

  /** For a request that the part's other half answers without waiting for memory or for another task. */
  ask<Answer>(request: unknown): Work<Answer> {
    return this.#task.call({ kind: "ask", part: this.#part, request });
  }

  /** For any other request. Notices may come meanwhile. */
  wait<Answer>(request: unknown): Work<Answer> {
    return this.#task.call({ kind: "wait", part: this.#part, request });
  }

  /** A block that it cannot do without, as for a huge row. Notices may come meanwhile. */
  reserve(need: Need): Work<Extent> {
    return this.#task.call({ kind: "reserve", part: this.#part, need });
  }

  release({ address }: Extent): void {
    this.#task.released.push(address);
  }

  /** Every loop that may last has one, for an abort, a notice or another query's turn. */
  checkpoint(): MaybeWork {
    return this.#task.owesPause ? this.#task.call({ kind: "pause" }) : NO_WORK;
  }

  /** For a source: counts rows that it has read and passed over. */
  countSkipped(rows: number): void {
    this.#task.state.addRows(this.#task.number, this.#part, rows);
  }

  /** For a source that numbers its morsels itself. */
  beginMorsel(morsel: number): void {
    this.#task.morsel = morsel;
  }

  /** For a source whose tasks number them: this task has handed on all its rows before that morsel. */
  holdMorsel(morsel: number): void {
    this.#task.state.setMorsel(this.#task.number, morsel);
  }

  /** It has been asked to end with its morsel. */
  get isRetiring(): boolean {
    return (this.#task.state.flagsOf(this.#task.number) & RETIRE) !== 0;
  }

  /** Something waits for a morsel to end, so a task that has moved on must `pause`. */
  get isWatched(): boolean {
    return this.#task.state.isWatched;
  }

  /** Other work may be waiting for its thread. */
  get isThreadWanted(): boolean {
    return this.#task.isThreadWanted;
  }

  /** Lets the driver look at the pipeline. */
  pause(): Work {
    return this.#task.call({ kind: "pause" });
  }

  /** For a source of `count` morsels: ends the one at hand and claims another, unless the task is to end. */
  *claimMorsel(count: number): Work<boolean> {
    const task = this.#task;
    const { state, number, morsel } = task;
    // The sink's end follows, at which it can keep what it would otherwise spill to make room.
    if (state.nextMorsel >= count) return false;
    const retires = (state.flagsOf(number) & RETIRE) !== 0;
    const isFollowed = morsel >= 0 && !retires && state.tryClaim(morsel + 1);
    if (morsel >= 0) yield* task.sink.endMorsel(isFollowed);
    const next = isFollowed ? morsel + 1 : retires ? count : state.claimMorsel();
    if (next >= count) return false;
    task.morsel = next;
    state.setMorsel(number, next);
    if (next > 0 && state.isWatched) yield* task.call({ kind: "pause" });
    return true;
  }
}

/** The tasks that wait on this thread. */
const suspended = new Map<number, Task>();

interface Resumption {
  readonly id: number;
  readonly setup?: TaskSetup | undefined;
  readonly reply: Reply;
}

/** Runs a task until its next call. */
export const taskJob = defineJob("task", (machine, { id, setup, reply }: Resumption) => {
  // A pipeline that is stopped leaves its tasks where they are.
  if (setup) for (const [other, { state }] of suspended) if (state.isOver) suspended.delete(other);
  const task = setup ? new Task(machine, setup) : suspended.get(id);
  if (task === undefined) throw new Error("its task has ended");
  suspended.delete(id);
  task.sliceStart = performance.now();
  const { done, value } = task.work.next(reply);
  if (!done) suspended.set(id, task);
  const call: TaskCall = done ? { kind: "done" } : value;
  return { call, released: task.released.splice(0) };
});

/** The calling thread's own tasks would otherwise keep a closed engine's memory. */
export function forgetTask(id: number): void {
  suspended.delete(id);
}
