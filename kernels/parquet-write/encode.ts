// Encodes the values of a Parquet column chunk: its bounds, its dictionary, and runs of levels and codes.

import {
  BOUND_KEPT_BYTES,
  BOUND_VALUE,
  BOUNDS_EMPTY,
  BOUNDS_GREATEST,
  BOUNDS_HAVE_NAN,
  BOUNDS_KNOWN,
  BOUNDS_LEAST,
  BOUNDS_STATE,
  DICTIONARY_BYTES,
  DICTIONARY_COUNT,
  DICTIONARY_ENTRIES,
  DICTIONARY_MOST_BYTES,
  DICTIONARY_MOST_COUNT,
  DICTIONARY_TABLE,
  ORDER_BYTES,
  ORDER_FLOAT,
  ORDER_SIGNED,
  ORDER_SIGNED_BYTES,
} from "../layout/parquet";
import { areSameBytes, compareBytes, copyWithSlack, GOLDEN_64, writeVarint } from "../lib/bytes";

// @inline
function keep(bound: usize, value: usize, length: u32): void {
  const kept = min<u32>(length, BOUND_KEPT_BYTES);
  store<u32>(bound, kept);
  memory.copy(bound + BOUND_VALUE, value, kept);
}

function widenNumbers<T extends number>(bounds: usize, at: usize, end: usize): void {
  let least = load<T>(bounds, BOUNDS_LEAST + BOUND_VALUE);
  let greatest = load<T>(bounds, BOUNDS_GREATEST + BOUND_VALUE);
  for (; at < end; at += sizeof<T>()) {
    const value = load<T>(at);
    if (isFloat<T>()) {
      if (Number.isNaN(<f64>value)) store<u32>(bounds, BOUNDS_HAVE_NAN, BOUNDS_STATE);
    }
    least = select<T>(value, least, value < least);
    greatest = select<T>(value, greatest, value > greatest);
  }
  store<T>(bounds, least, BOUNDS_LEAST + BOUND_VALUE);
  store<T>(bounds, greatest, BOUNDS_GREATEST + BOUND_VALUE);
}

// @inline
function compareWith(bound: usize, value: usize, length: u32, signBit: u32): i32 {
  const boundLength = load<u32>(bound);
  const first = <i32>(<u32>load<u8>(value) ^ signBit) - <i32>(<u32>load<u8>(bound, BOUND_VALUE) ^ signBit);
  if (first !== 0 && length !== 0 && boundLength !== 0) return first;
  return compareBytes(value, length, bound + BOUND_VALUE, boundLength);
}

function widenBytes(bounds: usize, at: usize, end: usize, width: u32, signBit: u32): void {
  while (at < end) {
    const length = width !== 0 ? width : load<u32>(at);
    if (width === 0) at += 4;
    if (compareWith(bounds + BOUNDS_LEAST, at, length, signBit) < 0) keep(bounds + BOUNDS_LEAST, at, length);
    if (compareWith(bounds + BOUNDS_GREATEST, at, length, signBit) > 0)
      keep(bounds + BOUNDS_GREATEST, at, length);
    at += length;
  }
}

/** Widens the bounds to hold the PLAIN values in `bytes` bytes. A boolean is still a byte here. */
export function parquetWidenBounds(bounds: usize, values: usize, bytes: u32, width: u32, order: u32): void {
  if (bytes === 0) return;
  if (load<u32>(bounds, BOUNDS_STATE) === BOUNDS_EMPTY) {
    const first = width !== 0 ? values : values + 4;
    const length = width !== 0 ? width : load<u32>(values);
    keep(bounds + BOUNDS_LEAST, first, length);
    keep(bounds + BOUNDS_GREATEST, first, length);
    store<u32>(bounds, BOUNDS_KNOWN, BOUNDS_STATE);
  }
  const end = values + bytes;
  if (order === ORDER_BYTES) widenBytes(bounds, values, end, width, 0);
  else if (order === ORDER_SIGNED_BYTES) widenBytes(bounds, values, end, width, 128);
  else if (width === 4) {
    if (order === ORDER_FLOAT) widenNumbers<f32>(bounds, values, end);
    else if (order === ORDER_SIGNED) widenNumbers<i32>(bounds, values, end);
    else widenNumbers<u32>(bounds, values, end);
  } else if (order === ORDER_FLOAT) widenNumbers<f64>(bounds, values, end);
  else if (order === ORDER_SIGNED) widenNumbers<i64>(bounds, values, end);
  else widenNumbers<u64>(bounds, values, end);
}

