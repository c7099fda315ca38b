import { storageOf } from "../../columns/storage.ts";
import type { DataType, Field, Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { AggregateParameter } from "../../functions/aggregate/folds.ts";
import type { Finisher, Reads, Reducer, UseState } from "../../functions/aggregate/reducers.ts";
import { type AggregateFunction, aggregateType, aggregateWithId } from "../../functions/aggregates.ts";
import { INT64 } from "../../functions/types/exact-types.ts";

/** No query names these. They tell a fold how much room its results need. */
type Measurement = "totalBytes" | "longestBytes";

export interface ReducedCall {
  readonly name: string;
  readonly function: AggregateFunction | Measurement;
  /** Unset for a count of rows. */
  readonly column: number | undefined;
  readonly parameter?: AggregateParameter | undefined;
}

function measurer(what: Measurement, { dictionary }: Field, reads: Reads): Reducer {
  if (what === "longestBytes") return { kind: "longest length", ...reads };
  if (dictionary === undefined) return { kind: "add lengths", ...reads };
  const lengths = Uint8Array.from(dictionary.entries, ({ length }) => length);
  return { kind: "add lengths of codes", ...reads, lengths };
}

function isMeasurement(name: ReducedCall["function"]): name is Measurement {
  return name === "totalBytes" || name === "longestBytes";
}

/** Whether it is 0, and not null, of no rows. */
export function isCount({ function: name }: ReducedCall): boolean {
  return !isMeasurement(name) && aggregateWithId(name).isCount === true;
}

/** Asks for the states that a call keeps, and says how its result follows from them. */
export function compileReduced(
  { function: name, column, parameter }: ReducedCall,
  input: Schema,
  use: UseState,
): { type: DataType; finisher: Finisher } {
  const tally = (reducer: Reducer) => ({
    type: INT64,
    finisher: { kind: "as it is", state: use(reducer) } as const,
  });
  if (column === undefined) return tally({ kind: "count rows" });
  const argument = input[column];
  const reads = { column, storage: storageOf(argument) };
  if (isMeasurement(name)) return tally(measurer(name, argument, reads));
  const { reduce } = aggregateWithId(name);
  if (!reduce) throw new SpillwayError("INTERNAL", `${name} has no reducers.`);
  const type = aggregateType(name, argument);
  return { type, finisher: reduce({ argument, parameter, reads, type, use }) };
}
