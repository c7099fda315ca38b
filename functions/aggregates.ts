// Aggregates pass over nulls, and give null for a group with no value, unless their entry says otherwise.

import { checkOrdered } from "../columns/keys.ts";
import { storageOf } from "../columns/storage.ts";
import { typeName } from "../columns/type-names.ts";
import { type DataType, MAX_DECIMAL_PRECISION, type Member } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import {
  type AggregateParameter,
  type Folding,
  type FoldPlan,
  fractionOf,
  interpolatedType,
  joinFold,
  listFold,
  quantileFold,
} from "./aggregate/folds.ts";
import { type Finisher, type Reducer, type Reducing, statesOf, type Totals } from "./aggregate/reducers.ts";
import type { Definition } from "./definition.ts";
import { FLOAT64, INT64, STRING, scaleOf } from "./types/exact-types.ts";

interface Entry extends Definition {
  /** What plans and the builder know it by. */
  readonly id: string;
  /** What its second argument is, which must be a constant. */
  readonly parameter?: "fraction" | "separator";
  /** Throws if it cannot take the argument. */
  readonly type: ResultType;
  /** The result shows the order in which the rows came. */
  readonly dependsOnOrder?: boolean;
  /** DISTINCT changes nothing. */
  readonly ignoresRepeats?: boolean;
  /** Of no rows it is 0. */
  readonly isCount?: boolean;
  /** For a state of a fixed size: asks for reducers, and says how the result follows from their states. */
  readonly reduce?: (reducing: Reducing) => Finisher;
  /** For any other. It sees each group's values sorted, or in the rows' order if it depends on that. */
  readonly fold?: (folding: Folding) => FoldPlan;
}

export interface AggregateDefinition extends Entry {
  readonly id: AggregateFunction;
}

type ResultType = (argument: Member, verb: string, parameter: AggregateParameter | undefined) => DataType;

function wrongColumn(verb: string, wanted: string, { name, type }: Member): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `${verb} needs ${wanted}, but "${name}" is ${typeName(type)}.`);
}

function sumType(argument: Member, verb: string): DataType {
  const { type } = argument;
  switch (type.kind) {
    case "null":
    case "bool":
      return INT64;
    case "int":
      return type.bits === 64 ? type : INT64;
    case "float":
      return FLOAT64;
    case "decimal":
      return { ...type, precision: MAX_DECIMAL_PRECISION };
    default:
      throw wrongColumn(verb, "numbers", argument);
  }
}

/** A sum of decimals of up to so many digits never overflows. */
const MOST_SAFE_DIGITS = 20;

/** Whether a few values can overflow a sum. A part of it then may, even where the whole does not. */
export function sumMayOverflow(type: DataType): boolean {
  return type.kind === "int"
    ? type.bits === 64
    : type.kind === "decimal" && type.precision > MOST_SAFE_DIGITS;
}

function statisticType(argument: Member, verb: string): DataType {
  sumType(argument, verb);
  return FLOAT64;
}

function orderedType(argument: Member, verb: string): DataType {
  checkOrdered(verb, argument);
  return argument.type;
}

const quantileType: ResultType = (argument, verb, parameter) =>
  interpolatedType(orderedType(argument, verb), fractionOf(verb, parameter)) ?? argument.type;

function totals({ reads, use }: Reducing): Totals {
  const adder: Reducer = { kind: "add numbers", ...reads };
  const first = use(adder);
  return {
    sums: statesOf(adder).map((_, index) => first + index),
    count: use({ kind: "count values", ...reads }),
  };
}

function sum(reducing: Reducing): Finisher {
  const { argument, type } = reducing;
  const overflowMessage = `The sum of "${argument.name}" does not fit ${typeName(type)}. Sum it in smaller groups, or use avg.`;
  return { kind: "sum", storage: storageOf({ type }), overflowMessage, ...totals(reducing) };
}

function spread({ argument, reads, use }: Reducing, takesRoot: boolean): Finisher {
  const moments: Reducer = { kind: "moments", ...reads };
  const count = use(moments);
  const squares = count + statesOf(moments).length - 1;
  return { kind: "variance", count, squares, scale: scaleOf(argument.type), takesRoot };
}

function pick({ reads, use }: Reducing, direction: -1 | 0 | 1): Finisher {
  return {
    kind: direction === 0 ? "as it is" : "extreme",
    state: use({ kind: "pick", ...reads, direction }),
  };
}

