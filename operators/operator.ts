// What an operator is, and the few things that most operators need: blocks of their minimum, working blocks, and
// steps that take turns with a shrink.

import pLimit from "p-limit";
import { type Batch, dictionaryBatchBytes, writeDictionary } from "../columns/batch.ts";
import type { Dictionary } from "../columns/dictionary.ts";
import type { StoredDictionary } from "../columns/selection.ts";
import type { Schema } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Block, Extent } from "../memory/free-list.ts";
import type { Reservation } from "../memory/pool.ts";
import { blockSize } from "../memory/sizes.ts";
import { filtersOn, type Target, through } from "../runtime/pipeline.ts";
import type { PartCode } from "../runtime/task.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { Conditions } from "../runtime/waiting.ts";
import type { SpillCounters, SpillSpace } from "../spill/spill-space.ts";

/** Chosen for each query from the limit, so that its plan's minimum is a small part of that. */
export interface Sizing {
  /** What a batch takes at most, unless one row is larger. It also bounds its rows: see `maxBatchRows`. */
  readonly batchBytes: number;
  /** How many of a pipeline can run at once. */
  readonly tasks: number;
  /** Set where the plan has no room for a cursor on every column that it scans: what one scan's may take. */
  readonly cursorBytes?: number;
}

export interface OperatorContext {
  readonly scope: TaskScope;
  readonly reservation: Reservation;
  /** The part of the minimum in which its inputs run, and in which it may run pipelines while none of those does. */
  readonly work: Extent;
  readonly sizing: Sizing;
  /** Its rows may have to wait for the caller's code. By default they may. */
  readonly mayStall?: boolean;
  readonly spillSpace: SpillSpace;
  /** This operator's own. */
  readonly spilled: SpillCounters;
  /** Awaits the caller's own code, which may never answer. Rejects as soon as the query stops. */
  waitForCaller<Result>(answer: Promise<Result>): Promise<Result>;
}

/** An input of a running operator, which is either pulled or pushed, once. */
export interface Input extends AsyncIterable<Batch> {
  readonly minimumBytes: number;
  /** Pulls it, for a consumer that takes every batch and never waits for the caller. */
  drain(keepsOrder: boolean): AsyncIterable<Batch>;
  /**
   * Runs its pipelines. The operator must have declared the target among its `consumers`.
   *
   * @param place for an input that is not to run in the operator's own scope and `work`
   */
  pushTo(target: Target, place?: Pick<OperatorContext, "scope" | "work">): Promise<void>;
}

/** The step or sink that an operator has an input pushed to. */
export interface InputConsumer {
  readonly kind: "step" | "sink";
  /** A sum of `blockSize`s. */
  workBytes(sizing: Sizing): number;
}

/**
 * A node of a physical plan. It has `produce` if it is a source or a step of pipelines, and `run` if its rows are
 * handed on by the calling thread. Either can stand in for the other: see queue.ts and feed.ts.
 *
 * Whoever pulls a batch releases or adopts its block before pulling the next,
 * so one block of the minimum is always enough to go on with. An operator that is abandoned need not
 * release anything: the end of the query does.
 */
export interface Operator {
  readonly name: string;
  /** For `explain()`: the file, the keys. */
  readonly detail: string;
  readonly schema: Schema;
  readonly inputs: readonly Operator[];
  /** For `explain()`: the planner's guess, where it has one. */
  readonly expectedRows?: number;
  /** It takes each input to its end before it starts the next, so they need only one minimum between them. */
  readonly takesInputsInTurn?: boolean;
  /** With this much it finishes, unless one value or page is too large. A sum of `blockSize`s. */
  minimumBytes(sizing: Sizing): number;
  /** For each input that is pushed. */
  readonly consumers?: readonly (InputConsumer | undefined)[] | undefined;
  /** For one that starts pipelines of its own: what a task works in for its parts of those. A sum of `blockSize`s. */
  readonly sourceBytes?: ((sizing: Sizing) => number) | undefined;
  /** For one that runs pipelines whose rows stay with it: all that a task of those works in. */
  readonly preparingBytes?: (sizing: Sizing) => number;
  /** May give another error for one that passes through it. */
  readonly explain?: (error: unknown) => Promise<unknown>;
  readonly run?: Run | undefined;
  /** Takes its inputs in turn, unless it says otherwise. */
  readonly produce?: Produce | undefined;
}

type Run = (context: OperatorContext, inputs: readonly Input[]) => AsyncIterable<Batch>;
export type Produce = (context: OperatorContext, inputs: readonly Input[], target: Target) => Promise<void>;

/** A block that the operator counted in its `minimumBytes`. */
export function takeFromMinimum({ reservation }: Pick<OperatorContext, "reservation">, bytes: number): Block {
  const block = reservation.tryTake(bytes);
  if (block === undefined) throw new SpillwayError("INTERNAL", "An operator's minimum was too small.");
  return block;
}

