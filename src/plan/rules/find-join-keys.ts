import { columnsIn, type Expression, inputsOf, mayFail } from "../../../functions/expression.ts";
import { comparableKeys } from "../../../functions/types/coercion.ts";
import { AddedColumns } from "../added-columns.ts";
import { operationOf, readsOnly } from "../expression-tools.ts";
import type { Join } from "../relations.ts";

/** Makes a pair of keys of each condition that says that something of the left equals something of the right. */
export function findJoinKeys(join: Join): Join {
  const [leftColumns, rightColumns] = [new Set(join.left.columns), new Set(join.right.columns)];
  const added = { left: new AddedColumns(), right: new AddedColumns() };
  const keys = [...join.keys];
  const conditions: Expression[] = [];
  for (const condition of join.conditions) {
    const isEquality = operationOf(condition) === "eq" && !mayFail(condition);
    const operands = isEquality ? inputsOf(condition).filter((input) => columnsIn(input).length > 0) : [];
    const left = operands.find((operand) => readsOnly(operand, leftColumns));
    const right = operands.find((operand) => readsOnly(operand, rightColumns));
    if (left && right) {
      const pair = comparableKeys("a join's keys", left, right);
      keys.push({ left: added.left.columnFor(pair[0]), right: added.right.columnFor(pair[1]) });
    } else {
      conditions.push(condition);
    }
  }
  return {
    ...join,
    keys,
    conditions,
    left: added.left.addTo(join.left),
    right: added.right.addTo(join.right),
  };
}
