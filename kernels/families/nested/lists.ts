// Functions of lists, on vectors of values in the nested encoding of layout/batch.ts.

import {
  ABSENT,
  BYTES,
  COUNT_SIZE,
  F32,
  FLOATING,
  I64,
  I128,
  KIND_LIST,
  PRESENT,
  SIGNED,
  WIDTH_MASK,
  WRITE_SLACK,
} from "../../layout/batch";
import {
  FAULT_MALFORMED,
  FAULT_OVERFLOW,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../../layout/vectors";
import { firstChild, kindOf, skipElement, storageOf } from "../../lib/batch";
import { areSameBytes, compareBytes, copyWithSlack, extend, GOLDEN_64 } from "../../lib/bytes";
import { orderedWord } from "../../lib/key-order";
import {
  append,
  heapRoom,
  isValidRow,
  keepOnHeap,
  markFault,
  setSpan,
  spanEnd,
  spanLength,
  spanStart,
} from "../../lib/vectors";
import { storeWide, WIDE_SIZE } from "../../lib/wide";

// Walking the lists of a vector. An empty span counts as an empty list. A `tree` is the type of the lists.

// @inline
function countOf(lists: usize, row: u32): u32 {
  return spanLength(lists, row) === 0 ? 0 : load<u32>(spanStart(lists, row));
}

// @inline
function firstItem(lists: usize, row: u32): usize {
  return spanStart(lists, row) + COUNT_SIZE;
}

// @inline
function isNull(item: usize): bool {
  return load<u8>(item) === ABSENT;
}

// @inline
function skipItem(tree: usize, item: usize): usize {
  const node = firstChild(tree);
  if (isNull(item)) return item + 1;
  if (storageOf(node) !== BYTES) return item + 1 + (storageOf(node) & WIDTH_MASK);
  return kindOf(node) < <u32>KIND_LIST
    ? item + 1 + COUNT_SIZE + load<u32>(item, 1)
    : skipElement(tree, node, item);
}

/** Gives the address after the copy. */
// @inline
function copyRange(to: usize, start: usize, end: usize): usize {
  copyWithSlack(to, start, end - start);
  return to + end - start;
}

/** Lists the address of each item, and the one after the last. */
function indexItems(index: usize, tree: usize, item: usize, count: u32): void {
  store<u32>(index, item);
  for (; count > 0; count--, index += 4) {
    item = skipItem(tree, item);
    store<u32>(index, item, 4);
  }
}

/** Room at the heap's end to work in, while up to `resultBytes` are written at its start. At 0 the heap is full. */
// @inline
function workRoom(state: usize, bytes: u64, resultBytes: u64): usize {
  if (heapRoom(state, bytes + resultBytes + 2 * WRITE_SLACK) === 0) return 0;
  return (load<u32>(state, STATE_HEAP_END) - <u32>bytes - WRITE_SLACK) & ~15;
}

/** Keeps the list whose items were written after `list`, up to `end`. */
// @inline
function keepList(state: usize, to: usize, row: u32, list: usize, count: u32, end: usize): void {
  store<u32>(list, count);
  keepOnHeap(state, to, row, end);
}

// Lists that are made of the items of others.

/** Joins the lists in each list. */
export function flattenLists(state: usize, to: usize, lists: usize, tree: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const list = heapRoom(state, spanLength(lists, row) + COUNT_SIZE);
    if (list === 0) return;
    let next = list + COUNT_SIZE;
    let count: u32 = 0;
    for (let left = countOf(lists, row), item = firstItem(lists, row); left > 0; left--) {
      const end = skipItem(tree, item);
      if (!isNull(item)) {
        count += load<u32>(item, 1);
        next = copyRange(next, item + 1 + COUNT_SIZE, end);
      }
      item = end;
    }
    keepList(state, to, row, list, count, next);
  }
}

// @inline
function placeAt(places: usize, row: u32, count: i64): i64 {
  const place = load<i64>(places + (row << 3));
  return place < 0 ? count + place + 1 : place;
}

