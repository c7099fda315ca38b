// Finds each row's group: by hash and then a check of the keys, or directly where the keys span few values.

import { searchRows } from "../batches/keys";
import { ENTRY_SIZE, SLOT_GROUP, SLOT_HASH, SLOT_SIZE, SLOTS_PER_GROUP } from "../layout/operators";
import { lengthAt, validityOf, valuesOf } from "../lib/batch";
import { areSameBytes, evenLanes, isValid, item, loadNarrow, oddLanes, setItem } from "../lib/bytes";
import {
  addGroup,
  claimGroup,
  compareRefs,
  fillSlot,
  GroupHashTable,
  hashOfGroup,
  homeSlot,
  MISSES_PER_WORD,
  missesAmong,
  NUMBER_BITS,
  nextSlot,
  resize,
} from "../lib/group-table";
import {
  batchOf,
  bytesOfRef,
  compareByKeys,
  isValidRef,
  offsetOfRef,
  rowsOf,
  sliceAt,
  startOf,
  valueOfRef,
} from "../lib/key-order";
import { endOfEqual, sortEntries, startOfEqual } from "../lib/sort";

// Matches rows into groups by their hashes alone.

/** Fits the first-level cache, and is all that a column of few values ever needs. */
const FIRST_SLOTS: u32 = 2048;
/** The slots of this many rows are warmed together, and the table must have room for them all. */
const ROWS_PER_STEP: u32 = 64;

/** Also writes the ref of each row. The arrays have a vector to spare. */
export function setUpGroups(
  address: usize,
  slices: usize,
  sliceCount: u32,
  rowBits: u32,
  keys: usize,
  refs: usize,
  groups: usize,
  matches: usize,
  firstRefs: usize,
  entries: usize,
  slots: usize,
): void {
  let rows: u32 = 0;
  for (let index: u32 = 0; index < sliceCount; index++) {
    let at = refs + (rows << 2);
    rows += rowsOf(sliceAt(slices, index));
    let next = i32x4.add(i32x4.splat(index << rowBits), i32x4(0, 1, 2, 3));
    for (; at < refs + (rows << 2); at += 16, next = i32x4.add(next, i32x4.splat(4))) v128.store(at, next);
  }
  const table = changetype<GroupHashTable>(address);
  table.slices = slices;
  table.rowBits = rowBits;
  table.keys = keys;
  table.rows = rows;
  table.refs = refs;
  table.groups = groups;
  table.matches = matches;
  table.matchCount = 0;
  table.firstRefs = firstRefs;
  table.entries = entries;
  table.groupCount = 0;
  table.slots = slots;
}

/**
 * The first slot from a hash's home on that is empty or holds it. Four slots are compared at once, since
 * whether the first will do is a branch that no processor can predict.
 */
// @inline
function findSlot(slots: usize, slotCount: u32, hash: u32): usize {
  let slot = homeSlot(slots, slotCount, hash);
  // What follows the table could look like an empty slot, so a search near its end goes one at a time.
  if (slot + 4 * SLOT_SIZE <= slots + slotCount * SLOT_SIZE) {
    const low = v128.load(slot);
    const high = v128.load(slot, 16);
    const empty = i32x4.eq(evenLanes(low, high), i32x4.splat(0));
    const ends = i32x4.bitmask(v128.or(empty, i32x4.eq(oddLanes(low, high), i32x4.splat(hash))));
    if (ends !== 0) return slot + ctz(ends) * SLOT_SIZE;
  }
  while (load<u32>(slot, SLOT_GROUP) !== 0 && load<u32>(slot, SLOT_HASH) !== hash)
    slot = nextSlot(slots, slotCount, slot);
  return slot;
}

/**
 * Brings the home slots of the rows up to `end` into the cache. WebAssembly cannot prefetch, but these loads
 * overlap, where each of a match waits for the store before it.
 */
// @inline
function warmSlots(table: GroupHashTable, row: u32, end: u32): void {
  const groups = table.groups;
  const slots = table.slots;
  const slotCount = table.slotCount;
  let sum: u32 = 0;
  for (; row < end; row++) sum += load<u32>(homeSlot(slots, slotCount, item(groups, row)));
  table.unused = sum;
}

