// Filters a batch where it lies. Tests clear the rows that they drop in a mask, and once few are left, the columns
// at hand are narrowed to those. A column is brought to the rows that are left only when it is first needed, so a
// source that is given the filter decodes little of what no test reads.
// Cheap tests that cannot fail go first, the most selective of them before the others. The rest follow as written.

import { packColumns, readColumn } from "../../columns/batch.ts";
import {
  type Picks,
  REF_BYTES,
  type Selection,
  type StoredDictionary,
  selectRange,
} from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import type { Evaluator } from "../../functions/evaluate/evaluator.ts";
import type { Program } from "../../functions/evaluate/program.ts";
import type { Bounds } from "../../functions/types/exact-types.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import { type Arena, arrayBytes } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { MaybeWork, Work } from "../../runtime/task.ts";

/** The columns of a batch that its source has yet to decode. */
interface LateColumns {
  lacks(column: number): boolean;
  addColumn(column: number, picks: Picks): void;
}

/** The rows that a test is given: the first of the batch, in the columns that it reads. */
export interface Candidates {
  readonly batch: number;
  readonly rows: number;
  /** A bool for each. */
  readonly kept: number;
  /** Room for four bytes each. */
  readonly spare: number;
}

interface RowTest {
  readonly columns: readonly number[];
  /** It is costly or may fail, so it keeps its place after the others, and sees only the rows that they leave. */
  readonly isGuarded?: boolean;
  /** What it drops would be dropped later anyway. */
  readonly isOptional?: boolean;
  /** Makes false in `kept` the rows that fail. */
  apply(candidates: Candidates): MaybeWork;
}

interface RankedTest {
  readonly test: RowTest;
  /** The rows that it has been given of late, and those that it passed. */
  given: number;
  passed: number;
  /** For so many rows. */
  rests: number;
}

/** While more of the rows than this are left, testing them all costs less than picking those out. */
const NARROWED_BELOW = 1 / 3;
/** What a batch leaves of the weight of those before. */
const MEMORY = 3 / 4;
/** An optional test that passes more than this is then left out for so many times the rows that it has seen. */
const RESTING = { above: 3 / 4, times: 16 };

export function rowFilterBytes(rows: number): number {
  return 2 * arrayBytes(rows, REF_BYTES) + arrayBytes(rows, 1);
}

/** For a test that no null passes. */
export function dropNulls({ kernels }: Machine, validity: number, { rows, kept, spare }: Candidates): void {
  if (validity === 0) return;
  kernels.boolsOfBitmap(spare, validity, 0, rows);
  kernels.bothOfBools(kept, kept, spare, rows);
}

function rankOf({ test, given, passed }: RankedTest): number {
  return test.isGuarded ? 2 : given > 0 ? passed / given : 0;
}

export class RowFilter {
  readonly #machine: Machine;
  readonly #storages: readonly Storage[];
  readonly #wanted: readonly number[];
  /** The most selective first. */
  readonly #tests: RankedTest[] = [];
  /** For each column, how many tests read it, and one more if it is wanted. */
  readonly #readers: Int32Array;
  readonly #kept: number;
  /** The rows of the batch as it came that are left, and the places of those that are to stay. */
  #refs: number;
  #places: number;

  // Of the batch at hand.
  readonly #readersLeft: Int32Array;
  readonly #atHand = new Set<number>();
  #picks: Picks = { refs: 0, count: 0 };

  /**
   * @param wanted the columns that are read afterwards. The others are left unfit for that.
   * @param mostRows that a batch has: see `rowFilterBytes`
   */
  constructor(
    machine: Machine,
    storages: readonly Storage[],
    wanted: readonly number[],
    scratch: Arena,
    mostRows: number,
  ) {
    this.#machine = machine;
    this.#storages = storages;
    this.#wanted = wanted;
    this.#readers = new Int32Array(storages.length);
    this.#readersLeft = new Int32Array(storages.length);
    for (const column of wanted) this.#readers[column] = 1;
    this.#kept = scratch.take(arrayBytes(mostRows, 1));
    this.#refs = scratch.take(arrayBytes(mostRows, REF_BYTES));
    this.#places = scratch.take(arrayBytes(mostRows, REF_BYTES));
  }

