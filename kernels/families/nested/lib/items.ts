// Walking the lists of a vector. An empty span counts as an empty list. A `tree` is the type of the lists.
import { WRITE_SLACK } from "../../../layout/batch";
import { ABSENT, COUNT_SIZE, KIND_LIST } from "../../../layout/nested";
import { BYTES, WIDTH_MASK } from "../../../layout/storage";
import { STATE_HEAP_END } from "../../../layout/vectors";
import { copyWithSlack } from "../../../lib/bytes";
import { firstChild, kindOf, storageOf } from "../../../lib/type-tree";
import { skipElement } from "../../../lib/vectors/nested";
import { heapRoom, keepOnHeap, spanLength, spanStart } from "../../../lib/vectors/state";

// @inline
export function countOf(lists: usize, row: u32): u32 {
  return spanLength(lists, row) === 0 ? 0 : load<u32>(spanStart(lists, row));
}

// @inline
export function firstItem(lists: usize, row: u32): usize {
  return spanStart(lists, row) + COUNT_SIZE;
}

// @inline
export function isNull(item: usize): bool {
  return load<u8>(item) === ABSENT;
}

// @inline
export function skipItem(tree: usize, item: usize): usize {
  const node = firstChild(tree);
  if (isNull(item)) return item + 1;
  if (storageOf(node) !== BYTES) return item + 1 + (storageOf(node) & WIDTH_MASK);
  return kindOf(node) < <u32>KIND_LIST
    ? item + 1 + COUNT_SIZE + load<u32>(item, 1)
    : skipElement(tree, node, item);
}

/** Gives the address after the copy. */
// @inline
export function copyRange(to: usize, start: usize, end: usize): usize {
  copyWithSlack(to, start, end - start);
  return to + end - start;
}

/** Lists the address of each item, and the one after the last. */
export function indexItems(index: usize, tree: usize, item: usize, count: u32): void {
  store<u32>(index, item);
  for (; count > 0; count--, index += 4) {
    item = skipItem(tree, item);
    store<u32>(index, item, 4);
  }
}

/** Room at the heap's end to work in, while up to `resultBytes` are written at its start. At 0 the heap is full. */
// @inline
export function workRoom(state: usize, bytes: u64, resultBytes: u64): usize {
  if (heapRoom(state, bytes + resultBytes + 2 * WRITE_SLACK) === 0) return 0;
  return (load<u32>(state, STATE_HEAP_END) - <u32>bytes - WRITE_SLACK) & ~15;
}

/** Keeps the list whose items were written after `list`, up to `end`. */
// @inline
export function keepList(state: usize, to: usize, row: u32, list: usize, count: u32, end: usize): void {
  store<u32>(list, count);
  keepOnHeap(state, to, row, end);
}
