// The index of a join's build rows by hash. A lookup compares a whole bucket at once and seldom branches,
// so the cache misses of many rows overlap.
import { BUCKET_ROWS, BUCKET_SIZE } from "../layout/join";
import { GROUP_BYTES, inPages, JoinIndex, pushRow, scaleHash } from "../lib/join-index";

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
