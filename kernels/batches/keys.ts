// Hashes and compares rows by their keys. Floats are made canonical first, so that equal values are equal bytes.

import {
  ABSENT,
  BYTES,
  COUNT_SIZE,
  FLOATING,
  KIND_LIST,
  KIND_STRUCT,
  KIND_UNION,
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
  WIDTH_MASK,
} from "../layout/batch";
import { BITS_PER_LOAD, validBits } from "../lib/aggregate";
import { childAt, childCountOf, firstChild, kindOf, lengthAt, nextSibling, storageOf } from "../lib/batch";
import { evenLanes, GOLDEN_32, GOLDEN_64, loadNarrow, oddLanes, SCRAMBLER } from "../lib/bytes";
import { batchOf, canonicalizeFloat, compareByKeys, rowsOf, sliceAt, startOf } from "../lib/key-order";

const NULL_MARK: u32 = 0x6c6c756e;

/** Stirs four words into four hashes. Each bit of a word reaches all the bits of its hash. */
// @inline
function mix(hashes: v128, words: v128): v128 {
  let mixed = i32x4.mul(v128.xor(hashes, words), i32x4.splat(GOLDEN_32));
  mixed = i32x4.mul(v128.xor(mixed, i32x4.shr_u(mixed, 15)), i32x4.splat(SCRAMBLER));
  return v128.xor(mixed, i32x4.shr_u(mixed, 13));
}

// @inline
function mixOne(hash: usize, word: u32): void {
  let mixed = (load<u32>(hash) ^ word) * GOLDEN_32;
  mixed = (mixed ^ (mixed >> 15)) * SCRAMBLER;
  store<u32>(hash, mixed ^ (mixed >> 13));
}

/** Stirs in the four values at `at`. */
// @inline
function mixValues(hashes: v128, at: usize, width: u32): v128 {
  if (width <= 4) return mix(hashes, loadNarrow(at, width));
  let first = v128.load(at);
  let second = v128.load(at, 16);
  if (width === 16) {
    const third = v128.load(at, 32);
    const fourth = v128.load(at, 48);
    const highFirst = i64x2.shuffle(first, second, 1, 3);
    const highSecond = i64x2.shuffle(third, fourth, 1, 3);
    hashes = mix(mix(hashes, evenLanes(highFirst, highSecond)), oddLanes(highFirst, highSecond));
    first = i64x2.shuffle(first, second, 0, 2);
    second = i64x2.shuffle(third, fourth, 0, 2);
  }
  return mix(mix(hashes, evenLanes(first, second)), oddLanes(first, second));
}

function hashValues(hashes: usize, end: usize, values: usize, width: u32, packs: bool): void {
  // The last vector runs over into the next slice's hashes.
  const following = v128.load(end);
  for (; hashes < end; hashes += 16, values += width << 2) {
    const before = v128.load(hashes);
    v128.store(
      hashes,
      packs
        ? v128.or(i32x4.shl(before, width << 3), loadNarrow(values, width))
        : mixValues(before, values, width),
    );
  }
  v128.store(end, following);
}

// @inline
function mixWide(hash: u64, word: u64): u64 {
  const mixed = (hash ^ word) * GOLDEN_64;
  return mixed ^ (mixed >> 32);
}

// @inline
function mixVector(hash: u64, words: v128): u64 {
  return mixWide(mixWide(hash, i64x2.extract_lane(words, 0)), i64x2.extract_lane(words, 1));
}

/** A string of up to a vector takes no branch on its length, which would mispredict. */
function hashStrings(hashes: usize, end: usize, offset: usize, bytes: usize): void {
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  for (; hashes < end; hashes += 4, offset += 4) {
    let left = lengthAt(offset);
    let at = bytes + load<u32>(offset);
    let hash = <u64>left * GOLDEN_64;
    for (; left > 16; left -= 16, at += 16) hash = mixVector(hash, v128.load(at));
    mixOne(hashes, <u32>mixVector(hash, v128.and(v128.load(at), i8x16.gt_s(i8x16.splat(<i8>left), places))));
  }
}

/**
 * Stirs the visited column, whose `width` is 0 for strings, into the 32-bit hash of each row. With `packs`
 * it only sets the values beside those already there, and `mixPacked` must follow the last column.
 */
