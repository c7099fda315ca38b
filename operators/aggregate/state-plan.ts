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

  constructor(input: Schema) {
    this.#input = input;
  }

  readonly use: UseState = (reducer) => {
    // There may be thousands, and comparing their columns first is far cheaper.
    const known = this.reducers.findIndex(
      (other) => columnOf(other) === columnOf(reducer) && isDeepStrictEqual(other, reducer),
    );
    // A round's output is sized by the strings of its runs, so no string may come out twice.
    const isString = reducer.kind === "pick" && reducer.storage === BYTES;
    if (known >= 0 && !isString) return this.#firstStates[known];
    const first = this.states.length;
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
