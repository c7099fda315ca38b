import { ABSENT, COUNT_SIZE, KIND_LIST, KIND_STRUCT, KIND_UNION } from "../layout/nested";
import { BYTES, FLOATING, WIDTH_MASK } from "../layout/storage";
import { canonicalizeFloat } from "../lib/key-order";
import { childAt, childCountOf, firstChild, kindOf, nextSibling, storageOf } from "../lib/type-tree";

// Each of these gives the address after what it has walked over.

function walkElement(node: usize, at: usize): usize {
  return load<u8>(at) === ABSENT ? at + 1 : walkValue(node, at + 1);
}

function walkValue(node: usize, at: usize): usize {
  const kind = kindOf(node);
  if (kind < <u32>KIND_LIST) {
    const storage = storageOf(node);
    if (storage & FLOATING) canonicalizeFloat(at, storage & WIDTH_MASK);
    return at + (storage === BYTES ? COUNT_SIZE + load<u32>(at) : storage & WIDTH_MASK);
  }
  if (kind === KIND_UNION) return walkElement(childAt(node, load<u8>(at)), at + 1);
  let child = firstChild(node);
  if (kind === KIND_STRUCT) {
    for (let left = childCountOf(node); left > 0; left--, child = nextSibling(child))
      at = walkElement(child, at);
    return at;
  }
  let left = load<u32>(at);
  for (at += COUNT_SIZE; left > 0; left--) at = walkElement(child, at);
  return at;
}

/** Gives equal floats equal bits in the nested values from `start` to `end`, which lie end to end. */
export function canonicalizeNested(tree: usize, start: usize, end: usize): void {
  while (start < end) start = walkValue(tree, start);
}