/** Matches rows from `row` on while a step of them cannot overfill the table, and gives the row that it stopped at. */
function matchUntilFull(table: GroupHashTable, row: u32): u32 {
  const rows = table.rows;
  const groups = table.groups;
  const slots = table.slots;
  const slotCount = table.slotCount;
  const matches = table.matches;
  const entries = table.entries;
  const firstRefs = table.firstRefs;
  const refs = table.refs;
  let groupCount = table.groupCount;
  while (row < rows) {
    const end = min(rows, row + ROWS_PER_STEP);
    if ((groupCount + end - row) * SLOTS_PER_GROUP > slotCount) break;
    if (slotCount > FIRST_SLOTS) warmSlots(table, row, end);
    for (; row < end; row++) {
      const hash = item(groups, row);
      const slot = findSlot(slots, slotCount, hash);
      const found = load<u32>(slot, SLOT_GROUP);
      if (found !== 0) {
        setItem(groups, row, found - 1);
        setItem(matches, row - groupCount, row);
      } else {
        fillSlot(slot, hash, groupCount);
        addGroup(entries, firstRefs, groupCount, hash, item(refs, row));
        setItem(groups, row, groupCount++);
      }
    }
  }
  table.groupCount = groupCount;
  return row;
}

/** Turns each row's hash into a group number, and gives how many rows joined an earlier one. */
export function matchHashes(address: usize): u32 {
  const table = changetype<GroupHashTable>(address);
  resize(table, FIRST_SLOTS);
  for (let row = matchUntilFull(table, 0); row < table.rows; row = matchUntilFull(table, row)) {
    // As large as the groups so far suggest for all the rows, with a quarter to spare.
    const expected = (<u64>table.slotCount * <u64>table.rows) / <u64>row;
    resize(table, max<u64>(expected + (expected >> 2), 2 * <u64>table.slotCount));
  }
  table.matchCount = table.rows - table.groupCount;
  return table.matchCount;
}

// Checks the keys of rows that were matched by hash, a column at a time. The few rows whose hashes merely
// collided are then matched again, by their keys.

/** Marks a row in the list of matches whose keys differ from those of its group. */
const COLLIDED: u32 = 1 << 31;

// @inline
function sameValues(sources: usize, rowBits: u32, width: u32, a: u32, b: u32): bool {
  if (width === 0) {
    const offsetA = offsetOfRef(sources, rowBits, a);
    const offsetB = offsetOfRef(sources, rowBits, b);
    const length = lengthAt(offsetA);
    if (length !== lengthAt(offsetB)) return false;
    const bytesA = bytesOfRef(sources, rowBits, a, offsetA);
    return areSameBytes(bytesA, bytesOfRef(sources, rowBits, b, offsetB), length);
  }
  const valueA = valueOfRef(sources, rowBits, a, width);
  const valueB = valueOfRef(sources, rowBits, b, width);
  if (width === 16) return !v128.any_true(v128.xor(v128.load(valueA), v128.load(valueB)));
  return (load<u64>(valueA) ^ load<u64>(valueB)) << (<u64>(64 - (width << 3))) === 0;
}

function checkValues(table: GroupHashTable, sources: usize, width: u32, mayHoldNulls: bool): void {
  const rowBits = table.rowBits;
  const refs = table.refs;
  const groups = table.groups;
  const firstRefs = table.firstRefs;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    const row = load<u32>(match) & ~COLLIDED;
    const ref = item(refs, row);
    const first = item(firstRefs, item(groups, row));
    const nullsDiffer =
      mayHoldNulls && isValidRef(sources, rowBits, ref) !== isValidRef(sources, rowBits, first);
    if (nullsDiffer || !sameValues(sources, rowBits, width, ref, first)) store<u32>(match, row | COLLIDED);
  }
}

/** As `checkValues`, for the commonest keys: words without nulls. */
function checkWords<T>(table: GroupHashTable, sources: usize): void {
  const rowBits = table.rowBits;
  const refs = table.refs;
  const groups = table.groups;
  const firstRefs = table.firstRefs;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    const row = load<u32>(match) & ~COLLIDED;
    const own = load<T>(valueOfRef(sources, rowBits, item(refs, row), sizeof<T>()));
    const first = load<T>(valueOfRef(sources, rowBits, item(firstRefs, item(groups, row)), sizeof<T>()));
    if (own !== first) store<u32>(match, row | COLLIDED);
  }
}

