import type { Key } from "../../columns/keys.ts";
import { withoutCodes } from "../../columns/types.ts";
import { limitOperator } from "../limit.ts";
import type { Operator } from "../operator.ts";
import { runOperator } from "../runs/run-operator.ts";
import { readKeysFirst } from "./keys-first.ts";
import { describeOrder, type SortColumn, sortKeysOf, sortOperator, sortPlan } from "./sort.ts";

/** With no order to find, the input can stop early. A sort by no keys only turns codes into strings. */
function firstRows(input: Operator, count: number): Operator {
  const limit = limitOperator(input, count, 0);
  if (count > 0 && input.schema.some(({ dictionary }) => dictionary)) return sortOperator(limit, []);
  return { ...limit, schema: withoutCodes(input.schema) };
}

/** A sort whose runs end after `count` rows, behind a cutoff that turns away rows that come too late in it. */
function topByKeys(input: Operator, keys: readonly Key[], count: number): Operator {
  const { schema } = input;
  const plan = sortPlan(schema, keys, { groupKeys: [], count });
  return runOperator("Top", `${count} by ${describeOrder(schema, keys)}`, input, plan);
}

/** The first `count` rows of the stable sort. */
export function topOperator(input: Operator, columns: readonly SortColumn[], count: number): Operator {
  const keys = sortKeysOf(input.schema, columns);
  if (count === 0 || keys.length === 0) return firstRows(input, count);
  return topByKeys(readKeysFirst(input, columns, count, topOperator), keys, count);
}
