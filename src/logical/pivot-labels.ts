// The values that a pivot makes columns of, and how a first pass finds them.

import { MAX_COLUMNS } from "../../columns/limits.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { castTo } from "../../functions/casts/cast.ts";
import {
  type Column,
  type Expression,
  newColumn,
  referenceTo,
  type Value,
} from "../../functions/expression.ts";
import { orderOfValues } from "../../functions/scalar/is-in.ts";
import { INT64, STRING } from "../../functions/types/exact-types.ts";
import { withEqualBytes } from "../../functions/types/nested-types.ts";
import type { PlanContext } from "./context.ts";
import { aggregate, type Relation } from "./relation.ts";
import { outerColumnsOf } from "./walk.ts";

export interface Label {
  readonly name: string;
  /** One for each subject of its axis. Unset if no row can have it. */
  readonly values: readonly Value[] | undefined;
}

/** What a pivot is on. It has a column for each way to take one label of every axis. */
export interface Axis {
  readonly subjects: readonly Expression[];
  readonly labels: readonly Label[];
  /** Set if the labels were found: it is true of the rows that must each have one. */
  readonly covers?: Expression;
}

export interface Distinct {
  readonly values: readonly Value[];
  /** Each as text. */
  readonly texts: readonly Value[];
}

const REFUSALS = {
  "too many": `The pivot has more than ${MAX_COLUMNS} values, which is the most columns that a result may have. List those to keep.`,
  "too long":
    "The values of the pivot are too long to be the names of columns. Shorten them, or list those to keep.",
  "one-shot":
    "A pivot reads its input twice unless its values are listed, and an iterator or stream can be read only once. " +
    "List them, or give engine.from a function that makes a new one each time.",
};

/** As in DuckDB. */
export function nameOfValue(text: Value): string {
  return text instanceof Uint8Array ? Buffer.from(text).toString() || "''" : "NULL";
}

/**
 * The different values that the subjects have together, by a first pass.
 *
 * @param keepsOrder gives them as they first come, and not in any order
 */
export function distinctValues(
  context: PlanContext,
  input: Relation,
  subjects: readonly Column[],
  keepsOrder = false,
): Distinct[] {
  if (outerColumnsOf(aggregate(input, subjects)).size > 0)
    throw new SpillwayError(
      "INVALID_QUERY",
      "The values of a pivot cannot depend on a query around it. List them.",
    );
  const [ordinal, first] = [newColumn("row", INT64), newColumn("first row", INT64)];
  const groups = keepsOrder
    ? aggregate({ kind: "number", input, ordinal }, subjects, [
        { result: first, function: "min", argument: ordinal },
      ])
    : aggregate(input, subjects);
  const added = context.addedColumns();
  const values = subjects.map(referenceTo);
  const columns = [...values.map(withEqualBytes), ...values.map((value) => castTo(value, STRING))].map(
    (value) => added.columnFor(value),
  );
  const relation = added.addTo({ ...groups, mostGroups: MAX_COLUMNS });
  const rows = context.firstPass("pivot", relation, keepsOrder ? [...columns, first] : columns);
  if (typeof rows === "string") throw new SpillwayError("INVALID_QUERY", REFUSALS[rows]);
  return (
    keepsOrder ? rows.toSorted((a, b) => orderOfValues(a[columns.length], b[columns.length])) : rows
  ).map((row) => ({
    values: row.slice(0, subjects.length),
    texts: row.slice(subjects.length, columns.length),
  }));
}
