// One value of all the items of a list that are not null. Without any, all but a count are null.
import { COUNT_SIZE } from "../../layout/nested";
import { F32, FLOATING, I128, SIGNED } from "../../layout/storage";
import { FAULT_OVERFLOW } from "../../layout/vectors";
import { firstChild, storageOf } from "../../lib/type-tree";
import { heapRoom, keepOnHeap, markFault, spanEnd, spanLength, spanStart } from "../../lib/vectors/state";
import { storeWide, WIDE_SIZE } from "../../lib/wide";
import { extend } from "../../lib/words";
import { copyRange, countOf, firstItem, isNull, skipItem } from "./lib/items";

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
