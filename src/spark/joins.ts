// Filters and joins. Our rules have put each condition where it belongs, and Spark does not know which of them may fail.

import { nodesOf } from "../../columns/type-tree.ts";
import type { Expression } from "../../functions/expression.ts";
import { columnsIn, mayFail, referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import type { Join } from "../logical/relation.ts";
import { onlyTestsRight } from "../logical/relation.ts";
import { columnsOf } from "../logical/walk.ts";
import { comparisonIn } from "../optimizer/comparisons.ts";
import type { Expressions } from "./expressions.ts";
import type { Rows } from "./order.ts";
import { adding, keyOf, over, reversed, withTotalOrder } from "./order.ts";
import { cannotMatch } from "./refusal.ts";

const JOINS = {
  inner: "INNER",
  left: "LEFT",
  right: "RIGHT",
  full: "FULL",
  semi: "LEFT SEMI",
  anti: "LEFT ANTI",
};

/** The same rows. To Spark they might differ from run to run, so it moves nothing below this, and computes it only once. */
export function fenced(sql: string): string {
  return `SELECT * FROM (${sql}) WHERE spark_partition_id() >= 0`;
}

/** As in our filter, those that cannot fail go first, and each of the others sees only the rows that are left. */
export function filtered(expressions: Expressions, conditions: readonly Expression[], input: string): string {
  const plain = conditions.filter((condition) => !mayFail(condition)).map(expressions.of);
  const tests = conditions
    .filter(mayFail)
    .map((part) => `WHEN ${expressions.of(part)} IS NOT TRUE THEN false`);
  const sql = plain.length > 0 ? `SELECT * FROM (${input}) WHERE ${allOf(plain)}` : input;
  return tests.length > 0
    ? `SELECT * FROM (${fenced(sql)}) WHERE CASE ${tests.join(" ")} ELSE true END`
    : sql;
}

function allOf(conditions: readonly string[]): string {
  return conditions.join(" AND ") || "true";
}

function conditionOf(expressions: Expressions, condition: Expression): string {
  const text = expressions.of(condition);
  const found = comparisonIn(condition);
  // Spark would try the parts of an OR on a side's rows, without their guards.
  if (found?.operator !== "eq") return mayFail(condition) ? `coalesce(${text}, false)` : text;
  const { left, right, nullable } = found;
  const isPlain = left.type.kind === right.type.kind && nodesOf({ name: "", type: left.type }).length === 1;
  return nullable && isPlain ? `(${expressions.of(left)} <=> ${expressions.of(right)})` : text;
}

/** The right needs its order only for an as-of join. */
export function joined(expressions: Expressions, join: Join, left: string, given: Rows): string {
  const { how, mark, asOf } = join;
  if (asOf && (how === "right" || how === "full")) throw cannotMatch(`a ${how} as-of join`);
  const bound = asOf ? bindCall(asOf.operator, [asOf.left, asOf.right].map(referenceTo)) : [];
  const conditions = join.conditions.concat(bound);
  const right = asOf ? withTotalOrder(expressions, given) : given;
  const [a, b] = [left, right.sql].map((sql) => (conditions.some(mayFail) ? fenced(sql) : sql));
  const on = allOf(conditions.map((condition) => conditionOf(expressions, condition)));
  if (how === "mark")
    return adding(
      a,
      mark ? [`EXISTS (SELECT 1 FROM (${b}) WHERE ${on}) AS ${expressions.nameOf(mark)}`] : [],
    );
  const pairs = `SELECT * FROM (${a}) ${JOINS[how]} JOIN (${b}) ON ${on}`;
  if (!asOf || onlyTestsRight(join)) return pairs;
  // Rows of the left that are alike to the conditions have the same nearest match.
  const ofLeft = columnsOf(join.left);
  const alike = [...new Set(conditions.flatMap(columnsIn))].filter((column) => ofLeft.has(column));
  const descending = asOf.operator === "ge" || asOf.operator === "gt";
  const nearest = over(
    alike.map((column) => keyOf(expressions, column)),
    [{ name: expressions.nameOf(asOf.right), descending, nullsFirst: false }, ...reversed(right.order.terms)],
  );
  const rank = expressions.newName("p");
  return `SELECT * FROM (${adding(pairs, [`rank()${nearest} AS ${rank}`])}) WHERE ${rank} = 1`;
}
