import type { DataType } from "../../../columns/types.ts";
import { isNested } from "../../../columns/types.ts";
import type { Column, Expression, Value } from "../../../functions/expression.ts";
import { callOf } from "../../../functions/operation.ts";
import { bindCall } from "../../../functions/registry.ts";
import { comparableKeys } from "../../../functions/types/coercion.ts";
import { constantOf } from "../../../functions/types/constants.ts";
import { formOf } from "../../../functions/types/exact-types.ts";
import { WIDEN } from "../../../functions/types/widen.ts";
import { BYTES, F64, U8 } from "../../../kernels/layout/batch.ts";
import type { Relation } from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsOf, rewriteUpwards } from "../../logical/walk.ts";
import { type Comparison, comparisonAcross, guarded } from "../comparisons.ts";
import { forEachTree } from "../rule.ts";

/** Makes a pair of keys, to hash, of each condition that says that something of the left equals something of the right. */
export const findJoinKeys = forEachTree((root) => rewriteUpwards(root, withKeys));

/** What a null is stored as. */
function zeroOf(type: DataType): Value {
  const form = formOf(type);
  return form === BYTES ? new Uint8Array() : form === F64 ? 0 : form === U8 ? false : 0n;
}

/** A join's nulls match nothing. Where they are to match each other, a key is its value or zero, and whether it is null. */
function keysFor({ left, right, nullable }: Comparison): Expression[][] {
  const pair = comparableKeys("A join", left, right);
  if (nullable === undefined) return [pair];
  const areNull = [nullable.left, nullable.right].map((value) => bindCall("isNull", [value]));
  if (pair[0].type.kind === "null") return [areNull];
  const orZero = pair.map((given, side) => {
    // Equal values have been given equal bytes, and no nested value is empty.
    const key = isNested(given.type) ? asBytes(given) : given;
    return bindCall("when", [areNull[side], constantOf(key.type, zeroOf(key.type)), key]);
  });
  return [orZero, areNull];
}

function asBytes(nested: Expression): Expression {
  return callOf(WIDEN, { kind: "binary" }, [nested], { detail: { isChecked: false }, template: "$0" });
}

function withKeys(join: Relation): Relation {
  if (join.kind !== "join") return join;
  const rightColumns = columnsOf(join.right);
  const added = { left: new AddedColumns(), right: new AddedColumns() };
  const isLeft = (column: Column): boolean => !rightColumns.has(column);
  const keys = [...join.keys];
  const conditions = join.conditions.filter((condition) => {
    const found = comparisonAcross(condition, isLeft);
    if (found?.operator !== "eq") return true;
    for (const [left, right] of keysFor(guarded(found, condition, join.conditions, isLeft)))
      keys.push({ left: added.left.columnFor(left), right: added.right.columnFor(right) });
    return false;
  });
  return {
    ...join,
    keys,
    conditions,
    left: added.left.addTo(join.left),
    right: added.right.addTo(join.right),
  };
}
