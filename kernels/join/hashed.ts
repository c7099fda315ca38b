// The index of a join's build rows by hash. A lookup compares a whole bucket at once and seldom branches,
// so the cache misses of many rows overlap.
import { BUCKET_ROWS, BUCKET_SIZE } from "../layout/join";
import { inPages, JoinIndex, pushRow, scaleHash } from "../lib/join-index";

export function setUpJoinIndex(
  address: usize,
  size: u32,
  pages: usize,
  pageBits: u32,
  notes: usize,
  rowBits: u32,
  least: u64,
): void {
  const index = changetype<JoinIndex>(address);
  index.least = least;
  index.size = size;
  index.pages = pages;
  index.pageBits = pageBits;
  index.notes = notes;
  index.rowBits = rowBits;
}

/** A bit for each of the eight words at `at` that equals `word`. */
// @inline
function equalWords(at: usize, word: u32): u32 {
  const wanted = i32x4.splat(word);
  return i16x8.bitmask(
    i16x8.narrow_i32x4_s(i32x4.eq(v128.load(at), wanted), i32x4.eq(v128.load(at, 16), wanted)),
  );
}

/** Rows go in groups, whose buckets are first asked for all together. */
const GROUP_BYTES: u32 = 512;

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

/** Passes over rows whose ref is 0. Gives the number that joined a chain. Writes a word after the hashes. */
export function insertHashedRows(address: usize, hashes: usize, refs: usize, count: u32): u32 {
  const index = changetype<JoinIndex>(address);
  const size = index.size;
  const end = hashes + (count << 2);
  let chained: u32 = 0;
  for (let at: u32 = 0; at < count << 2; at += 4) {
    if (at % GROUP_BYTES === 0)
      store<u32>(end, touchBuckets(index, hashes + at, min(hashes + at + GROUP_BYTES, end)));
    const hash = load<u32>(hashes + at);
    const ref = load<u32>(refs + at);
    for (let place = scaleHash(hash, size); ref !== 0; place = place + 1 === size ? 0 : place + 1) {
      const bucket = inPages(index.pages, index.pageBits, place * BUCKET_SIZE);
      const usable = equalWords(bucket, hash) | equalWords(bucket + BUCKET_ROWS, 0);
      if (usable === 0) continue;
      const slot = bucket + (ctz(usable) << 2);
      store<u32>(slot, hash);
      chained += pushRow(index, slot + BUCKET_ROWS, ref);
      break;
    }
  }
  return chained;
}

/** Replaces each hash with the link to its first row, or with 0. Writes a word after them. */
export function findHashedRows(address: usize, hashes: usize, count: u32): void {
  const index = changetype<JoinIndex>(address);
  const size = index.size;
  const pages = index.pages;
  const pageBits = index.pageBits;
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
      store<u32>(hashes, load<u32>(bucket + (ctz(found | 128) << 2), BUCKET_ROWS));
    }
  }
}