/** Both ends are taken in. They count from 1, or from -1 at the end. */
export function sliceLists(
  state: usize,
  to: usize,
  lists: usize,
  tree: usize,
  starts: usize,
  ends: usize,
  steps: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const count = <i64>countOf(lists, row);
    const step = load<i64>(steps + (row << 3));
    const low = max<i64>(placeAt(step < 0 ? ends : starts, row, count), 1);
    const high = min<i64>(placeAt(step < 0 ? starts : ends, row, count), count);
    const taken = high < low || step === 0 ? 0 : <u32>(<u64>(high - low) / <u64>abs(step)) + 1;
    const index = workRoom(state, step === 1 ? 0 : (count + 1) << 2, spanLength(lists, row) + COUNT_SIZE);
    if (index === 0) return;
    const list = heapRoom(state, 0);
    let next = list + COUNT_SIZE;
    let item = firstItem(lists, row);
    if (taken > 0 && step === 1) {
      for (let left = low; left > 1; left--) item = skipItem(tree, item);
      let end = item;
      for (let left = taken; left > 0; left--) end = skipItem(tree, end);
      next = copyRange(next, item, end);
    } else if (taken > 0) {
      indexItems(index, tree, item, <u32>high);
      let entry = index + ((<u32>((step < 0 ? high : low) - 1)) << 2);
      for (let left = taken; left > 0; left--, entry += (<u32>step) << 2)
        next = copyRange(next, load<u32>(entry), load<u32>(entry, 4));
    }
    keepList(state, to, row, list, taken, next);
  }
}

/** The items at each of a list of 64-bit places, from 1. There is a null at any other place. */
export function selectItems(
  state: usize,
  to: usize,
  lists: usize,
  tree: usize,
  places: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const count = countOf(lists, row);
    const indexBytes = (<u64>count + 1) << 2;
    const index = workRoom(state, indexBytes, <u64>countOf(places, row) + COUNT_SIZE);
    if (index === 0) return;
    indexItems(index, tree, firstItem(lists, row), count);
    const list = heapRoom(state, 0);
    let next = list + COUNT_SIZE;
    for (let left = countOf(places, row), place = firstItem(places, row); left > 0; left--) {
      const chosen = isNull(place) ? u64.MAX_VALUE : load<u64>(place, 1) - 1;
      place += isNull(place) ? 1 : 9;
      if (chosen >= <u64>count) {
        store<u8>(next++, ABSENT);
        continue;
      }
      const entry = index + ((<u32>chosen) << 2);
      if (
        workRoom(state, indexBytes, <u64>(next - list) + (load<u32>(entry, 4) - load<u32>(entry)) + left) ===
        0
      )
        return;
      next = copyRange(next, load<u32>(entry), load<u32>(entry, 4));
    }
    keepList(state, to, row, list, countOf(places, row), next);
  }
}

/** The items beside which a list of bools is true. After the last item there are nulls. */
export function maskItems(state: usize, to: usize, lists: usize, tree: usize, masks: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const list = heapRoom(state, <u64>spanLength(lists, row) + countOf(masks, row) + COUNT_SIZE);
    if (list === 0) return;
    const count = countOf(lists, row);
    let next = list + COUNT_SIZE;
    let kept: u32 = 0;
    let item = firstItem(lists, row);
    for (let place: u32 = 0, end = countOf(masks, row), mask = firstItem(masks, row); place < end; place++) {
      const isKept = !isNull(mask) && load<u8>(mask, 1) !== 0;
      mask += isNull(mask) ? 1 : 2;
      kept += <u32>isKept;
      if (place < count) {
        const after = skipItem(tree, item);
        if (isKept) next = copyRange(next, item, after);
        item = after;
      } else if (isKept) store<u8>(next++, ABSENT);
    }
    keepList(state, to, row, list, kept, next);
  }
}

// What goes to a lambda and comes back. `owners` has, in 32 bits, the row that each item is of.

// @inline
function copyCell(to: usize, toRow: u32, from: usize, fromRow: u32, width: u32): void {
  if (width === 8) store<u64>(to + (toRow << 3), load<u64>(from + (fromRow << 3)));
  else if (width === 1) store<u8>(to + toRow, load<u8>(from + fromRow));
  else v128.store(to + (toRow << 4), v128.load(from + (fromRow << 4)));
}

export function valuesOfOwners(to: usize, from: usize, width: u32, owners: usize, count: u32): void {
  for (let item: u32 = 0; item < count; item++)
    copyCell(to, item, from, load<u32>(owners + (item << 2)), width);
}

