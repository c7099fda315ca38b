// A pivot is two aggregates. The first has a row for each group and label, and so can compute anything that an
// aggregate can. The second only picks each result into its column, and optimizer/rules/group-pivots.ts makes that
// quick.
//
// Labels that are not listed are found by a first pass, which gives up at more groups than there may be columns.

import { MAX_COLUMNS } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { allOf } from "../../functions/branching.ts";
import { castTo, tryCastTo } from "../../functions/casts/cast.ts";
import { describe } from "../../functions/describe.ts";
import {
  type Column,
  type Expression,
  newColumn,
  referenceTo,
  substituter,
  type Value,
} from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { orderOfValues, placeAmong } from "../../functions/scalar/comparisons.ts";
import { failure } from "../../functions/scalar/logic.ts";
import { unify } from "../../functions/types/coercion.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { INT64, STRING } from "../../functions/types/exact-types.ts";
import { withEqualBytes } from "../../functions/types/nested-types.ts";
import type { PlanContext } from "./context.ts";
import { type AggregateCall, aggregate, type Relation, type Unpivot } from "./relation.ts";
import type { ColumnAdder } from "./table.ts";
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

interface Distinct {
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

// Numbering the labels.

/** Some labels, numbered from 0 without gaps. Equal ones have one number. */
interface Places {
  /** That of a row's label, or null if it has none of them. */
  readonly ofRow: Expression;
  readonly ofLabels: readonly number[];
  readonly count: number;
}

export function nullsLast(a: Value, b: Value): number {
  return Number(a === null) - Number(b === null) || orderOfValues(a, b);
}

function placesOfValues(subject: Expression, values: readonly Value[]): Places {
  const sorted: Value[] = [];
  const ofLabels = values.map(() => 0);
  for (const [index, value] of [...values.entries()].sort(([, a], [, b]) => nullsLast(a, b))) {
    if (sorted.length === 0 || nullsLast(sorted[sorted.length - 1], value) !== 0) sorted.push(value);
    ofLabels[index] = sorted.length - 1;
  }
  const count = sorted.length;
  const found = placeAmong(
    withEqualBytes(subject),
    sorted.filter((value) => value !== null),
  );
  const ofRow = sorted.includes(null)
    ? bindCall("when", [bindCall("isNull", [subject]), literalOf(count - 1), found])
    : found;
  return { ofRow, ofLabels, count };
}

/** The number of a pair of places, of which the second is below `count`. */
function pairOf(first: Expression, second: Expression, count: number): Expression {
  return bindCall("add", [bindCall("mul", [first, literalOf(count)]), second]);
}

/** @param labels each has a value for every subject, of its type. A null matches a null. */
export function placesAmong(subjects: readonly Expression[], labels: readonly (readonly Value[])[]): Places {
  return subjects
    .map((subject, index) =>
      placesOfValues(
        subject,
        labels.map((label) => label[index]),
      ),
    )
    .reduce((first, { ofRow, ofLabels, count }) =>
      placesOfValues(
        pairOf(first.ofRow, ofRow, count),
        ofLabels.map((place, label) => BigInt(first.ofLabels[label] * count + place)),
      ),
    );
}

// The pivot itself.

export interface Pivot {
  readonly input: Relation;
  readonly keys: readonly Column[];
  readonly axes: readonly Axis[];
  readonly calls: readonly AggregateCall[];
  /** What each label has a column of: expressions of the calls' results. */
  readonly outputs: readonly { readonly suffix: string | undefined; readonly value: Expression }[];
}

/** One label of each axis. */
interface Cell {
  readonly names: readonly string[];
  /** NaN if no row can have it. */
  readonly place: number;
}

const CHANGED =
  "A pivot met a value that its first pass did not: its input differs each time that it is read. List the values.";

function checkWidth({ keys, axes, outputs }: Pivot): void {
  const width = keys.length + axes.reduce((cells, { labels }) => cells * labels.length, outputs.length);
  if (width === 0)
    throw new SpillwayError(
      "INVALID_QUERY",
      "The pivot would have no columns: it has no keys and no values.",
    );
  if (width > MAX_COLUMNS)
    throw new SpillwayError(
      "INVALID_QUERY",
      `The pivot would have more than ${MAX_COLUMNS} columns. List the values to keep.`,
    );
}

function placesOn({ subjects, labels }: Axis): Places {
  const possible = labels.flatMap(({ values }) => (values ? [values] : []));
  const places = placesAmong(subjects, possible);
  const remaining = places.ofLabels.toReversed();
  const ofLabels = labels.map(({ values }) => (values && remaining.pop()) ?? Number.NaN);
  if (places.count === possible.length) return { ...places, ofLabels };
  const twice = labels.find((_, index) => ofLabels.lastIndexOf(ofLabels[index]) > index);
  throw new SpillwayError("INVALID_QUERY", `The pivot lists the value "${twice?.name}" twice.`);
}

/** The first aggregate, with the place of each of its rows among the cells. */
function groupByLabels(
  context: PlanContext,
  { input, keys, axes, calls }: Pivot,
  places: readonly Places[],
): { relation: Relation; place: Expression } {
  const [placed, guarded] = [context.addedColumns(), context.addedColumns()];
  const groups = [...keys];
  const tests: Expression[] = [];
  let place: Expression = literalOf(0);
  for (const [index, { subjects, covers }] of axes.entries()) {
    const { ofRow, count } = places[index];
    // Values that were found are few, so they are looked up once they are grouped. Others may be any number.
    const own = (covers ? subjects : [ofRow]).map((key) => placed.columnFor(key));
    const first = referenceTo(own[0]);
    const unknown = covers && bindCall("when", [covers, failure(CHANGED, INT64, first)]);
    const onAxis = unknown ? bindCall("coalesce", [ofRow, unknown]) : first;
    groups.push(...own);
    tests.push(covers ?? bindCall("isNotNull", [first]));
    place = index === 0 ? onAxis : pairOf(place, onAxis, count);
  }

  // Rows with no label only show that their group is there. They must not overflow a sum or fill a list.
  const hasLabel = allOf(tests);
  const ofLabelled = (call: AggregateCall): AggregateCall => {
    const { argument, filter } = call;
    if (call.function === "list")
      return {
        ...call,
        filter: guarded.columnFor(allOf([hasLabel, ...(filter ? [referenceTo(filter)] : [])])),
      };
    return {
      ...call,
      argument:
        argument && guarded.columnFor(bindCall("when", [hasLabel, referenceTo(argument)]), argument.name),
    };
  };
  const first = hasLabel.kind === "constant" ? calls : calls.map(ofLabelled);
  return { relation: aggregate(guarded.addTo(placed.addTo(input)), groups, first), place };
}

/** Gives a row for each group, and the columns that follow its keys. Their names may repeat. */
export function pivot(
  context: PlanContext,
  given: Pivot,
): { relation: Relation; columns: { name: string; column: Column }[] } {
  checkWidth(given);
  const { input, keys, axes, calls, outputs } = given;
  if (axes.some(({ labels }) => labels.length === 0))
    return { relation: aggregate(input, keys), columns: [] };
  const places = axes.map(placesOn);
  const cells = places.reduce<Cell[]>(
    (before, { ofLabels, count }, axis) =>
      before.flatMap(({ names, place }) =>
        axes[axis].labels.map(({ name }, label) => ({
          names: [...names, name],
          place: place * count + ofLabels[label],
        })),
      ),
    [{ names: [], place: 0 }],
  );

  const groups = groupByLabels(context, given, places);
  const [placed, picked, finished] = [0, 1, 2].map(() => context.addedColumns());
  const placeOfRow = referenceTo(placed.columnFor(groups.place, "place"));
  const picks: AggregateCall[] = [];
  const columns = cells.flatMap(({ names, place }) => {
    const isHere = Number.isNaN(place) ? literalOf(false) : bindCall("eq", [placeOfRow, literalOf(place)]);
    const results = calls.map(({ result: partial, function: called }): [Column, Expression] => {
      const value = bindCall("when", [isHere, referenceTo(partial)]);
      const result = context.column(names.join("_") || partial.name, partial.type, [value]);
      picks.push({ result, function: "anyValue", argument: picked.columnFor(value, result.name) });
      const isCount = called === "count" || called === "countDistinct";
      return [
        partial,
        isCount ? bindCall("coalesce", [referenceTo(result), literalOf(0)]) : referenceTo(result),
      ];
    });
    const inCell = substituter(new Map(results));
    return outputs.map(({ suffix, value }) => {
      const name = names.concat(suffix ?? []).join("_");
      return { name, column: finished.columnFor(inCell(value), name) };
    });
  });
  return {
    relation: finished.addTo(aggregate(picked.addTo(placed.addTo(groups.relation)), keys, picks)),
    columns,
  };
}

// The unpivot.

/** What becomes one row. */
export interface UnpivotEntry {
  readonly name: string;
  readonly values: readonly Expression[];
}

/** A float64 gives back any decimal of so many digits. */
const DIGITS_OF_FLOAT = 15;

/** `unify` fails on a whole number that a float would round. This does so for a fraction that would lose digits. */
function keepingDigits(what: string, given: Expression, unified: Expression): Expression {
  const { type } = given;
  if (
    unified.type.kind !== "float" ||
    type.kind !== "decimal" ||
    type.scale === 0 ||
    type.precision <= DIGITS_OF_FLOAT
  )
    return unified;
  const isKept = bindCall("eq", [tryCastTo(castTo(unified, STRING), type), given]);
  const message = `${what} would round a value of ${describe(given)} to a float. Give the columns one type with a cast.`;
  return bindCall("when", [
    bindCall("or", [isKept, bindCall("isNull", [given])]),
    unified,
    failure(message, unified.type, given),
  ]);
}

/**
 * All of an unpivot but its input, which is to have the columns that are `added`.
 *
 * @param what names it in errors
 * @param into the names of the columns that it adds
 */
export function unpivot(
  context: PlanContext,
  added: ColumnAdder,
  what: string,
  entries: readonly UnpivotEntry[],
  into: { readonly name: string; readonly values: readonly string[] },
): Omit<Unpivot, "input"> {
  if (entries.length > MAX_COLUMNS)
    throw new SpillwayError("INVALID_QUERY", `${what} has more than ${MAX_COLUMNS} columns.`);
  const values = into.values.map((name, place): [Column, Column[]] => {
    const given = entries.map((entry) => entry.values[place]);
    const unified = context.reliance.check(given, () => unify(what, given));
    const columns = unified.map((value, entry) => added.columnFor(keepingDigits(what, given[entry], value)));
    return [context.column(name, unified[0].type, given), columns];
  });
  return {
    kind: "unpivot",
    names: entries.map(({ name }) => name),
    name: context.column(into.name, STRING, []),
    values: new Map(values),
  };
}
