// A pivot is two aggregates. The first has a row for each group and label, and so can compute anything that an aggregate
// can. The second only picks each result into its column, and optimizer/rules/group-pivots.ts makes that quick.

import { MAX_COLUMNS } from "../../columns/limits.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { allOf } from "../../functions/conjuncts.ts";
import { type Column, type Expression, referenceTo, substituter } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { failure } from "../../functions/scalar/logic.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import type { PlanContext } from "./context.ts";
import type { Axis } from "./pivot-labels.ts";
import { type Places, pairOf, placesAmong } from "./places.ts";
import { type AggregateCall, aggregate, type Relation } from "./relation.ts";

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