// @inline
function stir(hash: u64, word: u64): u64 {
  const product = (hash ^ word) * GOLDEN_64;
  return product ^ (product >> 32);
}

// @inline
function hashOf(value: usize, size: u32): u64 {
  let hash: u64 = 0;
  for (; size > 8; size -= 8) {
    hash = stir(hash, load<u64>(value));
    value += 8;
  }
  return stir(hash, load<u64>(value) << (<u64>(64 - 8 * size))) * GOLDEN_64;
}

/** A value up to this size is covered by three words, which overlap. So it takes no loop whose end must be guessed. */
const SHORT_BYTES: u32 = 24;

/** The first, middle or last word of a short value. */
// @inline
function wordOf(value: usize, size: u32, place: u32): u64 {
  const offset = ((max<u32>(size, 8) - 8) * place) >> 1;
  return load<u64>(value + offset) << (<u64>(64 - 8 * min<u32>(size, 8)));
}

/** `wordBytes` is a constant: the width where that is 4 or 8, and otherwise 0. */
// @inline
function encode(dictionary: usize, codes: usize, value: usize, count: u32, width: u32, wordBytes: u32): bool {
  const mostCount = load<u32>(dictionary, DICTIONARY_MOST_COUNT);
  const slots = <usize>load<u32>(dictionary, DICTIONARY_TABLE);
  const positions = slots + 4 * mostCount;
  const entries = dictionary + DICTIONARY_ENTRIES;
  const shift = <u64>(63 - ctz(mostCount));
  for (const end = codes + 2 * count; codes < end; codes += 2) {
    const size = wordBytes !== 0 ? wordBytes : width !== 0 ? width : 4 + load<u32>(value);
    const isShort = wordBytes === 0 && size <= SHORT_BYTES;
    const first = isShort ? wordOf(value, size, 0) : 0;
    const middle = isShort ? wordOf(value, size, 1) : 0;
    const last = isShort ? wordOf(value, size, 2) : 0;
    const hash = isShort ? stir(stir(stir(0, first), middle), last) * GOLDEN_64 : hashOf(value, size);
    let slot = <u32>(hash >> shift);
    // A slot holds its entry's code plus one.
    let held = <u32>load<u16>(slots + 2 * slot);
    while (held !== 0) {
      if (wordBytes === 4) {
        if (load<u32>(entries + 4 * (held - 1)) === load<u32>(value)) break;
      } else if (wordBytes === 8) {
        if (load<u64>(entries + 8 * (held - 1)) === load<u64>(value)) break;
      } else {
        const entry = entries + load<u32>(positions + 4 * (held - 1));
        if (isShort) {
          const ends = (wordOf(entry, size, 0) ^ first) | (wordOf(entry, size, 2) ^ last);
          if ((ends | (wordOf(entry, size, 1) ^ middle)) === 0) break;
        } else if (areSameBytes(entry, value, size)) break;
      }
      slot = (slot + 1) & (2 * mostCount - 1);
      held = load<u16>(slots + 2 * slot);
    }
    if (held === 0) {
      const bytes = load<u32>(dictionary, DICTIONARY_BYTES);
      held = load<u32>(dictionary, DICTIONARY_COUNT) + 1;
      if (held > mostCount || bytes + size > load<u32>(dictionary, DICTIONARY_MOST_BYTES)) return false;
      copyWithSlack(entries + bytes, value, size);
      if (wordBytes === 0) store<u32>(positions + 4 * (held - 1), bytes);
      store<u16>(slots + 2 * slot, held);
      store<u32>(dictionary, held, DICTIONARY_COUNT);
      store<u32>(dictionary, bytes + size, DICTIONARY_BYTES);
    }
    store<u16>(codes, held - 1);
    value += size;
  }
  return true;
}