export function countFromOne(to: usize, ordinals: usize, count: u32): void {
  for (let at: u32 = 0; at < count << 3; at += 16)
    v128.store(to + at, i64x2.add(v128.load(ordinals + at), i64x2.splat(1)));
}

/** Makes each list empty until it has an item. False if the heap cannot hold even a byte for each item. */
export function startEmptyLists(state: usize, to: usize, counts: usize, rows: u32): bool {
  const empty = append(state, 0, COUNT_SIZE);
  let items: u64 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    items += min<i64>(max<i64>(load<i64>(counts + (row << 3)), 0), u32.MAX_VALUE);
    setSpan(to, row, empty, COUNT_SIZE);
  }
  return empty !== 0 && heapRoom(state, items) !== 0;
}

/**
 * Adds a vector of items to their owners' lists, of which the latest ends where the heap does. A string or a binary
 * `hasLength` before its bytes. False if they would pass `limit`.
 */
export function appendItems(
  state: usize,
  limit: usize,
  to: usize,
  owners: usize,
  ordinals: usize,
  values: usize,
  validity: usize,
  width: u32,
  storage: u32,
  hasLength: bool,
  count: u32,
): bool {
  let next = load<u32>(state, STATE_HEAP_NEXT);
  for (let item: u32 = 0; item < count; item++) {
    const row = load<u32>(owners + (item << 2));
    const ordinal = load<u32>(ordinals + (item << 3));
    const isPresent = isValidRow(validity, item);
    const length = isPresent && storage === BYTES ? spanLength(values, item) : 0;
    if (<u64>next + length + 2 * WRITE_SLACK > <u64>limit) {
      store<u32>(state, 1, STATE_HEAP_IS_FULL);
      return false;
    }
    const list = ordinal === 0 ? next : spanStart(to, row);
    if (ordinal === 0) next += COUNT_SIZE;
    store<u8>(next++, isPresent ? PRESENT : ABSENT);
    if (isPresent && storage === BYTES) {
      store<u32>(next, length);
      if (hasLength) next += COUNT_SIZE;
      copyWithSlack(next, spanStart(values, item), length);
      next += length;
    } else if (isPresent) {
      if (storage === F32) store<f32>(next, <f32>load<f64>(values + item * width));
      else v128.store(next, v128.load(values + item * width));
      next += storage & WIDTH_MASK;
    }
    store<u32>(list, ordinal + 1);
    setSpan(to, row, list, next - list);
  }
  store<u32>(state, next, STATE_HEAP_NEXT);
  return true;
}

/** Leaves the owners that have more than `done` items, and gives their number. Before the first they are all rows. */
export function keepUnfinished(owners: usize, count: u32, counts: usize, done: u32): u32 {
  let kept: u32 = 0;
  for (let item: u32 = 0; item < count; item++) {
    const row = done === 0 ? item : load<u32>(owners + (item << 2));
    store<u32>(owners + (kept << 2), row);
    kept += <u32>(load<i64>(counts + (row << 3)) > <i64>done);
  }
  return kept;
}

/** Makes each item's value that of its owner. */
export function valuesToOwners(
  to: usize,
  toValidity: usize,
  owners: usize,
  values: usize,
  validity: usize,
  width: u32,
  count: u32,
): void {
  for (let item: u32 = 0; item < count; item++) {
    const row = load<u32>(owners + (item << 2));
    copyCell(to, row, values, item, width);
    store<bool>(toValidity + row, isValidRow(validity, item));
  }
}

/**
 * Copies the bytes of the owners' spans: to the heap, up to `limit`, for those that have only `done` items, and else
 * from `next` up to `end`. Gives the new `next`, or 0 if either is full.
 */
export function keepSpans(
  state: usize,
  limit: usize,
  spans: usize,
  validity: usize,
  owners: usize,
  count: u32,
  counts: usize,
  done: u32,
  next: usize,
  end: usize,
): usize {
  for (let item: u32 = 0; item < count; item++) {
    const row = load<u32>(owners + (item << 2));
    const length = isValidRow(validity, row) ? spanLength(spans, row) : 0;
    const isFinished = load<u32>(counts + (row << 3)) === done;
    const to = isFinished ? load<u32>(state, STATE_HEAP_NEXT) : next;
    if (<u64>to + length + WRITE_SLACK > <u64>(isFinished ? limit : end)) {
      store<u32>(state, 1, STATE_HEAP_IS_FULL);
      return 0;
    }
    copyWithSlack(to, spanStart(spans, row), length);
    setSpan(spans, row, to, length);
    if (isFinished) store<u32>(state, to + length, STATE_HEAP_NEXT);
    else next += length;
  }
  return next;
}

