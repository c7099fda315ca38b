// Aggregates and GROUP BY. After grouping, each part of an expression that equals a key is replaced by that key.

import type { AggregateDefinition } from "../../../functions/aggregate/named.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  ExpressionMap,
  inputsOf,
  isSame,
  memoized,
  newColumn,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { checkArity } from "../../../functions/registry.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import {
  applyAggregate,
  groupingOf,
  signatureOf,
  type WrittenAggregate,
} from "../../logical/aggregate-calls.ts";
import type { Ordering } from "../../logical/context.ts";
import {
  type AggregateCall,
  aggregate,
  compute,
  type GroupingSets,
  type Relation,
} from "../../logical/relation.ts";
import { columnsOf, mapExpressions, recurse, rewriteUpwards } from "../../logical/walk.ts";
import type { SqlText } from "../parser/tokens.ts";
import type { CallSyntax, GroupingSyntax, Select, Syntax } from "../parser/tree.ts";
import { atPlace, type Subquery } from "./binding.ts";
import { bindKeys, readable, textOf } from "./outputs.ts";
import { columnsReadBySubquery, RelationBuilder } from "./relation-builder.ts";
import {
  type Aggregates,
  type BindOptions,
  columnsBehind,
  type ExpressionBinder,
  type GroupingCall,
  type OutputColumn,
  type Scope,
} from "./scope.ts";

export const MISPLACED_AGGREGATE = "An aggregate can stand only in SELECT, HAVING, QUALIFY and ORDER BY.";

function innermostWith(scope: Scope, columns: readonly Column[]): Scope | undefined {
  for (let owner: Scope | undefined = scope; owner; owner = owner.environment.outer) {
    const { mentions, aggregates } = owner;
    if (columns.some((column) => mentions.has(column) || aggregates?.calls.has(column))) return owner;
  }
  return undefined;
}

