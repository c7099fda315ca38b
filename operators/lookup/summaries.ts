import type { Storage } from "../../columns/storage.ts";
import { storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import { newColumn, referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import { total } from "../../memory/sizes.ts";
import { through } from "../../runtime/pipeline.ts";
import type { StatePlan } from "../aggregate/state-plan.ts";
import { BufferSet, RowBuffer } from "../buffer/row-buffer.ts";
import type { OperatorContext, Sizing } from "../operator.ts";
import { pullFrom, queueBytes } from "../queue.ts";
import { pushRange, rangeBytes } from "../range.ts";
import { LookupProgram } from "./lookup-program.ts";
import { BLOCK_ROWS, SHORT_ROWS } from "./segment-states.ts";

/** The summaries of a table, level by level, each made by a lookup of its blocks in the level below. */
export class Summaries {
  readonly storages: readonly Storage[];
  readonly #states: Schema;
  readonly #kinds: readonly (readonly Storage[])[];
  /** For the first level, and for the others. */
  readonly #programs: readonly LookupProgram[];

  constructor(table: Schema, plan: StatePlan) {
    const block = newColumn("block", INT64);
    const start = bindCall("mul", [referenceTo(block), literalOf(BLOCK_ROWS)]);
    const range = [start, bindCall("add", [start, literalOf(BLOCK_ROWS)])];
    const [storages, combiners] = [storagesOf(plan.states), plan.combiners()];
    const finishers = plan.states.map((_, state) => ({ kind: "as it is", state }) as const);
    this.storages = storages;
    this.#states = plan.states;
    this.#kinds = [storagesOf(table), storages];
    this.#programs = [plan.reducers, combiners].map((reducers) => {
      const program = new LookupProgram([block], [block]);
      const states = { reducers, combiners, ofSummaries: undefined, storages };
      program.add(range, { kind: "reduce", states, finishers }, plan.states);
      return program;
    });
  }

  minimumBytes(sizing: Sizing): number {
    return (
      BufferSet.minimumBytes([this.storages], sizing) +
      total(this.#programs, ({ minimumBytes }) => minimumBytes)
    );
  }

  /** What a task works in to make them. */
  workBytes(sizing: Sizing): number {
    const forStep = Math.max(...this.#programs.map((program) => program.workBytes(this.#kinds, sizing)));
    return rangeBytes(Infinity, sizing) + forStep + queueBytes(sizing);
  }

  /** Gives the table, and then each level. */
  async make(context: OperatorContext, table: RowBuffer): Promise<RowBuffer[]> {
    const set = new BufferSet(context, [this.storages]);
    const [ofRows, ofStates] = this.#programs.map((program) =>
      program.store(context, this.#kinds, this.#states),
    );
    const levels = [table];
    for (let below = table; below.rows > SHORT_ROWS; below = levels[levels.length - 1]) {
      const step = (below === table ? ofRows : ofStates)([below]);
      const blocks = { rows: Math.floor(below.rows / BLOCK_ROWS), bytes: below.bytes, hasColumn: true };
      const level = new RowBuffer(set, this.#states);
      await level.fill(
        pullFrom({ ...context, mayStall: false }, this.storages, (inner, target) =>
          pushRange(inner, blocks, through(step, target)),
        ),
      );
      levels.push(level);
    }
    return levels;
  }
}
