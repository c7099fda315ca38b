// Finding items by their bytes.
import { ABSENT, COUNT_SIZE, PRESENT } from "../../layout/nested";
import { areSameBytes } from "../../lib/bytes";
import { GOLDEN_64 } from "../../lib/multipliers";
import { heapRoom, spanLength } from "../../lib/vectors/state";
import { countOf, firstItem, indexItems, isNull, keepList, skipItem, workRoom } from "./lib/items";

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
