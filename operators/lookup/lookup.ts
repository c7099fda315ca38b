// The operator by which each row reads others of a buffer by their numbers. A window function is an expression of
// such lookups, so no partition or frame has to fit in memory, and tasks share the rows however few partitions there
// are.

import { batchBytesFor } from "../../columns/batch.ts";
import {
  type Member,
  type Schema,
  type Storage,
  storageOf,
  storagesOf,
  withoutCodes,
} from "../../columns/types.ts";
import { combinersOf } from "../../functions/aggregate/reducers.ts";
import { aggregateType, aggregateWithId } from "../../functions/aggregates.ts";
import { compile, ProgramData, placesOf } from "../../functions/evaluate/compile.ts";
import { evaluatorRoom } from "../../functions/evaluate/program.ts";
import {
  type Column,
  type Expression,
  ExpressionMap,
  newColumn,
  referenceTo,
} from "../../functions/expression.ts";
import type { FrameCall, Lookup } from "../../functions/lookups.ts";
import { bindCall } from "../../functions/registry.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import { DIGIT_COUNTS_SIZE } from "../../kernels/layout/operators.ts";
import { blockSize, KiB, MiB, pieceSize, total } from "../../memory/sizes.ts";
import { type Part, through } from "../../runtime/pipeline.ts";
import { compileReduced, StatePlan } from "../aggregate/hash-aggregate.ts";
import { type ReaderSpec, readerSizes } from "../buffer/page-reader.ts";
import { BufferSet, RowBuffer, readingPart } from "../buffer/row-buffer.ts";
import { type Operator, type OperatorContext, type Sizing, takeFromMinimum } from "../operator.ts";
import { pullFrom, queueBytes } from "../queue.ts";
import { pushRange, rangeBytes } from "../range.ts";
import type { SharedRows } from "../shared.ts";
import { type Instruction, type LookupSpec, lookupStep, type Method } from "./lookup-step.ts";
import { BLOCK_ROWS, SHORT_ROWS } from "./reduce.ts";
import type { SlideSpec } from "./slide.ts";

/** A start, an end and the rows between may each be in another page, at several levels. */
const SLOTS = { reduce: 8, other: 4 };
const SCRATCH_BYTES = { batches: 2, most: MiB, fixed: DIGIT_COUNTS_SIZE + 4 * KiB };

/** The instructions of one lookup step. They know the rows' columns by place: the input's, and then those that they add. */
class LookupProgram {
  readonly #input: Schema;
  readonly #columns: Member[];
  readonly #instructions: Instruction[] = [];
  readonly #computed = new ExpressionMap<number>();
  readonly #data = new ProgramData();

  constructor(input: Schema, columns: readonly Column[]) {
    this.#input = input;
    this.#columns = [...columns];
  }