export function markTrueRows(state: usize, bools: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++)
    if (load<u8>(bools + row) !== 0 && isValidRow(validity, row)) markFault(state, row, FAULT_MALFORMED);
}

// One value of all the items of a list that are not null. Without any, all but a count are null.

export function countItems(to: usize, lists: usize, tree: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let count: u32 = 0;
    for (
      let left = countOf(lists, row), item = firstItem(lists, row);
      left > 0;
      left--, item = skipItem(tree, item)
    )
      count += <u32>!isNull(item);
    store<u64>(to + (row << 3), count);
  }
}

/** As a float64, or else in 128 bits. */
export function sumItems(
  state: usize,
  to: usize,
  toValidity: usize,
  lists: usize,
  tree: usize,
  rows: u32,
): void {
  const storage = storageOf(firstChild(tree));
  for (let row: u32 = 0; row < rows; row++) {
    let hasItem = false;
    let float: f64 = 0;
    let low: u64 = 0;
    let high: i64 = 0;
    // How often the sum has wrapped upwards, which later items may undo.
    let wraps: i32 = 0;
    for (
      let left = countOf(lists, row), item = firstItem(lists, row);
      left > 0;
      left--, item = skipItem(tree, item)
    ) {
      if (isNull(item)) continue;
      hasItem = true;
      if (storage & FLOATING) {
        float += storage === F32 ? <f64>load<f32>(item, 1) : load<f64>(item, 1);
        continue;
      }
      const word: u64 = storage === I128 ? load<u64>(item, 1) : extend(load<u64>(item, 1), storage);
      const above: i64 = storage === I128 ? load<i64>(item, 9) : storage & SIGNED ? <i64>word >> 63 : 0;
      low += word;
      const sum = high + above + <i64>(low < word);
      if (((high ^ sum) & (above ^ sum)) < 0) wraps += above < 0 ? -1 : 1;
      high = sum;
    }
    store<bool>(toValidity + row, hasItem);
    if (storage & FLOATING) store<f64>(to + (row << 3), float);
    else storeWide(to + row * WIDE_SIZE, low, high);
    if (wraps !== 0) markFault(state, row, FAULT_OVERFLOW);
  }
}

export function joinItems(
  state: usize,
  to: usize,
  toValidity: usize,
  lists: usize,
  tree: usize,
  separators: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const count = countOf(lists, row);
    let next = heapRoom(state, <u64>count * spanLength(separators, row) + spanLength(lists, row));
    if (next === 0) return;
    let hasItem = false;
    for (let left = count, item = firstItem(lists, row); left > 0; left--, item = skipItem(tree, item)) {
      if (isNull(item)) continue;
      if (hasItem) next = copyRange(next, spanStart(separators, row), spanEnd(separators, row));
      next = copyRange(next, item + 1 + COUNT_SIZE, skipItem(tree, item));
      hasItem = true;
    }
    store<bool>(toValidity + row, hasItem);
    keepOnHeap(state, to, row, next);
  }
}

// Ordering the items of lists by keys, which are lists of as many values that are not nested.

// An entry is a word that orders as the start of its key does, and the addresses of the key and of the item.
const ENTRY_KEY = 8;
const ENTRY_ITEM = 12;
const ENTRY_SIZE: u32 = 16;
/** Runs of so many bytes are sorted by insertion, and then merged. */
const RUN_BYTES: u32 = 8 * ENTRY_SIZE;

let storage: u32 = 0;
let isDescending = false;

// @inline
function wordOf(key: usize): u64 {
  let word: u64 = 0;
  if (storage === BYTES) {
    const length = load<u32>(key, 1);
    word = bswap<u64>(
      load<u64>(key, 1 + COUNT_SIZE) & (length < 8 ? ((<u64>1) << (<u64>(length << 3))) - 1 : ~(<u64>0)),
    );
  } else word = storage === I128 ? orderedWord(I64, key + 9) : orderedWord(storage, key + 1);
  return isDescending ? ~word : word;
}

