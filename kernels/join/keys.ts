// A join gives out its keys as they were stored, so it hashes and compares floats without changing them.
import { ABSENT, COUNT_SIZE, KIND_LIST, KIND_STRUCT, KIND_UNION } from "../layout/nested";
import { BYTES, FLOATING, WIDTH_MASK } from "../layout/storage";
import { lengthAt, offsetsOf, valuesOf } from "../lib/batch";
import { getBit } from "../lib/bits";
import { areSameBytes } from "../lib/bytes";
import { orderedWord } from "../lib/key-order";
import { GOLDEN_64 } from "../lib/multipliers";
import { bytesOfRef, offsetOfRef, valueOfRef } from "../lib/refs";
import { childAt, childCountOf, firstChild, kindOf, nextSibling, storageOf } from "../lib/type-tree";
import { spareBits } from "../lib/words";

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
