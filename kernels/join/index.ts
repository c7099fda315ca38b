// The two indexes of a join's build rows: a dense one, and a hash table.

import { SIGNED, WIDTH_MASK } from "../layout/batch";
import { BUCKET_ROWS, BUCKET_SIZE, DENSE_RANK, DENSE_WORD_KEYS, DENSE_WORD_SIZE } from "../layout/operators";
import { fourDistances, isValid, spareBits } from "../lib/bytes";
import { GROUP_BYTES, inPages, JoinIndex, pushRow, scaleHash } from "../lib/join-index";

// The index of a join's build rows by one integer key whose values lie close together. It needs no hash and no check
// of the keys, and is read in order when the probe side is sorted. Each key has a head, the link to its first row.
// Where few keys are missing, the heads are an array of all possible keys. Otherwise there is a bit for each of those,
// whose rank among the set bits finds its head.
//
// Each loop has at most one load that may miss the cache, so that those of many rows overlap.

/** Bits that take no more than this are likely to be in the cache. */
const CACHED_BYTES: u32 = 256 << 10;

// @inline
function signOf(storage: u32): u64 {
  return storage & SIGNED ? (<u64>1) << 63 : 0;
}

/** As `orderedWord`, for integers. */
// @inline
function keyAt(values: usize, spare: u64, sign: u64): u64 {
  return ((load<u64>(values) << spare) ^ sign) >> spare;
}

function replaceIfBeyond(at: usize, word: u64, isLeast: bool): void {
  for (let seen = atomic.load<u64>(at); isLeast ? word < seen : word > seen; )
    seen = atomic.cmpxchg<u64>(at, seen, word);
}

/** Makes a range, the least and the greatest of some ordered words, take in these keys. Threads may share it. */
export function widenKeyRange(range: usize, values: usize, storage: u32, validity: usize, count: u32): void {
  const spare = spareBits(storage);
  const sign = signOf(storage);
  let least = u64.MAX_VALUE;
  let greatest: u64 = 0;
  for (let row: u32 = 0; row < count; row++, values += storage & WIDTH_MASK) {
    if (!isValid(validity, row)) continue;
    const key = keyAt(values, spare, sign);
    least = min(least, key);
    greatest = max(greatest, key);
  }
  replaceIfBeyond(range, least, true);
  replaceIfBeyond(range + 8, greatest, false);
}

// @inline
function wordOf(pages: usize, pageBits: u32, distance: u32): usize {
  return inPages(pages, pageBits, (distance / <u32>DENSE_WORD_KEYS) * DENSE_WORD_SIZE);
}

/** Sets the bits of these keys. It passes over rows whose ref is 0. */
export function noteDenseKeys(address: usize, values: usize, storage: u32, refs: usize, count: u32): void {
  const index = changetype<JoinIndex>(address);
  const spare = spareBits(storage);
  const sign = signOf(storage);
  for (const end = refs + (count << 2); refs < end; refs += 4, values += storage & WIDTH_MASK) {
    if (load<u32>(refs) === 0) continue;
    const distance = <u32>(keyAt(values, spare, sign) - index.least);
    const word = wordOf(index.pages, index.pageBits, distance);
    if ((load<u32>(word) & (1 << distance)) === 0) atomic.or<u32>(word, 1 << distance);
  }
}

/** Head 0 stays empty, and stands for the keys that are missing. */
export function rankDenseKeys(address: usize): void {
  const index = changetype<JoinIndex>(address);
  let keys: u32 = 1;
  for (let position: u32 = 0; position < index.heads; position += DENSE_WORD_SIZE) {
    const word = inPages(index.pages, index.pageBits, position);
    store<u32>(word, keys, DENSE_RANK);
    keys += popcnt(load<u32>(word));
  }
}

// @inline
function writeDistances(to: usize, end: usize, values: usize, width: u32, least: i64, beyond: v128): void {
  for (; to < end; to += 16, values += width << 2)
    v128.store(to, fourDistances(values, width, least, beyond));
}

