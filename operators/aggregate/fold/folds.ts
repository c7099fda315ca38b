import { type Storage, storageOf, widthOf } from "../../../columns/storage.ts";
import { typeName } from "../../../columns/type-names.ts";
import { type DataType, type Field, isNested, TIME_UNITS } from "../../../columns/types.ts";
import { AS_DECIMAL, AS_FLOAT, AS_IT_IS, AS_TICKS } from "../../../kernels/layout/fold.ts";
import { COUNT_SIZE } from "../../../kernels/layout/nested.ts";
import { BYTES } from "../../../kernels/layout/storage.ts";
import { type AggregateCall, aggregateType, fractionOf } from "../functions.ts";
import { digitsOf, interpolatedType } from "../quantile-types.ts";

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
      /** See kernels/layout/fold.ts. */
      readonly form: number;
      readonly unit: number;
      readonly overflowMessage: string;
    }
  | { readonly kind: "list"; readonly hasLengths: boolean }
  | { readonly kind: "join"; readonly separator: Uint8Array };

/** Makes one result out of each group's values, as they go by in order. */
export type Fold = Method & {
  readonly result: Field;
  /** The column of the values, and how it is stored once its codes are strings. */
  readonly column: number;
  readonly storage: Storage;
  /** The column of the groups that counts the values which matter. With none, the result is null. */
  readonly counts: number;
  /** Their sum is the most that a result of any length takes. */
  readonly bytes: readonly Term[];
};

const MICROSECONDS_PER_DAY = 86_400_000_000;

function interpolation(from: DataType, to: DataType): { form: number; unit: number } {
  if (to.kind === "float") return { form: AS_FLOAT, unit: from.kind === "decimal" ? 10 ** from.scale : 1 };
  if (!("unit" in to) || to.kind === "interval") return { form: AS_DECIMAL, unit: 1 };
  if (!("unit" in from) || from.kind === "interval") return { form: AS_TICKS, unit: MICROSECONDS_PER_DAY };
  return { form: AS_TICKS, unit: 1000 ** (TIME_UNITS.indexOf(to.unit) - TIME_UNITS.indexOf(from.unit)) };
}

/** @param column where `argument` is among the sorted values */
export function compileFold(call: AggregateCall, argument: Field, column: number, measure: Measure): Fold {
  const type = aggregateType(call.function, argument, call.parameter);
  const storage = storageOf({ type: argument.type });
  const common = { result: { name: call.name, type }, column, storage };
  const lengths = (what: "totalBytes" | "longestBytes"): Term[] => {
    if (storage !== BYTES) return [];
    if (what === "longestBytes" && argument.dictionary) return [{ factor: argument.dictionary.longestEntry }];
    return [{ column: measure(what), factor: 1 }];
  };

  if (call.function === "list") {
    const hasLengths = storage === BYTES && !isNested(argument.type);
    const counts = measure("rows");
    const marks = { column: counts, factor: 1 };
    const items = { column: measure("count"), factor: hasLengths ? COUNT_SIZE : widthOf(storage) };
    const bytes = [{ factor: COUNT_SIZE }, marks, items, ...lengths("totalBytes")];
    return { ...common, kind: "list", hasLengths, counts, bytes };
  }

  const counts = measure("count");
  if (call.function === "stringAgg") {
    const separator = new TextEncoder().encode(String(call.parameter ?? ","));
    const bytes = [{ column: counts, factor: separator.length }, ...lengths("totalBytes")];
    return { ...common, kind: "join", separator, counts, bytes };
  }

  const fraction = fractionOf(call.function, call.parameter);
  const interpolates = call.function !== "quantileDiscrete" && interpolatedType(argument.type, fraction);
  return {
    ...common,
    ...(interpolates ? interpolation(argument.type, type) : { form: AS_IT_IS, unit: 1 }),
    kind: "quantile",
    fraction,
    denominator: 10 ** (digitsOf(fraction) ?? -Infinity),
    overflowMessage: `The ${call.function} of "${argument.name}" does not fit ${typeName(type)}. Cast it to ${type.kind === "decimal" ? "float64" : "int64"} first.`,
    counts,
    bytes: lengths("longestBytes"),
  };
}