function tiePrecedes(key: usize, other: usize): bool {
  const a = isDescending ? other : key;
  const b = isDescending ? key : other;
  if (storage !== BYTES) return storage === I128 && load<u64>(a, 1) < load<u64>(b, 1);
  return compareBytes(a + 1 + COUNT_SIZE, load<u32>(a, 1), b + 1 + COUNT_SIZE, load<u32>(b, 1)) < 0;
}

// @inline
function precedes(word: u64, key: usize, otherWord: u64, other: usize): bool {
  return word === otherWord ? tiePrecedes(key, other) : word < otherWord;
}

// @inline
function entryPrecedes(a: usize, b: usize): bool {
  return precedes(load<u64>(a), load<u32>(a, ENTRY_KEY), load<u64>(b), load<u32>(b, ENTRY_KEY));
}

/** Merges the runs of `entries` by way of `spare`, and gives whichever of them has the result. */
function mergeRuns(entries: usize, spare: usize, bytes: u32): usize {
  for (let run = RUN_BYTES; run < bytes; run <<= 1) {
    for (let start: u32 = 0; start < bytes; start += run << 1) {
      const middle = entries + min(start + run, bytes);
      const end = entries + min(start + (run << 1), bytes);
      for (let a = entries + start, b = middle, to = spare + start; a < middle || b < end; to += ENTRY_SIZE) {
        const takesB = a === middle || (b < end && entryPrecedes(b, a));
        v128.store(to, v128.load(takesB ? b : a));
        if (takesB) b += ENTRY_SIZE;
        else a += ENTRY_SIZE;
      }
    }
    const merged = spare;
    spare = entries;
    entries = merged;
  }
  return entries;
}

/** Items that tie keep their order. */
export function sortItems(
  state: usize,
  to: usize,
  lists: usize,
  tree: usize,
  keys: usize,
  keyTree: usize,
  descending: bool,
  nullsFirst: bool,
  rows: u32,
): void {
  storage = storageOf(firstChild(keyTree));
  isDescending = descending;
  for (let row: u32 = 0; row < rows; row++) {
    const count = min(countOf(lists, row), countOf(keys, row));
    const entries = workRoom(state, <u64>count * 2 * ENTRY_SIZE, spanLength(lists, row) + COUNT_SIZE);
    if (entries === 0) return;
    const list = heapRoom(state, 0);
    // The items of null keys are listed downwards from the end, where no entry will be.
    const end = entries + count * 2 * ENTRY_SIZE;
    let nulls = end;
    let bytes: u32 = 0;
    for (let left = count, item = firstItem(lists, row), key = firstItem(keys, row); left > 0; left--) {
      if (isNull(key)) {
        nulls -= 4;
        store<u32>(nulls, item);
      } else {
        const word = wordOf(key);
        let at = entries + bytes;
        for (const first = at - (bytes % RUN_BYTES); at > first; at -= ENTRY_SIZE) {
          if (!precedes(word, key, load<u64>(at - ENTRY_SIZE), load<u32>(at - ENTRY_SIZE, ENTRY_KEY))) break;
          v128.store(at, v128.load(at - ENTRY_SIZE));
        }
        store<u64>(at, word);
        store<u32>(at, key, ENTRY_KEY);
        store<u32>(at, item, ENTRY_ITEM);
        bytes += ENTRY_SIZE;
      }
      item = skipItem(tree, item);
      key = skipItem(keyTree, key);
    }
    const sorted = mergeRuns(entries, entries + bytes, bytes);
    let next = list + COUNT_SIZE;
    if (nullsFirst) next = copyListed(next, tree, end - 4, -4, (end - nulls) >> 2);
    next = copyListed(next, tree, sorted + ENTRY_ITEM, ENTRY_SIZE, bytes / ENTRY_SIZE);
    if (!nullsFirst) next = copyListed(next, tree, end - 4, -4, (end - nulls) >> 2);
    keepList(state, to, row, list, count, next);
  }
}

function copyListed(to: usize, tree: usize, addresses: usize, step: i32, count: u32): usize {
  for (; count > 0; count--, addresses += step)
    to = copyRange(to, load<u32>(addresses), skipItem(tree, load<u32>(addresses)));
  return to;
}

