// A task's half of the step that looks things up in a buffer. It takes a vector of rows at a time through all the
// lookups, each of which adds columns to it.

import { BatchBuilder, batchBytesFor } from "../../columns/batch.ts";
import type { RangeColumn, Selection, Slice } from "../../columns/selection.ts";
import type { Storage } from "../../columns/types.ts";
import type { Finisher } from "../../functions/aggregate/reducers.ts";
import { Evaluators, type Setting } from "../../functions/evaluate/evaluator.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, VECTOR_BYTES } from "../../memory/sizes.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../runtime/task.ts";
import { BatchOutput } from "../batches.ts";
import { PageReader, type ReaderSpec } from "../buffer/page-reader.ts";
import { writeFixedResults } from "../compute/compute-step.ts";
import { type Action, forEachFrame, type LookupTable, SCRATCH_FULL, Scratch } from "./action.ts";
import { type ReduceSpec, reducing } from "./reduce.ts";
import { fetching, findingRuns, type SortedColumn, searching } from "./search.ts";
import { type SlideSpec, sliding } from "./slide.ts";

export type Method =
  | { readonly kind: "fetch"; readonly columns: readonly number[] }
  | { readonly kind: "search"; readonly key: SortedColumn; readonly passesEqual: boolean }
  | { readonly kind: "run"; readonly keys: readonly SortedColumn[] }
  | { readonly kind: "reduce"; readonly states: ReduceSpec; readonly finishers: readonly Finisher[] }
  | { readonly kind: "slide"; readonly slide: SlideSpec };

export interface Instruction {
  /** Columns that are added first. */
  readonly computed: { readonly program: Program; readonly storages: readonly Storage[] } | undefined;
  readonly inputs: readonly number[];
  readonly method: Method;
}

export interface LookupSpec extends Setting {
  readonly table: Pick<LookupTable, "rows" | "storages" | "levels">;
  readonly reader: ReaderSpec;
  readonly storages: readonly Storage[];
  readonly instructions: readonly Instruction[];
  readonly outputs: readonly number[];
  /** How its work is divided. The rest is its scratch. */
  readonly bytes: { readonly output: number; readonly reader: number; readonly evaluator: number };
}

/** Refs and sort entries have room for this many rows, and the scratch for them stays in the cache. */
const MOST_ROWS = 4096;
/** How the rows of a vector change when they did not fit, and when they have fitted so many times. */
const ROWS = { fewer: 2 / 3, more: 5 / 4, after: 32 };

function actionOf(table: LookupTable, method: Method): Action {
  switch (method.kind) {
    case "fetch":
      return fetching(table, method.columns);
    case "search":
      return searching(table, method.key, method.passesEqual);
    case "run":
      return findingRuns(table, method.keys);
    case "reduce":
      return forEachFrame(table, reducing(table, method.states, method.finishers));
    case "slide":
      return forEachFrame(table, sliding(table, method.slide));
  }
}

class LookupTask implements Consumer {
  readonly receive: Consumer["receive"];
  readonly #context: PartContext;
  readonly #spec: LookupSpec;
  readonly #reader: PageReader;
  readonly #output: BatchOutput;
  readonly #actions: readonly Action[];
  readonly #evaluators: Evaluators;
  readonly #forEvaluator: Extent;
  readonly #usualScratch: Extent;
  #scratch: Extent;
  #mostRows = MOST_ROWS;
  #fitted = 0;

  constructor(context: PartContext, spec: LookupSpec, next: Consumer) {
    const work = new Arena(context.work);
    const piece = (size: number): Extent => ({ address: work.take(size), size });
    this.#context = context;
    this.#spec = spec;
    this.#reader = new PageReader(context, spec.reader, piece(spec.bytes.reader));
    this.receive = this.#reader.forget;
    this.#output = new BatchOutput(context, piece(spec.bytes.output), next);
    this.#evaluators = new Evaluators(context.machine);
    this.#forEvaluator = piece(spec.bytes.evaluator);
    this.#usualScratch = work.rest;
    this.#scratch = work.rest;
    const table = { context, reader: this.#reader, ...spec.table };
    this.#actions = spec.instructions.map(({ method }) => actionOf(table, method));
  }

  *push(batch: number, end: number): Work {
    for (let start = 0; start < end; ) {
      // In equal parts, so that none is tiny.
      const rows = Math.ceil((end - start) / Math.ceil((end - start) / this.#mostRows));
      const results = yield* this.#tryLookUp({ batch, start, end: start + rows });
      this.#reader.releaseHugeRow();
      if (results) {
        yield* this.#output.pushAll(results);
        this.#useScratch(this.#usualScratch);
        if (++this.#fitted % ROWS.after === 0)
          this.#mostRows = Math.min(Math.ceil(this.#mostRows * ROWS.more), MOST_ROWS);
        start += rows;
      } else if (rows > 1) {
        this.#mostRows = Math.floor(rows * ROWS.fewer);
      } else {
        const bytes = 2 * this.#scratch.size;
        this.#useScratch(this.#usualScratch);
        this.#useScratch(yield* this.#context.reserve({ bytes, purpose: "the values of one row" }));
      }
    }
  }

  #useScratch(scratch: Extent): void {
    if (this.#scratch !== this.#usualScratch) this.#context.release(this.#scratch);
    this.#scratch = scratch;
  }

  *#tryLookUp({ batch, start, end }: Slice): Work<Selection | undefined> {
    const { storages, instructions, outputs } = this.#spec;
    const scratch = new Scratch(this.#context.machine, this.#scratch);
    const rows = end - start;
    const columns: RangeColumn[] = storages.map((storage, column) => ({ column, storage, batch, start }));
    const add = (added: number, kinds: readonly Storage[]): void => {
      for (const [column, storage] of kinds.entries())
        columns.push({ column, storage, batch: added, start: 0 });
    };
    try {
      for (const [index, { computed, inputs }] of instructions.entries()) {
        if (computed) add(this.#compute(computed, { rows, columns }, scratch), computed.storages);
        const work = scratch.borrow();
        const results = yield* this.#actions[index](
          inputs.map((place) => columns[place]),
          rows,
          work,
        );
        add(
          scratch.keep({ rows, columns: results }, work),
          results.map(({ storage }) => storage),
        );
      }
    } catch (thrown) {
      if (thrown === SCRATCH_FULL) return undefined;
      throw thrown;
    }
    return { rows, columns: outputs.map((place) => columns[place]) };
  }

  #compute(
    { program, storages }: NonNullable<Instruction["computed"]>,
    selection: Selection,
    scratch: Scratch,
  ): number {
    const { machine } = scratch;
    const size = batchBytesFor(storages, selection.rows) + storages.length * VECTOR_BYTES;
    const builder = new BatchBuilder(machine, { address: scratch.take(size), size }, storages.length);
    const evaluator = this.#evaluators.prepare(program, this.#spec, this.#forEvaluator, selection.rows);
    for (const [column, buffers] of writeFixedResults(
      machine,
      evaluator,
      selection,
      storages,
      builder,
    ).entries())
      builder.setColumn(column, buffers);
    return builder.batch;
  }
}

/** The task half. Its calling half is in lookup.ts. */
export const lookupStep: PartCode<LookupSpec> = {
  name: "lookup",
  open: (context, spec, next) => new LookupTask(context, spec, next),
};
