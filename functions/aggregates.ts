// The aggregates that plans are made of. Each has one argument, passes over nulls, and gives null for a group with no
// value, unless its entry says otherwise. Those that queries name are made of these: see aggregate/named.ts.

import { checkOrdered } from "../columns/keys.ts";
import { typeName } from "../columns/type-names.ts";
import {
  childrenOf,
  type DataType,
  isNested,
  MAX_DECIMAL_PRECISION,
  type Member,
  storageOf,
} from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import {
  COMBINE_AND,
  COMBINE_OR,
  COMBINE_PRODUCT,
  COMBINE_SUM,
  COMBINE_XOR,
} from "../kernels/layout/operators.ts";
import type { AggregateFunction, Use, ValueTally } from "./aggregate/composition.ts";
import { commonestOf, deviationOf, entropyOf, histogramOf, modeOf } from "./aggregate/composition.ts";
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
import type { Merger, Reads } from "./aggregate/reducers.ts";
import {
  type Finisher,
  MOMENTS,
  PAIR_MOMENTS,
  type Reducer,
  type Reducing,
  statesOf,
  type Totals,
} from "./aggregate/reducers.ts";
import {
  bestInSpark,
  bitsInSpark,
  extremeInSpark,
  meanInSpark,
  momentInSpark,
  pairMomentInSpark,
  productInSpark,
  quantileInSpark,
  spreadInSpark,
  sumInSpark,
} from "./aggregate/spellings.ts";
import type { Expression } from "./expression.ts";
import { newColumn, referenceTo } from "./expression.ts";
import type { AggregateSpelling } from "./spark-spelling.ts";
import { FLOAT64, INT64, STRING, scaleOf, UINT64 } from "./types/exact-types.ts";

