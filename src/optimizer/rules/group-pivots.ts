// A pivot has a call for each label of one value: `sum(case when month = 1 then amount end)`, and so on. As written,
// each row is tested for every label and each group has a state for every label. Grouping by the label first takes
// one test and one state. Only those results are spread over the columns, sorted so that few wide groups are open at once.

import { hasOrder, isNested } from "../../../columns/types.ts";
import { dependsOnOrder } from "../../../functions/aggregates.ts";
import {
  type Column,
  type Expression,
  inputsOf,
  operationOf,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { ExpressionMap, isSame } from "../../../functions/sameness.ts";
import { constantOf } from "../../../functions/types/constants.ts";
import { AddedColumns } from "../../logical/added-columns.ts";
import {
  type AggregateCall,
  aggregate,
  type Compute,
  compute,
  type Relation,
  sort,
} from "../../logical/relation.ts";
import { rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";
import { splits, TwoSteps } from "../two-steps.ts";

/** The first aggregate must have this many times fewer calls, or it costs more than it saves. */
const LEAST_SAVING = 8;

/** A call that takes `value` of the rows where `subject = label`. */
interface Cell {
  readonly call: AggregateCall;
  readonly condition: Expression;
  readonly subject: Expression;
  readonly label: Expression;
  readonly value: Expression;
  /** It is 0, and not null, for a group without that label. */
  readonly startsAtZero: boolean;
}

function cellOf(call: AggregateCall, { computed }: Compute): Cell[] {
  const argument = call.argument && computed.get(call.argument);
  if (!argument || operationOf(argument) !== "when" || dependsOnOrder(call.function)) return [];
  const [condition, value, otherwise, ...more] = inputsOf(argument);
  if (more.length > 0 || operationOf(condition) !== "eq" || otherwise.kind !== "constant") return [];
  const sides = inputsOf(condition);
  const [subject, label] = sides[0].kind === "constant" ? sides.toReversed() : sides;
  if (label.kind !== "constant" || isNested(subject.type)) return [];
  const addsZeros = call.function === "sum" && (otherwise.value === 0n || otherwise.value === 0);
  if (otherwise.value !== null && !addsZeros) return [];
  const startsAtZero = addsZeros || call.function === "count" || call.function === "countDistinct";
  return [{ call, condition, subject, label, value, startsAtZero }];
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

function groupByLabel(relation: Relation): Relation {
  if (relation.kind !== "aggregate" || relation.keys.length === 0) return relation;
  const { input, keys, calls } = relation;
  const found = input.kind === "compute" ? calls.flatMap((call) => cellOf(call, input)) : [];
  // Any subject that most of them have will be that of the middle one, unless they take turns.
  const subject = found[found.length >> 1]?.subject;
  const cells = found.filter((cell) => isSame(cell.subject, subject));
  const pivoted = new Set(cells.map(({ call }) => call));
  const others = calls.filter((call) => !pivoted.has(call));
  const partials = byPartial(cells);
  if (
    calls.length < LEAST_SAVING * Math.max(partials.length + others.length / 2, 1) ||
    !others.every((call) => splits(call))
  )
    return relation;

  const [steps, between] = [new TwoSteps(), new AddedColumns()];
  const { below, first, second } = steps;
  // A value is computed for no row that it was not computed for before, since it may fail.
  const forLabels = (some: readonly Cell[], value: Expression): Column =>
    below.columnFor(
      bindCall("when", [bindCall("isIn", [subject, ...some.map(({ label }) => label)]), value]),
    );
  const label = forLabels(cells, subject);
  for (const alike of partials) {
    const partial = steps.addFirst({ ...alike[0].call, argument: forLabels(alike, alike[0].value) });
    for (const { call, condition, startsAtZero } of alike) {
      const sides = inputsOf(condition).map((side) => (side.kind === "constant" ? side : referenceTo(label)));
      const zero = partial.type.kind === "float" ? 0 : 0n;
      const inputs = [
        withInputs(condition, sides),
        referenceTo(partial),
        constantOf(partial.type, startsAtZero ? zero : null),
      ];
      const argument = between.columnFor(bindCall("when", inputs));
      second.push({ result: call.result, function: startsAtZero ? "sum" : "anyValue", argument });
    }
  }
  for (const call of others) steps.add(call);
  const order = keys.flatMap((column) =>
    hasOrder(column.type) ? { column, descending: false, nullsFirst: false } : [],
  );
  const labelled = sort(aggregate(below.addTo(input), [...keys, label], first), order);
  return compute(aggregate(between.addTo(labelled), keys, second), steps.finished);
}

/** Groups a pivot's rows by their label first, and spreads the results afterwards. */
export const groupPivots = forEachTree((root) => rewriteUpwards(root, groupByLabel));