export function hashColumn(
  hashes: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  width: u32,
  packs: bool,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const source = sources + index * SOURCE_SIZE;
    const end = hashes + (rowsOf(sliceAt(slices, index)) << 2);
    const values = load<u32>(source, SOURCE_VALUES);
    if (width === 0) hashStrings(hashes, end, load<u32>(source, SOURCE_OFFSETS), values);
    else hashValues(hashes, end, values, width, packs);
    hashes = end;
  }
}

/** Every step of `mix` can be undone, so different packed keys get different hashes. */
export function mixPacked(hashes: usize, rows: u32): void {
  for (const end = hashes + (rows << 2); hashes < end; hashes += 16) {
    v128.store(hashes, mix(v128.load(hashes), i32x4.splat(0)));
  }
}

/** Tells the visited column's nulls from its zeros. Other rows hash the same with a bitmap and without. */
export function hashNulls(hashes: usize, slices: usize, sliceCount: u32, sources: usize, key: u32): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const rows = rowsOf(sliceAt(slices, index));
    const validity = load<u32>(sources + index * SOURCE_SIZE, SOURCE_VALIDITY);
    const firstBit = load<u32>(sources + index * SOURCE_SIZE, SOURCE_FIRST_BIT);
    for (let first: u32 = 0; validity !== 0 && first < rows; first += BITS_PER_LOAD) {
      let nulls = validBits(0, 0, rows - first) ^ validBits(validity, firstBit + first, rows - first);
      for (; nulls !== 0; nulls &= nulls - 1)
        mixOne(hashes + ((first + <u32>ctz(nulls)) << 2), NULL_MARK + key);
    }
    hashes += rows << 2;
  }
}

export function canonicalizeFloats(values: usize, count: u32, width: u32): void {
  for (const end = values + count * width; values < end; values += width) canonicalizeFloat(values, width);
}

export function compareRows(keys: usize, batchA: usize, rowA: u32, batchB: usize, rowB: u32): i32 {
  return compareByKeys(keys, batchA, rowA, batchB, rowB);
}

/** In sorted rows from `start` to `end`, the first that comes after the bound, or is not before it. */
export function searchRows(
  keys: usize,
  batch: usize,
  start: u32,
  end: u32,
  boundBatch: usize,
  boundRow: u32,
  passEqual: bool,
): u32 {
  const stopAt = <i32>passEqual;
  // Runs that hardly overlap are common, and their searches end here.
  if (start === end || compareByKeys(keys, batch, start, boundBatch, boundRow) >= stopAt) return start;
  start++;
  while (start < end) {
    const middle = (start + end) >> 1;
    if (compareByKeys(keys, batch, middle, boundBatch, boundRow) < stopAt) start = middle + 1;
    else end = middle;
  }
  return start;
}

/** Whether no slice starts with a row that comes before the last of the slice before it. */
export function slicesFollow(keys: usize, slices: usize, sliceCount: u32): bool {
  for (let index: u32 = 1; index < sliceCount; index++) {
    const before = sliceAt(slices, index - 1);
    const after = sliceAt(slices, index);
    const last = startOf(before) + rowsOf(before) - 1;
    if (compareByKeys(keys, batchOf(before), last, batchOf(after), startOf(after)) > 0) return false;
  }
  return true;
}

// Each of these gives the address after what it has walked over.

function walkElement(node: usize, at: usize): usize {
  return load<u8>(at) === ABSENT ? at + 1 : walkValue(node, at + 1);
}

function walkValue(node: usize, at: usize): usize {
  const kind = kindOf(node);
  if (kind < <u32>KIND_LIST) {
    const storage = storageOf(node);
    if (storage & FLOATING) canonicalizeFloat(at, storage & WIDTH_MASK);
    return at + (storage === BYTES ? COUNT_SIZE + load<u32>(at) : storage & WIDTH_MASK);
  }
  if (kind === KIND_UNION) return walkElement(childAt(node, load<u8>(at)), at + 1);
  let child = firstChild(node);
  if (kind === KIND_STRUCT) {
    for (let left = childCountOf(node); left > 0; left--, child = nextSibling(child))
      at = walkElement(child, at);
    return at;
  }
  let left = load<u32>(at);
  for (at += COUNT_SIZE; left > 0; left--) at = walkElement(child, at);
  return at;
}

/** Gives equal floats equal bits in the nested values from `start` to `end`, which lie end to end. */
export function canonicalizeNested(tree: usize, start: usize, end: usize): void {
  while (start < end) start = walkValue(tree, start);
}
