import type { Batch } from "../../columns/batch.ts";
import { minimumOf } from "../../memory/admission.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { Operator, OperatorContext, Sizing } from "../../operators/operator.ts";
import { preorder } from "../logical/recursion.ts";
import type { OperatorStats } from "./stats.ts";

/** What has a minimum of its own. */
export type Step = Pick<Operator, "name" | "minimumBytes">;

export function minimumsOf(steps: readonly Step[], sizing: Sizing): { name: string; bytes: number }[] {
  return steps.map((step) => ({ name: step.name, bytes: step.minimumBytes(sizing) }));
}

/** An operator of a running plan, and the count of what it gives. */
export class Stage implements Step {
  readonly operator: Operator;
  readonly name: string;
  inputs: readonly Stage[] = [];
  context: OperatorContext | undefined;
  hasEnded = false;
  readonly #depth: number;
  #minimum: { sizing: Sizing; bytes: number } | undefined;
  #rows = 0;
  #elapsedMs = 0;

  constructor(operator: Operator, consumer?: Stage) {
    this.#depth = consumer ? consumer.#depth + 1 : 0;
    this.operator = operator;
    this.name = operator.name;
  }

  /** This stage and those below it that run at the same time. */
  get together(): Stage[] {
    return preorder<Stage>(this, ({ operator, inputs }) => (operator.takesInputsInTurn ? [] : inputs));
  }

  get stats(): OperatorStats {
    return {
      name: this.name,
      detail: this.operator.detail,
      depth: this.#depth,
      rows: this.#rows,
      elapsedMs: this.#elapsedMs,
      peakMemoryBytes: this.context?.reservation.peakBytes ?? 0,
      ...(this.context?.spilled ?? { spillCount: 0, spilledRows: 0, spilledBytes: 0 }),
    };
  }

  /** Inputs that run in turn share a part of their consumer's minimum, as large as the neediest of them. */
  minimumBytes(sizing: Sizing): number {
    if (this.#minimum?.sizing === sizing) return this.#minimum.bytes;
    let shared = 0;
    for (const input of this.operator.takesInputsInTurn ? this.inputs : [])
      shared = Math.max(shared, minimumOf(minimumsOf(input.together, sizing)));
    this.#minimum = { sizing, bytes: blockSize(this.operator.minimumBytes(sizing)) + shared };
    return this.#minimum.bytes;
  }

  async *run(context: OperatorContext, inputs: readonly AsyncIterable<Batch>[]): AsyncGenerator<Batch> {
    const start = performance.now();
    this.context = context;
    // Each pull goes on from a fresh stack, so that a plan can be as deep as it likes.
    await undefined;
    for await (const batch of this.operator.run(context, inputs)) {
      // If the query stopped while the batch was on its way, its block may already be another's.
      context.scope.signal.throwIfAborted();
      this.#rows += batch.rows;
      this.#elapsedMs = performance.now() - start;
      yield batch;
      await undefined;
      context.scope.signal.throwIfAborted();
    }
    this.#elapsedMs = performance.now() - start;
    this.hasEnded = true;
  }
}
