// An unnest repeats each row, by a step that takes the next item of its lists for each copy.

import type { DataType } from "../../columns/types.ts";
import { type Column, type Expression, newColumn, referenceTo } from "../../functions/expression.ts";
import { wrongType } from "../../functions/operation.ts";
import { bindCall } from "../../functions/registry.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import { widen } from "../../functions/types/widen.ts";
import { compute, type Repeat } from "./relation.ts";
import type { ColumnAdder } from "./table.ts";

/** What a list, or a null of no type, has for items. */
export function itemTypeOf(what: string, list: Expression): DataType {
  if (list.type.kind === "list") return list.type.item;
  if (list.type.kind === "null") return list.type;
  throw wrongType(what, "a list", list);
}

/**
 * All but the input of a step that gives a row for each item of the longest list. The input is to have the columns
 * that are `added`.
 *
 * @param lists by the columns that take their items
 */
export function unnest(added: ColumnAdder, lists: ReadonlyMap<Column, Expression>): Omit<Repeat, "input"> {
  const typed = [...lists].map(
    ([item, list]) => [item, widen(list, { kind: "list", item: item.type })] as const,
  );
  const longest = typed
    .map(([, list]) => bindCall("coalesce", [bindCall("length", [list]), literalOf(0)]))
    .reduce((most, count) => bindCall("when", [bindCall("gt", [count, most]), count, most]));
  return {
    kind: "repeat",
    count: added.columnFor(longest, "items"),
    ordinal: newColumn("item", INT64),
    items: new Map(typed.map(([item, list]) => [item, added.columnFor(list)])),
  };
}

/** Gives a row of nulls where the lists have no items. */
export function atLeastOnce(step: Repeat): Repeat {
  const count = newColumn("rows", INT64);
  const items = referenceTo(step.count);
  const atLeastOne = bindCall("when", [bindCall("gt", [items, literalOf(0)]), items, literalOf(1)]);
  return { ...step, count, input: compute(step.input, new Map([[count, atLeastOne]])) };
}
