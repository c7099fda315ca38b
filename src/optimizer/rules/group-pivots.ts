// A pivot has a call for each label: `sum(case when month = 1 then amount end)`, and so on. As written, each row is
// tested for every label and each group has a state for every label. Grouping by the label first takes one search and
// one state. Only those results are spread over the columns, in a few levels that each test for a few labels, so that
// the work for a column of the result does not grow with their number.

import { hasOrder } from "../../../columns/types.ts";
import { dependsOnOrder } from "../../../functions/aggregates.ts";
import { conjunctsOf } from "../../../functions/branching.ts";
import {
  type Column,
  type Expression,
  ExpressionMap,
  inputsOf,
  isSame,
  mayFail,
  newColumn,
  operationOf,
  referenceTo,
  type Value,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { placesAmong } from "../../logical/pivot.ts";
import {
  type AggregateCall,
  aggregate,
  ascending,
  type Compute,
  compute,
  type Relation,
  sort,
} from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";
import { splits, TwoSteps } from "../two-steps.ts";

/** Groups a pivot's rows by their label first, and spreads the results afterwards. */
export const groupPivots = forEachTree((root) => rewriteUpwards(root, groupByLabel));

/** The first aggregate must have this many times fewer calls, or it costs more than it saves. */
const LEAST_SAVING = 8;
/** The most columns that one level spreads a column over. */
const MOST_FAN_OUT = 16;

/** A call that takes `value` of the rows where each of the subjects equals its part of the label. */
interface Cell {
  readonly call: AggregateCall;
  readonly subjects: readonly Expression[];
  readonly label: readonly Value[];
  readonly value: Expression;
  /** It is 0, and not null, for a group without that label. */
  readonly startsAtZero: boolean;
}

/** A call that puts the parts of a group together. That of a cell takes only the part at its place. */
interface Combiner extends AggregateCall {
  readonly place?: number | undefined;
}

function cellOf(call: AggregateCall, { computed }: Compute): Cell[] {
  const argument = call.argument && computed.get(call.argument);
  if (!argument || operationOf(argument) !== "when" || dependsOnOrder(call.function)) return [];
  const [condition, value, otherwise, ...more] = inputsOf(argument);
  if (more.length > 0 || otherwise.kind !== "constant") return [];
  const subjects: Expression[] = [];
  const label: Value[] = [];
  for (const test of conjunctsOf(condition)) {
    if (operationOf(test) !== "eq") return [];
    const sides = inputsOf(test);
    const [subject, constant] = sides[0].kind === "constant" ? sides.toReversed() : sides;
    // One test may be the guard of the next.
    if (constant.kind !== "constant" || constant.value === null || (subjects.length > 0 && mayFail(subject)))
      return [];
    subjects.push(subject);
    label.push(constant.value);
  }
  const addsZeros = call.function === "sum" && (otherwise.value === 0n || otherwise.value === 0);
  if (otherwise.value !== null && !addsZeros) return [];
  return [{ call, subjects, label, value, startsAtZero: addsZeros || isCount(call) }];
}

function isCount(call: AggregateCall): boolean {
  return call.function === "count" || call.function === "countDistinct";
}

/** The cells that one call of the first aggregate can serve. */
function byPartial(cells: readonly Cell[]): Cell[][] {
  const byValue = new ExpressionMap<Map<string, Cell[]>>();
  const lists = new Set<Cell[]>();
  for (const cell of cells) {
    const byCall = byValue.intern(cell.value, () => new Map());
    const kind = JSON.stringify([cell.call.function, cell.call.parameter, cell.call.distinct === true]);
    const list = byCall.get(kind) ?? [];
    list.push(cell);
    byCall.set(kind, list);
    lists.add(list);
  }
  return [...lists];
}

function isOfGroups(root: Relation): boolean {
  let relation = root;
  while (relation.kind === "compute") relation = relation.input;
  return relation.kind === "aggregate";
}

/**
 * Makes one row of each group's, which have `count` places. A level puts neighbouring places side by side, and so leaves
 * fewer and wider rows. Those are sorted, so that few wide groups are open at once.
 */
function spread(
  input: Relation,
  keys: readonly Column[],
  place: Column,
  count: number,
  combiners: readonly Combiner[],
): Relation {
  const levels = Math.max(Math.ceil(Math.log2(count) / Math.log2(MOST_FAN_OUT)), 1);
  const fanOut = levels === 1 ? count : Math.ceil(count ** (1 / levels));
  const added = new AddedColumns();
  const divided = (method: "mod" | "intDiv"): Expression =>
    bindCall(method, [referenceTo(place), literalOf(fanOut)]);
  const offset = levels === 1 ? referenceTo(place) : divided("mod");
  const calls = new Map<string, AggregateCall>();
  const combined = combiners.map(({ result, function: name, argument: part, place: own }) => {
    const key = `${part?.id} ${name} ${own === undefined ? "" : own % fanOut}`;
    let call = calls.get(key);
    if (call === undefined) {
      const nothing = constantOf(result.type, name !== "sum" ? null : result.type.kind === "float" ? 0 : 0n);
      const isHere = own !== undefined && bindCall("eq", [offset, literalOf(own % fanOut)]);
      const argument =
        part && isHere
          ? added.columnFor(bindCall("when", [isHere, referenceTo(part), nothing]), result.name)
          : part;
      call = { result: newColumn(result.name, result.type), function: name, argument };
      calls.set(key, call);
    }
    return { result, function: name, argument: call.result, place: own && Math.floor(own / fanOut) };
  });
  const next = levels === 1 ? [] : [added.columnFor(divided("intDiv"), "place")];
  const order = [...keys, ...(levels === 1 ? [] : [place])].flatMap((column) =>
    hasOrder(column.type) ? ascending(column) : [],
  );
  const wider = aggregate(added.addTo(sort(input, order)), [...keys, ...next], [...calls.values()]);
  if (levels > 1) return spread(wider, keys, next[0], Math.ceil(count / fanOut), combined);
  return compute(wider, new Map(combined.map(({ result, argument }) => [result, referenceTo(argument)])));
}

function groupByLabel(relation: Relation): Relation {
  if (relation.kind !== "aggregate") return relation;
  const { input, keys, calls } = relation;
  // Without keys there is a row even for no input, where a sum of counts would be null.
  if (keys.length === 0 && calls.some(isCount)) return relation;
  const found = input.kind === "compute" ? calls.flatMap((call) => cellOf(call, input)) : [];
  // Any subjects that most of them have will be those of the middle one, unless they take turns.
  const subjects = found[found.length >> 1]?.subjects;
  const cells = found.filter(
    (cell) =>
      cell.subjects.length === subjects.length &&
      cell.subjects.every((own, index) => isSame(own, subjects[index])),
  );
  const pivoted = new Set(cells.map(({ call }) => call));
  const others = calls.filter((call) => !pivoted.has(call));
  const alikes = byPartial(cells);
  if (
    cells.length === 0 ||
    calls.length < LEAST_SAVING * Math.max(alikes.length + others.length / 2, 1) ||
    !others.every((call) => splits(call))
  )
    return relation;

  const { ofRow, ofLabels, count } = placesAmong(
    subjects,
    cells.map(({ label }) => label),
  );
  const isGrouped =
    isOfGroups(input) && others.length === 0 && calls.every((call) => call.function === "anyValue");
  if (isGrouped && count <= MOST_FAN_OUT) return relation;
  const placeOf = new Map(cells.map((cell, index) => [cell, ofLabels[index]]));
  const steps = new TwoSteps();
  const { below } = steps;
  const place = below.columnFor(ofRow, "place");
  const ofCells = alikes.flatMap((alike) => {
    const [{ call, value }] = alike;
    const own = new Set(alike.map((cell) => placeOf.get(cell) ?? null));
    const isWanted =
      own.size === count
        ? bindCall("isNotNull", [ofRow])
        : bindCall("isIn", [ofRow, ...[...own].map(literalOf)]);
    // A value is computed, and summed, for no row that it was not before, since that may fail.
    const taken = below.columnFor(isGrouped && !mayFail(value) ? value : bindCall("when", [isWanted, value]));
    const argument = isGrouped ? taken : steps.addFirst({ ...call, argument: taken });
    return alike.map(
      (cell): Combiner => ({
        result: cell.call.result,
        function: cell.startsAtZero ? "sum" : "anyValue",
        argument,
        place: placeOf.get(cell),
      }),
    );
  });
  for (const call of others) steps.add(call);
  const labelled = isGrouped
    ? below.addTo(input)
    : aggregate(below.addTo(input), [...keys, place], steps.first);
  return compute(spread(labelled, keys, place, count, [...ofCells, ...steps.second]), steps.finished);
}