/** Replaces each distance with the place of its head. No branch depends on whether a key is there. */
function rankDistances(index: JoinIndex, items: usize, end: usize): void {
  const pages = index.pages;
  const pageBits = index.pageBits;
  const firstHead = index.heads >> 2;
  while (items < end) {
    const groupEnd = min(items + GROUP_BYTES, end);
    if (index.heads > CACHED_BYTES) {
      let touched: u32 = 0;
      for (let at = items; at < groupEnd; at += 4)
        touched |= load<u32>(wordOf(pages, pageBits, load<u32>(at)));
      store<u32>(end, touched);
    }
    for (; items < groupEnd; items += 4) {
      const distance = load<u32>(items);
      const word = wordOf(pages, pageBits, distance);
      const bits = load<u32>(word);
      const rank = load<u32>(word, DENSE_RANK) + popcnt(bits & ((1 << distance) - 1));
      store<u32>(items, firstHead + (rank & (0 - ((bits >> distance) & 1))));
    }
  }
}

/** Writes the place of each key's head among the index's 32-bit words, and up to three more. */
export function locateDenseHeads(address: usize, to: usize, values: usize, storage: u32, count: u32): void {
  const index = changetype<JoinIndex>(address);
  const width = storage & WIDTH_MASK;
  const least = <i64>(index.least ^ (signOf(storage) >> spareBits(storage)));
  // No row has the last key, which stands for all that are out of range.
  const beyond = i32x4.splat(index.size - 1);
  const end = to + (count << 2);
  if (width === 8) writeDistances(to, end, values, 8, least, beyond);
  else if (width === 4) writeDistances(to, end, values, 4, least, beyond);
  else writeDistances(to, end, values, width, least, beyond);
  if (index.heads !== 0) rankDistances(index, to, end);
}

// @inline
function headAt(pages: usize, pageBits: u32, place: usize): usize {
  return inPages(pages, pageBits, load<u32>(place) << 2);
}

/** Passes over rows whose ref is 0. Gives the number that joined a chain. Writes a word after the heads' places. */
export function insertDenseRows(address: usize, heads: usize, refs: usize, count: u32): u32 {
  const index = changetype<JoinIndex>(address);
  const pages = index.pages;
  const pageBits = index.pageBits;
  let chained: u32 = 0;
  for (const end = heads + (count << 2); heads < end; ) {
    const groupEnd = min(heads + GROUP_BYTES, end);
    // An atomic write waits for its cache line alone, so the lines are first asked for all together.
    let touched: u32 = 0;
    for (let at = heads; at < groupEnd; at += 4) touched |= load<u32>(headAt(pages, pageBits, at));
    store<u32>(end, touched);
    for (; heads < groupEnd; heads += 4, refs += 4)
      if (load<u32>(refs) !== 0) chained += pushRow(index, headAt(pages, pageBits, heads), load<u32>(refs));
  }
  return chained;
}

/** Replaces the place of each head with its link, which is 0 for a key that no row has. */
export function findDenseRows(address: usize, heads: usize, count: u32): void {
  const index = changetype<JoinIndex>(address);
  const pages = index.pages;
  const pageBits = index.pageBits;
  const end = heads + (count << 2);
  for (; heads + 16 <= end; heads += 16) {
    store<u32>(heads, load<u32>(headAt(pages, pageBits, heads)));
    store<u32>(heads, load<u32>(headAt(pages, pageBits, heads + 4)), 4);
    store<u32>(heads, load<u32>(headAt(pages, pageBits, heads + 8)), 8);
    store<u32>(heads, load<u32>(headAt(pages, pageBits, heads + 12)), 12);
  }
  for (; heads < end; heads += 4) store<u32>(heads, load<u32>(headAt(pages, pageBits, heads)));
}

// The index of a join's build rows by hash. A lookup compares a whole bucket at once and seldom branches,
// so the cache misses of many rows overlap.

export function setUpJoinIndex(
  address: usize,
  size: u32,
  heads: u32,
  pages: usize,
  pageBits: u32,
  notes: usize,
  rowBits: u32,
  least: u64,
): void {
  const index = changetype<JoinIndex>(address);
  index.least = least;
  index.size = size;
  index.heads = heads;
  index.pages = pages;
  index.pageBits = pageBits;
  index.notes = notes;
  index.rowBits = rowBits;
  index.zeroHead = 0;
}