export const AGGREGATES = [
  {
    id: "count",
    names: ["count", "count_star"],
    arity: [0, 1],
    doc: "The values that are not null, or with `*` the rows. It is never null.",
    type: () => INT64,
    isCount: true,
    reduce: ({ reads, use }) => ({ kind: "as it is", state: use({ kind: "count values", ...reads }) }),
  },
  {
    id: "countDistinct",
    names: [],
    arity: [1, 1],
    doc: "As count with DISTINCT, which is how it is run.",
    type: () => INT64,
  },
  {
    id: "sum",
    names: ["sum"],
    arity: [1, 1],
    doc: "The sum. That of integers or decimals is exact.",
    type: sumType,
    reduce: sum,
  },
  {
    id: "avg",
    names: ["avg", "mean"],
    arity: [1, 1],
    doc: "The mean, as a float64.",
    type: statisticType,
    reduce: (reducing) => ({ kind: "average", scale: scaleOf(reducing.argument.type), ...totals(reducing) }),
  },
  {
    id: "variance",
    names: ["variance", "var_samp"],
    arity: [1, 1],
    doc: "The variance of a sample. It is null for a single value.",
    type: statisticType,
    reduce: (reducing) => spread(reducing, false),
  },
  {
    id: "stddev",
    names: ["stddev", "stddev_samp"],
    arity: [1, 1],
    doc: "Its square root.",
    type: statisticType,
    reduce: (reducing) => spread(reducing, true),
  },
  {
    id: "min",
    names: ["min"],
    arity: [1, 1],
    doc: "The least value.",
    type: orderedType,
    ignoresRepeats: true,
    reduce: (reducing) => pick(reducing, -1),
  },
  {
    id: "max",
    names: ["max"],
    arity: [1, 1],
    doc: "The greatest value.",
    type: orderedType,
    ignoresRepeats: true,
    reduce: (reducing) => pick(reducing, 1),
  },
  {
    id: "anyValue",
    names: ["any_value"],
    arity: [1, 1],
    doc: "One of the values.",
    type: ({ type }) => type,
    ignoresRepeats: true,
    reduce: (reducing) => pick(reducing, 0),
  },
  {
    id: "median",
    names: ["median"],
    arity: [1, 1],
    doc: "The middle value, or the point half-way between the two in the middle.",
    type: quantileType,
    fold: (folding) => quantileFold(folding, true),
  },
  {
    id: "quantile",
    names: ["quantile_cont"],
    arity: [2, 2],
    doc: "The point that lies a constant fraction of the way through the sorted values.",
    parameter: "fraction",
    type: quantileType,
    fold: (folding) => quantileFold(folding, true),
  },
  {
    id: "quantileDiscrete",
    names: ["quantile_disc", "quantile"],
    arity: [2, 2],
    doc: "As `quantile_cont`, but always one of the values.",
    parameter: "fraction",
    type(argument, verb, parameter) {
      fractionOf(verb, parameter);
      return orderedType(argument, verb);
    },
    fold: (folding) => quantileFold(folding, false),
  },
  {
    id: "list",
    names: ["list", "array_agg"],
    arity: [1, 1],
    doc: "A list of the values, nulls too.",
    type: ({ type }) => ({ kind: "list", item: type }),
    dependsOnOrder: true,
    fold: listFold,
  },
  {
    id: "stringAgg",
    names: ["string_agg", "group_concat", "listagg"],
    arity: [1, 2],
    doc: "The values as text, joined by a constant separator, by default a comma.",
    parameter: "separator",
    type(argument, verb) {
      const { kind } = argument.type;
      if (kind !== "string" && kind !== "null") throw wrongColumn(verb, "strings", argument);
      return STRING;
    },
    dependsOnOrder: true,
    fold: joinFold,
  },
] as const satisfies readonly Entry[];

export type AggregateFunction = (typeof AGGREGATES)[number]["id"];

const BY_ID = Object.fromEntries(AGGREGATES.map((entry) => [entry.id, entry]));

export function aggregateWithId(id: AggregateFunction): AggregateDefinition {
  return BY_ID[id];
}

/**
 * The type of an aggregate's result. Throws if the function cannot take the argument.
 *
 * @param argument unset for a count of rows
 * @param parameter the call's own, since a quantile of decimals has as many more digits as its fraction
 */
export function aggregateType(
  name: AggregateFunction,
  argument: Member | undefined,
  parameter?: AggregateParameter,
): DataType {
  if (argument) return aggregateWithId(name).type(argument, name, parameter);
  if (name === "count") return INT64;
  throw new SpillwayError("INVALID_QUERY", `${name} needs a column or an expression.`);
}

/** Whether the result shows the order in which the rows came. */
export function dependsOnOrder(name: AggregateFunction): boolean {
  return aggregateWithId(name).dependsOnOrder === true;
}