/** The place of the key that would be sorted first, or 0 if all are null. */
export function placesOfExtremes(to: usize, keys: usize, tree: usize, descending: bool, rows: u32): void {
  storage = storageOf(firstChild(tree));
  isDescending = descending;
  for (let row: u32 = 0; row < rows; row++) {
    let found: u32 = 0;
    let best: usize = 0;
    let bestWord: u64 = 0;
    for (
      let place: u32 = 1, count = countOf(keys, row), key = firstItem(keys, row);
      place <= count;
      place++, key = skipItem(tree, key)
    ) {
      if (isNull(key)) continue;
      const word = wordOf(key);
      if (found !== 0 && !precedes(word, key, bestWord, best)) continue;
      found = place;
      best = key;
      bestWord = word;
    }
    store<u64>(to + (row << 3), found);
  }
}

// Finding items by their bytes.

/** The first place of the one item of each list of `sought`, or 0. A null is found as any other is. */
export function placesOfItems(to: usize, lists: usize, tree: usize, sought: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const count = countOf(lists, row);
    const length = spanLength(sought, row) - COUNT_SIZE;
    let place: u32 = 1;
    for (let item = firstItem(lists, row); place <= count; place++) {
      const end = skipItem(tree, item);
      if (end - item === length && areSameBytes(item, firstItem(sought, row), length)) break;
      item = end;
    }
    store<u64>(to + (row << 3), place <= count ? place : 0);
  }
}

// @inline
function mix(hash: u64, word: u64): u64 {
  const product = (hash ^ word) * GOLDEN_64;
  return product ^ (product >> 32);
}

/** The slot that has the place of an equal item, or else is empty. */
function slotFor(slots: usize, bits: u32, index: usize, item: usize, length: u32): usize {
  let hash: u64 = length;
  let done: u32 = 0;
  for (; done + 8 < length; done += 8) hash = mix(hash, load<u64>(item + done));
  hash = mix(hash, load<u64>(item + done) << (<u64>((done + 8 - length) << 3)));
  let number = <u32>((hash * GOLDEN_64) >> <u64>(64 - bits));
  for (; load<u32>(slots + (number << 2)) !== 0; number = (number + 1) & ((1 << bits) - 1)) {
    const entry = index + ((load<u32>(slots + (number << 2)) - 1) << 2);
    if (load<u32>(entry, 4) - load<u32>(entry) === length && areSameBytes(load<u32>(entry), item, length))
      break;
  }
  return slots + (number << 2);
}

/**
 * For each item, in 32 bits: the first place of an equal one among the `others`, or if it `tallies` how many there
 * are. It is null where there is none, and for a null.
 */
export function matchItems(
  state: usize,
  to: usize,
  lists: usize,
  tree: usize,
  others: usize,
  tallies: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const count = countOf(lists, row);
    const known = countOf(others, row);
    const bits = 32 - clz(known + (known >> 1) + 1);
    const zeroed = ((<u64>4) << bits) + ((<u64>known) << 2);
    const slots = workRoom(state, zeroed + ((<u64>known + 1) << 2), <u64>count * 5 + COUNT_SIZE);
    if (slots === 0) return;
    const counts = slots + (4 << bits);
    const index = slots + <u32>zeroed;
    for (let at = slots; at < index; at += 16) v128.store(at, i32x4.splat(0));
    indexItems(index, tree, firstItem(others, row), known);
    for (let place: u32 = 0; place < known; place++) {
      const item = load<u32>(index + (place << 2));
      if (isNull(item)) continue;
      const slot = slotFor(slots, bits, index, item, load<u32>(index + (place << 2), 4) - item);
      if (load<u32>(slot) === 0) store<u32>(slot, place + 1);
      const tally = counts + ((load<u32>(slot) - 1) << 2);
      store<u32>(tally, load<u32>(tally) + 1);
    }
    const list = heapRoom(state, 0);
    let next = list + COUNT_SIZE;
    for (let left = count, item = firstItem(lists, row); left > 0; left--) {
      const end = skipItem(tree, item);
      const place = load<u32>(slotFor(slots, bits, index, item, end - item));
      store<u8>(next++, place === 0 ? ABSENT : PRESENT);
      if (place !== 0) {
        store<u32>(next, tallies ? load<u32>(counts + ((place - 1) << 2)) : place);
        next += 4;
      }
      item = end;
    }
    keepList(state, to, row, list, count, next);
  }
}
