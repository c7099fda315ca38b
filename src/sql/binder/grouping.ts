import {
  type Column,
  columnsIn,
  type Expression,
  inputsOf,
  memoized,
  newColumn,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { ExpressionMap } from "../../../functions/sameness.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { groupingOf } from "../../logical/grouping-sets.ts";
import { recurse } from "../../logical/recursion.ts";
import type { AggregateCall, GroupingSets, Relation } from "../../logical/relation.ts";
import { aggregate, compute } from "../../logical/relation.ts";
import { columnsOf, mapExpressions, rewriteUpwards } from "../../logical/walk.ts";
import type { Select, Syntax } from "../parser/tree.ts";
import type { Expressions, Reading } from "./expressions.ts";
import { setsOf } from "./grouping-sets.ts";
import { bindKeys, textOf } from "./outputs.ts";
import type { Aggregates, Scope } from "./scope.ts";
import { columnsReadBySubquery, Stage } from "./stage.ts";
import { type Output, readable } from "./stars.ts";
import type { Subquery } from "./statement.ts";

/** The bits of an int64. */
const MOST_GROUPING_KEYS = 63;

export interface GroupKey {
  readonly value: Expression;
  readonly syntax?: Syntax;
}

/** The columns that it reads, itself or through its subqueries and the lists that it unnests. */
export function columnsBehind({ binding, unnests }: Scope, expression: Expression): Column[] {
  const columns = new Set(columnsIn(expression));
  for (const column of columns) {
    const subquery = binding.subqueries.get(column);
    for (const read of subquery ? columnsReadBySubquery(subquery) : []) columns.add(read);
    const list = unnests?.lists.get(column);
    for (const read of list ? columnsIn(list) : []) columns.add(read);
  }
  return [...columns];
}

/** The keys of each grouping set. Unset where nothing is grouped by, as with GROUP BY ALL of only constants and aggregates. */
export async function bindGroupBy(
  expressions: Expressions,
  { calls }: Aggregates,
  outputs: readonly Output[],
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
export function preferringAliases(scope: Scope, keys: readonly GroupKey[]): Reading {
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
export class Groups {
  readonly stage: Stage;
  readonly #scope: Scope;
  readonly #keys = new ExpressionMap<Column>();
  /** Those that may be a key that a set leaves out: a whole column of the result, and not a part of an expression. */
  readonly #constants = new Set<Expression>();
  readonly #rewritten = new Set<Subquery>();

  constructor(
    scope: Scope,
    aggregates: Aggregates,
    sets: readonly (readonly GroupKey[])[],
    outputs: readonly Output[],
  ) {
    this.#scope = scope;
    const { rows } = aggregates;
    const names = new ExpressionMap<string>();
    for (const { name, value } of outputs) names.intern(value, () => name);
    const columnFor = (value: Expression): Column => rows.columnFor(value, names.get(value));
    const calls = [...aggregates.calls.values()].flatMap(({ call }) => ("keys" in call ? [] : call));
    if (sets.length > 1 || calls.length < aggregates.calls.size) {
      for (const { value } of outputs) if (value.kind === "constant") this.#constants.add(value);
      this.stage = new Stage(scope.binding, this.#bySets(aggregates, sets, calls, columnFor));
    } else {
      const columns = sets[0].map(({ value }) => this.#keys.intern(value, () => columnFor(value)));
      this.stage = new Stage(scope.binding, aggregate(rows.finish(), columns, calls));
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
    const pending = this.stage.subqueriesIn(result);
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