/** A bit for each of the eight words at `at` that equals `word`. */
// @inline
function equalWords(at: usize, word: u32): u32 {
  const wanted = i32x4.splat(word);
  return i16x8.bitmask(
    i16x8.narrow_i32x4_s(i32x4.eq(v128.load(at), wanted), i32x4.eq(v128.load(at, 16), wanted)),
  );
}

/** WebAssembly cannot prefetch, but loads that nothing waits for overlap. The caller must use the result. */
function touchBuckets(index: JoinIndex, hashes: usize, end: usize): u32 {
  const size = index.size;
  const pages = index.pages;
  const pageBits = index.pageBits;
  let touched: u32 = 0;
  for (; hashes < end; hashes += 4) {
    touched |= load<u32>(inPages(pages, pageBits, scaleHash(load<u32>(hashes), size) * BUCKET_SIZE));
  }
  return touched;
}

/** The head of a hash's chain. A slot's hash never changes once it is set, so threads need only agree on that. */
// @inline
function claimSlot(index: JoinIndex, hash: u32): usize {
  let place = scaleHash(hash, index.size);
  while (true) {
    const bucket = inPages(index.pages, index.pageBits, place * BUCKET_SIZE);
    // Empty slots are looked for first, so that one which is filled meanwhile is seen in either state.
    const empty = equalWords(bucket, 0);
    const usable = empty | equalWords(bucket, hash);
    if (usable === 0) {
      place = place + 1 === index.size ? 0 : place + 1;
      continue;
    }
    const slot = bucket + (ctz(usable) << 2);
    const found = atomic.cmpxchg<u32>(slot, 0, hash);
    if (found === 0 || found === hash) return slot + BUCKET_ROWS;
  }
}

/** Passes over rows whose ref is 0. Gives the number that joined a chain. Writes a word after the hashes. */
export function insertHashedRows(address: usize, hashes: usize, refs: usize, count: u32): u32 {
  const index = changetype<JoinIndex>(address);
  const end = hashes + (count << 2);
  let chained: u32 = 0;
  for (let at: u32 = 0; at < count << 2; at += 4) {
    if (at % GROUP_BYTES === 0)
      store<u32>(end, touchBuckets(index, hashes + at, min(hashes + at + GROUP_BYTES, end)));
    const hash = load<u32>(hashes + at);
    const ref = load<u32>(refs + at);
    if (ref === 0) continue;
    chained += pushRow(
      index,
      hash === 0 ? address + offsetof<JoinIndex>("zeroHead") : claimSlot(index, hash),
      ref,
    );
  }
  return chained;
}

/** Replaces each hash with the link to its first row, or with 0. Writes a word after them. */
export function findHashedRows(address: usize, hashes: usize, count: u32): void {
  const index = changetype<JoinIndex>(address);
  const size = index.size;
  const pages = index.pages;
  const pageBits = index.pageBits;
  const zeroHead = index.zeroHead;
  for (const end = hashes + (count << 2); hashes < end; ) {
    const groupEnd = min(hashes + GROUP_BYTES, end);
    store<u32>(end, touchBuckets(index, hashes, groupEnd));
    for (; hashes < groupEnd; hashes += 4) {
      const hash = load<u32>(hashes);
      let place = scaleHash(hash, size);
      let bucket = inPages(pages, pageBits, place * BUCKET_SIZE);
      let found = equalWords(bucket, hash);
      // Slots fill in order, so only a bucket whose last is taken can have overflowed.
      while (<u32>(found === 0) & <u32>(load<u32>(bucket, BUCKET_SIZE - 4) !== 0)) {
        place = place + 1 === size ? 0 : place + 1;
        bucket = inPages(pages, pageBits, place * BUCKET_SIZE);
        found = equalWords(bucket, hash);
      }
      // With nothing found this reads the last slot, which is then empty.
      store<u32>(
        hashes,
        select<u32>(load<u32>(bucket + (ctz(found | 128) << 2), BUCKET_ROWS), zeroHead, hash),
      );
    }
  }
}
