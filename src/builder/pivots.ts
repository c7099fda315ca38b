// The builder's `pivot` and `unpivot`, in terms of logical/pivot.ts.

import { distinctNames } from "../../columns/column-names.ts";
import { hasOrder } from "../../columns/types.ts";
import { castTo } from "../../functions/casts/cast.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  referenceTo,
  type Value,
} from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { compare } from "../../functions/scalar/comparisons.ts";
import { constantAs, type Literal, literalOf } from "../../functions/types/constants.ts";
import { STRING } from "../../functions/types/exact-types.ts";
import { applyAggregate, listingIn } from "../logical/aggregate-calls.ts";
import type { PlanContext, QueryNode } from "../logical/context.ts";
import {
  type Axis,
  distinctValues,
  type Label,
  nameOfValue,
  nullsLast,
  pivot,
  unpivot,
} from "../logical/pivot.ts";
import type { AggregateCall, Relation } from "../logical/relation.ts";
import type { Table } from "../logical/table.ts";
import type { UnboundAggregate } from "./parts.ts";
import { inVerb, type NamedExpression, queryError, type Unbound, VerbScope } from "./unbound.ts";
import { byName, verb } from "./verbs.ts";

/** It matches as `eq` does. */
function listedLabel({ reliance }: PlanContext, subject: Expression, literal: Literal): Label {
  const given = literalOf(literal);
  reliance.check([subject], () => compare("eq", "pivot()", subject, given));
  const text = foldConstants(castTo(given, STRING));
  if (text.kind !== "constant") throw queryError("pivot", "bytes must be UTF-8 to name a column.");
  const value = constantAs(
    given.type.kind === "binary" && subject.type.kind === "string" ? text : given,
    subject.type,
  )?.value;
  // No scan would read the column for it, and so find that a wider type has the value.
  if (value === undefined) for (const column of columnsIn(subject)) reliance.assumed.add(column);
  return { name: nameOfValue(text.value), values: value === undefined ? undefined : [value] };
}

function axisOf(
  context: PlanContext,
  input: Relation,
  column: Column,
  listed: readonly Literal[] | undefined,
): Axis {
  const subject = referenceTo(column);
  if (listed)
    return { subjects: [subject], labels: listed.map((literal) => listedLabel(context, subject, literal)) };
  const orderedBy = hasOrder(column.type) ? "values" : "texts";
  // A JavaScript number is a float, and its 2 is to name the column that a listed 2 would.
  const nameOf = (text: Value): string =>
    column.type.kind === "float" ? nameOfValue(text).replace(/\.0$/, "") : nameOfValue(text);
  const labels = distinctValues(context, input, [column])
    .sort((a, b) => nullsLast(a[orderedBy][0], b[orderedBy][0]))
    .map(({ values, texts }) => ({ name: nameOf(texts[0]), values }));
  return { subjects: [subject], labels, covers: literalOf(true) };
}

export function pivotNode(
  node: QueryNode,
  groups: readonly NamedExpression[],
  on: Unbound,
  wanted: UnboundAggregate,
  listed: readonly Literal[] | undefined,
): QueryNode {
  const bind = (table: Table, scope: VerbScope, context: PlanContext): Table => {
    const added = context.addedColumns();
    const keyScope = new VerbScope(context, "groupBy", table);
    const keys = groups.map(({ name, expression }) => ({
      name,
      column: added.columnFor(keyScope.bind(expression), name),
    }));
    const subject = added.columnFor(scope.bind(on));
    return inVerb("pivot", () => {
      const calls: AggregateCall[] = [];
      const inputs = wanted.inputs.map((input) => scope.bind(input));
      const written = { ...wanted, name: wanted.called, what: `${wanted.called}()`, inputs };
      const value = applyAggregate(context, added, written, listingIn(calls));
      const input = added.addTo(table.relation);
      const { relation, columns } = pivot(context, {
        input,
        keys: keys.map(({ column }) => column),
        axes: [axisOf(context, input, subject, listed)],
        calls,
        outputs: [{ suffix: undefined, value }],
      });
      const all = [...keys, ...columns];
      return {
        relation,
        columns: new Map(distinctNames(all).map((name, place) => [name, { column: all[place].column }])),
        openEnded: [],
      };
    });
  };
  return verb("pivot", node, bind);
}

export function unpivotNode(
  node: QueryNode,
  names: readonly string[],
  name: string,
  value: string,
): QueryNode {
  return verb("unpivot", node, (table, scope, context) => {
    const added = context.addedColumns();
    const entries = names.map((own) => ({ name: own, values: [scope.valuesOf(own)] }));
    const step = unpivot(context, added, "unpivot()", entries, { name, values: [value] });
    for (const own of names) table.columns.delete(own);
    const made = [step.name, ...step.values.keys()].map((column) => [column.name, { column }] as const);
    return {
      relation: { ...step, input: added.addTo(table.relation) },
      columns: byName("unpivot", [...table.columns, ...made], "Pass another `name` or `value`."),
      openEnded: table.openEnded,
    };
  });
}
