// Aggregates whose state has a fixed size. Reducers make states of rows, and of the states of spilled runs. A
// finisher makes a result of the final ones.

import type { DataType, Field, Storage } from "../../columns/types.ts";
import { F64, FLOATING, I64, I128 } from "../../kernels/layout/batch.ts";
import { COMBINE_SUM } from "../../kernels/layout/operators.ts";
import type { AggregateParameter } from "./folds.ts";

export interface Reads {
  readonly column: number;
  readonly storage: Storage;
}

export type Tally = "count values" | "add counts" | "add lengths" | "longest length";

/** Keeps one of the values: the greatest for 1, the least for -1, and any for 0. */
export interface Picker extends Reads {
  readonly kind: "pick";
  readonly direction: -1 | 0 | 1;
  /** Structs are compared only by their first member, which has this storage. */
  readonly by?: Storage;
}

/** A reducer whose one kernel takes either values or states. The first state is a count. */
export type Merger = Reads & {
  readonly areStates: boolean;
  /** How each number that it takes of a row is stored. */
  readonly numbers: readonly Storage[];
} & (
    | { readonly kind: "moments" | "higher moments" | "pair moments" }
    | { readonly kind: "combine"; readonly how: number }
  );

/** What their states are called: see kernels/aggregate/moments.ts. */
export const MOMENTS = ["count", "origin", "mean", "squares", "cubes", "fourths"] as const;
// biome-ignore format: a line for each member
export const PAIR_MOMENTS = [
  "count",
  "y origin", "y mean", "y squares", "y sum",
  "x origin", "x mean", "x squares", "x sum",
  "products",
] as const;

function widest(storage: Storage): Storage {
  return storage & FLOATING ? F64 : I128;
}

/** Folds a column into states that start as zeros. */
export type Folder =
  | ({ readonly kind: Tally | "add numbers" | "add sums" } & Reads)
  | Merger
  | ({ readonly kind: "add lengths of codes"; readonly lengths: Uint8Array } & Reads);

/** Makes states for each group. The states are the columns of a run, after its keys. */
export type Reducer = { readonly kind: "count rows" } | Folder | Picker;

/** How each of a reducer's states is stored. */
export function statesOf(reducer: Reducer): Storage[] {
  switch (reducer.kind) {
    case "pick":
    case "add sums":
      return [reducer.storage];
    case "add numbers":
      if (reducer.storage & FLOATING) return [F64];
      // The high and the low 64 bits of a wide value each have a sum.
      return reducer.storage === I128 ? [I128, I128] : [I128];
    case "moments":
      return [I64, widest(reducer.numbers[0]), F64, F64];
    case "higher moments":
      return [I64, widest(reducer.numbers[0]), F64, F64, F64, F64];
    case "pair moments":
      return [I64, ...reducer.numbers.flatMap((storage) => [widest(storage), F64, F64, F64]), F64];
    case "combine":
      return [I64, widest(reducer.numbers[0]), ...(reducer.how === COMBINE_SUM ? [F64] : [])];
    default:
      return [I64];
  }
}

/** The reducers that fold this one's states, when they are the columns from `column` on of several runs. */
export function combinersOf(reducer: Reducer, column: number): Reducer[] {
  if ("numbers" in reducer)
    return [{ ...reducer, column, storage: I64, areStates: true, numbers: reducer.numbers.map(widest) }];
  const states = statesOf(reducer);
  switch (reducer.kind) {
    case "pick":
      return [{ ...reducer, column }];
    case "longest length":
      return [{ kind: "pick", direction: 1, column, storage: I64 }];
    case "add numbers":
      return states.map((storage, index) => ({
        kind: storage === F64 ? "add numbers" : "add sums",
        column: column + index,
        storage,
      }));
    default:
      return [{ kind: "add counts", column, storage: I64 }];
  }
}

export interface Totals {
  /** The states that hold the sum, the more significant first, and the one that counts its values. */
  readonly sums: readonly number[];
  readonly count: number;
}

export interface Variance {
  readonly kind: "variance";
  /** The states that count the values, and that sum their squared distances from the mean. */
  readonly count: number;
  readonly squares: number;
  readonly scale: number;
  readonly takesRoot: boolean;
}

/** Makes an output column out of the groups' final states, which it names by their index. */
export type Finisher =
  | { readonly kind: "as it is" | "extreme"; readonly state: number }
  | ({ readonly kind: "sum"; readonly storage: Storage; readonly overflowMessage: string } & Totals)
  | ({ readonly kind: "average"; readonly scale: number } & Totals)
  | Variance;

/** Asks for a reducer's states, and gives the index of the first. Aggregates that ask alike share them. */
export type UseState = (reducer: Reducer) => number;

/** What an aggregate whose state has a fixed size reads, and the type that it must give. */
export interface Reducing {
  readonly argument: Field;
  readonly parameter: AggregateParameter | undefined;
  readonly reads: Reads;
  readonly type: DataType;
  readonly use: UseState;
}
