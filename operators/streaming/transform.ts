import type { Batch } from "../../columns/batch.ts";
import type { Slice } from "../../columns/slices.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import { takeFromMinimum } from "../minimum.ts";
import type { OperatorContext } from "../operator.ts";
import { SpareBlocks } from "../spare-blocks.ts";

export interface TransformSizes {
  readonly scratchBytes: number;
  readonly outputBytes: number;
}

export interface Progress {
  /** In the output, which is no batch if there are none. */
  readonly rows: number;
  /** The first row of the input that is still to do. */
  readonly next: number;
  /** Nothing could be done, since one row takes more than this. */
  readonly needs?: Partial<TransformSizes>;
}

/** Runs a job that turns the first rows of a slice into a batch. */
type Transform = (slice: Slice, scratch: Extent, output: Extent) => Promise<Progress>;

/** A batch of the input on its way through. */
interface Task {
  /** Unset once all its rows are done. */
  input: Batch | undefined;
  next: number;
  job?: Promise<void>;
  ready?: Batch;
  needs?: Partial<TransformSizes>;
  /** Raised in its turn, so that rows which a limit spares cannot fail a query. */
  failure?: { readonly error: unknown };
}

/** What is done ahead cannot be given back, so an engine's queries keep it to this part of the pool together. */
const POOL_FRACTION = 1 / 8;

/** Turns each batch into others, in order. While memory is spare, several are worked on at once. */
export class Transformation {
  readonly #context: OperatorContext;
  readonly #sizes: TransformSizes;
  readonly #transform: Transform;
  readonly #scratch: SpareBlocks;
  readonly #tasks: Task[] = [];
  #input: AsyncIterator<Batch> | undefined;
  #pulling: Promise<void> | undefined;
  /** Unset until a second batch is needed, so that a peek reads little. */
  #worksAhead = false;
  #isStopped = false;

  constructor(context: OperatorContext, sizes: TransformSizes, transform: Transform) {
    this.#context = context;
    this.#sizes = sizes;
    this.#transform = transform;
    this.#scratch = new SpareBlocks(context.reservation, takeFromMinimum(context, sizes.scratchBytes));
  }

  async *run(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    const { reservation, scope } = this.#context;
    this.#input = batches[Symbol.asyncIterator]();
    reservation.pinsGrowth = true;
    reservation.onShrink = async () => this.#scratch.shrink();
    try {
      while (this.#tasks.length > 0 || this.#input) {
        scope.signal.throwIfAborted();
        const first = this.#tasks.at(0);
        const ready = first?.ready;
        if (first) first.ready = undefined;
        if (first && !first.input && !first.failure) this.#tasks.shift();
        if (first && !first.input && !ready) this.#worksAhead = true;
        this.#workAhead();
        if (ready) {
          yield ready;
          this.#worksAhead = true;
        } else if (first === undefined) await (this.#pulling ?? this.#pull());
        else if (first.job) await first.job;
        else if (first.failure) throw first.failure.error;
        else if (first.input) await this.#startNeeded(first, first.input);
      }
    } finally {
      await this.#stop();
    }
  }

  #pull(): Promise<void> {
    const pull = async (): Promise<void> => {
      try {
        const next = await this.#input?.next();
        if (next === undefined || next.done) this.#input = undefined;
        else if (this.#isStopped) next.value.block.release();
        else {
          this.#context.reservation.tryAdopt(next.value.block);
          this.#tasks.push({ input: next.value, next: 0 });
        }
      } catch (error) {
        this.#input = undefined;
        this.#tasks.push({ input: undefined, next: 0, failure: { error } });
      }
      this.#pulling = undefined;
      this.#workAhead();
    };
    this.#pulling = this.#context.scope.background(pull());
    return this.#pulling;
  }

  #workAhead(): void {
    const { reservation, sizing, scope } = this.#context;
    if (!this.#worksAhead || this.#isStopped || scope.signal.aborted) return;
    const { scratchBytes, outputBytes } = this.#sizes;
    const { admission } = reservation;
    const room = admission.pool.capacity * POOL_FRACTION - admission.pool.pinnedBeside(admission);
    const hasRoom = (): boolean => reservation.growthBytes <= room;
    for (const task of this.#tasks) {
      if (task.failure || task.needs) return;
      if (!task.input || task.job || task.ready) continue;
      const output = hasRoom() ? reservation.tryReserve(outputBytes) : undefined;
      const scratch = output && this.#scratch.tryBorrow(scratchBytes);
      if (!output || !scratch) {
        output?.release();
        return;
      }
      this.#start(task, task.input, scratch, output);
    }
    // A batch on loan must go back before the next is pulled.
    const hasLoan = this.#tasks.some(({ input }) => input?.block.fromMinimum);
    if (this.#input && !this.#pulling && !hasLoan && this.#tasks.length <= sizing.lanes && hasRoom())
      void this.#pull();
  }

  /** For a consumer that waits while nothing is in flight for it. Only this may use the minimum's block. */
  async #startNeeded(task: Task, input: Batch): Promise<void> {
    const { reservation } = this.#context;
    const { scratchBytes, outputBytes } = { ...this.#sizes, ...task.needs };
    // Keeps `workAhead` from starting it meanwhile.
    task.needs ??= {};
    const output =
      reservation.tryReserve(outputBytes) ??
      (await reservation.reserve(outputBytes, "one row of its result"));
    const isOversize = scratchBytes > this.#sizes.scratchBytes;
    const scratch = await (isOversize
      ? reservation.reserve(scratchBytes, "the strings of one row")
      : this.#scratch.borrow());
    this.#start(task, input, scratch, output, isOversize);
  }

  #start(task: Task, input: Batch, scratch: Block, output: Block, isOversize = false): void {
    const run = async (): Promise<void> => {
      try {
        const slice = { batch: input.block.address, start: task.next, end: input.rows };
        const { rows, next, needs } = await this.#transform(slice, scratch.extent, output.extent);
        task.next = next;
        task.needs = needs && { ...task.needs, ...needs };
        if (rows > 0) task.ready = { block: output, rows };
      } catch (error) {
        task.failure = { error };
      }
      if (task.ready === undefined) output.release();
      if (isOversize) scratch.release();
      else this.#scratch.giveBack(scratch);
      if (task.next === input.rows) {
        input.block.release();
        task.input = undefined;
      }
      task.job = undefined;
      this.#workAhead();
    };
    task.job = this.#context.scope.background(run());
  }

  async #stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all(this.#tasks.map(({ job }) => job));
    for (const { input, ready } of this.#tasks.splice(0)) {
      input?.block.release();
      ready?.block.release();
    }
    this.#context.reservation.onShrink = undefined;
    this.#scratch.release();
    // An input that is being pulled may never answer, and its end waits for that answer.
    const ending = this.#input?.return?.();
    if (this.#pulling) ending?.catch(() => undefined);
    else await ending;
  }
}
