import type { Expression } from "../../../functions/expression.ts";
import { newColumn, referenceTo } from "../../../functions/expression.ts";
import { isSame } from "../../../functions/sameness.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import type { AggregateCall } from "../../logical/relation.ts";
import type { SqlText } from "../parser/sql-text.ts";
import type { CallSyntax, Grouping, Syntax } from "../parser/tree.ts";
import { MISPLACED_AGGREGATE, ownerOf } from "./aggregates.ts";
import type { Expressions } from "./expressions.ts";
import { textOf } from "./outputs.ts";
import type { GroupingCall } from "./scope.ts";

/** Each set costs a copy of every row or group, and a cube doubles them with each key. */
const MOST_SETS = 4096;

/** The sets that the items of a GROUP BY come to. `keysOf` binds an expression, to one key or to several. */
export async function setsOf<Key>(
  sql: SqlText,
  groups: readonly Grouping[],
  keysOf: (syntax: Syntax) => Promise<Key[]>,
): Promise<Key[][]> {
  function check(count: number, { at }: Grouping): void {
    if (count > MOST_SETS) throw sql.error(at, `GROUP BY would have more than ${MOST_SETS} grouping sets.`);
  }
  async function productOf(
    items: readonly Grouping[],
    choicesOf: (item: Grouping) => Promise<Key[][]>,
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
  async function expand(item: Grouping): Promise<Key[][]> {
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
export async function bindGrouping(around: Expressions, syntax: Syntax & CallSyntax): Promise<Expression> {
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