/** An aggregate belongs to the innermost query whose columns it reads. As in DuckDB, subqueries alone do not move it out. */
function ownerOf(scope: Scope, inputs: readonly Expression[]): Scope {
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
export function labelOf({ scope, options: { item } }: ExpressionBinder, syntax: Syntax): string {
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
  expressions: ExpressionBinder,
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
  around: ExpressionBinder,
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

// GROUP BY and its sets.

/** Each set costs a copy of every row or group, and a cube doubles them with each key. */
const MOST_SETS = 4096;

/** The sets that the items of a GROUP BY come to. `keysOf` binds an expression, to one key or to several. */
async function setsOf<Key>(
  sql: SqlText,
  groups: readonly GroupingSyntax[],
  keysOf: (syntax: Syntax) => Promise<Key[]>,
): Promise<Key[][]> {
  function check(count: number, { at }: GroupingSyntax): void {
    if (count > MOST_SETS) throw sql.error(at, `GROUP BY would have more than ${MOST_SETS} grouping sets.`);
  }
  async function productOf(
    items: readonly GroupingSyntax[],
    choicesOf: (item: GroupingSyntax) => Promise<Key[][]>,
  ): Promise<Key[][]> {
    let sets: Key[][] = [[]];
    for (const item of items) {
      const choices = await choicesOf(item);
      check(sets.length * choices.length, item);
      if (choices.length === 1) for (const set of sets) set.push(...choices[0]);
      else sets = sets.flatMap((set) => choices.map((choice) => [...set, ...choice]));
    }
    return sets;
  }
  async function expand(item: GroupingSyntax): Promise<Key[][]> {
    if (item.kind === "key") return [await keysOf(item.expression)];
    if (item.kind === "list") return productOf(item.items, expand);
    if (item.kind === "cube") return productOf(item.items, async (inner) => [...(await expand(inner)), []]);
    if (item.kind === "rollup") check(item.items.length + 1, item);
    const sets: Key[][] = [];
    for (const inner of item.items) check(sets.push(...(await expand(inner))), inner);
    if (item.kind === "grouping sets") return sets;
    return [...sets.map((_, dropped) => sets.slice(0, sets.length - dropped).flat()), []];
  }
  return productOf(groups, expand);
}

export function isGrouping(name: string): boolean {
  return name === "grouping" || name === "grouping_id";
}

/** Adds a call of `grouping()` to its SELECT, whose keys may not be known yet, and gives its result. */
export async function bindGrouping(
  around: ExpressionBinder,
  syntax: Syntax & CallSyntax,
): Promise<Expression> {
  const { binding } = around.scope;
  const { sql } = binding;
  const { at, name } = syntax;
  if (syntax.distinct || syntax.filter || syntax.order?.length || syntax.ignoresNulls)
    throw sql.error(at, `${name}() is not an aggregate.`);
  const keys = await around.with({ override: undefined }).all(syntax.inputs);
  const owner = ownerOf(around.scope, keys);
  if (owner.aggregates === undefined) throw sql.error(at, MISPLACED_AGGREGATE);
  const { calls } = owner.aggregates;
  const isTwin = ({ call }: { call: AggregateCall | GroupingCall }): boolean =>
    "keys" in call &&
    call.keys.length === keys.length &&
    call.keys.every((key, place) => isSame(key, keys[place]));
  const call = [...calls.values()].find(isTwin)?.call ?? {
    result: newColumn(textOf(sql, syntax), INT64),
    keys,
  };
  calls.set(call.result, { call, at });
  if (owner !== around.scope) binding.outerColumns.add(call.result);
  return referenceTo(call.result);
}

/** The bits of an int64. */
const MOST_GROUPING_KEYS = 63;

interface GroupKey {
  readonly value: Expression;
  readonly syntax?: Syntax;
}

/** The keys of each grouping set. Unset where nothing is grouped by, as with GROUP BY ALL of only constants and aggregates. */
export async function bindGroupBy(
  expressions: ExpressionBinder,
  { calls }: Aggregates,
  outputs: readonly OutputColumn[],
  groups: Select["groups"],
): Promise<GroupKey[][] | undefined> {
  const { scope } = expressions;
  if (groups === undefined) return undefined;
  if (groups === "all") {
    const keys = outputs.map(readable).filter(({ value }) => {
      const columns = columnsBehind(scope, value);
      return (
        columns.some((column) => scope.mentions.has(column)) && !columns.some((column) => calls.has(column))
      );
    });
    return keys.length > 0 ? [keys] : undefined;
  }
  return setsOf(scope.binding.sql, groups, async (syntax) =>
    (await bindKeys(expressions, outputs, syntax, "inputs")).map((value) => ({ value, syntax })),
  );
}

/** After grouping, a name that a column and an alias both have is the alias, unless that column is a key or in one. */
export function preferringAliases(scope: Scope, keys: readonly GroupKey[]): BindOptions {
  const isKey = new Set(keys.flatMap(({ value }) => (value.kind === "column" ? value.column : [])));
  const isShadowed = (name: string): boolean =>
    scope.columns.some(
      (column) => column.name.toLowerCase() === name.toLowerCase() && !isKey.has(column.column),
    );
  const shadowing = new Set(scope.aliases.names.filter(isShadowed).map((name) => name.toLowerCase()));
  if (shadowing.size === 0) return {};
  const spellingOf = (syntax: Syntax): string =>
    textOf(scope.binding.sql, syntax).replaceAll(/'[^']*'|[^' ]+| /g, (part) =>
      part[0] === "'" ? part : part.trim().toLowerCase(),
    );
  const bySpelling = new Map(
    keys.flatMap(({ value, syntax }) =>
      syntax && syntax.kind !== "number" ? [[spellingOf(syntax), value] as const] : [],
    ),
  );
  return {
    override(syntax) {
      const name = syntax.kind === "name" && syntax.path.length === 1 ? syntax.path[0].text : undefined;
      if (name === undefined) return bySpelling.get(spellingOf(syntax));
      return shadowing.has(name.toLowerCase()) ? scope.alias(name)?.value : undefined;
    },
  };
}

/** The groups of a SELECT, once all of its clauses have been bound. */
export class GroupedSelect {
  readonly builder: RelationBuilder;
  readonly #scope: Scope;
  readonly #keys = new ExpressionMap<Column>();
  /** Those that may be a key that a set leaves out: a whole column of the result, and not a part of an expression. */
  readonly #constants = new Set<Expression>();
  readonly #rewritten = new Set<Subquery>();

