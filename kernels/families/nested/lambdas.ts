// What goes to a lambda and comes back. `owners` has, in 32 bits, the row that each item is of.
import { WRITE_SLACK } from "../../layout/batch";
import { ABSENT, COUNT_SIZE, PRESENT } from "../../layout/nested";
import { BYTES, F32, WIDTH_MASK } from "../../layout/storage";
import { FAULT_MALFORMED, STATE_HEAP_IS_FULL, STATE_HEAP_NEXT } from "../../layout/vectors";
import { copyWithSlack } from "../../lib/bytes";
import { isValidRow } from "../../lib/vectors/bools";
import { append, heapRoom, markFault, setSpan, spanLength, spanStart } from "../../lib/vectors/state";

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
