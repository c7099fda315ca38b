// String and binary columns of a spill. Decoders trust their input, which has passed a checksum. Besides their plain
// forms they may be front-coded, dictionary-coded, or slots of a table in memory.

// Front coding. Strings as what they add to the one before: for each chunk, the lengths and the shared lengths.

import { CHUNK_BYTES, CHUNK_VALUES, SCRATCH_PLANES, SCRATCH_TEXT_LENGTH } from "../../layout/codecs";
import { lengthAt } from "../batch";
import { areSameBytes, commonPrefix, copyWithSlack, GOLDEN_64 } from "../bytes";
import { bytePlaces, differences, readIntegers, sumDeltas, takeDeltas, writeIntegers } from "./integers";
import { readText, textCursor, writeText } from "./text";

/** Keeps the shared lengths narrow, and the decoder's reads before a suffix inside the memory. */
const MAX_SHARED: u32 = 4095;
const SAMPLE_PAIRS: u32 = 24;
/** The bytes that rows must share on average to pay for the time, and for storing how many. */
const LEAST_SHARED: u32 = 3;

/** `offset` is that of the earlier string. Most strings take no branch that depends on their length. */
// @inline
function sharedWithNext(offset: usize, bytes: usize): u32 {
  const a = bytes + load<u32>(offset);
  const b = bytes + load<u32>(offset, 4);
  const limit = min(min(lengthAt(offset), lengthAt(offset + 4)), MAX_SHARED);
  const differing =
    differences(a, b) | (differences(a + 16, b + 16) << 16) | (differences(a + 32, b + 32) << 32);
  const shared = min(<u32>ctz(differing), limit);
  return shared > 48 ? 48 + commonPrefix(a + 48, b + 48, limit - 48) : shared;
}

function sharesPrefixes(offsets: usize, bytes: usize, rows: u32): bool {
  const pairs = min(SAMPLE_PAIRS, rows - 1);
  let shared: u32 = 0;
  for (let pair: u32 = 0; pair < pairs; pair++) {
    shared += sharedWithNext(offsets + ((pair * ((rows - 1) / pairs)) << 2), bytes);
  }
  return shared > pairs * LEAST_SHARED;
}

/** Leaves the suffixes at the text cursor. */
function writeSharedPrefixes(to: usize, offsets: usize, bytes: usize, rows: u32, scratch: usize): usize {
  const lengths = scratch + SCRATCH_PLANES;
  const shareds = lengths + CHUNK_BYTES;
  let suffix = textCursor(scratch);
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    for (let index: u32 = 0; index < count; index++) {
      const offset = offsets + ((first + index) << 2);
      const shared = offset === offsets ? 0 : sharedWithNext(offset - 4, bytes);
      const added = lengthAt(offset) - shared;
      store<u32>(shareds + (index << 2), shared);
      copyWithSlack(suffix, bytes + load<u32>(offset) + shared, added);
      suffix += added;
    }
    takeDeltas(lengths, offsets + (first << 2), count);
    to = writeIntegers(writeIntegers(to, lengths, count, scratch), shareds, count, scratch);
  }
  store<u32>(scratch, suffix - textCursor(scratch), SCRATCH_TEXT_LENGTH);
  return to;
}