export function storeDictionary(context: OperatorContext, dictionary: Dictionary): StoredDictionary {
  const block = takeFromMinimum(context, dictionaryBatchBytes(dictionary));
  writeDictionary(context.scope.machine, dictionary, block);
  return { batch: block.address, longestEntry: dictionary.longestEntry };
}

interface StepPlan<Spec> extends Pick<Operator, "name" | "detail"> {
  readonly schema: Schema;
  readonly code: PartCode<Spec>;
  spec(sizing: Sizing): Spec;
  workBytes(sizing: Sizing): number;
  /** The input's column of which each of its own is a copy, if a filter on those may drop rows sooner. */
  readonly copied?: readonly number[];
}

/** An operator that is one step of its input's pipelines, and keeps nothing between batches. */
export function stepOperator<Spec>(input: Operator, plan: StepPlan<Spec>): Operator {
  const { name, detail, schema, code, copied = [] } = plan;
  const workBytes = (sizing: Sizing): number => blockSize(plan.workBytes(sizing));
  return {
    name,
    detail,
    schema,
    inputs: [input],
    minimumBytes: () => 0,
    consumers: [{ kind: "step", workBytes }],
    produce({ reservation, sizing }, [rows], target) {
      const step = { code, reservation, workBytes: workBytes(sizing), spec: () => plan.spec(sizing) };
      return rows.pushTo(
        through(
          step,
          target,
          filtersOn(target.filters, (column) => copied[column]),
        ),
      );
    },
  };
}

export type Exclusively = <Result>(step: () => Promise<Result>) => Promise<Result>;

/**
 * `shrink` may come at any time, and takes its turn between an operator's own steps. A step that fails
 * may leave jobs running, so it stops the query, and no later step releases their blocks.
 */
export function exclusiveSteps(scope: TaskScope): Exclusively {
  const turns = pLimit(1);
  return (step) =>
    turns(() => {
      scope.signal.throwIfAborted();
      return scope.background(step());
    });
}

/**
 * Working blocks that jobs take turns with. One is always there; more are growth. They are kept between
 * uses, since batches would soon cut up the gap that a large one leaves.
 */
export class SpareBlocks {
  readonly #reservation: Reservation;
  readonly #conditions = new Conditions();
  #permanent: Block;
  #spare: Block[];
  #borrowed = 0;
  #isEnlarging = false;

  constructor(reservation: Reservation, permanent: Block) {
    this.#reservation = reservation;
    this.#permanent = permanent;
    this.#spare = [permanent];
  }

  get permanentBytes(): number {
    return this.#permanent.size;
  }

  /** @param newBytes the size of a new block, if one is needed: more than `bytes` makes it fit later uses */
  tryBorrow(bytes: number, newBytes = bytes): Block | undefined {
    const index = this.#spare.findIndex(({ size }) => size >= bytes);
    if (index < 0) this.shrink();
    const block = index >= 0 ? this.#spare.splice(index, 1)[0] : this.#reservation.tryReserve(newBytes);
    if (block) this.#borrowed++;
    return block;
  }

  /** A block as large as the permanent one. */
  async borrow(): Promise<Block> {
    for (;;) {
      const block = this.#isEnlarging ? undefined : this.tryBorrow(this.#permanent.size);
      if (block) return block;
      await this.#conditions.until(() => this.#spare.includes(this.#permanent));
    }
  }

  giveBack(block: Block): void {
    this.#borrowed--;
    this.#spare.push(block);
    this.#conditions.review();
  }

  /** Releases the spare blocks but for the permanent one. */
  shrink(): void {
    for (const block of this.#spare) if (block !== this.#permanent) block.release();
    this.#spare = this.#spare.filter((block) => block === this.#permanent);
  }

  /** Replaces the permanent block with a larger one, which is growth. */
  async enlarge(bytes: number, purpose: string, valueBytes?: number): Promise<void> {
    while (this.#borrowed > 0) await this.#conditions.until(() => this.#borrowed === 0);
    this.#isEnlarging = true;
    this.release();
    this.#permanent = await this.#reservation.reserveGrowth(bytes, purpose, { valueBytes });
    this.#isEnlarging = false;
    this.#spare = [this.#permanent];
    this.#reservation.onCompact = () => this.#moveAside();
    this.#conditions.review();
  }

  #moveAside(): void {
    const index = this.#spare.indexOf(this.#permanent);
    if (index < 0) return;
    this.#permanent = this.#reservation.moveToEnd(this.#permanent);
    this.#spare[index] = this.#permanent;
  }

  release(): void {
    for (const block of this.#spare.splice(0)) block.release();
  }
}