/** Marks the matches that differ from their group's first row in the visited column. */
export function checkMatches(address: usize, sources: usize, width: u32, mayHoldNulls: bool): void {
  const table = changetype<GroupHashTable>(address);
  if (mayHoldNulls || width === 0 || width === 2 || width === 16)
    checkValues(table, sources, width, mayHoldNulls);
  else if (width === 8) checkWords<u64>(table, sources);
  else if (width === 4) checkWords<u32>(table, sources);
  else checkWords<u8>(table, sources);
}

/** Gives the marked rows their true groups, and returns the number of groups. */
export function settleCollisions(address: usize): u32 {
  const table = changetype<GroupHashTable>(address);
  const slots = table.slots;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    if ((load<u32>(match) & COLLIDED) === 0) continue;
    if (table.groupCount * SLOTS_PER_GROUP >= table.slotCount) resize(table, 2 * <u64>table.slotCount);
    const row = load<u32>(match) & ~COLLIDED;
    const ref = item(table.refs, row);
    const hash = hashOfGroup(table.entries, item(table.groups, row));
    let slot = homeSlot(slots, table.slotCount, hash);
    for (; load<u32>(slot, SLOT_GROUP) !== 0; slot = nextSlot(slots, table.slotCount, slot)) {
      const sameHash = load<u32>(slot, SLOT_HASH) === hash;
      if (sameHash && compareRefs(table, ref, item(table.firstRefs, load<u32>(slot, SLOT_GROUP) - 1)) === 0)
        break;
    }
    if (load<u32>(slot, SLOT_GROUP) === 0) {
      fillSlot(slot, hash, table.groupCount);
      addGroup(table.entries, table.firstRefs, table.groupCount++, hash, ref);
    }
    setItem(table.groups, row, load<u32>(slot, SLOT_GROUP) - 1);
  }
  return table.groupCount;
}

// Runs in the order of their keys may hardly overlap. Their groups are then found by merging, a stretch of one
// slice at a time.

/** What is left of a slice. A queue of them has the one with the least row last. */
const CURSOR_BATCH = 0;
const CURSOR_ROW = 4;
const CURSOR_END = 8;
/** The row's number among those of all the slices. */
const CURSOR_NUMBER = 12;
const CURSOR_SIZE = 16;

function enqueue(keys: usize, queue: usize, last: usize, batch: u32, row: u32, end: u32, number: u32): void {
  for (let high = last; queue < high; ) {
    const middle = queue + ((high - queue) / CURSOR_SIZE / 2) * CURSOR_SIZE;
    if (compareByKeys(keys, load<u32>(middle, CURSOR_BATCH), load<u32>(middle, CURSOR_ROW), batch, row) > 0)
      queue = middle + CURSOR_SIZE;
    else high = middle;
  }
  for (; last > queue; last -= CURSOR_SIZE) v128.store(last, v128.load(last - CURSOR_SIZE));
  v128.store(queue, i32x4(batch, row, end, number));
}

/**
 * Numbers the groups in the order of the keys, in which each slice has its rows, all different. Gives their count,
 * or 0 if that takes more than `mostStretches`.
 */
export function mergeStretches(address: usize, sliceCount: u32, mostStretches: u32): u32 {
  const table = changetype<GroupHashTable>(address);
  const keys = table.keys;
  const groups = table.groups;
  const firstRefs = table.firstRefs;
  const refs = table.refs;
  const queue = table.slots;
  let top = queue - CURSOR_SIZE;
  for (let index: u32 = 0, number: u32 = 0; index < sliceCount; index++) {
    const slice = sliceAt(table.slices, index);
    top += CURSOR_SIZE;
    enqueue(keys, queue, top, <u32>batchOf(slice), startOf(slice), startOf(slice) + rowsOf(slice), number);
    number += rowsOf(slice);
  }

  let count: u32 = 0;
  for (let lastBatch: u32 = 0, lastRow: u32 = 0; top >= queue; ) {
    if (mostStretches-- === 0) return 0;
    const batch = load<u32>(top, CURSOR_BATCH);
    const end = load<u32>(top, CURSOR_END);
    const next = top - CURSOR_SIZE;
    let row = load<u32>(top, CURSOR_ROW);
    let number = load<u32>(top, CURSOR_NUMBER);
    const stop =
      top === queue
        ? end
        : searchRows(
            keys,
            batch,
            row + 1,
            end,
            load<u32>(next, CURSOR_BATCH),
            load<u32>(next, CURSOR_ROW),
            false,
          );
    if (count > 0 && compareByKeys(keys, lastBatch, lastRow, batch, row) === 0) {
      setItem(groups, number++, count - 1);
      row++;
    }
    for (; row < stop; row++, number++) {
      setItem(groups, number, count);
      setItem(firstRefs, count++, item(refs, number));
    }
    lastBatch = batch;
    lastRow = stop - 1;
    if (stop === end) top = next;
    else enqueue(keys, queue, top, batch, stop, end, number);
  }
  return count;
}

