import { checkOrdered } from "../../../columns/keys.ts";
import type { Member } from "../../../columns/types.ts";
import { aggregateType } from "../../../functions/aggregates.ts";
import { castTo } from "../../../functions/casts/cast.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { AddedColumns } from "../added-columns.ts";
import type { AggregateNode, ExpressionNode, NamedExpression, OrderNode } from "../nodes.ts";
import { type BoundAggregate, project, type Relation } from "../relations.ts";
import { checkNamesDiffer } from "./columns.ts";
import { atPlace, PlacedError } from "./places.ts";
import { checkReadable, inVerb, type Scope } from "./scope.ts";

// The verbs that have keys.

type NamedAggregate = AggregateNode & { readonly name: string };

export function bindSort(input: Relation, scope: Scope, keys: readonly OrderNode[], verb = "sort"): Relation {
  const added = new AddedColumns();
  const order = keys.map(({ expression, descending, nullsFirst }) => {
    const column = added.columnFor(scope.bind(expression));
    checkOrdered(verb, column);
    return { column, descending, nullsFirst };
  });
  const keyed = added.addTo(input);
  return project(
    { kind: "sort", input: keyed, columns: keyed.columns, order, count: Infinity },
    input.columns,
  );
}

export function bindHead(
  input: Relation,
  scope: Scope,
  nodes: readonly ExpressionNode[],
  count: number,
): Relation {
  const added = new AddedColumns();
  const keys = [...new Set(nodes.map((node) => added.columnFor(scope.bind(node))))];
  const keyed = added.addTo(input);
  return project(
    { kind: "head", input: keyed, columns: keyed.columns, keys, order: [], count },
    input.columns,
  );
}

export function bindDistinct(input: Relation): Relation {
  const { columns } = input;
  if (columns.length === 0) {
    // With no key it would be a total, which has a row even when the input has none.
    const added = new AddedColumns();
    added.columnFor(literalOf(true));
    return project(bindDistinct(added.addTo(input)), []);
  }
  for (const column of columns) checkReadable(column);
  return { kind: "aggregate", input, columns, keys: columns, aggregates: [] };
}

const ONLY_TEXT =
  "string_agg(DISTINCT … ORDER BY …) is supported only for text. Use SELECT DISTINCT in a subquery.";

function bindOne(
  { name, place, ...node }: NamedAggregate,
  scope: Scope,
  added: AddedColumns,
): BoundAggregate {
  let argument: Member | undefined;
  if (node.argument) {
    const value = scope.bind(node.argument);
    const needsText = node.function === "stringAgg" && value.type.kind !== "string";
    // It would be the text that is sorted, which puts 10 before 2.
    if (needsText && node.valueOrder) throw new PlacedError("INVALID_QUERY", place?.(ONLY_TEXT) ?? ONLY_TEXT);
    argument = added.columnFor(needsText ? castTo(value, { kind: "string" }) : value);
  }
  return {
    ...node,
    argument,
    result: { name, type: atPlace({ place }, () => aggregateType(node.function, argument, node.parameter)) },
  };
}

export function bindAggregate(
  input: Relation,
  scopes: { readonly keys: Scope; readonly aggregates: Scope },
  node: { readonly keys: readonly NamedExpression[]; readonly aggregates: readonly NamedAggregate[] },
): Relation {
  const added = new AddedColumns();
  const keys = node.keys.map(({ name, expression }) => added.named(name, scopes.keys.bind(expression)));
  const aggregates = node.aggregates.map((one) =>
    inVerb("aggregate", () => bindOne(one, scopes.aggregates, added)),
  );
  const columns = [...keys, ...aggregates.map(({ result }) => result)];
  checkNamesDiffer("aggregate", columns, "Give one another name.");
  return { kind: "aggregate", input: added.addTo(input), columns, keys, aggregates };
}
