import { storageOf } from "../../columns/storage.ts";
import { typeName } from "../../columns/type-names.ts";
import type { Field } from "../../columns/types.ts";
import { FLOAT64, INT64 } from "../../functions/types/exact-types.ts";
import type { Finisher } from "./finishers.ts";
import { aggregateType } from "./functions.ts";
import { type Reads, type Reducer, statesOf, type Tally } from "./reducers.ts";

interface Argument {
  readonly column: number;
  readonly field: Field;
}

/** Asks for a reducer's states, and gives the index of the first. Aggregates that ask alike share them. */
export type UseState = (reducer: Reducer) => number;

interface CompiledAggregate {
  readonly result: Omit<Field, "name">;
  readonly finisher: Finisher;
}

type Compile = (argument: Argument, use: UseState) => CompiledAggregate;

function reads({ column, field }: Argument): Reads {
  return { column, storage: storageOf(field) };
}

function scaleOf({ field: { type } }: Argument): number {
  return type.kind === "decimal" ? type.scale : 0;
}

function useTotals(argument: Argument, use: UseState): { sums: number[]; count: number } {
  const adder: Reducer = { kind: "add numbers", ...reads(argument) };
  const first = use(adder);
  const sums = statesOf(adder).map((_, index) => first + index);
  return { sums, count: use({ kind: "count values", ...reads(argument) }) };
}

function asCount(state: number): CompiledAggregate {
  return { result: { type: INT64 }, finisher: { kind: "as it is", state } };
}

function tallying(kind: Tally): Compile {
  return (argument, use) => asCount(use({ kind, ...reads(argument) }));
}

function picking(direction: -1 | 0 | 1): Compile {
  return (argument, use) => {
    const state = use({ kind: "pick", ...reads(argument), direction });
    return { result: argument.field, finisher: { kind: direction === 0 ? "as it is" : "extreme", state } };
  };
}

function spread(takesRoot: boolean): Compile {
  return (argument, use) => {
    const moments: Reducer = { kind: "moments", ...reads(argument) };
    const count = use(moments);
    const squares = count + statesOf(moments).length - 1;
    return {
      result: { type: FLOAT64 },
      finisher: { kind: "variance", count, squares, scale: scaleOf(argument), takesRoot },
    };
  };
}

export function countRows(use: UseState): CompiledAggregate {
  return asCount(use({ kind: "count rows" }));
}

/** The aggregates whose state has a fixed size: the states that each keeps, and how its result follows. */
export const REDUCED_FUNCTIONS = {
  count: tallying("count values"),

  sum(argument, use) {
    const { name } = argument.field;
    const type = aggregateType("sum", argument.field);
    const overflowMessage = `The sum of "${name}" does not fit ${typeName(type)}. Sum it in smaller groups, or use avg.`;
    const storage = storageOf({ type });
    return {
      result: { type },
      finisher: { kind: "sum", storage, overflowMessage, ...useTotals(argument, use) },
    };
  },

  avg: (argument, use) => ({
    result: { type: FLOAT64 },
    finisher: { kind: "average", scale: scaleOf(argument), ...useTotals(argument, use) },
  }),

  variance: spread(false),
  stddev: spread(true),
  min: picking(-1),
  max: picking(1),
  anyValue: picking(0),

  // No query names these two. They tell a fold how much room its results need.
  totalBytes(argument, use) {
    const { dictionary } = argument.field;
    if (dictionary === undefined) return tallying("add lengths")(argument, use);
    const lengths = Uint8Array.from(dictionary.entries, ({ length }) => length);
    return asCount(use({ kind: "add lengths of codes", ...reads(argument), lengths }));
  },
  longestBytes: tallying("longest length"),
} satisfies Record<string, Compile>;

export interface ReducedCall {
  readonly name: string;
  readonly function: keyof typeof REDUCED_FUNCTIONS;
  /** Unset for a count of rows. */
  readonly column: number | undefined;
}

export function isReduced(name: string): boolean {
  return Object.hasOwn(REDUCED_FUNCTIONS, name);
}
