// Splits a join's rows into parts by hash. Part 0 is for rows that cannot match.
import { GROUP_BYTES, scaleHash } from "../lib/join-index";
import { GOLDEN_32, SCRAMBLER } from "../lib/multipliers";

/** Four bits in one word of a Bloom filter, so that a test is one load. */
// @inline
function filterBits(hash: u32): u32 {
  const spread = hash * SCRAMBLER;
  return (1 << (spread >> 27)) | (1 << (spread >> 22)) | (1 << (spread >> 17)) | (1 << (spread >> 12));
}

// @inline
function mayHold(filter: usize, words: u32, hash: u32): u32 {
  return <u32>((filterBits(hash) & ~load<u32>(filter + (scaleHash(hash, words) << 2))) === 0);
}

/** Makes false each row whose hash the filter lacks. */
export function keepInKeyFilter(bools: usize, filter: usize, words: u32, hashes: usize, count: u32): void {
  for (const end = bools + count; bools < end; bools++, hashes += 4)
    store<u8>(bools, load<u8>(bools) & mayHold(filter, words, load<u32>(hashes)));
}

/** Several threads may add at once. It writes a word after the hashes. */
export function addToKeyFilter(filter: usize, words: u32, hashes: usize, count: u32): void {
  for (const end = hashes + (count << 2); hashes < end; ) {
    const groupEnd = min(hashes + GROUP_BYTES, end);
    // An atomic write waits for its cache line alone, so the lines are first asked for all together.
    let touched: u32 = 0;
    for (let at = hashes; at < groupEnd; at += 4)
      touched |= load<u32>(filter + (scaleHash(load<u32>(at), words) << 2));
    store<u32>(end, touched);
    for (; hashes < groupEnd; hashes += 4) {
      const word = filter + (scaleHash(load<u32>(hashes), words) << 2);
      const bits = filterBits(load<u32>(hashes));
      if ((load<u32>(word) & bits) !== bits) atomic.or<u32>(word, bits);
    }
  }
}

/** A test of the filter is a cache miss, so where it rejects few of a sample of rows, it rests for some more. */
const SAMPLE_ROWS: u32 = 512;
const WORTH_TESTING: u32 = SAMPLE_ROWS / 8;
const RESTED_ROWS: u32 = 16 * SAMPLE_ROWS;

/**
 * Replaces each hash with a part from 1 to `parts`, or with 0 if there is a filter and it lacks the hash.
 * Each `depth` splits anew, and none follows the bits that choose a bucket.
 */
export function chooseJoinParts(
  hashes: usize,
  count: u32,
  parts: u32,
  depth: u32,
  filter: usize,
  words: u32,
): void {
  let tests = filter !== 0;
  for (const end = hashes + (count << 2); hashes < end; ) {
    const stop = min(hashes + ((tests ? SAMPLE_ROWS : RESTED_ROWS) << 2), end);
    let rejected: u32 = 0;
    for (; hashes < stop; hashes += 4) {
      const hash = load<u32>(hashes);
      const mixed = (hash + depth * SCRAMBLER) * GOLDEN_32;
      const passes = tests ? mayHold(filter, words, hash) : 1;
      rejected += 1 - passes;
      store<u32>(hashes, (scaleHash((mixed ^ (mixed >> 15)) * SCRAMBLER, parts) + 1) & (0 - passes));
    }
    tests = tests ? rejected >= WORTH_TESTING : filter !== 0;
  }
}

/** Replaces each part with the byte that `places` has for it. */
export function placeJoinParts(parts: usize, count: u32, places: usize): void {
  for (const end = parts + (count << 2); parts < end; parts += 4)
    store<u32>(parts, load<u8>(places + load<u32>(parts)));
}

export function countJoinParts(counts: usize, parts: usize, count: u32): void {
  for (const end = parts + (count << 2); parts < end; parts += 4) {
    const counter = counts + (load<u32>(parts) << 2);
    store<u32>(counter, load<u32>(counter) + 1);
  }
}

/** Writes each row's ref at its part's cursor, an address that it moves on. Rows keep their order. */
export function scatterJoinRefs(cursors: usize, parts: usize, firstRef: u32, count: u32): void {
  for (const end = parts + (count << 2); parts < end; parts += 4) {
    const cursor = cursors + (load<u32>(parts) << 2);
    const to = load<u32>(cursor);
    store<u32>(to, firstRef++);
    store<u32>(cursor, to + 4);
  }
}