/** Gives each PLAIN value its 16-bit code, and adds those that are new. False once the dictionary is full. */
export function parquetFindCodes(
  dictionary: usize,
  codes: usize,
  values: usize,
  count: u32,
  width: u32,
): bool {
  if (width === 4) return encode(dictionary, codes, values, count, width, 4);
  if (width === 8) return encode(dictionary, codes, values, count, width, 8);
  return encode(dictionary, codes, values, count, width, 0);
}

/**
 * Copies the entries of any length that the codes name, each once, and returns their bytes.
 *
 * @param seen a zero bit for each entry
 */
export function parquetListEntries(to: usize, dictionary: usize, codes: usize, count: u32, seen: usize): u32 {
  const positions =
    load<u32>(dictionary, DICTIONARY_TABLE) + 4 * load<u32>(dictionary, DICTIONARY_MOST_COUNT);
  let bytes: u32 = 0;
  for (const end = codes + 2 * count; codes < end; codes += 2) {
    const code = <u32>load<u16>(codes);
    const bits = <u32>load<u8>(seen + (code >> 3));
    if ((bits >> (code & 7)) & 1) continue;
    store<u8>(seen + (code >> 3), bits | (1 << (code & 7)));
    const entry = dictionary + DICTIONARY_ENTRIES + load<u32>(positions + 4 * code);
    copyWithSlack(to + bytes, entry, 4 + load<u32>(entry));
    bytes += 4 + load<u32>(entry);
  }
  return bytes;
}

const GROUP: u32 = 8;
/** A shorter run would cost more in headers than it saves. */
const LEAST_RUN_BITS: u32 = 64;

/** Closes the gaps between the four 16-bit values of a word. */
// @inline
function packFour(word: u64, bits: u64): u64 {
  const pairs = (word & 0x0000ffff0000ffff) | (((word >> 16) & 0x0000ffff0000ffff) << bits);
  return (pairs & 0xffffffff) | ((pairs >> 32) << (2 * bits));
}

function writePacked(to: usize, values: usize, count: u32, bits: u32): usize {
  if (count === 0) return to;
  const groups = (count + GROUP - 1) / GROUP;
  to = writeVarint(to, (groups << 1) | 1);
  const half = <u64>(4 * bits);
  for (const end = values + groups * 16; values < end; values += 16) {
    const high = packFour(load<u64>(values, 8), bits);
    store<u64>(to, packFour(load<u64>(values), bits) | (high << half));
    store<u64>(to, high >> (64 - half), 8);
    to += bits;
  }
  return to;
}

// @inline
function runLength(values: usize, most: u32): u32 {
  const first = v128.load16_splat(values);
  for (let length: u32 = 0; length < most; length += GROUP) {
    const differing = i16x8.bitmask(i16x8.ne(v128.load(values + 2 * length), first));
    if (differing !== 0) return min(length + ctz(differing), most);
  }
  return most;
}

/**
 * Writes 16-bit values of 1 to 15 bits in the RLE and bit-packing hybrid, and returns its length. That is at
 * most 16 bytes more than their packed groups of eight. Both buffers need `PAGE_SLACK`.
 */
export function parquetWriteRuns(to: usize, values: usize, count: u32, bits: u32): u32 {
  v128.store(values + 2 * count, i16x8.splat(0));
  let at = to;
  let written: u32 = 0;
  for (let next: u32 = 0; next < count; ) {
    const run = runLength(values + 2 * next, count - next);
    if (run < GROUP || run * bits < LEAST_RUN_BITS) {
      next += GROUP;
      continue;
    }
    at = writeVarint(writePacked(at, values + 2 * written, next - written, bits), run << 1);
    store<u16>(at, load<u16>(values + 2 * next));
    at += (bits + 7) >> 3;
    next += run;
    written = next;
  }
  return <u32>(writePacked(at, values + 2 * written, count - written, bits) - to);
}

/** Turns bytes of 0 or 1 into bits, in place. Needs `PAGE_SLACK`. */
export function parquetPackBooleans(values: usize, count: u32): void {
  v128.store(values + count, i8x16.splat(0));
  for (let done: u32 = 0; done < count; done += 16) {
    store<u16>(values + (done >> 3), i8x16.bitmask(i8x16.shl(v128.load(values + done), 7)));
  }
}
