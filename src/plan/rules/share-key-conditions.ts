import type { Member } from "../../../columns/types.ts";
import {
  columnsIn,
  type Expression,
  inputsOf,
  mayFail,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { foldConstants } from "../../../functions/fold.ts";
import { widen } from "../../../functions/types/widen.ts";
import {
  COMPARISONS,
  isSame,
  operationOf,
  readsOnly,
  substitute,
  treatsEqualKeysAlike,
} from "../expression-tools.ts";
import type { Join, Relation, Side } from "../relations.ts";

/** Looking no further keeps a long chain of joins from taking quadratic time. */
const MOST_DEPTH = 16;

/** Conditions that every row of the relation has met. Some may be on columns that it no longer has. */
function knownOf(relation: Relation, depth = 0): Expression[] {
  if (depth === MOST_DEPTH) return [];
  if (relation.kind === "join") {
    const { how, left, right } = relation;
    const sides = how === "inner" ? [left, right] : how === "full" ? [] : [how === "right" ? right : left];
    return sides.flatMap((side) => knownOf(side, depth + 1));
  }
  if (!("input" in relation)) return [];
  const known = knownOf(relation.input, depth + 1);
  if (relation.kind === "filter") return [...known, ...relation.conditions];
  if (relation.kind !== "project") return known;
  const kept = new Set(relation.columns);
  const renames = new Map<Member, Expression>();
  for (const [column, value] of relation.computed) {
    if (value.kind === "column" && !kept.has(value.column)) renames.set(value.column, referenceTo(column));
  }
  return known.map((condition) => substitute(condition, renames));
}

/** The integer column that a key is a wider form of, if it holds each of that column's values exactly. */
function narrowFormOf(key: Member, side: Relation): Member | undefined {
  const made = side.kind === "project" ? side.computed.get(key) : undefined;
  const [input] = made && ["widen", "toFloat"].includes(operationOf(made) ?? "") ? inputsOf(made) : [];
  if (input?.kind !== "column" || input.type.kind !== "int") return undefined;
  const isExact = key.type.kind === "int" || (key.type.kind === "float" && input.type.bits < 64);
  return isExact ? input.column : undefined;
}

/** A comparison of a constant with a column that was widened to make a key, as a comparison with that key. */
function onWidenedKey(condition: Expression, keys: ReadonlyMap<Member | undefined, Member>): Expression {
  if (!COMPARISONS.has(operationOf(condition) ?? "")) return condition;
  const [operand, constant] = inputsOf(condition);
  const key = operand.kind === "column" && constant.kind === "constant" && keys.get(operand.column);
  return key
    ? withInputs(condition, [referenceTo(key), foldConstants(widen(constant, key.type))])
    : condition;
}

/** What one side's keys must meet if they are to match, since the other side's have met it. */
export function conditionsAcrossKeys(
  join: Join,
  to: Side,
  pending: Record<Side, Expression[]>,
): Expression[] {
  const from = to === "left" ? "right" : "left";
  const across = new Map(join.keys.map((key) => [key[from], referenceTo(key[to])]));
  const known = [...pending[to], ...knownOf(join[to])];
  const widened = new Map(join.keys.map((key) => [narrowFormOf(key[from], join[from]), key[from]]));
  return [...pending[from], ...knownOf(join[from])]
    .map((condition) => onWidenedKey(condition, widened))
    .filter((condition) => columnsIn(condition).length > 0 && readsOnly(condition, across))
    .filter((condition) => !mayFail(condition) && treatsEqualKeysAlike(condition))
    .map((condition) => substitute(condition, across))
    .filter((condition) => !known.some((other) => isSame(other, condition)));
}