/** Writes up to 48 bytes past the strings. */
function readSharedPrefixes(
  offsets: usize,
  bytes: usize,
  from: usize,
  rows: u32,
  suffix: usize,
  scratch: usize,
): void {
  const lengths = scratch + SCRATCH_PLANES;
  const shareds = lengths + CHUNK_BYTES;
  const places0 = bytePlaces(0, lengths);
  const places1 = bytePlaces(16, lengths);
  const places2 = bytePlaces(32, lengths);
  let previous = bytes;
  let at = bytes;
  store<u32>(offsets, 0);
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    from = readIntegers(shareds, readIntegers(lengths, from, count, scratch), count, scratch);
    for (let index: u32 = 0; index < count << 2; index += 4, offsets += 4) {
      const length = load<u32>(lengths + index);
      const shared = load<u32>(shareds + index);
      const own = suffix - shared;
      // Whole vectors, loaded from just where the last row stored them, need not wait for the cache.
      let done: u32 = 0;
      do {
        const edge = i8x16.splat(<i8>max(min(<i32>(shared - done), 48), 0));
        const a = v128.bitselect(
          v128.load(previous + done),
          v128.load(own + done),
          i8x16.gt_s(edge, places0),
        );
        const b = v128.bitselect(
          v128.load(previous + done, 16),
          v128.load(own + done, 16),
          i8x16.gt_s(edge, places1),
        );
        const c = v128.bitselect(
          v128.load(previous + done, 32),
          v128.load(own + done, 32),
          i8x16.gt_s(edge, places2),
        );
        v128.store(at + done, a);
        v128.store(at + done, b, 16);
        v128.store(at + done, c, 32);
        done += 48;
      } while (done < length);
      previous = at;
      at += length;
      suffix = own + length;
      store<u32>(offsets, at - bytes, 4);
    }
  }
}

// Strings with few distinct values: a code for each row, then the number of entries and their lengths.

/** The entries' lengths make one chunk. */
const MAX_ENTRIES: u32 = CHUNK_VALUES;
const SLOT_BITS: u32 = 11;
/** With this many entries and hardly a repeat, there will be too many. */
const TRIAL_ENTRIES: u32 = 96;

/** Strings up to this long are hashed and compared with no branch on their length, which would mispredict. */
const SHORT: u32 = 32;

/** `places` holds the numbers 0 to 15. */
// @inline
function hashOf(text: usize, length: u32, places: v128): u64 {
  const edge = <i32>min(length, SHORT);
  const first = v128.and(v128.load(text), i8x16.gt_s(i8x16.splat(<i8>edge), places));
  const second = v128.and(v128.load(text, 16), i8x16.gt_s(i8x16.splat(<i8>(edge - 16)), places));
  const folded = i32x4.add(i32x4.add(first, i32x4.shl(first, 5)), second);
  let hash = mix(mix(<u64>length, i64x2.extract_lane(folded, 0)), i64x2.extract_lane(folded, 1));
  for (let done = SHORT; done < length; done += 8) hash = mix(hash, load<u64>(text + min(done, length - 8)));
  return hash * GOLDEN_64;
}

// @inline
function mix(hash: u64, word: u64): u64 {
  return rotl((hash ^ word) * GOLDEN_64, 29);
}

// @inline
function areSame(a: usize, b: usize, length: u32): bool {
  if (length > SHORT) return areSameBytes(a, b, length);
  return ctz(<u32>differences(a, b) | ((<u32>differences(a + 16, b + 16)) << 16)) >= length;
}

/** Leaves the entries at the text cursor. Returns 0 if there are too many. */
function writeStringCodes(to: usize, offsets: usize, bytes: usize, rows: u32, scratch: usize): usize {
  const codes = scratch + SCRATCH_PLANES;
  const slots = codes + CHUNK_BYTES;
  const starts = slots + CHUNK_BYTES;
  const lengths = starts + CHUNK_BYTES;
  const limit = min(MAX_ENTRIES, rows >> 1);
  const places = bytePlaces(0, codes);
  memory.fill(slots, 0, 2 << SLOT_BITS);
  let textEnd = textCursor(scratch);
  let entries: u32 = 0;
  // Repeats of the newest entry do not count, since sorted strings have those however many there are.
  let repeats: u32 = 0;
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    for (let index: u32 = 0; index < count; index++, offsets += 4) {
      const text = bytes + load<u32>(offsets);
      const length = lengthAt(offsets);
      let slot = <u32>(hashOf(text, length, places) >> (64 - SLOT_BITS));
      let found = <u32>load<u16>(slots + (slot << 1));
      while (found !== 0) {
        const entry = (found - 1) << 2;
        if (load<u32>(lengths + entry) === length && areSame(load<u32>(starts + entry), text, length)) break;
        slot = (slot + 1) & ((1 << SLOT_BITS) - 1);
        found = load<u16>(slots + (slot << 1));
      }
      if (found === 0) {
        if (entries === limit || (entries === TRIAL_ENTRIES && repeats < 2)) return 0;
        store<u32>(starts + (entries << 2), text);
        store<u32>(lengths + (entries << 2), length);
        copyWithSlack(textEnd, text, length);
        textEnd += length;
        found = ++entries;
        store<u16>(slots + (slot << 1), found);
      }
      repeats += <u32>(found !== entries);
      store<u32>(codes + (index << 2), found - 1);
    }
    to = writeIntegers(to, codes, count, scratch);
  }
  store<u32>(scratch, textEnd - textCursor(scratch), SCRATCH_TEXT_LENGTH);
  store<u16>(to, entries);
  return writeIntegers(to + 2, lengths, entries, scratch);
}

