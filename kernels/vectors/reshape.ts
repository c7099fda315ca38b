// Writes nested values anew: in another type, or as order keys. See layout/batch.ts and layout/vectors.ts.

import { convertIntegers, convertToDecimal128s } from "../batches/buffers";
import { isUtf8 } from "../batches/validate";
import {
  ABSENT,
  BYTES,
  COUNT_SIZE,
  F32,
  F64,
  FLOATING,
  I64,
  I128,
  KIND_BINARY,
  KIND_INTERVAL,
  KIND_LIST,
  KIND_STRING,
  KIND_STRUCT,
  KIND_UNION,
  NODE_DETAIL,
  NODE_SIZE,
  PRESENT,
  SIGNED,
  U64,
  WIDTH_MASK,
} from "../layout/batch";
import { FAULT_MALFORMED, FAULT_OVERFLOW, STATE_HEAP_IS_FULL, STATE_HEAP_NEXT } from "../layout/vectors";
import {
  childCountOf,
  firstChild,
  kindOf,
  memberOf,
  nextSibling,
  offsetsOf,
  skipElement,
  storageOf,
  validityOf,
  valuesOf,
} from "../lib/batch";
import { copyWithSlack, extend, isValid, spareBits } from "../lib/bytes";
import {
  daysOfInterval,
  floorDivide,
  monthsOfInterval,
  NANOS_PER_DAY,
  nanosOfInterval,
} from "../lib/calendar";
import { canonicalizeFloat, orderedWord } from "../lib/key-order";
import { append, heapRoom, keepOnHeap, markFault, setSpan, spanLength, spanStart } from "../lib/vectors";
import { fitsFloat } from "../lib/wide";

// Writing nested values anew, in a type that holds them.

function widenedWord(at: usize, from: u32, to: u32): u64 {
  const word = <u64>extend(load<u64>(at), from);
  if (to !== F64 || from === F64) return word;
  if (from === F32) return reinterpret<u64>(<f64>load<f32>(at));
  return reinterpret<u64>(from & SIGNED ? <f64>(<i64>word) : <f64>word);
}

function isRounded(at: usize, from: u32): bool {
  const word = extend(load<u64>(at), from);
  return (from & FLOATING) === 0 && !fitsFloat(<u64>word, from & SIGNED ? <i64>word >> 63 : 0);
}

/** The digits that a decimal's scale or a time's unit gains. */
// @inline
function addedDigits(from: usize, to: usize): u32 {
  return load<u32>(to, NODE_DETAIL) - load<u32>(from, NODE_DETAIL);
}

/** Of an integer, a decimal or a time. False if it does not fit. */
function rescale(added: usize, from: usize, to: usize, at: usize): bool {
  let digits = addedDigits(from, to);
  if (storageOf(to) === I128) return convertToDecimal128s(added, at, storageOf(from), 1, digits);
  let factor: f64 = 1;
  for (; digits > 0; digits--) factor *= 10;
  return convertIntegers(added, storageOf(to), at, storageOf(from), 1, factor);
}

/** The value at `at` has the type `from`, and is added to the heap in the type `to`. Both are nodes of `tree`. */
function reshapeValue(
  state: usize,
  tree: usize,
  origins: usize,
  isKey: bool,
  row: u32,
  from: usize,
  to: usize,
  at: usize,
): void {
  const kind = kindOf(to);
  const storage = storageOf(to);
  if (kind === KIND_STRUCT) reshapeMembers(state, tree, origins, isKey, row, from, to, at);
  else if (kind === KIND_UNION) {
    const index = load<u8>(at);
    append(state, index, 1);
    reshapeElement(
      state,
      tree,
      origins,
      isKey,
      row,
      memberOf(tree, from, index),
      memberOf(tree, to, index),
      at + 1,
    );
  } else if (kind >= <u32>KIND_LIST) {
    let left = load<u32>(at);
    append(state, left, COUNT_SIZE);
    for (at += COUNT_SIZE; left > 0; left--, at = skipElement(tree, firstChild(from), at))
      reshapeElement(state, tree, origins, isKey, row, firstChild(from), firstChild(to), at);
  } else if ((storage & FLOATING) !== 0) {
    const added = append(state, widenedWord(at, storageOf(from), storage), storage & WIDTH_MASK);
    if (storage === F64 && isRounded(at, storageOf(from))) markFault(state, row, FAULT_OVERFLOW);
    if (added !== 0 && isKey) canonicalizeFloat(added, storage & WIDTH_MASK);
  } else if (storage !== storageOf(from) || addedDigits(from, to) !== 0) {
    const added = append(state, 0, storage & WIDTH_MASK);
    if (added !== 0 && !rescale(added, from, to, at)) markFault(state, row, FAULT_OVERFLOW);
  } else {
    const bytes = skipElement(tree, from, at - 1) - at;
    const added = append(state, 0, bytes);
    if (added !== 0) copyWithSlack(added, at, bytes);
    if (kind === KIND_STRING && kindOf(from) === KIND_BINARY && !isUtf8(at + COUNT_SIZE, bytes - COUNT_SIZE))
      markFault(state, row, FAULT_MALFORMED);
  }
}

