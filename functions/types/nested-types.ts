// How nested types meet. Those inferred from two files often differ by a member, or by what was seen in one.

import { matchExactly, type NameMatch } from "../../columns/column-names.ts";
import { conversionBetween } from "../../columns/conversions.ts";
import { nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { childrenOf, type DataType, isNested } from "../../columns/types.ts";
import { NODE_SIZE } from "../../kernels/layout/batch.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation } from "../operation.ts";
import { boundsOf, isExactNumber, isNumber, isWithin, stepsPerWhole } from "./exact-types.ts";

/** One for each type, so that the fields of a wide struct share it in the pool. */
const trees = new WeakMap<DataType, Uint8Array>();

/** A type as kernels read it, laid out for the address 0. */
export function treeOf(type: DataType): Uint8Array {
  const known = trees.get(type);
  if (known) return known;
  const root = { name: "", type };
  const tree = Buffer.alloc(typeTreeBytes(root));
  const memory = {
    bytes: (at: number, length: number) => tree.subarray(at, at + length),
    setU32: (at: number, value: number) => void tree.writeUInt32LE(value, at),
  };
  storeTypeTree(memory, root, 0);
  trees.set(type, tree);
  return tree;
}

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

/** Whether `reshaped` can make one of the other. It drops no member, and no value can fail it. */
export function canReshape(from: DataType, to: DataType): boolean {
  return conversionBetween(from, to) !== undefined && !mayMisfit(from, to);
}

/** For each node of `to`, the offset of its counterpart. `offset` is that of `from` itself, or 0 if it has none. */
function originsOf(from: DataType | undefined, offset: number, to: DataType, match: NameMatch): number[] {
  if (!isNested(to)) return [offset];
  const sources = from && isNested(from) ? childrenOf(from) : [];
  const offsets = [offset + NODE_SIZE];
  for (const [index, source] of sources.entries())
    offsets.push(offsets[index] + nodesOf(source).length * NODE_SIZE);
  const targets = childrenOf(to);
  const below = match(targets, sources).flatMap((place, index) =>
    originsOf(sources[place]?.type, offsets[place] ?? 0, targets[index].type, match),
  );
  return [offset, ...below];
}

/** What the kernels of kernels/vectors/reshape.ts go by: a tree of both types, and then the origins of its nodes. */
export function planReshape(
  from: DataType,
  to: DataType,
  match: NameMatch,
): { data: Uint8Array; originsOffset: number } {
  const members = [from, to].map((type) => ({ name: "", type }));
  const tree = treeOf({ kind: "struct", members });
  const unused = Array<number>(1 + nodesOf(members[0]).length).fill(0);
  const origins = Uint32Array.from([...unused, ...originsOf(from, NODE_SIZE, to, match)]);
  return { data: Buffer.concat([tree, new Uint8Array(origins.buffer)]), originsOffset: tree.length };
}

/** Whether some value has no counterpart. Whether a float may round one is for the caller to say. */
function mayMisfit(from: DataType, to: DataType): boolean {
  if (isNested(from) && isNested(to)) {
    const [sources, targets] = [childrenOf(from), childrenOf(to)];
    return matchExactly(sources, targets).some((place, index) =>
      mayMisfit(sources[index].type, targets[place].type),
    );
  }
  const kind = conversionBetween(from, to)?.kind;
  if (kind !== "integers") return kind === "to text";
  const { least, greatest } = boundsOf(from);
  const factor = stepsPerWhole(to) / stepsPerWhole(from);
  return !isWithin({ least: least * factor, greatest: greatest * factor }, boundsOf(to));
}

/** The same values in another nested type. */
export function reshaped(input: Expression, type: DataType, isKey = false): Expression {
  const { data, originsOffset } = planReshape(input.type, type, matchExactly);
  const mayFail = mayMisfit(input.type, type);
  return callOf(RESHAPE, type, [input], { detail: { originsOffset, isKey }, data, mayFail, template: "$0" });
}

/** Nested values are compared by their bytes, but -0 equals 0 and one NaN another. */
export function withEqualBytes(input: Expression): Expression {
  const [, ...inner] = nodesOf({ name: "", type: input.type });
  return inner.some(({ type }) => type.kind === "float") ? reshaped(input, input.type, true) : input;
}