function readStringCodes(
  offsets: usize,
  bytes: usize,
  from: usize,
  rows: u32,
  entryText: usize,
  scratch: usize,
): void {
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    from = readIntegers(offsets + (first << 2), from, min<u32>(CHUNK_VALUES, rows - first), scratch);
  }
  const entryOffsets = scratch + SCRATCH_PLANES;
  const entries = <u32>load<u16>(from);
  store<u32>(entryOffsets, 0);
  readIntegers(entryOffsets + 4, from + 2, entries, scratch);
  sumDeltas(entryOffsets + 4, entries, 0);

  let written: u32 = 0;
  for (const end = offsets + (rows << 2); offsets < end; offsets += 4) {
    const entry = entryOffsets + (load<u32>(offsets) << 2);
    const length = lengthAt(entry);
    store<u32>(offsets, written);
    copyWithSlack(bytes + written, entryText + load<u32>(entry), length);
    written += length;
  }
  store<u32>(offsets, written);
}

// The first byte names the form, and every form ends with its text.
const OFFSETS: u8 = 0;
const LENGTHS: u8 = 1;
const CODES: u8 = 2;
const PREFIXES: u8 = 3;

// The last two forms need their text first, so they begin with its place and its length.
const TEXT_POSITION = 1;
const TEXT_LENGTH = 5;
const REDUCED_HEADER_BYTES: u32 = 9;

/** Fewer rows cannot pay for a second list of integers. */
const LEAST_ROWS_TO_REDUCE: u32 = 16;

// @inline
function textLength(offsets: usize, rows: u32): u32 {
  return load<u32>(offsets + (rows << 2));
}

/** Returns the bytes written, besides those added to the text section. */
export function encodeStringsWithOffsets(
  to: usize,
  offsets: usize,
  bytes: usize,
  rows: u32,
  useNibbles: bool,
  scratch: usize,
): u32 {
  store<u8>(to, OFFSETS);
  memory.copy(to + 1, offsets + 4, rows << 2);
  return <u32>(writeText(to + 1 + (rows << 2), bytes, textLength(offsets, rows), useNibbles, scratch) - to);
}

/** Codes or shared prefixes. Returns 0 if neither suits the strings. */
function writeReduced(to: usize, offsets: usize, bytes: usize, rows: u32, scratch: usize): usize {
  if (rows < LEAST_ROWS_TO_REDUCE) return 0;
  store<u8>(to, CODES);
  const end = writeStringCodes(to + REDUCED_HEADER_BYTES, offsets, bytes, rows, scratch);
  if (end !== 0 || !sharesPrefixes(offsets, bytes, rows)) return end;
  store<u8>(to, PREFIXES);
  return writeSharedPrefixes(to + REDUCED_HEADER_BYTES, offsets, bytes, rows, scratch);
}

/** Returns the bytes written, besides those added to the text section. */
export function encodeStrings(
  to: usize,
  offsets: usize,
  bytes: usize,
  rows: u32,
  useNibbles: bool,
  scratch: usize,
): u32 {
  let at = writeReduced(to, offsets, bytes, rows, scratch);
  if (at !== 0) {
    const length = load<u32>(scratch, SCRATCH_TEXT_LENGTH);
    store<u32>(to, at - to, TEXT_POSITION);
    store<u32>(to, length, TEXT_LENGTH);
    return <u32>(writeText(at, textCursor(scratch), length, useNibbles, scratch) - to);
  }

  store<u8>(to, LENGTHS);
  at = to + 1;
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    takeDeltas(scratch + SCRATCH_PLANES, offsets + (first << 2), count);
    at = writeIntegers(at, scratch + SCRATCH_PLANES, count, scratch);
  }
  return <u32>(writeText(at, bytes, textLength(offsets, rows), useNibbles, scratch) - to);
}

