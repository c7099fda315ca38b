// Long strings that come again and again, but too far apart for one batch's codes. They stay in a table in memory,
// which all of an operator's runs share, and a batch has only their slots. Several threads may add at once.

import { CHUNK_VALUES, SCRATCH_PLANES } from "../../layout/spill";
import { lengthAt } from "../batch";
import { areSameBytes, copyWithSlack } from "../bytes";
import { readIntegers, writeIntegers } from "./integers";
import { hashOf } from "./string-codes";
import { bytePlaces } from "./vectors";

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
