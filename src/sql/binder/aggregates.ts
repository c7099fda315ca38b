import { type AggregateDefinition, dependsOnOrder } from "../../../functions/aggregates.ts";
import { type Column, columnsIn, type Expression, referenceTo } from "../../../functions/expression.ts";
import { bindCall, checkArity } from "../../../functions/registry.ts";
import { isSame } from "../../../functions/sameness.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import type { AddedColumns } from "../../logical/added-columns.ts";
import { aggregateCall, aggregateParameter, signatureOf } from "../../logical/aggregate-calls.ts";
import { type Ordering, orderKey } from "../../logical/order-keys.ts";
import type { AggregateCall } from "../../logical/relation.ts";
import type { CallSyntax, Syntax } from "../parser/tree.ts";
import { knownValue } from "./constants.ts";
import type { Expressions } from "./expressions.ts";
import { columnsBehind } from "./grouping.ts";
import type { Scope } from "./scope.ts";
import { atPlace } from "./statement.ts";

export const MISPLACED_AGGREGATE = "An aggregate can stand only in SELECT, HAVING, QUALIFY and ORDER BY.";

function innermostWith(scope: Scope, columns: readonly Column[]): Scope | undefined {
  for (let owner: Scope | undefined = scope; owner; owner = owner.environment.outer) {
    const { mentions, aggregates } = owner;
    if (columns.some((column) => mentions.has(column) || aggregates?.calls.has(column))) return owner;
  }
  return undefined;
}

/** An aggregate belongs to the innermost query whose columns it reads. As in DuckDB, subqueries alone do not move it out. */
export function ownerOf(scope: Scope, inputs: readonly Expression[]): Scope {
  const behind = inputs.flatMap((input) => columnsBehind(scope, input));
  return (innermostWith(scope, inputs.flatMap(columnsIn)) && innermostWith(scope, behind)) ?? scope;
}

function isBareStar(syntax: Syntax): boolean {
  return (
    syntax.kind === "star" &&
    !syntax.of &&
    syntax.exclude.length + syntax.replace.length + syntax.rename.length === 0
  );
}

/** What plans call a call's result. */
export function labelOf({ scope, reading: { item } }: Expressions, syntax: Syntax): string {
  return (
    (item?.expression === syntax && item.alias?.text) ||
    scope.binding.sql.text.slice(syntax.start, syntax.end).replaceAll(/\s+/g, " ")
  );
}

/** Gives all that an aggregate reads, and a way to make the call once it is known which rows it takes. */
export async function bindAggregateArguments(
  expressions: Expressions,
  definition: AggregateDefinition,
  syntax: Syntax & CallSyntax,
): Promise<{ read: Expression[]; callOn(rows: Pick<AddedColumns, "columnFor">): AggregateCall }> {
  const { binding } = expressions.scope;
  const { sql, context } = binding;
  const { at, name, distinct = false } = syntax;
  const what = `${name}()`;
  if (syntax.isWithinGroup) throw sql.unsupported(at, "WITHIN GROUP");
  if (syntax.ignoresNulls) throw sql.unsupported(at, `IGNORE NULLS in ${what}`, "Use FILTER.");
  const countsRows = definition.id === "count" && syntax.inputs.length === 1 && isBareStar(syntax.inputs[0]);
  const inputs = countsRows ? [] : await expressions.all(syntax.inputs);
  atPlace(binding, at, () => checkArity(definition, what, inputs.length));
  const [argument, second]: readonly (Expression | undefined)[] = inputs;
  const given =
    second &&
    atPlace(binding, syntax.inputs[1]?.at ?? at, () =>
      aggregateParameter(definition, what, knownValue(second)),
    );
  const condition = syntax.filter && (await expressions.condition("FILTER", syntax.filter));
  const order: Ordering[] = [];
  for (const { expression, ...direction } of syntax.order ?? []) {
    const value = await expressions.bind(expression);
    if (distinct && argument && !isSame(value, argument))
      throw sql.error(expression.at, "With DISTINCT, an aggregate can be ordered only by its argument.");
    order.push({ value, ...direction });
  }

  // In a descending order, a quantile's fraction counts from the top. As in DuckDB, not in a window.
  const isFromTop = !syntax.over && typeof given === "number" && order.length === 1 && order[0].descending;
  const parameter = isFromTop ? -given || 1 : given;
  const read = [...inputs, ...(condition ? [condition] : []), ...order.map(({ value }) => value)];

  // A row that is left out is as good as a null, to all but a list.
  const guarded = (value: Expression): Expression =>
    condition ? bindCall("when", [condition, value]) : value;
  const value = argument ? guarded(argument) : condition && guarded(literalOf(true));
  const seesOrder = order.length > 0 && (dependsOnOrder(definition.id) || definition.id === "anyValue");
  const label = labelOf(expressions, syntax);
  const callOn = (rows: Pick<AddedColumns, "columnFor">): AggregateCall =>
    atPlace(binding, at, () => ({
      ...aggregateCall(context, rows, { name: label, function: definition.id, value, parameter }),
      distinct,
      order: seesOrder
        ? order.map((key) => orderKey(context, rows, what, { ...key, value: guarded(key.value) }))
        : undefined,
      filter: condition && definition.id === "list" ? rows.columnFor(condition) : undefined,
    }));
  return { read, callOn };
}

/** Adds the call to its SELECT, and gives its result. */
export async function bindAggregate(
  around: Expressions,
  definition: AggregateDefinition,
  syntax: Syntax & CallSyntax,
): Promise<Expression> {
  const { binding } = around.scope;
  const { sql } = binding;
  const { at } = syntax;
  const ofRows = around.with({ isOfRows: true, override: undefined });
  const { read, callOn } = await bindAggregateArguments(ofRows, definition, syntax);
  const owner = ownerOf(around.scope, read);
  const { aggregates } = owner;
  if (aggregates === undefined) throw sql.error(at, MISPLACED_AGGREGATE);
  const { rows, calls } = aggregates;
  const inner = read.flatMap((value) => columnsBehind(owner, value)).find((column) => calls.has(column));
  if (inner)
    throw sql.error(calls.get(inner)?.at ?? at, "An aggregate cannot be inside another. Use a subquery.");
  for (const { windows } of new Set([around.scope, owner]))
    for (const value of read)
      windows?.refuseIn(value, "A window function cannot be inside an aggregate. Use a subquery.");

  for (const value of read) owner.unnests?.refuseIn(value);
  const call = callOn(rows);
  const twin = aggregates.bySignature.get(signatureOf(call)) ?? call.result;
  aggregates.bySignature.set(signatureOf(call), twin);
  if (twin === call.result) calls.set(twin, { call, at });
  if (owner !== around.scope) binding.outerColumns.add(twin);
  return referenceTo(twin);
}