/** Returns the bytes read. `spare` has room for the column's text. */
export function decodeStrings(
  offsets: usize,
  bytes: usize,
  from: usize,
  rows: u32,
  spare: usize,
  scratch: usize,
): u32 {
  const form = load<u8>(from);
  if (form === CODES || form === PREFIXES) {
    const end = readText(spare, from + load<u32>(from, TEXT_POSITION), load<u32>(from, TEXT_LENGTH), scratch);
    if (form === CODES) readStringCodes(offsets, bytes, from + REDUCED_HEADER_BYTES, rows, spare, scratch);
    else readSharedPrefixes(offsets, bytes, from + REDUCED_HEADER_BYTES, rows, spare, scratch);
    return <u32>(end - from);
  }

  let at = from + 1;
  store<u32>(offsets, 0);
  if (form === OFFSETS) {
    memory.copy(offsets + 4, at, rows << 2);
    at += rows << 2;
  } else {
    for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
      const count = min<u32>(CHUNK_VALUES, rows - first);
      const offset = offsets + (first << 2);
      at = readIntegers(offset + 4, at, count, scratch);
      sumDeltas(offset + 4, count, load<u32>(offset));
    }
  }
  return <u32>(readText(bytes, at, textLength(offsets, rows), scratch) - from);
}

// Long strings that come again and again, but too far apart for one batch's codes. They stay in a table in memory,
// which all of an operator's runs share, and a batch has only their slots. Several threads may add at once.

// A table is this header, the slots, a fingerprint for each slot, and the entries: a length and its text.
// A slot has the address of an entry, and never changes once it is filled.
const NEXT_ENTRY = 0;
const END = 4;
const SLOT_COUNT = 8;
/** For each column, by how many its misses outweigh its hits. A race on these costs only time. */
const DEBTS = 16;
const DEBT_COUNT: u32 = 64;
const SLOTS: u32 = DEBTS + 4 * DEBT_COUNT;

const BYTES_PER_SLOT: u32 = 64;
const MOST_PROBES: u32 = 8;
/** A shorter string saves too little. */
const LEAST_LENGTH: u32 = 32;
const MISSES_PER_HIT: i32 = 8;
const MOST_DEBT_PER_SLOT: u32 = 4;
/** A column that is deep in debt is still tried for one row in this many, since its values may change. */
const RETRY_ROWS: u32 = 64;

export function clearStringTable(table: usize, size: u32): void {
  const count = size / BYTES_PER_SLOT;
  memory.fill(table, 0, SLOTS + 6 * count);
  store<u32>(table, table + SLOTS + 6 * count, NEXT_ENTRY);
  store<u32>(table, table + size, END);
  store<u32>(table, count, SLOT_COUNT);
}

/** Gives 0 if the table is full. */
function addEntry(table: usize, text: usize, length: u32): usize {
  const bytes = length + 4;
  const entry = atomic.load<u32>(table, NEXT_ENTRY);
  if (bytes > load<u32>(table, END) - entry) return 0;
  if (atomic.cmpxchg<u32>(table, entry, entry + bytes, NEXT_ENTRY) !== entry) return 0;
  store<u32>(entry, length);
  memory.copy(entry + 4, text, length);
  return entry;
}