// Puts a table's groups in the order of a run.

const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;

/** Without a list of first refs, each row is a group. */
// @inline
function firstRefOfEntry(table: GroupHashTable, entry: u64): u32 {
  const group = <u32>entry & NUMBER_MASK;
  return table.firstRefs === 0 ? group : item(table.firstRefs, group);
}

/** An insertion sort, since groups with one hash are rarely more than two. */
function sortByKeys(table: GroupHashTable, start: usize, end: usize): void {
  for (let next = start + ENTRY_SIZE; next < end; next += ENTRY_SIZE) {
    const entry = load<u64>(next);
    let at = next;
    for (; at > start; at -= ENTRY_SIZE) {
      const before = load<u64>(at - ENTRY_SIZE);
      if (compareRefs(table, firstRefOfEntry(table, before), firstRefOfEntry(table, entry)) < 0) break;
      store<u64>(at, before);
    }
    store<u64>(at, entry);
  }
}

/**
 * Orders the groups by hash and then by keys, and writes their hashes and first refs in that order. With
 * `renumber`, the rows' group numbers follow. The slots are used up as working space.
 */
export function orderGroups(
  address: usize,
  counts: usize,
  toHashes: usize,
  toRefs: usize,
  renumber: bool,
): void {
  const table = changetype<GroupHashTable>(address);
  const entries = table.entries;
  const groupCount = table.groupCount;
  const end = entries + groupCount * ENTRY_SIZE;
  sortEntries(entries, table.slots, groupCount, NUMBER_BITS, counts);
  for (let start = startOfEqual(entries, end, NUMBER_BITS); start < end; ) {
    const stop = endOfEqual(start, end, NUMBER_BITS);
    sortByKeys(table, start, stop);
    start = startOfEqual(stop, end, NUMBER_BITS);
  }

  const places = table.slots;
  for (let place: u32 = 0; place < groupCount; place++) {
    const entry = load<u64>(entries + place * ENTRY_SIZE);
    setItem(toHashes, place, <u32>(entry >> NUMBER_BITS));
    setItem(toRefs, place, firstRefOfEntry(table, entry));
    if (renumber) setItem(places, <u32>entry & NUMBER_MASK, place);
  }
  if (!renumber) return;
  for (let at = table.groups, stop = at + (table.rows << 2); at < stop; at += 4) {
    store<u32>(at, item(places, load<u32>(at)));
  }
}

/** The same for the rows of one slice, which all differ. `hashes` is ordered in place, and has room for `toRefs`. */
export function orderDistinctRows(
  address: usize,
  counts: usize,
  slice: usize,
  keys: usize,
  entries: usize,
  hashes: usize,
  toRefs: usize,
): void {
  const table = changetype<GroupHashTable>(address);
  const rows = rowsOf(slice);
  for (let row: u32 = 0; row < rows; row++)
    store<u64>(entries + row * ENTRY_SIZE, ((<u64>item(hashes, row)) << NUMBER_BITS) | <u64>row);
  table.slices = slice;
  table.rowBits = NUMBER_BITS;
  table.keys = keys;
  table.firstRefs = 0;
  table.entries = entries;
  table.groupCount = rows;
  table.slots = hashes;
  orderGroups(address, counts, hashes, toRefs, false);
}

// Keys that span few values need no hashing or comparing. Each is a digit of the number of the row's cell,
// in a table that has a cell for every combination.

/** The low 32 bits of four values of up to 8 bytes. */
// @inline
function loadLow(at: usize, width: u32): v128 {
  return width === 8 ? evenLanes(v128.load(at), v128.load(at, 16)) : loadNarrow(at, width);
}

