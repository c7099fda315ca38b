// Lists that are made of the items of others.
import { ABSENT, COUNT_SIZE } from "../../layout/nested";
import { heapRoom, spanLength } from "../../lib/vectors/state";
import { copyRange, countOf, firstItem, indexItems, isNull, keepList, skipItem, workRoom } from "./lib/items";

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
