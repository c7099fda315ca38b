import { checkOrdered } from "../../columns/keys.ts";
import { typeName } from "../../columns/type-names.ts";
import { type DataType, MAX_DECIMAL_PRECISION, type Member, type Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { FLOAT64, INT64 } from "../../functions/types/exact-types.ts";
import { interpolatedType } from "./quantile-types.ts";

/** A quantile's fraction, or the separator of `stringAgg`. */
type AggregateParameter = number | string;

export interface AggregateCall {
  readonly name: string;
  readonly function: AggregateFunction;
  /** Unset for a count of rows. */
  readonly column: number | undefined;
  readonly parameter?: AggregateParameter | undefined;
  /** Takes each of a group's values once, as in SQL's `sum(DISTINCT x)`. */
  readonly distinct?: boolean | undefined;
  /** The order of those values. Calls with one argument cannot differ in it. */
  readonly valueOrder?: ValueOrder | undefined;
}

export interface ValueOrder {
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

function wrongType(verb: string, wanted: string, { name, type }: Member): SpillwayError {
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
      throw wrongType(verb, "numbers", argument);
  }
}

function statisticType(argument: Member, verb: string): DataType {
  sumType(argument, verb);
  return FLOAT64;
}

function orderedType(argument: Member, verb: string): DataType {
  checkOrdered(verb, argument);
  return argument.type;
}

/** Which quantile a call of `median`, `quantile` or `quantileDiscrete` asks for. */
export function fractionOf(verb: string, parameter: AggregateParameter | undefined): number {
  if (verb === "median" || parameter === undefined) return 0.5;
  if (typeof parameter === "number" && parameter >= 0 && parameter <= 1) return parameter;
  throw new SpillwayError("INVALID_QUERY", `${verb} needs a fraction from 0 to 1, not ${parameter}.`);
}

type ResultType = (argument: Member, verb: string, parameter: AggregateParameter | undefined) => DataType;

const quantileType: ResultType = (argument, verb, parameter) =>
  interpolatedType(orderedType(argument, verb), fractionOf(verb, parameter)) ?? argument.type;

const RESULT_TYPES = {
  count: () => INT64,
  countDistinct: () => INT64,
  sum: sumType,
  avg: statisticType,
  variance: statisticType,
  stddev: statisticType,
  min: orderedType,
  max: orderedType,
  anyValue: ({ type }) => type,
  median: quantileType,
  quantile: quantileType,
  quantileDiscrete(argument, verb, parameter) {
    fractionOf(verb, parameter);
    return orderedType(argument, verb);
  },
  list: ({ type }) => ({ kind: "list", item: type }),
  stringAgg(argument, verb) {
    const { kind } = argument.type;
    if (kind !== "string" && kind !== "null") throw wrongType(verb, "strings", argument);
    return { kind: "string" };
  },
} satisfies Record<string, ResultType>;

export type AggregateFunction = keyof typeof RESULT_TYPES;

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
  const resultType: ResultType = RESULT_TYPES[name];
  if (argument) return resultType(argument, name, parameter);
  if (name === "count") return INT64;
  throw new SpillwayError("INVALID_QUERY", `${name} needs a column or an expression.`);
}

/** Whether the result shows the order in which the rows came. */
export function dependsOnOrder(name: AggregateFunction): boolean {
  return name === "list" || name === "stringAgg";
}

/** For `explain()`. */
export function describeCalls(
  schema: Schema,
  calls: readonly (Omit<AggregateCall, "function"> & { readonly function: string })[],
): string[] {
  return calls.map(({ name, function: called, column, parameter }) => {
    const argument = column === undefined ? "" : schema[column].name;
    return `${name} = ${called}(${argument}${parameter === undefined ? "" : `, ${JSON.stringify(parameter)}`})`;
  });
}
