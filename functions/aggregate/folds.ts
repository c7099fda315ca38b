// Aggregates whose state would grow with their group: quantiles, lists and joined strings. A fold sees each group's
// values go by in order, and knows beforehand how many there are and how long its result may be.

import { typeName } from "../../columns/type-names.ts";
import {
  type DataType,
  type Field,
  isNested,
  MAX_DECIMAL_PRECISION,
  type Storage,
  storageOf,
  TIME_UNITS,
  widthOf,
} from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { BYTES, COUNT_SIZE } from "../../kernels/layout/batch.ts";
import { AS_DECIMAL, AS_FLOAT, AS_IT_IS, AS_TICKS } from "../../kernels/layout/operators.ts";
import { MICROSECONDS_PER_DAY } from "../types/time-units.ts";

/** Asks for a figure about each group's values, and gives the column of the groups that will hold it. */
export type Measure = (what: "rows" | "count" | "totalBytes" | "longestBytes") => number;

/** A number for each group: `factor` times a column of the groups, or `factor` itself. */
interface Term {
  readonly column?: number;
  readonly factor: number;
}

type Method =
  | {
      readonly kind: "quantile";
      readonly fraction: number;
      /** A power of ten that makes the fraction whole, or 0. */
      readonly denominator: number;
      /** See kernels/layout/operators.ts. */
      readonly form: number;
      readonly unit: number;
      readonly overflowMessage: string;
    }
  | { readonly kind: "list"; readonly hasLengths: boolean }
  | { readonly kind: "join"; readonly separator: Uint8Array };

/** How each group's values, as they go by in order, make one result. */
export type FoldPlan = Method & {
  /** The column of the groups that counts the values which matter. With none, the result is null. */
  readonly counts: number;
  /** Their sum is the most that a result of any length takes. */
  readonly bytes: readonly Term[];
};

export type Fold = FoldPlan & {
  readonly result: Field;
  /** The column of the values, and how it is stored once its codes are strings. */
  readonly column: number;
  readonly storage: Storage;
};

/** A constant that an aggregate takes, such as a quantile's fraction or the separator of `stringAgg`. */
export type AggregateParameter = number | string;

/** What an aggregate whose state grows with its group reads, and the type that it must give. */
export interface Folding {
  readonly verb: string;
  readonly argument: Field;
  readonly parameter: AggregateParameter | undefined;
  readonly type: DataType;
  readonly measure: Measure;
}

function interpolation(from: DataType, to: DataType): { form: number; unit: number } {
  if (to.kind === "float") return { form: AS_FLOAT, unit: from.kind === "decimal" ? 10 ** from.scale : 1 };
  if (!("unit" in to) || to.kind === "interval") return { form: AS_DECIMAL, unit: 1 };
  if (!("unit" in from) || from.kind === "interval") return { form: AS_TICKS, unit: MICROSECONDS_PER_DAY };
  return { form: AS_TICKS, unit: 1000 ** (TIME_UNITS.indexOf(to.unit) - TIME_UNITS.indexOf(from.unit)) };
}

/** Ten to this power fits 32 bits, which is what kernels multiply a decimal by. */
const MOST_FRACTION_DIGITS = 9;

/** How many digits the fraction has after the point. Unset for one that goes on, such as a third. */
export function digitsOf(fraction: number): number | undefined {
  for (let digits = 0; digits <= MOST_FRACTION_DIGITS; digits++) {
    if (Number(fraction.toFixed(digits)) === fraction) return digits;
  }
  return undefined;
}

/** The type of a point that lies `fraction` of the way through some values. Unset if none lies between two. */
export function interpolatedType(type: DataType, fraction: number): DataType | undefined {
  switch (type.kind) {
    case "int":
    case "float":
      return { kind: "float", bits: 64 };
    case "decimal": {
      // The median of 1.01 and 1.02 is 1.015: the digits of the fraction make room for the exact result.
      const digits = digitsOf(fraction) ?? Infinity;
      const scale = type.scale + digits;
      if (scale > MAX_DECIMAL_PRECISION) return { kind: "float", bits: 64 };
      return { kind: "decimal", precision: Math.min(type.precision + digits, MAX_DECIMAL_PRECISION), scale };
    }
    case "date":
      return { kind: "timestamp", unit: "us" };
    case "timestamp":
    case "time":
    case "duration":
      return type.unit === "ns" ? type : { ...type, unit: "us" };
    default:
      return undefined;
  }
}

/** Which quantile a call of `median`, `quantile` or `quantileDiscrete` asks for. Below 0, it counts from the top. */
export function fractionOf(verb: string, parameter: AggregateParameter | undefined): number {
  if (verb === "median" || parameter === undefined) return 0.5;
  if (typeof parameter === "number" && Math.abs(parameter) <= 1) return parameter;
  throw new SpillwayError("INVALID_QUERY", `${verb} needs a fraction from 0 to 1, not ${parameter}.`);
}

function lengths({ argument, measure }: Folding, what: "totalBytes" | "longestBytes"): Term[] {
  if (storageOf({ type: argument.type }) !== BYTES) return [];
  if (what === "longestBytes" && argument.dictionary) return [{ factor: argument.dictionary.longestEntry }];
  return [{ column: measure(what), factor: 1 }];
}

export function listFold(folding: Folding): FoldPlan {
  const {
    argument: { type },
    measure,
  } = folding;
  const storage = storageOf({ type });
  const hasLengths = storage === BYTES && !isNested(type);
  const counts = measure("rows");
  const marks = { column: counts, factor: 1 };
  const items = { column: measure("count"), factor: hasLengths ? COUNT_SIZE : widthOf(storage) };
  const bytes = [{ factor: COUNT_SIZE }, marks, items, ...lengths(folding, "totalBytes")];
  return { kind: "list", hasLengths, counts, bytes };
}

export function joinFold(folding: Folding): FoldPlan {
  const counts = folding.measure("count");
  const separator = new TextEncoder().encode(String(folding.parameter ?? ","));
  const bytes = [{ column: counts, factor: separator.length }, ...lengths(folding, "totalBytes")];
  return { kind: "join", separator, counts, bytes };
}

export function quantileFold(folding: Folding, mayInterpolate: boolean): FoldPlan {
  const { verb, argument, parameter, type, measure } = folding;
  const fraction = fractionOf(verb, parameter);
  const interpolates = mayInterpolate && interpolatedType(argument.type, fraction);
  return {
    ...(interpolates ? interpolation(argument.type, type) : { form: AS_IT_IS, unit: 1 }),
    kind: "quantile",
    // Between values, a point is the same from either end.
    fraction: interpolates && fraction < 0 ? 1 + fraction : fraction,
    denominator: 10 ** (digitsOf(fraction) ?? -Infinity),
    overflowMessage: `The ${verb} of "${argument.name}" does not fit ${typeName(type)}. Cast it to ${type.kind === "decimal" ? "float64" : "int64"} first.`,
    counts: measure("count"),
    bytes: lengths(folding, "longestBytes"),
  };
}
