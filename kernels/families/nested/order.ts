// Ordering the items of lists by keys, which are lists of as many values that are not nested.
import { COUNT_SIZE } from "../../layout/nested";
import { BYTES, I64, I128 } from "../../layout/storage";
import { compareBytes } from "../../lib/bytes";
import { orderedWord } from "../../lib/key-order";
import { firstChild, storageOf } from "../../lib/type-tree";
import { heapRoom, spanLength } from "../../lib/vectors/state";
import { copyRange, countOf, firstItem, isNull, keepList, skipItem, workRoom } from "./lib/items";

// An entry is a word that orders as the start of its key does, and the addresses of the key and of the item.
const ENTRY_KEY = 8;
const ENTRY_ITEM = 12;
const ENTRY_SIZE: u32 = 16;
/** Stretches of so many bytes are sorted by insertion, and then merged. */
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
