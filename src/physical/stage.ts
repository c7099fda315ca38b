// Cuts a tree of operators into pipelines, and finds the memory that they need.
//
// No list of pipelines is made: they arise from calls. A stage wraps one operator, and its consumer gets its rows in
// one of two ways:
// - `pushTo(target)` calls the operator's `produce`. A filter or a probe puts its step in front of the target's, and
//   calls `pushTo` on its own input. A source, such as a scan, has then been handed every step up to the sink, and runs
//   them as one pipeline. An operator with a sink, such as a sort, first pushes its input to that: an earlier pipeline.
// - `pull()` calls the operator's `run`, which yields batches on the calling thread.
//
// If an operator has only the other method, a queue (from pushed to pulled) or a feed (the reverse) goes between.
//
// A stage runs in a region of the query's minimum. It takes its own part from the front and gives the rest to
// its inputs, so a query needs only what its neediest pipeline does, with the operators that wait above that.

import type { Batch } from "../../columns/batch.ts";
import { storagesOf } from "../../columns/types.ts";
import { splitExtent } from "../../memory/free-list.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import { FEED_BYTES, pushBatches } from "../../operators/feed.ts";
import type { Input, InputConsumer, Operator, OperatorContext, Sizing } from "../../operators/operator.ts";
import { pullFrom, queueBytes } from "../../operators/queue.ts";
import { counted, type RowCounter, type Target } from "../../runtime/pipeline.ts";
import { unlessAborted } from "../../runtime/waiting.ts";
import type { OperatorStats } from "../execution/stats.ts";
import { preorder } from "../logical/walk.ts";

/** A task's steps call one another, and must not outgrow the stack or the memory for one task. */
const MOST_STEPS = 48;

/** What has a minimum of its own. */
type MemoryUser = Pick<Operator, "name" | "minimumBytes">;

export function minimumsOf(users: readonly MemoryUser[], sizing: Sizing): { name: string; bytes: number }[] {
  return users.map((user) => ({ name: user.name, bytes: user.minimumBytes(sizing) }));
}

type WaitForCaller = OperatorContext["waitForCaller"];

interface Sizes {
  /** What a task works in for the target that it is pushed to. */
  targetBytes: number;
  ownBytes: number;
  minimumBytes: number;
}

/** An operator of a running plan, and the count of what it gives. */
export class Stage implements MemoryUser {
  readonly operator: Operator;
  readonly name: string;
  inputs: readonly Stage[] = [];
  hasEnded = false;
  readonly #depth: number;
  /** What its consumer pushes it to; unset if it is pulled. */
  readonly #consumer: InputConsumer | undefined;
  /** How many steps its rows pass before a sink. */
  readonly #steps: number;
  /** It is part of its consumer's pipeline. */
  readonly #isFused: boolean;
  readonly #counter: RowCounter = { rows: 0 };
  #sizing: Sizing | undefined;
  #sizes: Sizes = { targetBytes: 0, ownBytes: 0, minimumBytes: 0 };
  #context: OperatorContext | undefined;
  readonly #waitForCaller: WaitForCaller;
  #startedAt = 0;
  #endedAt: number | undefined;

  private constructor(
    operator: Operator,
    waitForCaller: WaitForCaller,
    consumer?: InputConsumer,
    above?: Stage,
  ) {
    const isStep = consumer?.kind === "step";
    this.operator = operator;
    this.name = operator.name;
    this.#waitForCaller = waitForCaller;
    this.#depth = above ? above.#depth + 1 : 0;
    this.#consumer = above && isStep && !above.#produces ? undefined : consumer;
    this.#steps = above && isStep && above.#isFused ? above.#steps + 1 : 0;
    this.#isFused =
      this.#consumer !== undefined && operator.produce !== undefined && this.#steps < MOST_STEPS;
  }

  /**
   * Each before its inputs.
   *
   * @param consumer unset if the root is pulled
   */
  static allOf(root: Operator, waitForCaller: WaitForCaller, consumer?: InputConsumer): Stage[] {
    return preorder(new Stage(root, waitForCaller, consumer), (stage) => {
      stage.inputs = stage.operator.inputs.map(
        (input, place) => new Stage(input, waitForCaller, stage.operator.consumers?.[place], stage),
      );
      return stage.inputs;
    });
  }

  get stats(): OperatorStats {
    return {
      name: this.name,
      detail: this.operator.detail,
      depth: this.#depth,
      rows: this.#counter.rows + (this.#counter.running?.() ?? 0),
      elapsedMs: this.#context ? (this.#endedAt ?? performance.now()) - this.#startedAt : 0,
      peakMemoryBytes: this.#context?.reservation.peakBytes ?? 0,
      ...(this.#context?.spilled ?? { spillCount: 0, spilledRows: 0, spilledBytes: 0 }),
    };
  }

  /** With that of all below it. */
  minimumBytes(sizing: Sizing): number {
    if (this.#sizing === sizing) return this.#sizes.minimumBytes;
    const stages = preorder<Stage>(this, ({ inputs }) => inputs);
    this.#sizes.targetBytes = this.#consumer?.workBytes(sizing) ?? 0;
    for (const stage of stages) stage.#sizeTargets(sizing);
    for (const stage of stages.reverse()) stage.#sizeRegion(sizing);
    return this.#sizes.minimumBytes;
  }

  /** @param outer its consumer's context, with the region for this stage as its `work` */
  async *pull(outer: OperatorContext, keepsOrder = true): AsyncGenerator<Batch> {
    const { operator } = this;
    if (this.#produces) {
      yield* pullFrom(
        outer,
        storagesOf(operator.schema),
        (inner, target) => this.#produce(inner, target),
        !keepsOrder,
      );
      return;
    }
    const context = await this.#begin(outer);
    try {
      for await (const batch of operator.run?.(context, this.#inputsIn(context)) ?? []) {
        // If the query stopped while the batch was on its way, its block may already be another's.
        context.scope.signal.throwIfAborted();
        this.#counter.rows += batch.rows;
        yield batch;
        // Each pull goes on from a fresh stack, so that a plan can be as deep as it likes.
        await undefined;
        context.scope.signal.throwIfAborted();
      }
      this.hasEnded = true;
    } catch (error) {
      throw (await operator.explain?.(error)) ?? error;
    } finally {
      await this.#end(context);
    }
  }

  get #produces(): boolean {
    return this.#isFused || this.operator.run === undefined;
  }

  /** What a task works in for all that comes after this operator's own parts. */
  #downstreamBytes(sizing: Sizing): number {
    return this.#isFused ? this.#sizes.targetBytes : queueBytes(sizing);
  }

  #sizeTargets(sizing: Sizing): void {
    this.#sizing = sizing;
    for (const input of this.inputs) {
      const consumer = input.#consumer;
      const further = consumer?.kind === "step" ? this.#downstreamBytes(sizing) : 0;
      input.#sizes.targetBytes = (consumer?.workBytes(sizing) ?? 0) + further;
    }
  }