/** Its slot plus one, or 0. A string is added only when it is seen again, so unique ones take no room. */
function codeOf(table: usize, text: usize, length: u32, hash: u64): u32 {
  const count = load<u32>(table, SLOT_COUNT);
  const home = <u32>(((hash >> 32) * (count - MOST_PROBES)) >> 32);
  for (let slot = home; slot < home + MOST_PROBES; slot++) {
    const at = table + SLOTS + (slot << 2);
    const entry = atomic.load<u32>(at);
    if (entry !== 0) {
      if (load<u32>(entry) === length && areSameBytes(entry + 4, text, length)) return slot + 1;
      continue;
    }
    const seen = table + SLOTS + (count << 2) + (home << 1);
    const fingerprint = <u16>(hash >> 24) | 1;
    const added = load<u16>(seen) === fingerprint ? <u32>addEntry(table, text, length) : 0;
    store<u16>(seen, fingerprint);
    return added !== 0 && atomic.cmpxchg<u32>(at, 0, added) === 0 ? slot + 1 : 0;
  }
  return 0;
}

/**
 * Writes the size of the codes and a code for each row, and leaves the rows that have one empty. Returns 0,
 * with the strings as they were, if that would save too little.
 */
export function writeTableCodes(
  to: usize,
  table: usize,
  column: u32,
  offsets: usize,
  bytes: usize,
  rows: u32,
  scratch: usize,
): usize {
  const textBytes = load<u32>(offsets + (rows << 2));
  if (table === 0 || textBytes <= rows * (LEAST_LENGTH / 2)) return 0;
  const debtAt = table + DEBTS + ((column % DEBT_COUNT) << 2);
  let debt = load<i32>(debtAt);
  if (debt > <i32>(load<u32>(table, SLOT_COUNT) * MOST_DEBT_PER_SLOT)) {
    store<i32>(debtAt, debt - 1 - rows / RETRY_ROWS);
    return 0;
  }
  const codes = scratch + SCRATCH_PLANES;
  const places = bytePlaces(0, codes);
  let end = to + 4;
  let saved: u32 = 0;
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    for (let index: u32 = 0; index < count; index++) {
      const offset = offsets + ((first + index) << 2);
      const text = bytes + load<u32>(offset);
      const length = lengthAt(offset);
      const code = length < LEAST_LENGTH ? 0 : codeOf(table, text, length, hashOf(text, length, places));
      store<u32>(codes + (index << 2), code);
      saved += code === 0 ? 0 : length;
      debt += code === 0 ? 1 : -MISSES_PER_HIT;
    }
    end = writeIntegers(end, codes, count, scratch);
  }
  store<i32>(debtAt, max(debt, 0));
  if (saved < max(textBytes / 8, 2 * <u32>(end - to))) return 0;
  store<u32>(to, end - to);
  emptyCodedRows(to + 4, offsets, bytes, rows, scratch);
  return end;
}

function emptyCodedRows(from: usize, offsets: usize, bytes: usize, rows: u32, scratch: usize): void {
  const codes = scratch + SCRATCH_PLANES;
  let written: u32 = 0;
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    from = readIntegers(codes, from, count, scratch);
    for (let index: u32 = 0; index < count; index++, offsets += 4) {
      const length = load<u32>(codes + (index << 2)) === 0 ? lengthAt(offsets) : 0;
      if (length > 0) memory.copy(bytes + written, bytes + load<u32>(offsets), length);
      store<u32>(offsets, written);
      written += length;
    }
  }
  store<u32>(offsets, written);
}

/** Fills in the rows that `writeTableCodes` left empty. `spare` has room for the column's text. */
export function readTableCodes(
  offsets: usize,
  bytes: usize,
  from: usize,
  table: usize,
  rows: u32,
  spare: usize,
  scratch: usize,
): void {
  const codes = scratch + SCRATCH_PLANES;
  memory.copy(spare, bytes, load<u32>(offsets + (rows << 2)));
  let written: u32 = 0;
  from += 4;
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    from = readIntegers(codes, from, count, scratch);
    for (let index: u32 = 0; index < count; index++, offsets += 4) {
      const code = load<u32>(codes + (index << 2));
      const entry = code === 0 ? 0 : load<u32>(table + SLOTS + ((code - 1) << 2));
      const length = entry === 0 ? lengthAt(offsets) : load<u32>(entry);
      copyWithSlack(bytes + written, entry === 0 ? spare + load<u32>(offsets) : entry + 4, length);
      store<u32>(offsets, written);
      written += length;
    }
  }
  store<u32>(offsets, written);
}
