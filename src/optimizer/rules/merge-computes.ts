import {
  type Column,
  columnsIn,
  depthOf,
  type Expression,
  sizeOf,
  substituter,
} from "../../../functions/expression.ts";
import { formOf } from "../../../functions/types/exact-types.ts";
import { BYTES } from "../../../kernels/layout/batch.ts";
import { type Compute, compute, type Relation } from "../../logical/relation.ts";
import type { StandIn } from "../../logical/set-operations.ts";
import { descend, mapChildren, pause, type Recursion } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Makes one operator of computations that follow each other. */
export const mergeComputes = forEachTree(merge);

/** So that a long chain of verbs does not outgrow the stack. */
const MOST_DEPTH = 64;
/** Up to this size, computing an expression again costs less than another operator's copy of every column. */
const MOST_REPEATED_PARTS = 16;

/** Numbers are computed together, and share their parts. Each string is computed by itself. */
function canTakeIn(value: Expression, below: ReadonlyMap<Column, Expression>): boolean {
  return columnsIn(value).every((column: StandIn) => {
    const part = below.get(column);
    if (part === undefined) return true;
    const repeatsWork =
      sizeOf(part) > MOST_REPEATED_PARTS && (formOf(value.type) === BYTES || formOf(part.type) === BYTES);
    return !column.isStandIn && !repeatsWork && depthOf(part) + depthOf(value) <= MOST_DEPTH;
  });
}

function* merge(top: Relation): Recursion<Relation> {
  if (top.kind !== "compute") return yield* mapChildren(top, merge);
  const chain: Compute[] = [];
  let input: Relation = top;
  for (; input.kind === "compute"; input = input.input) chain.push(input);
  input = yield* descend(merge(input));
  let merged = new Map<Column, Expression>();
  for (const { computed } of chain.reverse()) {
    if (![...computed.values()].every((value) => canTakeIn(value, merged))) {
      input = compute(input, merged);
      merged = new Map();
    }
    const substitute = substituter(merged);
    for (const [column, value] of computed) merged.set(column, substitute(value));
    yield* pause();
  }
  return compute(input, merged);
}