// @inline
function measure(to: usize, at: usize, rows: i32, width: u32): bool {
  let least = i32x4.splat(i32.MAX_VALUE);
  let greatest = i32x4.splat(i32.MIN_VALUE);
  let wide = i32x4.splat(0);
  for (let left = rows; left > 0; left -= 4, at += width << 2) {
    let low = loadLow(at, width);
    let high = i32x4.splat(0);
    if (width === 8) high = v128.xor(oddLanes(v128.load(at), v128.load(at, 16)), i32x4.shr_s(low, 31));
    if (left < 4) {
      const isRow = i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(left));
      low = v128.bitselect(low, i32x4.shuffle(low, low, 0, 0, 0, 0), isRow);
      high = v128.and(high, isRow);
    }
    least = i32x4.min_s(least, low);
    greatest = i32x4.max_s(greatest, low);
    wide = v128.or(wide, high);
  }
  least = i32x4.min_s(least, i32x4.shuffle(least, least, 2, 3, 0, 1));
  least = i32x4.min_s(least, i32x4.shuffle(least, least, 1, 0, 3, 2));
  greatest = i32x4.max_s(greatest, i32x4.shuffle(greatest, greatest, 2, 3, 0, 1));
  greatest = i32x4.max_s(greatest, i32x4.shuffle(greatest, greatest, 1, 0, 3, 2));
  v128.store32_lane(to, least, 0);
  v128.store32_lane(to + 4, greatest, 0);
  return !v128.any_true(wide);
}

/** Writes a column's least and greatest value, each in 32 bits with a sign. False if they do not fit those. */
export function measureKey(to: usize, slice: usize, column: u32, width: u32): bool {
  const values = valuesOf(batchOf(slice), column) + startOf(slice) * width;
  if (width === 1) return measure(to, values, rowsOf(slice), 1);
  return width === 8 ? measure(to, values, rowsOf(slice), 8) : measure(to, values, rowsOf(slice), width);
}

// @inline
function addDigits(cell: usize, end: usize, at: usize, width: u32, least: i32, span: u32): void {
  const leasts = i32x4.splat(least);
  const spans = i32x4.splat(span);
  for (; cell < end; cell += 16, at += width << 2)
    v128.store(cell, i32x4.add(i32x4.mul(v128.load(cell), spans), i32x4.sub(loadLow(at, width), leasts)));
}

/** Appends a column to each row's cell number, and then a binary digit for its nulls, if asked. */
export function addKeyDigits(
  cells: usize,
  slice: usize,
  column: u32,
  width: u32,
  least: i32,
  span: u32,
  hasNulls: bool,
): void {
  const end = cells + (rowsOf(slice) << 2);
  const values = valuesOf(batchOf(slice), column) + startOf(slice) * width;
  if (width === 1) addDigits(cells, end, values, 1, least, span);
  else if (width === 8) addDigits(cells, end, values, 8, least, span);
  else addDigits(cells, end, values, width, least, span);
  const validity = validityOf(batchOf(slice), column);
  for (let bit = startOf(slice); hasNulls && cells < end; cells += 4, bit++)
    store<u32>(cells, (load<u32>(cells) << 1) | <u32>isValid(validity, bit));
}

/** A bit for each of a word's rows, but the first, that has the cell of the row before. */
// @inline
function repeatsAmong(cells: usize): u32 {
  let repeats: u32 = 0;
  for (let at: u32 = 0; at < MISSES_PER_WORD; at += 4, cells += 16)
    repeats |= (<u32>i32x4.bitmask(i32x4.eq(v128.load(cells), v128.load(cells, 4)))) << at;
  return repeats << 1;
}

/**
 * Numbers each row's group, lists the rows that begin one, and gives the new number of groups.
 * A cell of the table holds its group's number plus one.
 */
export function lookUpCells(
  table: usize,
  cells: usize,
  groups: usize,
  rows: u32,
  count: u32,
  newRows: usize,
): u32 {
  // With no branch between them, these loads overlap.
  for (let row: u32 = 0; row < rows; row++) setItem(groups, row, item(table, item(cells, row)) - 1);
  const first = count;
  for (let some: u32 = 0; some < rows; some += MISSES_PER_WORD) {
    const misses = missesAmong(groups, some, rows);
    if (misses === 0) continue;
    // A row that repeats the one before would have to wait for its store.
    const repeats = misses & repeatsAmong(cells + (some << 2));
    for (let left = misses ^ repeats; left !== 0; left &= left - 1) {
      const row = some + ctz(left);
      setItem(newRows, count - first, row);
      count = claimGroup(table + (item(cells, row) << 2), groups, row, count);
    }
    for (let left = repeats; left !== 0; left &= left - 1)
      setItem(groups, some + ctz(left), item(table, item(cells, some + ctz(left))) - 1);
  }
  return count;
}
