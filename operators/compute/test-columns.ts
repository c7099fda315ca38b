import { readColumn, rowsOf } from "../../columns/batch.ts";
import { DICTIONARY_LIMITS } from "../../columns/dictionary.ts";
import { selectRange } from "../../columns/selection.ts";
import { Evaluator } from "../../functions/evaluate/evaluator.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import type { Bounds } from "../../functions/types/exact-types.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { type Arena, arrayBytes } from "../../memory/arena.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { ComputeInput } from "./computation.ts";

/**
 * A condition on one column that takes a single pass over it, and that no null meets: bounds on integers, or
 * a program that is run on the entries of the column's dictionary.
 */
export type ColumnTest = { readonly column: number; readonly width: number } & (
  | Bounds
  | { readonly program: Program }
);

const ANSWERS_BYTES = arrayBytes(DICTIONARY_LIMITS.entries, 1);

/** Besides that of an evaluator. */
export function columnTestBytes(rows: number): number {
  return 2 * arrayBytes(rows, 1) + ANSWERS_BYTES;
}

function answerForEntries(machine: Machine, evaluator: Evaluator, dictionary: number, to: number): void {
  const entries = selectRange({ batch: dictionary, start: 0, end: rowsOf(machine, dictionary) }, [BYTES]);
  for (let from = 0; from < entries.rows; ) {
    const rows = evaluator.evaluate(entries, from);
    const [{ values, validity }] = evaluator.results;
    machine.kernels.bothOfBools(to + from, values, validity, rows);
    from += rows;
  }
}

/** Lists at `to` the places in the slice of the rows that pass every test, and returns how many there are. */
export function testColumns(machine: Machine, input: ComputeInput, to: number, scratch: Arena): number {
  const { kernels } = machine;
  const { batch, start, end } = input.slice;
  const rows = end - start;
  const kept = scratch.take(arrayBytes(rows, 1));
  const valid = scratch.take(arrayBytes(rows, 1));
  const answers = scratch.take(ANSWERS_BYTES);
  kernels.fillBytes(kept, 1, rows);
  for (const test of input.computation.tests) {
    const { column, width } = test;
    const { values, validity } = readColumn(machine, batch, column);
    const dictionary = input.dictionaries[column];
    if ("least" in test) {
      if (test.least > test.greatest) return 0;
      kernels.keepInRange(kept, values + start * width, width, test.least, test.greatest - test.least, rows);
    } else if (dictionary) {
      answerForEntries(
        machine,
        new Evaluator(machine, test.program, input, scratch.rest),
        dictionary.batch,
        answers,
      );
      kernels.keepByCode(kept, values + start * width, width, answers, rows);
    }
    if (validity === 0) continue;
    kernels.boolsOfBitmap(valid, validity, start, rows);
    kernels.bothOfBools(kept, kept, valid, rows);
  }
  return kernels.listTrueRows(to, 0, 0, kept, 0, rows);
}
