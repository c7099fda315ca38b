// Hashes and compares a join's keys, filters rows by them, and partitions rows by hash.

import {
  ABSENT,
  BYTES,
  COUNT_SIZE,
  FLOATING,
  KIND_LIST,
  KIND_STRUCT,
  KIND_UNION,
  WIDTH_MASK,
} from "../layout/batch";
import {
  childAt,
  childCountOf,
  firstChild,
  kindOf,
  lengthAt,
  nextSibling,
  offsetsOf,
  storageOf,
  valuesOf,
} from "../lib/batch";
import { areSameBytes, GOLDEN_32, GOLDEN_64, getBit, SCRAMBLER, spareBits } from "../lib/bytes";
import { GROUP_BYTES, scaleHash } from "../lib/join-index";
import { bytesOfRef, offsetOfRef, orderedWord, valueOfRef } from "../lib/key-order";

// A join gives out its keys as they were stored, so it hashes and compares floats without changing them.

// @inline
function stir(hash: usize, word: u64): void {
  const mixed = (word ^ (word >> 32) ^ ((<u64>load<u32>(hash)) << 32)) * GOLDEN_64;
  store<u32>(hash, <u32>(((mixed ^ (mixed >> 32)) * GOLDEN_64) >> 32));
}

export function hashFloatKeys(hashes: usize, values: usize, storage: u32, count: u32): void {
  for (const end = hashes + (count << 2); hashes < end; hashes += 4, values += storage & WIDTH_MASK) {
    stir(hashes, orderedWord(storage, values));
  }
}

// One walk over a nested value serves both ends. With a `hash` it stirs the value into that. Without, it
// compares the value with the one `shift` bytes on. It gives the address after the value, or 0 if they differ.

function walkBytes(at: usize, length: u32, hash: usize, shift: usize): usize {
  if (hash === 0) return areSameBytes(at, at + shift, length) ? at + length : 0;
  for (let done: u32 = 0; done < length; done += 8) {
    stir(hash, load<u64>(at + done) << (<u64>((8 - min<u32>(length - done, 8)) << 3)));
  }
  return at + length;
}

function walkElement(node: usize, at: usize, hash: usize, shift: usize): usize {
  if (at === 0 || walkBytes(at, 1, hash, shift) === 0) return 0;
  return load<u8>(at) === ABSENT ? at + 1 : walkValue(node, at + 1, hash, shift);
}

function walkLeaf(storage: u32, at: usize, hash: usize, shift: usize): usize {
  const width = storage & WIDTH_MASK;
  if (!(storage & FLOATING)) {
    return walkBytes(at, storage === BYTES ? COUNT_SIZE + load<u32>(at) : width, hash, shift);
  }
  if (hash !== 0) stir(hash, orderedWord(storage, at));
  return hash !== 0 || orderedWord(storage, at) === orderedWord(storage, at + shift) ? at + width : 0;
}

function walkValue(node: usize, at: usize, hash: usize, shift: usize): usize {
  const kind = kindOf(node);
  if (kind < <u32>KIND_LIST) return walkLeaf(storageOf(node), at, hash, shift);
  if (kind === KIND_UNION) {
    return walkElement(childAt(node, load<u8>(at)), walkBytes(at, 1, hash, shift), hash, shift);
  }
  let child = firstChild(node);
  let left = kind === KIND_STRUCT ? childCountOf(node) : load<u32>(at);
  if (kind !== KIND_STRUCT) at = walkBytes(at, COUNT_SIZE, hash, shift);
  for (; left > 0 && at !== 0; left--) {
    at = walkElement(child, at, hash, shift);
    if (kind === KIND_STRUCT) child = nextSibling(child);
  }
  return at;
}

/** For nested values with floats inside. Others are hashed as bytes. */
export function hashNestedKeys(hashes: usize, tree: usize, offset: usize, bytes: usize, count: u32): void {
  for (const end = hashes + (count << 2); hashes < end; hashes += 4, offset += 4) {
    if (lengthAt(offset) > 0) walkValue(tree, bytes + load<u32>(offset), hashes, 0);
  }
}

/** Sets the 32-bit item of each null row to 0. */
export function clearNullRows(items: usize, validity: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row++, items += 4) {
    store<u32>(items, load<u32>(items) & (0 - getBit(validity, row)));
  }
}

// @inline
function sameVariable(tree: usize, a: usize, b: usize, length: u32): bool {
  return areSameBytes(a, b, length) || (tree !== 0 && walkValue(tree, a, 0, b - a) !== 0);
}

// @inline
function sameFixed(storage: u32, a: usize, b: usize): bool {
  if (storage & FLOATING) return orderedWord(storage, a) === orderedWord(storage, b);
  if ((storage & WIDTH_MASK) === 16) return !v128.any_true(v128.xor(v128.load(a), v128.load(b)));
  return (load<u64>(a) ^ load<u64>(b)) << spareBits(storage) === 0;
}

/** The first pair from `at` on whose keys differ. Its loop is short, so that many cache misses overlap. */
function skipEqual<T>(
  rows: usize,
  refs: usize,
  at: u32,
  end: u32,
  values: usize,
  sources: usize,
  rowBits: u32,
): u32 {
  for (; at < end; at += 4) {
    const own = load<T>(values + load<u32>(rows + at) * sizeof<T>());
    if (own !== load<T>(valueOfRef(sources, rowBits, load<u32>(refs + at), sizeof<T>()))) break;
  }
  return at;
}

/**
 * Keeps the pairs whose row of `batch` has the same value as their build row has in the visited column, and
 * gives their number. Neither is null. `tree` is 0 unless the values are nested and have floats inside.
 */
export function keepEqualKeys(
  rows: usize,
  refs: usize,
  count: u32,
  batch: usize,
  column: u32,
  storage: u32,
  tree: usize,
  sources: usize,
  rowBits: u32,
): u32 {
  const values = valuesOf(batch, column);
  const offsets = offsetsOf(batch, column);
  const width = storage & WIDTH_MASK;
  const end = count << 2;
  let kept: u32 = 0;
  // Pairs have equal hashes, so nearly all are kept, in long runs.
  for (let at: u32 = 0; at < end; at += 4) {
    const start = at;
    if (width === 8) at = skipEqual<u64>(rows, refs, at, end, values, sources, rowBits);
    if (width === 4) at = skipEqual<u32>(rows, refs, at, end, values, sources, rowBits);
    for (; at < end; at += 4) {
      const row = load<u32>(rows + at);
      const ref = load<u32>(refs + at);
      if (storage === BYTES) {
        const own = offsets + (row << 2);
        const other = offsetOfRef(sources, rowBits, ref);
        if (lengthAt(own) !== lengthAt(other)) break;
        if (
          !sameVariable(
            tree,
            values + load<u32>(own),
            bytesOfRef(sources, rowBits, ref, other),
            lengthAt(own),
          )
        )
          break;
      } else if (!sameFixed(storage, values + row * width, valueOfRef(sources, rowBits, ref, width))) break;
    }
    if (kept !== start) {
      memory.copy(rows + kept, rows + start, at - start);
      memory.copy(refs + kept, refs + start, at - start);
    }
    kept += at - start;
  }
  return kept >> 2;
}

// Splits a join's rows into parts by hash. Part 0 is for rows that cannot match.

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