  constructor(
    scope: Scope,
    aggregates: Aggregates,
    sets: readonly (readonly GroupKey[])[],
    outputs: readonly OutputColumn[],
  ) {
    this.#scope = scope;
    const { rows } = aggregates;
    const names = new ExpressionMap<string>();
    for (const { name, value } of outputs) names.intern(value, () => name);
    const columnFor = (value: Expression): Column => rows.columnFor(value, names.get(value));
    const calls = [...aggregates.calls.values()].flatMap(({ call }) => ("keys" in call ? [] : call));
    if (sets.length > 1 || calls.length < aggregates.calls.size) {
      for (const { value } of outputs) if (value.kind === "constant") this.#constants.add(value);
      this.builder = new RelationBuilder(scope.binding, this.#bySets(aggregates, sets, calls, columnFor));
    } else {
      const columns = sets[0].map(({ value }) => this.#keys.intern(value, () => columnFor(value)));
      this.builder = new RelationBuilder(scope.binding, aggregate(rows.finish(), columns, calls));
    }
  }

  #bySets(
    aggregates: Aggregates,
    given: readonly (readonly GroupKey[])[],
    calls: readonly AggregateCall[],
    columnFor: (value: Expression) => Column,
  ): Relation {
    const { context, sql } = this.#scope.binding;
    const keys: GroupingSets["keys"][number][] = [];
    const places = new ExpressionMap<number>();
    const placeOf = ({ value }: GroupKey): number =>
      places.intern(value, () => {
        const column = columnFor(value);
        const result = this.#keys.intern(value, () => context.column(column.name, column.type, [value]));
        return keys.push({ column, result }) - 1;
      });
    const sets = given.map((set) => new Set(set.map(placeOf)));
    const ordinal = newColumn("grouping set", INT64);
    const groupings = new Map<Column, Expression>();
    for (const { call, at } of aggregates.calls.values()) {
      if (!("keys" in call)) continue;
      const asked =
        call.keys.length > 0 ? call.keys.flatMap((key) => places.get(key) ?? []) : [...keys.keys()];
      if (asked.length < call.keys.length)
        throw sql.error(at, "Each argument of grouping() must be a key of GROUP BY.");
      if (asked.length === 0 || asked.length > MOST_GROUPING_KEYS)
        throw sql.error(at, `grouping() tells of 1 to ${MOST_GROUPING_KEYS} keys, not ${asked.length}.`);
      groupings.set(call.result, groupingOf({ sets, ordinal }, asked));
    }
    const input = aggregates.rows.finish();
    return compute({ kind: "grouping sets", input, keys, sets, ordinal, calls }, groupings);
  }

  /** The expression as one of the keys and the aggregates. So are the subqueries that it reads. */
  async of(expression: Expression): Promise<Expression> {
    const result = this.#ofKeys(expression);
    const { subqueries, context } = this.#scope.binding;
    const pending = this.builder.subqueriesIn(result);
    for (const subquery of pending) {
      if (this.#rewritten.has(subquery)) continue;
      this.#rewritten.add(subquery);
      const { right, comparison } = subquery.join;
      const rewriting = rewriteUpwards(right, (relation) =>
        mapExpressions(relation, (part) => this.#ofKeys(part, () => true)),
      );
      const own = columnsOf(right);
      subquery.join = {
        ...subquery.join,
        right: await recurse(rewriting, context.pace),
        comparison: comparison && this.#ofKeys(comparison, (column) => own.has(column)),
      };
      pending.push(
        ...columnsReadBySubquery(subquery)
          .flatMap((column) => subqueries.get(column) ?? [])
          .filter(({ isJoined }) => !isJoined),
      );
    }
    return result;
  }

  /** @param isInner whether a column is read by a subquery, whose own subqueries have been joined to its rows */
  #ofKeys(expression: Expression, isInner: (column: Column) => boolean = () => false): Expression {
    const { mentions, binding } = this.#scope;
    return memoized<Expression>((part, inner) => {
      const key = part.kind === "constant" && !this.#constants.has(part) ? undefined : this.#keys.get(part);
      if (key) return referenceTo(key);
      if (part.kind !== "column") return withInputs(part, inputsOf(part).map(inner));
      const isOfRows =
        mentions.has(part.column) ||
        (!isInner(part.column) &&
          binding.subqueries.get(part.column)?.isJoined &&
          !binding.outerColumns.has(part.column));
      if (!isOfRows) return part;
      const { at, name } = mentions.get(part.column) ?? { at: 0, name: part.name };
      throw binding.sql.error(
        at,
        `A group has no one value of "${name}". Add it to GROUP BY, or use an aggregate such as any_value(${name}).`,
      );
    })(expression);
  }
}
