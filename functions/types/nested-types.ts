// How nested types meet. Those inferred from two files often differ by a member, or by what was seen in one.
import { isDeepStrictEqual } from "node:util";
import { commonType } from "../../columns/conversions.ts";
import { nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { childrenOf, type DataType, isNested, type Member } from "../../columns/types.ts";
import { NODE_SIZE } from "../../kernels/layout/nested.ts";
import type { Expression } from "../expression.ts";
import { callOf } from "../operation.ts";
import { RESHAPE } from "../operations/nested.ts";
import { boundsOf, isWithin } from "./exact-types.ts";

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

function named(members: readonly Member[], name: string): Member | undefined {
  return members.find((member) => member.name === name);
}

/** Whether `reshaped` can make one of the other. It drops no member, and no value can fail it. */
export function canReshape(from: DataType, to: DataType): boolean {
  if (from.kind === "null" || isDeepStrictEqual(from, to)) return true;
  if (from.kind === "int" && to.kind === "int") return isWithin(boundsOf(from), boundsOf(to));
  if (to.kind === "float") return to.bits === 64 && (from.kind === "int" || from.kind === "float");
  if (!isNested(from) || !isNested(to)) return from.kind === "string" && to.kind === "binary";
  if (from.kind !== to.kind || from.kind === "union") return false;
  const targets = childrenOf(to);
  return childrenOf(from).every(({ name, type }) => {
    const target = named(targets, name);
    return target !== undefined && canReshape(type, target.type);
  });
}

function merged(a: DataType, b: DataType): DataType {
  if (a.kind === "list" && b.kind === "list") return { kind: "list", item: merged(a.item, b.item) };
  if (a.kind === "map" && b.kind === "map")
    return { kind: "map", key: merged(a.key, b.key), value: merged(a.value, b.value) };
  if (a.kind !== "struct" || b.kind !== "struct") return commonType(a, b) ?? a;
  const shared = a.members.map(({ name, type }) => ({
    name,
    type: merged(type, named(b.members, name)?.type ?? type),
  }));
  return { kind: "struct", members: [...shared, ...b.members.filter(({ name }) => !named(shared, name))] };
}

/** Members are matched by name, and are null where they are missing. */
export function commonNestedType(a: DataType, b: DataType): DataType | undefined {
  const type = merged(a, b);
  return canReshape(a, type) && canReshape(b, type) ? type : undefined;
}

/** For each node of `to`, the offset of its counterpart. `offset` is that of `from` itself, or 0 if it has none. */
function originsOf(from: DataType | undefined, offset: number, to: DataType): number[] {
  if (!isNested(to)) return [offset];
  const sources = from && isNested(from) ? childrenOf(from) : [];
  const offsets = [offset + NODE_SIZE];
  for (const [index, source] of sources.entries())
    offsets.push(offsets[index] + nodesOf(source).length * NODE_SIZE);
  const below = childrenOf(to).flatMap(({ name, type }, place) => {
    const index = sources[place]?.name === name ? place : sources.findIndex((source) => source.name === name);
    return index < 0 ? originsOf(undefined, 0, type) : originsOf(sources[index].type, offsets[index], type);
  });
  return [offset, ...below];
}

/** The same values in another nested type. */
export function reshaped(input: Expression, type: DataType, isKey = false): Expression {
  const members = [input.type, type].map((each) => ({ name: "", type: each }));
  const tree = treeOf({ kind: "struct", members });
  const unused = Array<number>(1 + nodesOf(members[0]).length).fill(0);
  const origins = Uint32Array.from([...unused, ...originsOf(input.type, NODE_SIZE, type)]);
  return callOf(RESHAPE, type, [input], {
    detail: { originsOffset: tree.length, isKey },
    data: Buffer.concat([tree, new Uint8Array(origins.buffer)]),
    template: "$0",
  });
}

/** Nested values are compared by their bytes, but -0 equals 0 and one NaN another. */
export function withEqualBytes(input: Expression): Expression {
  const [, ...inner] = nodesOf({ name: "", type: input.type });
  return inner.some(({ type }) => type.kind === "float") ? reshaped(input, input.type, true) : input;
}
