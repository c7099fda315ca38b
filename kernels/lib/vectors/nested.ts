import { ABSENT, COUNT_SIZE, KIND_LIST, KIND_STRUCT, KIND_UNION } from "../../layout/nested";
import { BYTES, WIDTH_MASK } from "../../layout/storage";
import { childCountOf, firstChild, kindOf, nextSibling, storageOf } from "../type-tree";

// A tree here was laid out for the address 0, before it had one, so its links count from `tree`.

export function memberOf(tree: usize, node: usize, index: u32): usize {
  let member = firstChild(node);
  for (; index > 0; index--) member = tree + nextSibling(member);
  return member;
}

export function skipElement(tree: usize, node: usize, at: usize): usize {
  if (load<u8>(at++) === ABSENT) return at;
  const kind = kindOf(node);
  if (kind < <u32>KIND_LIST)
    return at + (storageOf(node) === BYTES ? COUNT_SIZE + load<u32>(at) : storageOf(node) & WIDTH_MASK);
  if (kind === KIND_UNION) return skipElement(tree, memberOf(tree, node, load<u8>(at)), at + 1);
  if (kind === KIND_STRUCT) return skipMembers(tree, node, childCountOf(node), at);
  let left = load<u32>(at);
  for (at += COUNT_SIZE; left > 0; left--) at = skipElement(tree, firstChild(node), at);
  return at;
}

export function skipMembers(tree: usize, struct: usize, count: u32, at: usize): usize {
  for (let member = firstChild(struct); count > 0; count--, member = tree + nextSibling(member))
    at = skipElement(tree, member, at);
  return at;
}