  /** What its operator holds for it. */
  get minimumBytes(): number {
    return blockSize(this.#data.bytes);
  }

  add(expressions: readonly Expression[], method: Method, results: readonly Member[]): void {
    const placeOf = placesOf(this.#columns);
    const added: Expression[] = [];
    const inputs = expressions.map((expression) =>
      expression.kind === "column"
        ? placeOf(expression.column)
        : this.#computed.intern(expression, () => this.#columns.length + added.push(expression) - 1),
    );
    const computed = { program: compile(added, placeOf, this.#data), storages: added.map(storageOf) };
    this.#instructions.push({ computed: added.length > 0 ? computed : undefined, inputs, method });
    this.#columns.push(...added.map(({ type }) => ({ name: "", type })), ...results);
  }

  /** @param kinds of the rows of the buffers that it reads */
  workBytes(kinds: readonly (readonly Storage[])[], sizing: Sizing): number {
    const { batches, most, fixed } = SCRATCH_BYTES;
    const { bytes } = this.#sizes(kinds, sizing);
    const forOneRow =
      total(kinds, (storages) => 16 * batchBytesFor(storages, 1)) +
      batchBytesFor(storagesOf(this.#columns), 1);
    const scratch = Math.min(batches * sizing.batchBytes, most) + fixed + forOneRow;
    return blockSize(total(Object.values(bytes), pieceSize) + scratch);
  }

  /** Gives a way to make its steps. */
  store(
    context: OperatorContext,
    kinds: readonly (readonly Storage[])[],
    outputs: readonly Member[],
  ): (buffers: readonly RowBuffer[]) => Part {
    const { address: data } = takeFromMinimum(context, this.#data.bytes);
    const { reader, bytes, vectorRows } = this.#sizes(kinds, context.sizing);
    this.#data.store(context.scope.machine, data);
    return (buffers) =>
      readingPart(buffers, context, {
        code: lookupStep,
        workBytes: this.workBytes(kinds, context.sizing),
        spec: (listings) => ({
          table: { rows: buffers[0].rows, storages: buffers[0].storages, levels: buffers.length - 1 },
          reader: { listings, ...reader },
          storages: storagesOf(this.#input),
          instructions: this.#instructions,
          outputs: outputs.map(placesOf(this.#columns)),
          bytes,
          data,
          vectorRows,
        }),
      });
  }

  #sizes(
    kinds: readonly (readonly Storage[])[],
    sizing: Sizing,
  ): Pick<LookupSpec, "bytes" | "vectorRows"> & { reader: Omit<ReaderSpec, "listings"> } {
    const reduces = this.#instructions.some(({ method }) => method.kind === "reduce");
    const reader = readerSizes(kinds, sizing, reduces ? SLOTS.reduce : SLOTS.other);
    const programs = this.#instructions.flatMap(({ computed }) => computed?.program ?? []);
    const { vectorRows, bytes: evaluator } = evaluatorRoom(programs, sizing.batchBytes);
    return { reader, vectorRows, bytes: { output: sizing.batchBytes, reader: reader.bytes, evaluator } };
  }
}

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

interface LookupRequest extends Pick<Operator, "name" | "detail"> {
  /** What the lookups call the columns of the input, in its order. None is dictionary codes. */
  readonly inputColumns: readonly Column[];
  readonly table: SharedRows;
  placeInTable(column: Column): number;
  readonly lookups: readonly Lookup[];
  readonly outputs: readonly Column[];
}

function slideOf(
  table: Schema,
  column: number,
  { function: verb, parameter, distinct }: FrameCall,
): SlideSpec {
  const argument = table[column];
  const type = aggregateType(verb, argument, parameter);
  const fold = aggregateWithId(verb).fold?.({ verb, argument, parameter, type, measure: () => 0 });
  if (fold?.kind === "quantile") return { column, distinct, quantile: fold, storage: storageOf({ type }) };
  const { reducers, use } = new StatePlan(table);
  return {
    column,
    distinct,
    reducers,
    finisher: compileReduced({ name: "", function: verb, column }, table, use).finisher,
  };
}

/** @param summarized is asked for the states that the table's summaries must have */
function methodOf(lookup: Lookup, columns: readonly number[], table: Schema, summarized: StatePlan): Method {
  switch (lookup.kind) {
    case "fetch":
      return { kind: "fetch", columns };
    case "search":
      return {
        kind: "search",
        key: { ...lookup.direction, column: columns[0] },
        passesEqual: lookup.passesEqual,
      };
    case "run":
      return { kind: "run", keys: columns.map((column, key) => ({ ...lookup.directions[key], column })) };
    case "slide":
      return { kind: "slide", slide: slideOf(table, columns[0], lookup.call) };
    case "reduce": {
      const plan = new StatePlan(table);
      const { reducers } = plan;
      const finishers = lookup.calls.map(({ function: name, argument, parameter }) => {
        const column = argument === undefined ? undefined : columns[argument];
        return compileReduced({ name: "", function: name, column, parameter }, table, plan.use).finisher;
      });
      const ofSummaries = lookup.isShort
        ? undefined
        : reducers.flatMap((reducer) => combinersOf(reducer, summarized.use(reducer)));
      const states = {
        reducers,
        combiners: plan.combiners(),
        ofSummaries,
        storages: storagesOf(plan.states),
      };
      return { kind: "reduce", states, finishers };
    }
  }
}

/** Adds to each row what it looks up in a buffer, which may be far larger than the memory. */
export function lookupOperator(input: Operator, request: LookupRequest): Operator {
  const { name, detail, table, outputs } = request;
  const program = new LookupProgram(input.schema, request.inputColumns);
  const summarized = new StatePlan(table.schema);
  for (const lookup of request.lookups) {
    const method = methodOf(lookup, lookup.columns.map(request.placeInTable), table.schema, summarized);
    program.add(lookup.inputs, method, lookup.results);
  }
  const summaries = summarized.states.length > 0 ? new Summaries(table.schema, summarized) : undefined;
  const kinds = [storagesOf(table.schema), ...(summaries ? [summaries.storages] : [])];
  const openTable = table.addReader();
  return {
    name,
    detail,
    schema: withoutCodes(outputs),
    inputs: [input],
    minimumBytes: (sizing) => program.minimumBytes + (summaries?.minimumBytes(sizing) ?? 0),
    consumers: [{ kind: "step", workBytes: (sizing) => program.workBytes(kinds, sizing) }],
    preparingBytes: (sizing) => summaries?.workBytes(sizing) ?? 0,
    async produce(context, [rows], target) {
      const buffer = openTable(context);
      const buffers = (await summaries?.make(context, buffer)) ?? [buffer];
      await rows.pushTo(through(program.store(context, kinds, outputs)(buffers), target));
    },
  };
}
