import { readColumn } from "../../columns/batch.ts";
import type { Selection, StoredDictionary } from "../../columns/selection.ts";
import { selectRange } from "../../columns/selection.ts";
import type { Storage } from "../../columns/storage.ts";
import { widthOf } from "../../columns/storage.ts";
import type { Evaluator } from "../../functions/evaluate/evaluator.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import type { Bounds } from "../../functions/types/exact-types.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { type Arena, arrayBytes } from "../../memory/arena.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Work } from "../../runtime/task.ts";
import type { RowTest } from "./row-filter.ts";
import { dropNulls } from "./row-filter.ts";

/** Bounds on a column of integers, a program for the entries of a column's dictionary, or one for rows. */
export type Condition =
  | ({ readonly column: number } & Bounds)
  | { readonly column: number; readonly entries: number; readonly program: Program }
  | { readonly program: Program; readonly isGuarded: boolean };

/** What conditions need of the step that has them. */
export interface Evaluation {
  readonly machine: Machine;
  readonly storages: readonly Storage[];
  readonly dictionaries: readonly (StoredDictionary | undefined)[];
  /** Has `use` called with an evaluator that is ready for so many rows, and again if that runs out of heap. */
  evaluate(program: Program, rows: number, use: (evaluator: Evaluator) => void): Work;
}

/** What the test of a condition keeps from batch to batch. */
export function conditionBytes(condition: Condition): number {
  return "entries" in condition ? arrayBytes(condition.entries, 1) : 0;
}

function answer({ machine, evaluate }: Evaluation, program: Program, selection: Selection, to: number): Work {
  return evaluate(program, selection.rows, (evaluator) => {
    for (let from = 0; from < selection.rows; ) {
      const rows = evaluator.evaluate(selection, from);
      const [{ values, validity }] = evaluator.results;
      machine.kernels.bothOfBools(to + from, values, validity, rows);
      from += rows;
    }
  });
}

export function testOf(evaluation: Evaluation, condition: Condition, scratch: Arena): RowTest {
  const { machine, storages, dictionaries } = evaluation;
  const { kernels } = machine;
  if (!("column" in condition)) {
    const { program, isGuarded } = condition;
    return {
      columns: [...new Set(program.steps.flatMap((step) => ("column" in step ? step.column : [])))],
      isGuarded,
      *apply({ batch, rows, kept, spare }) {
        yield* answer(
          evaluation,
          program,
          selectRange({ batch, start: 0, end: rows }, storages, dictionaries),
          spare,
        );
        kernels.bothOfBools(kept, kept, spare, rows);
      },
    };
  }
  const { column } = condition;
  const width = widthOf(storages[column]);
  const answers = scratch.take(conditionBytes(condition));
  let unanswered = dictionaries[column];
  return {
    columns: [column],
    *apply(candidates) {
      const { batch, rows, kept } = candidates;
      const { values, validity } = readColumn(machine, batch, column);
      if ("entries" in condition) {
        const { entries, program } = condition;
        const slice = unanswered && { batch: unanswered.batch, start: 0, end: entries };
        if (slice) yield* answer(evaluation, program, selectRange(slice, [BYTES]), answers);
        unanswered = undefined;
        kernels.keepByCode(kept, values, width, answers, entries, rows);
      } else if (condition.least > condition.greatest) kernels.fillBytes(kept, 0, rows);
      else
        kernels.keepInRange(kept, values, width, condition.least, condition.greatest - condition.least, rows);
      dropNulls(machine, validity, candidates);
    },
  };
}