  #sizeRegion(sizing: Sizing): void {
    const { operator } = this;
    const sizes = this.#sizes;
    const inputs = this.inputs.map((input) => input.#sizes.minimumBytes);
    const forInputs = this.#takesInputsInTurn
      ? inputs.reduce((a, b) => Math.max(a, b), 0)
      : total(inputs, Number);
    const forSource = operator.sourceBytes ? operator.sourceBytes(sizing) + this.#downstreamBytes(sizing) : 0;
    sizes.ownBytes = blockSize(operator.minimumBytes(sizing));
    sizes.minimumBytes =
      this.#feedBytes +
      sizes.ownBytes +
      Math.max(forInputs, forSource, operator.preparingBytes?.(sizing) ?? 0);
  }

  get #takesInputsInTurn(): boolean {
    return this.operator.takesInputsInTurn ?? this.#produces;
  }

  /** For the pipeline that takes its batches to a consumer that wants them pushed. */
  get #feedBytes(): number {
    return this.#consumer && !this.#isFused ? FEED_BYTES + this.#sizes.targetBytes : 0;
  }

  #inputsIn(context: OperatorContext): Input[] {
    let rest = context.work;
    return this.inputs.map((stage) => {
      const { minimumBytes } = stage.#sizes;
      const usual = { address: rest.address, size: this.#takesInputsInTurn ? rest.size : minimumBytes };
      if (!this.#takesInputsInTurn) [, rest] = splitExtent(rest, minimumBytes);
      const pushTo: Input["pushTo"] = (target, { scope, work } = { scope: context.scope, work: usual }) =>
        stage.pushTo({ ...context, scope, work }, target);
      return {
        minimumBytes,
        pushTo,
        drain: (keepsOrder) => stage.pull({ ...context, work: usual, mayStall: false }, keepsOrder),
        [Symbol.asyncIterator]: () => stage.pull({ ...context, work: usual }),
      };
    });
  }

  pushTo(outer: OperatorContext, target: Target): Promise<void> {
    if (this.#isFused) return this.#produce(outer, target);
    const [work, region] = splitExtent(outer.work, this.#feedBytes);
    return pushBatches({ ...outer, work }, this.pull({ ...outer, work: region }), target);
  }

  async #produce(outer: OperatorContext, target: Target): Promise<void> {
    const context = await this.#begin(outer);
    try {
      await this.operator.produce?.(context, this.#inputsIn(context), counted(this.#counter, target));
      this.hasEnded = true;
    } catch (error) {
      throw (await this.operator.explain?.(error)) ?? error;
    } finally {
      await this.#end(context);
    }
  }

  async #begin(outer: OperatorContext): Promise<OperatorContext> {
    await undefined;
    const scope = outer.scope.openPart();
    const [minimum, work] = splitExtent(outer.work, this.#sizes.ownBytes);
    const reservation = outer.reservation.admission.openReservation(this.name, minimum, scope.signal);
    scope.defer(() => reservation.close());
    this.#startedAt = performance.now();
    this.#context = {
      ...outer,
      scope,
      reservation,
      work,
      spilled: { spillCount: 0, spilledRows: 0, spilledBytes: 0 },
      waitForCaller: (answer) => this.#waitForCaller(unlessAborted(scope.signal, answer)),
    };
    return this.#context;
  }

  /** An operator may have left an input unfinished: with jobs at work, or waiting for the caller. */
  async #end({ scope }: OperatorContext): Promise<void> {
    await scope.stop();
    this.#endedAt = performance.now();
  }
}

/** Two digits are more than a guess deserves. */
function roughly(rows: number): string {
  const rounded = Math.ceil(Number(rows.toPrecision(2)));
  return `~${String(BigInt(rounded)).replaceAll(/\B(?=(\d{3})+$)/g, ",")} ${rounded === 1 ? "row" : "rows"}`;
}

/** One operator a line, each above its inputs, with the rows that it is expected to give. */
export function explain(root: Operator): string {
  return preorder({ operator: root, depth: 0 }, ({ operator, depth }) =>
    operator.inputs.map((input) => ({ operator: input, depth: depth + 1 })),
  )
    .map(({ operator, depth }) => {
      const { name, detail, expectedRows: rows } = operator;
      return `${"  ".repeat(depth)}${name}${detail && `: ${detail}`}${rows === undefined ? "" : ` (${roughly(rows)})`}`;
    })
    .join("\n");
}
