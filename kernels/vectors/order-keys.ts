// Bytes that order as nested values do: part by part, a null after any value, and a list before a longer one.
import { ABSENT, COUNT_SIZE, KIND_INTERVAL, KIND_LIST, KIND_STRUCT, KIND_UNION } from "../layout/nested";
import { BYTES, I64, I128, U64, WIDTH_MASK } from "../layout/storage";
import { STATE_HEAP_IS_FULL, STATE_HEAP_NEXT } from "../layout/vectors";
import { floorDivide } from "../lib/calendar";
import { daysOfInterval, monthsOfInterval, NANOS_PER_DAY, nanosOfInterval } from "../lib/intervals";
import { orderedWord } from "../lib/key-order";
import { childCountOf, firstChild, kindOf, nextSibling, storageOf } from "../lib/type-tree";
import { memberOf } from "../lib/vectors/nested";
import { append, heapRoom, keepOnHeap, setSpan, spanLength, spanStart } from "../lib/vectors/state";
import { spareBits } from "../lib/words";

/** After the last item of a list, or the last byte of a string. */
const END: u8 = 0;
const VALUE: u8 = 1;
const NULL: u8 = 2;
/** Comes before each byte of a string that is no greater, so that none is taken for its end. */
const ESCAPE: u8 = 1;

function appendNumber(state: usize, storage: u32, at: usize): void {
  append(state, bswap<u64>(orderedWord(storage, at) << spareBits(storage)), storage & WIDTH_MASK);
}

function appendLeaf(state: usize, storage: u32, at: usize): usize {
  if (storage === I128) {
    appendNumber(state, I64, at + 8);
    appendNumber(state, U64, at);
  } else if (storage !== BYTES) {
    appendNumber(state, storage, at);
  } else {
    const end = at + COUNT_SIZE + load<u32>(at);
    for (at += COUNT_SIZE; at < end; at++) {
      if (load<u8>(at) <= ESCAPE) append(state, ESCAPE, 1);
      append(state, load<u8>(at), 1);
    }
    append(state, END, 1);
  }
  return at + (storage & WIDTH_MASK);
}

/** By its length, with months of 30 days and days of 24 hours. */
function appendInterval(state: usize, at: usize, bytes: u32): void {
  const nanos = nanosOfInterval(at, bytes);
  const more = floorDivide(nanos, NANOS_PER_DAY);
  const days = 30 * monthsOfInterval(at, bytes) + daysOfInterval(at, bytes) + more;
  append(state, bswap<u64>(days ^ i64.MIN_VALUE), 8);
  append(state, bswap<u64>(nanos - more * NANOS_PER_DAY), 8);
}

/** Adds the key of the value at `at` to the heap, and gives the address after the value. */
function appendValue(state: usize, tree: usize, node: usize, at: usize): usize {
  const kind = kindOf(node);
  if (kind === KIND_INTERVAL) {
    appendInterval(state, at + COUNT_SIZE, load<u32>(at));
    return at + COUNT_SIZE + load<u32>(at);
  }
  if (kind < <u32>KIND_LIST) return appendLeaf(state, storageOf(node), at);
  if (kind === KIND_UNION) {
    append(state, load<u8>(at), 1);
    return appendElement(state, tree, memberOf(tree, node, load<u8>(at)), at + 1);
  }
  let child = firstChild(node);
  if (kind === KIND_STRUCT) {
    for (let left = childCountOf(node); left > 0; left--, child = tree + nextSibling(child))
      at = appendElement(state, tree, child, at);
    return at;
  }
  let left = load<u32>(at);
  for (at += COUNT_SIZE; left > 0; left--) at = appendElement(state, tree, child, at);
  append(state, END, 1);
  return at;
}

function appendElement(state: usize, tree: usize, node: usize, at: usize): usize {
  const isAbsent = load<u8>(at) === ABSENT;
  append(state, isAbsent ? NULL : VALUE, 1);
  return isAbsent ? at + 1 : appendValue(state, tree, node, at + 1);
}

/** `tree` is the type of the values. */
export function orderKeysOfNested(state: usize, to: usize, from: usize, tree: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows && load<u32>(state, STATE_HEAP_IS_FULL) === 0; row++) {
    const start = load<u32>(state, STATE_HEAP_NEXT);
    if (spanLength(from, row) > 0) appendValue(state, tree, tree, spanStart(from, row));
    setSpan(to, row, start, load<u32>(state, STATE_HEAP_NEXT) - start);
  }
}

/** No key begins with another, so their complements are in the opposite order. */
export function reverseOrderKeys(state: usize, to: usize, from: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = spanLength(from, row);
    const start = heapRoom(state, length);
    if (start === 0) return;
    for (let done: u32 = 0; done < length; done += 16)
      v128.store(start + done, v128.not(v128.load(spanStart(from, row) + done)));
    keepOnHeap(state, to, row, start + length);
  }
}