function reshapeElement(
  state: usize,
  tree: usize,
  origins: usize,
  isKey: bool,
  row: u32,
  from: usize,
  to: usize,
  at: usize,
): void {
  const isAbsent = load<u8>(at) === ABSENT;
  append(state, isAbsent ? ABSENT : PRESENT, 1);
  if (!isAbsent) reshapeValue(state, tree, origins, isKey, row, from, to, at + 1);
}

function reshapeMembers(
  state: usize,
  tree: usize,
  origins: usize,
  isKey: bool,
  row: u32,
  from: usize,
  to: usize,
  start: usize,
): void {
  let source = firstChild(from);
  let at = start;
  let member = firstChild(to);
  for (let left = childCountOf(to); left > 0; left--, member = tree + nextSibling(member)) {
    const origin = load<u32>(origins + (((member - tree) / NODE_SIZE) << 2));
    if (origin === 0) {
      append(state, ABSENT, 1);
      continue;
    }
    // Members are mostly in the same order, and then each is passed over just once.
    if (tree + origin < source) {
      source = firstChild(from);
      at = start;
    }
    for (; source < tree + origin; source = tree + nextSibling(source)) at = skipElement(tree, source, at);
    reshapeElement(state, tree, origins, isKey, row, source, member, at);
  }
}

/**
 * The root of `tree` has two members: the type of the values, and that of the results. For each node of the
 * second, `origins` has the offset of its counterpart in the first, or 0. In a key, equal floats get equal bits.
 * A row is marked if a value does not fit, or an integer is rounded to a float.
 */
export function reshapeNested(
  state: usize,
  to: usize,
  from: usize,
  tree: usize,
  origins: usize,
  isKey: bool,
  rows: u32,
): void {
  // Otherwise only a null is empty.
  const isAlwaysEmpty = kindOf(firstChild(tree)) === KIND_STRUCT && childCountOf(firstChild(tree)) === 0;
  for (let row: u32 = 0; row < rows && load<u32>(state, STATE_HEAP_IS_FULL) === 0; row++) {
    const start = load<u32>(state, STATE_HEAP_NEXT);
    if (spanLength(from, row) > 0 || isAlwaysEmpty)
      reshapeValue(
        state,
        tree,
        origins,
        isKey,
        row,
        firstChild(tree),
        memberOf(tree, tree, 1),
        spanStart(from, row),
      );
    setSpan(to, row, start, load<u32>(state, STATE_HEAP_NEXT) - start);
  }
}

/** The same for some rows of a batch's column, which become `offsets` into the heap. Any fault marks row 0. */
export function reshapeColumn(
  state: usize,
  offsets: usize,
  batch: usize,
  column: u32,
  start: u32,
  rows: u32,
  tree: usize,
  origins: usize,
): void {
  const first = load<u32>(state, STATE_HEAP_NEXT);
  const to = memberOf(tree, tree, 1);
  store<u32>(offsets, 0);
  for (let row = start; row < start + rows && load<u32>(state, STATE_HEAP_IS_FULL) === 0; row++) {
    const at = valuesOf(batch, column) + load<u32>(offsetsOf(batch, column) + 4 * row);
    if (isValid(validityOf(batch, column), row))
      reshapeValue(state, tree, origins, false, 0, firstChild(tree), to, at);
    offsets += 4;
    store<u32>(offsets, load<u32>(state, STATE_HEAP_NEXT) - first);
  }
}

// Bytes that order as nested values do: part by part, a null after any value, and a list before a longer one.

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
