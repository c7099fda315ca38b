import { isDeepStrictEqual } from "node:util";
import type { Field, Schema } from "../../columns/types.ts";
import { MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import type { Reducer, UseState } from "../../functions/aggregate/reducers.ts";
import { combinersOf, statesOf } from "../../functions/aggregate/reducers.ts";
import { FLOAT64, INT64 } from "../../functions/types/exact-types.ts";
import { BYTES, F64, I128 } from "../../kernels/layout/storage.ts";

function columnOf(reducer: Reducer): number | undefined {
  return "column" in reducer ? reducer.column : undefined;
}

function stateTypes(input: Schema, reducer: Reducer): Omit<Field, "name">[] {
  if (reducer.kind === "pick") return [input[reducer.column]];
  return statesOf(reducer).map((storage) => {
    if (storage === I128) return { type: { kind: "decimal", precision: MAX_DECIMAL_PRECISION, scale: 0 } };
    return { type: storage === F64 ? FLOAT64 : INT64 };
  });
}

/** The reducers that some aggregates ask for, and the columns of their states. */
export class StatePlan {
  readonly reducers: Reducer[] = [];
  readonly states: Field[] = [];
  readonly #input: Schema;
  readonly #firstStates: number[] = [];
  /** The reducers of each column, since there may be thousands. */
  readonly #byColumn = new Map<number | undefined, number[]>();

  constructor(input: Schema) {
    this.#input = input;
  }

  readonly use: UseState = (reducer) => {
    const alike = this.#byColumn.get(columnOf(reducer)) ?? [];
    const known = alike.find((index) => isDeepStrictEqual(this.reducers[index], reducer));
    // A round's output is sized by the strings of its runs, so no string may come out twice.
    const isString = reducer.kind === "pick" && reducer.storage === BYTES;
    if (known !== undefined && !isString) return this.#firstStates[known];
    const first = this.states.length;
    this.#byColumn.set(columnOf(reducer), [...alike, this.reducers.length]);
    this.reducers.push(reducer);
    this.#firstStates.push(first);
    for (const type of stateTypes(this.#input, reducer))
      this.states.push({ ...type, name: `state ${this.states.length}` });
    return first;
  };

  /** The reducers that fold the states, where those are the columns from `column` on. */
  combiners(column = 0): Reducer[] {
    return this.reducers.flatMap((reducer, index) => combinersOf(reducer, column + this.#firstStates[index]));
  }
}
