import type { DataType } from "../../columns/types.ts";
import { childrenOf, isNested } from "../../columns/types.ts";
import { defineOperation } from "../operation.ts";
import { isExactNumber, isNumber } from "./exact-types.ts";

/** Spark's cast pairs the members of structs by place, so it will do where their names line up. */
function isCastAlike(from: DataType, to: DataType): boolean {
  if (!isNested(from) || !isNested(to))
    return from.kind === "null" || from.kind === to.kind || (isExactNumber(from) && isNumber(to));
  const [sources, targets] = [childrenOf(from), childrenOf(to)];
  return (
    from.kind === to.kind &&
    sources.length === targets.length &&
    sources.every(
      ({ name, type }, place) => name === targets[place].name && isCastAlike(type, targets[place].type),
    )
  );
}

/** Its data is a tree of both types, and then the origins of its nodes: see kernels/vectors/reshape.ts. */
export const RESHAPE = defineOperation<{ readonly originsOffset: number; readonly isKey: boolean }>({
  name: "reshape",
  spark: ({ type, inputs: [from], mayFail }, spark) =>
    !mayFail && isCastAlike(from.type, type) ? spark.inputs[0] : undefined,
  run: ({ kernels, state, to, inputs: [from], data, detail: { originsOffset, isKey }, rows }) =>
    kernels.reshapeNested(state, to.values, from.values, data, data + originsOffset, isKey, rows),
});
