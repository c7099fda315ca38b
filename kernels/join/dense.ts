// The index of a join's build rows by one integer key whose values lie close together: a bit for each
// possible key, and after those the first row of each key that is there, in order. It needs no hash and no
// check of the keys, is small, and is read in order when the probe side is sorted.
import { DENSE_RANK, DENSE_WORD_KEYS, DENSE_WORD_SIZE } from "../layout/join";
import { SIGNED, WIDTH_MASK } from "../layout/storage";
import { isValid } from "../lib/bits";
import { inPages, JoinIndex, pushRow } from "../lib/join-index";
import { orderedWord } from "../lib/key-order";
import { spareBits } from "../lib/words";

/** Writes the least and the greatest of the keys as ordered words. With only nulls, the least is greater. */
export function measureKeyRange(
  range: usize,
  values: usize,
  storage: u32,
  validity: usize,
  count: u32,
): void {
  let least = u64.MAX_VALUE;
  let greatest: u64 = 0;
  for (let row: u32 = 0; row < count; row++, values += storage & WIDTH_MASK) {
    if (!isValid(validity, row)) continue;
    const key = orderedWord(storage, values);
    least = min(least, key);
    greatest = max(greatest, key);
  }
  store<u64>(range, least);
  store<u64>(range, greatest, 8);
}

// @inline
function wordOf(pages: usize, pageBits: u32, distance: u32): usize {
  return inPages(pages, pageBits, (distance / <u32>DENSE_WORD_KEYS) * DENSE_WORD_SIZE);
}

/** Where the first row of a key is noted, counting from the end of the words. */
// @inline
function headPosition(word: usize, distance: u32): u32 {
  return (load<u32>(word, DENSE_RANK) + popcnt(load<u32>(word) & ((1 << distance) - 1))) << 2;
}

/** The first of three steps. Like the last, it passes over rows whose ref is 0. */
export function noteDenseKeys(address: usize, values: usize, storage: u32, refs: usize, count: u32): void {
  const index = changetype<JoinIndex>(address);
  for (const end = refs + (count << 2); refs < end; refs += 4, values += storage & WIDTH_MASK) {
    if (load<u32>(refs) === 0) continue;
    const distance = <u32>(orderedWord(storage, values) - index.least);
    const word = wordOf(index.pages, index.pageBits, distance);
    if ((load<u32>(word) & (1 << distance)) === 0) atomic.or<u32>(word, 1 << distance);
  }
}

export function rankDenseKeys(address: usize): void {
  const index = changetype<JoinIndex>(address);
  let keys: u32 = 0;
  for (let place: u32 = 0; place < index.size; place++) {
    const word = inPages(index.pages, index.pageBits, place * DENSE_WORD_SIZE);
    store<u32>(word, keys, DENSE_RANK);
    keys += popcnt(load<u32>(word));
  }
}

/** Gives the number of rows that joined a chain. */
export function insertDenseRows(address: usize, values: usize, storage: u32, refs: usize, count: u32): u32 {
  const index = changetype<JoinIndex>(address);
  const pages = index.pages;
  const pageBits = index.pageBits;
  const heads = index.size * DENSE_WORD_SIZE;
  let chained: u32 = 0;
  for (const end = refs + (count << 2); refs < end; refs += 4, values += storage & WIDTH_MASK) {
    if (load<u32>(refs) === 0) continue;
    const distance = <u32>(orderedWord(storage, values) - index.least);
    const position = heads + headPosition(wordOf(pages, pageBits, distance), distance);
    chained += pushRow(index, inPages(pages, pageBits, position), load<u32>(refs));
  }
  return chained;
}

/** Writes for each key the link to its first row, or 0. No branch depends on whether a key is there. */
export function findDenseRows(address: usize, links: usize, values: usize, storage: u32, count: u32): void {
  const index = changetype<JoinIndex>(address);
  const pages = index.pages;
  const pageBits = index.pageBits;
  const heads = index.size * DENSE_WORD_SIZE;
  const spare = spareBits(storage);
  const sign: u64 = storage & SIGNED ? (<u64>1) << 63 : 0;
  const least = index.least;
  // The last bit of the last word is never set, and stands for all keys out of range.
  const beyond = <u64>index.size * DENSE_WORD_KEYS - 1;
  for (const end = links + (count << 2); links < end; links += 4, values += storage & WIDTH_MASK) {
    const distance = <u32>min((((load<u64>(values) << spare) ^ sign) >> spare) - least, beyond);
    const word = wordOf(pages, pageBits, distance);
    const present = 0 - ((load<u32>(word) >> distance) & 1);
    const head = inPages(pages, pageBits, heads + (headPosition(word, distance) & present));
    store<u32>(links, load<u32>(head) & present);
  }
}