interface PrimitiveAggregate {
  readonly id: AggregateFunction;
  readonly spark?: AggregateSpelling | undefined;
  /** Throws if it cannot take the argument. */
  readonly type: ResultType;
  /** The result shows the order in which the rows came. */
  readonly dependsOnOrder?: boolean;
  /** So a row that it leaves out cannot be made a null. */
  readonly takesNulls?: boolean;
  /** DISTINCT changes nothing. */
  readonly ignoresRepeats?: boolean;
  /** Of no rows it is 0. */
  readonly isCount?: boolean;
  /** For a state of a fixed size: asks for reducers, and says how the result follows from their states. */
  readonly reduce?: (reducing: Reducing) => Finisher;
  /** For any other. It sees each group's values sorted, or in the rows' order if it depends on that. */
  readonly fold?: (folding: Folding) => FoldPlan;
  /** Or it is the value in the row that has the greatest number, for 1, or the least, for -1. */
  readonly end?: -1 | 1;
  /** Or the optimizer makes it of others, which see a row for each of a group's values and one for its nulls. */
  readonly ofTallies?: (tally: ValueTally, use: Use, parameter: AggregateParameter | undefined) => Expression;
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

function merger({ reads }: Reducing): Reads & Pick<Merger, "areStates" | "numbers"> {
  return { ...reads, areStates: false, numbers: [reads.storage] };
}

function spread(reducing: Reducing, takesRoot: boolean): Finisher {
  const count = reducing.use({ kind: "moments", ...merger(reducing) });
  const squares = count + MOMENTS.indexOf("squares");
  return { kind: "variance", count, squares, scale: scaleOf(reducing.argument.type), takesRoot };
}

function memberTypes({ type }: Member): DataType[] {
  return isNested(type) ? childrenOf(type).map((member) => member.type) : [];
}

/** The state that the parameter names. */
function moment(reducing: Reducing, kind: "moments" | "higher moments" | "pair moments"): Finisher {
  const isPair = kind === "pair moments";
  const names: readonly unknown[] = isPair ? PAIR_MOMENTS : MOMENTS;
  const numbers = isPair
    ? memberTypes(reducing.argument).map((type) => storageOf({ type }))
    : [reducing.reads.storage];
  const first = reducing.use({ kind, ...merger(reducing), numbers });
  return { kind: "as it is", state: first + names.indexOf(reducing.parameter) };
}

function combining(id: AggregateFunction, how: number, spark?: AggregateSpelling): PrimitiveAggregate {
  return {
    id,
    spark,
    type: sumType,
    ignoresRepeats: how === COMBINE_AND || how === COMBINE_OR,
    reduce(reducing) {
      const { argument, type, use } = reducing;
      const count = use({ kind: "combine", how, ...merger(reducing) });
      const overflowMessage = `The bits of "${argument.name}" do not fit ${typeName(type)}.`;
      return { kind: "sum", storage: storageOf({ type }), overflowMessage, count, sums: [count + 1] };
    },
  };
}

function pick({ reads, use }: Reducing, direction: -1 | 0 | 1): Finisher {
  return {
    kind: direction === 0 ? "as it is" : "extreme",
    state: use({ kind: "pick", ...reads, direction }),
  };
}

function pickByFirst({ argument, reads, use }: Reducing, direction: -1 | 1): Finisher {
  const by = storageOf({ type: memberTypes(argument)[0] });
  return { kind: "as it is", state: use({ kind: "pick", ...reads, direction, by }) };
}

function deviationType(argument: Member): DataType {
  const median = newColumn("median", aggregateType("median", argument));
  return deviationOf(referenceTo(newColumn(argument.name, argument.type)), referenceTo(median)).type;
}

const sameType: ResultType = ({ type }) => type;
const listType: ResultType = ({ type }) => ({ kind: "list", item: type });

const AGGREGATES: readonly PrimitiveAggregate[] = [
  {
    id: "count",
    spark: "count",
    type: () => INT64,
    isCount: true,
    reduce: ({ reads, use }) => ({ kind: "as it is", state: use({ kind: "count values", ...reads }) }),
  },
  // It is run as a count with DISTINCT.
  { id: "countDistinct", spark: "count", type: () => INT64 },
  {
    id: "sum",
    spark: sumInSpark,
    type: sumType,
    reduce: sum,
  },
  {
    id: "avg",
    spark: meanInSpark,
    type: statisticType,
    reduce: (reducing) => ({ kind: "average", scale: scaleOf(reducing.argument.type), ...totals(reducing) }),
  },
  {
    id: "variance",
    spark: spreadInSpark("var_samp"),
    type: statisticType,
    reduce: (reducing) => spread(reducing, false),
  },
  {
    id: "stddev",
    spark: spreadInSpark("stddev_samp"),
    type: statisticType,
    reduce: (reducing) => spread(reducing, true),
  },
  {
    id: "min",
    spark: extremeInSpark("min"),
    type: orderedType,
    ignoresRepeats: true,
    reduce: (reducing) => pick(reducing, -1),
  },
  {
    id: "max",
    spark: extremeInSpark("max"),
    type: orderedType,
    ignoresRepeats: true,
    reduce: (reducing) => pick(reducing, 1),
  },
  {
    id: "anyValue",
    spark: ({ call, argument }) => call("any_value", argument, "true"),
    type: sameType,
    ignoresRepeats: true,
    reduce: (reducing) => pick(reducing, 0),
  },
  {
    id: "median",
    spark: quantileInSpark(true),
    type: quantileType,
    fold: (folding) => quantileFold(folding, true),
  },
  {
    id: "quantile",
    spark: quantileInSpark(true),
    type: quantileType,
    fold: (folding) => quantileFold(folding, true),
  },
  {
    id: "quantileDiscrete",
    spark: quantileInSpark(false),
    type(argument, verb, parameter) {
      fractionOf(verb, parameter);
      return orderedType(argument, verb);
    },
    fold: (folding) => quantileFold(folding, false),
  },
  {
    // With a parameter it has only so many, the first in its order.
    id: "list",
    spark: ({ parameter, call, place, listed }) =>
      parameter ? undefined : `IF(${call("count", place())} > 0, ${listed()}, NULL)`,
    type: listType,
    dependsOnOrder: true,
    takesNulls: true,
    fold: listFold,
  },
  {
    id: "stringAgg",
    spark: ({ argument, parameter = ",", call, listed, text }) =>
      `IF(${call("count", argument)} > 0, array_join(CAST(${listed()} AS ARRAY<STRING>), ${text(String(parameter))}), NULL)`,
    type(argument, verb) {
      const { kind } = argument.type;
      if (kind !== "string" && kind !== "null") throw wrongColumn(verb, "strings", argument);
      return STRING;
    },
    dependsOnOrder: true,
    fold: joinFold,
  },
  {
    id: "moment",
    spark: momentInSpark,
    type: statisticType,
    reduce: (reducing) => moment(reducing, "moments"),
  },
  {
    id: "higherMoment",
    spark: momentInSpark,
    type: statisticType,
    reduce: (reducing) => moment(reducing, "higher moments"),
  },
  {
    id: "pairMoment",
    spark: pairMomentInSpark,
    type: () => FLOAT64,
    reduce: (reducing) => moment(reducing, "pair moments"),
  },
  combining("bitAnd", COMBINE_AND, bitsInSpark("bit_and")),
  combining("bitOr", COMBINE_OR, bitsInSpark("bit_or")),
  combining("bitXor", COMBINE_XOR, bitsInSpark("bit_xor")),
  combining("product", COMBINE_PRODUCT, productInSpark),
  combining("compensatedSum", COMBINE_SUM),
  // Of structs, by their first member alone. Only members may be read of the result: see `keepBestStrings`.
  {
    id: "minByFirst",
    spark: bestInSpark("min_by", "NULL"),
    type: sameType,
    ignoresRepeats: true,
    reduce: (reducing) => pickByFirst(reducing, -1),
  },
  {
    id: "maxByFirst",
    spark: bestInSpark("max_by", "NOT NULL"),
    type: sameType,
    ignoresRepeats: true,
    reduce: (reducing) => pickByFirst(reducing, 1),
  },
  {
    id: "first",
    spark: ({ call, argument, place }) => call("min_by", argument, place()),
    type: sameType,
    dependsOnOrder: true,
    ignoresRepeats: true,
    takesNulls: true,
    end: -1,
  },
  {
    id: "last",
    spark: ({ call, argument, place }) => call("max_by", argument, place()),
    type: sameType,
    dependsOnOrder: true,
    ignoresRepeats: true,
    takesNulls: true,
    end: 1,
  },
  { id: "mode", type: sameType, dependsOnOrder: true, ofTallies: modeOf },
  { id: "commonest", type: listType, dependsOnOrder: true, ofTallies: commonestOf },
  { id: "entropy", type: () => FLOAT64, ofTallies: entropyOf },
  {
    id: "histogram",
    type: ({ type }) => ({ kind: "map", key: type, value: UINT64 }),
    ofTallies: histogramOf,
  },
  // The optimizer makes it of two medians.
  { id: "mad", type: (argument) => aggregateType("median", { ...argument, type: deviationType(argument) }) },
];

const BY_ID = Object.fromEntries(AGGREGATES.map((entry) => [entry.id, entry]));

export function aggregateWithId(id: AggregateFunction): PrimitiveAggregate {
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