  get testsStrings(): boolean {
    return this.#tests.some(({ test }) => test.columns.some((column) => this.#storages[column] === BYTES));
  }

  add(test: RowTest): void {
    const guarded = test.isGuarded ? -1 : this.#tests.findIndex((other) => other.test.isGuarded);
    this.#tests.splice(guarded < 0 ? this.#tests.length : guarded, 0, {
      test,
      given: 0,
      passed: 0,
      rests: 0,
    });
    for (const column of test.columns) this.#readers[column]++;
  }

  /** Gives the number of rows that pass. If there are any, `finish` makes the batch of them. */
  *test(batch: number, rows: number, late?: LateColumns): Work<number> {
    const { kernels } = this.#machine;
    const kept = this.#kept;
    this.#readersLeft.set(this.#readers);
    this.#atHand.clear();
    this.#picks = { refs: 0, count: rows };
    kernels.fillBytes(kept, 1, rows);
    let left = rows;
    for (const ranked of this.#tests) {
      const { test } = ranked;
      if (ranked.rests > 0) ranked.rests -= rows;
      else {
        if (left < this.#picks.count * (test.isGuarded ? 1 : NARROWED_BELOW)) this.#narrow(batch);
        for (const column of test.columns) this.#fetch(batch, column, late);
        yield* test.apply({ batch, rows: this.#picks.count, kept, spare: this.#places });
        ranked.given = ranked.given * MEMORY + left;
        left = kernels.countTrueRows(kept, this.#picks.count);
        ranked.passed = ranked.passed * MEMORY + left;
        if (test.isOptional && rankOf(ranked) > RESTING.above && left > 0)
          ranked.rests = RESTING.times * rows;
        if (left === 0) break;
      }
      for (const column of test.columns) this.#readersLeft[column]--;
    }
    this.#tests.sort((a, b) => rankOf(a) - rankOf(b));
    if (left > 0 && left < this.#picks.count) this.#narrow(batch);
    return left;
  }

  /** Leaves the wanted columns with the rows that have passed, and no gaps between them. */
  finish(batch: number, late?: LateColumns): void {
    const machine = this.#machine;
    const present = this.#wanted.filter((column) => this.#atHand.has(column) || !late?.lacks(column));
    for (const column of present) this.#fetch(batch, column, late);
    packColumns(machine, batch, this.#storages, present, this.#picks.count);
    for (const column of this.#wanted) this.#fetch(batch, column, late);
  }

  #fetch(batch: number, column: number, late: LateColumns | undefined): void {
    if (this.#atHand.has(column)) return;
    this.#atHand.add(column);
    const { refs, count } = this.#picks;
    if (late?.lacks(column)) late.addColumn(column, this.#picks);
    else if (refs !== 0)
      this.#machine.kernels.narrowColumn(batch, column, widthOf(this.#storages[column]), refs, count);
  }

  #narrow(batch: number): void {
    const { kernels } = this.#machine;
    const places = this.#places;
    const count = kernels.listTrueRows(places, 0, 0, this.#kept, 0, this.#picks.count);
    for (const column of this.#atHand) {
      if (this.#readersLeft[column] > 0)
        kernels.narrowColumn(batch, column, widthOf(this.#storages[column]), places, count);
    }
    if (this.#picks.refs === 0) [this.#refs, this.#places] = [places, this.#refs];
    else kernels.pickValues(this.#refs, REF_BYTES, this.#refs, places, count);
    this.#picks = { refs: this.#refs, count };
    kernels.fillBytes(this.#kept, 1, count);
  }
}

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
