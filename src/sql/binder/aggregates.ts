import type { AggregateDefinition } from "../../../functions/aggregate/named.ts";
import { type Column, columnsIn, type Expression, referenceTo } from "../../../functions/expression.ts";
import { checkArity } from "../../../functions/registry.ts";
import { isSame } from "../../../functions/sameness.ts";
import type { WrittenAggregate } from "../../logical/aggregate-calls.ts";
import { applyAggregate, signatureOf } from "../../logical/aggregate-calls.ts";
import type { Ordering } from "../../logical/order-keys.ts";
import type { CallSyntax, Syntax } from "../parser/tree.ts";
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
    scope.binding.sql.shown.slice(syntax.start, syntax.end).replaceAll(/\s+/g, " ")
  );
}

/** What these are called before WITHIN GROUP, where the order names their first argument. */
export const ORDERED_SETS = new Map([
  ["mode", "mode"],
  ["percentile_cont", "quantile_cont"],
  ["percentile_disc", "quantile_disc"],
  ["quantile_cont", "quantile_cont"],
  ["quantile_disc", "quantile_disc"],
]);

export async function bindAggregateArguments(
  expressions: Expressions,
  definition: AggregateDefinition,
  syntax: Syntax & CallSyntax,
): Promise<WrittenAggregate> {
  const { binding } = expressions.scope;
  const { sql } = binding;
  const { at, name, distinct = false, isWithinGroup } = syntax;
  const what = `${name}()`;
  if (isWithinGroup && (!ORDERED_SETS.has(name) || syntax.order?.length !== 1 || distinct || syntax.over))
    throw sql.error(
      at,
      "WITHIN GROUP is for mode(), percentile_cont() and percentile_disc(), with one key and no DISTINCT or OVER.",
    );
  if (syntax.ignoresNulls) throw sql.unsupported(at, `IGNORE NULLS in ${what}`, "Use FILTER.");
  const countsRows =
    definition.names[0] === "count" && syntax.inputs.length === 1 && isBareStar(syntax.inputs[0]);
  const given = countsRows ? [] : await expressions.all(syntax.inputs);
  const filter = syntax.filter && (await expressions.condition("FILTER", syntax.filter));
  const order: Ordering[] = [];
  for (const { expression, ...direction } of syntax.order ?? []) {
    const value = await expressions.bind(expression);
    if (distinct && !given.some((input) => isSame(value, input)))
      throw sql.error(expression.at, "With DISTINCT, an aggregate can be ordered only by its argument.");
    order.push({ value, ...direction });
  }
  const inputs = isWithinGroup ? [order[0].value, ...given] : given;
  atPlace(binding, at, () => checkArity(definition, what, inputs.length));
  // As in DuckDB, a quantile over a window does not count from the top.
  const seen = syntax.over && definition.names[0].includes("quantile") ? [] : order;
  return { name: labelOf(expressions, syntax), what, definition, inputs, distinct, order: seen, filter };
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
  const written = await bindAggregateArguments(ofRows, definition, syntax);
  const read = [written.inputs, written.filter ?? [], written.order?.map(({ value }) => value) ?? []].flat();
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
  return atPlace(binding, at, () =>
    applyAggregate(binding.context, rows, written, (call) => {
      const twin = aggregates.bySignature.get(signatureOf(call)) ?? call.result;
      aggregates.bySignature.set(signatureOf(call), twin);
      if (twin === call.result) calls.set(twin, { call, at });
      if (owner !== around.scope) binding.outerColumns.add(twin);
      return referenceTo(twin);
    }),
  );
}
