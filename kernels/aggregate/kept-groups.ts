// Groups that outlast the batches of their rows are kept as a batch of their own, with room to grow. Its first
// column is for hashes, and the keys follow. Rows come as one slice, and count from the start of that.

import {
  F64,
  I32,
  I64,
  KEY_COLUMN,
  KEY_COUNT,
  KEY_ENTRIES,
  KEY_SIZE,
  KEY_STORAGE,
  WIDTH_MASK,
} from "../layout/batch";
import { BY_WHOLE, SLOT_GROUP, SLOT_HASH } from "../layout/operators";
import { BITS_PER_LOAD, preference, validBits } from "../lib/aggregate";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { areSameBytes, clearBit, copyWithSlack, getBit, isValid, item, setBit, setItem } from "../lib/bytes";
import {
  claimGroup,
  enterGroup,
  fillSlot,
  homeSlot,
  MISSES_PER_WORD,
  missesAmong,
  nextSlot,
} from "../lib/group-table";
import { batchOf, compareFixed, rowsOf, startOf } from "../lib/key-order";

/** What this many rows touch stays in the first-level cache from one pass over them to the next. */
const ROWS_PER_PASS: u32 = 256;

// @inline
function copyValue(to: usize, from: usize, width: u32): void {
  if (width === 8) store<u64>(to, load<u64>(from));
  else if (width === 4) store<u32>(to, load<u32>(from));
  else if (width === 1) store<u8>(to, load<u8>(from));
  else if (width === 2) store<u16>(to, load<u16>(from));
  else v128.store(to, v128.load(from));
}

/** Gives the offset past it. */
// @inline
function appendString(toOffset: usize, toBytes: usize, written: u32, offset: usize, bytes: usize): u32 {
  const length = lengthAt(offset);
  copyWithSlack(toBytes + written, bytes + load<u32>(offset), length);
  store<u32>(toOffset, written + length, 4);
  return written + length;
}

const ROWS_PER_COPY: u32 = 16;

// @inline
function differsFrom(list: usize, first: v128): v128 {
  return v128.xor(v128.load(list), first);
}

/** Where nearly every row begins a group, most of the list is consecutive, and is copied a vector at a time. */
function copyListed<T>(to: usize, values: usize, list: usize, end: usize): void {
  const four = i32x4.splat(4);
  for (; list + (ROWS_PER_COPY << 2) <= end; list += ROWS_PER_COPY << 2, to += ROWS_PER_COPY * sizeof<T>()) {
    const first = load<u32>(list);
    const a = i32x4.add(i32x4.splat(first), i32x4(0, 1, 2, 3));
    const b = i32x4.add(a, four);
    const c = i32x4.add(b, four);
    const low = v128.or(differsFrom(list, a), differsFrom(list + 16, b));
    const high = v128.or(differsFrom(list + 32, c), differsFrom(list + 48, i32x4.add(c, four)));
    if (v128.any_true(v128.or(low, high))) copyEach<T>(to, values, list, list + (ROWS_PER_COPY << 2));
    else
      for (let at: u32 = 0; at < ROWS_PER_COPY * sizeof<T>(); at += 16)
        v128.store(to + at, v128.load(values + first * sizeof<T>() + at));
  }
  copyEach<T>(to, values, list, end);
}

// @inline
function copyEach<T>(to: usize, values: usize, list: usize, end: usize): void {
  for (; list < end; list += 4, to += sizeof<T>())
    store<T>(to, load<T>(values + load<u32>(list) * sizeof<T>()));
}

/** Copies a column of the listed rows to the groups from `first` up to `end`, which are valid until now. */
export function keepValues(
  kept: usize,
  place: u32,
  slice: usize,
  column: u32,
  width: u32,
  list: usize,
  first: u32,
  end: u32,
): void {
  const start = startOf(slice);
  const to = valuesOf(kept, place) + first * width;
  const values = valuesOf(batchOf(slice), column) + start * width;
  const listEnd = list + ((end - first) << 2);
  if (width === 8) copyListed<u64>(to, values, list, listEnd);
  else if (width === 4) copyListed<u32>(to, values, list, listEnd);
  else if (width === 1) copyListed<u8>(to, values, list, listEnd);
  else if (width === 2) copyListed<u16>(to, values, list, listEnd);
  else if (width === 16) copyListed<v128>(to, values, list, listEnd);
  else {
    const offsets = offsetsOf(batchOf(slice), column) + (start << 2);
    let offset = offsetsOf(kept, place) + (first << 2);
    for (let at = list, written = load<u32>(offset); at < listEnd; at += 4, offset += 4)
      written = appendString(offset, to, written, offsets + (load<u32>(at) << 2), values);
  }
  const validity = validityOf(batchOf(slice), column);
  for (let group = first; validity !== 0 && group < end; group++, list += 4)
    if (getBit(validity, start + load<u32>(list)) === 0) clearBit(validityOf(kept, place), group);
}

export function keepKeys(kept: usize, keys: usize, slice: usize, list: usize, first: u32, end: u32): void {
  for (let key: u32 = 0; key < load<u32>(keys, KEY_COUNT); key++) {
    const entry = keys + KEY_ENTRIES + key * KEY_SIZE;
    const width = load<u32>(entry, KEY_STORAGE) & WIDTH_MASK;
    keepValues(kept, key + 1, slice, load<u32>(entry, KEY_COLUMN), width, list, first, end);
  }
}

function valuesMatch<T>(kept: usize, values: usize, groups: usize, row: u32, end: u32): bool {
  let differences: u64 = 0;
  for (; row < end; row++) {
    const theirs = kept + item(groups, row) * sizeof<T>();
    const own = values + row * sizeof<T>();
    if (sizeof<T>() === 16) differences |= <u64>v128.any_true(v128.xor(v128.load(theirs), v128.load(own)));
    else differences |= <u64>(load<T>(theirs) ^ load<T>(own));
  }
  return differences === 0;
}

const MOST_BYTES_IN_PASSES: u32 = 48;

/** A bit for each of the first `length` bytes of two vectors that differs. */
// @inline
function differencesIn(a: usize, b: usize, length: u32): u32 {
  return ~(<u32>i8x16.bitmask(i8x16.eq(v128.load(a), v128.load(b)))) & ((1 << min<u32>(length, 16)) - 1);
}

/** In passes, since the loads of a short loop with no branch overlap. Most keys need only the first. */
function stringsMatch(
  keptOffsets: usize,
  kept: usize,
  offsets: usize,
  bytes: usize,
  groups: usize,
  first: u32,
  end: u32,
): bool {
  let differences: u32 = 0;
  let longest: u32 = 0;
  for (let row = first; row < end; row++) {
    const theirs = keptOffsets + (item(groups, row) << 2);
    const length = lengthAt(offsets + (row << 2));
    differences |=
      (lengthAt(theirs) ^ length) |
      differencesIn(kept + load<u32>(theirs), bytes + item(offsets, row), length);
    longest = max(longest, length);
  }
  // A shorter string has its last vector compared again.
  for (
    let done: u32 = 16;
    done < longest && longest <= MOST_BYTES_IN_PASSES && differences === 0;
    done += 16
  ) {
    for (let row = first; row < end; row++) {
      const length = lengthAt(offsets + (row << 2));
      const from = min(done, max<u32>(length, 16) - 16);
      differences |= differencesIn(
        kept + item(keptOffsets, item(groups, row)) + from,
        bytes + item(offsets, row) + from,
        length,
      );
    }
  }
  for (let row = first; longest > MOST_BYTES_IN_PASSES && differences === 0 && row < end; row++) {
    const theirs = kept + item(keptOffsets, item(groups, row));
    differences = <u32>!areSameBytes(bytes + item(offsets, row), theirs, lengthAt(offsets + (row << 2)));
  }
  return differences === 0;
}

function nullsMatch(kept: usize, validity: usize, start: u32, groups: usize, row: u32, end: u32): bool {
  let differences: u64 = 0;
  while (row < end) {
    let own = validBits(validity, start + row, end - row);
    for (const stop = min(end, row + BITS_PER_LOAD); row < stop; row++, own >>= 1)
      differences |= own ^ getBit(kept, item(groups, row));
  }
  return (differences & 1) === 0;
}

/** Whether all the rows from `row` up to `end` have the keys of their groups. */
function keysMatch(kept: usize, keys: usize, slice: usize, groups: usize, row: u32, end: u32): bool {
  const batch = batchOf(slice);
  const start = startOf(slice);
  let match = true;
  for (let key: u32 = 0; match && key < load<u32>(keys, KEY_COUNT); key++) {
    const column = load<u32>(keys + key * KEY_SIZE, KEY_ENTRIES + KEY_COLUMN);
    const width = load<u32>(keys + key * KEY_SIZE, KEY_ENTRIES + KEY_STORAGE) & WIDTH_MASK;
    const theirs = valuesOf(kept, key + 1);
    const values = valuesOf(batch, column) + start * width;
    const offsets = offsetsOf(batch, column) + (start << 2);
    if (width === 8) match = valuesMatch<u64>(theirs, values, groups, row, end);
    else if (width === 4) match = valuesMatch<u32>(theirs, values, groups, row, end);
    else if (width === 1) match = valuesMatch<u8>(theirs, values, groups, row, end);
    else if (width === 2) match = valuesMatch<u16>(theirs, values, groups, row, end);
    else if (width === 16) match = valuesMatch<v128>(theirs, values, groups, row, end);
    else match = stringsMatch(offsetsOf(kept, key + 1), theirs, offsets, values, groups, row, end);
    const keptValidity = validityOf(kept, key + 1);
    if (match && keptValidity !== 0)
      match = nullsMatch(keptValidity, validityOf(batch, column), start, groups, row, end);
  }
  return match;
}

/**
 * Numbers each row's group, lists the rows that begin one and keeps their keys, and gives the new number of groups.
 * Rows are matched by their hashes, and their keys are then checked a column at a time, unless `areHashesKeys`.
 */
export function lookUpHashes(
  slots: usize,
  slotCount: u32,
  hashes: usize,
  groups: usize,
  count: u32,
  newRows: usize,
  kept: usize,
  keys: usize,
  slice: usize,
  areHashesKeys: bool,
): u32 {
  for (let first: u32 = 0, rows = rowsOf(slice); first < rows; first += ROWS_PER_PASS) {
    const end = min(rows, first + ROWS_PER_PASS);
    // With no branch between them, these loads overlap. Most rows find their group in its home slot.
    for (let row = first; row < end; row++) {
      const slot = load<u64>(homeSlot(slots, slotCount, item(hashes, row)));
      setItem(groups, row, (<u32>slot & (0 - <u32>(<u32>(slot >> 32) === item(hashes, row)))) - 1);
    }
    const before = count;
    for (let some = first; some < end; some += MISSES_PER_WORD) {
      for (let misses = missesAmong(groups, some, end); misses !== 0; misses &= misses - 1) {
        const row = some + ctz(misses);
        const hash = item(hashes, row);
        let slot = homeSlot(slots, slotCount, hash);
        while (<u32>(load<u32>(slot, SLOT_GROUP) !== 0) & <u32>(load<u32>(slot, SLOT_HASH) !== hash))
          slot = nextSlot(slots, slotCount, slot);
        setItem(newRows, count - before, row);
        count = claimGroup(slot + SLOT_GROUP, groups, row, count);
        store<u32>(slot, hash, SLOT_HASH);
      }
    }
    if (count > before) keepKeys(kept, keys, slice, newRows, before, count);
    newRows += (count - before) << 2;
    if (areHashesKeys || count - before === end - first || keysMatch(kept, keys, slice, groups, first, end))
      continue;

    for (let row = first; row < end; row++) {
      if (keysMatch(kept, keys, slice, groups, row, row + 1)) continue;
      const hash = item(hashes, row);
      let slot = homeSlot(slots, slotCount, hash);
      for (; load<u32>(slot, SLOT_GROUP) !== 0; slot = nextSlot(slots, slotCount, slot)) {
        setItem(groups, row, load<u32>(slot, SLOT_GROUP) - 1);
        if (load<u32>(slot, SLOT_HASH) === hash && keysMatch(kept, keys, slice, groups, row, row + 1)) break;
      }
      if (load<u32>(slot, SLOT_GROUP) !== 0) continue;
      fillSlot(slot, hash, count);
      store<u32>(newRows, row);
      keepKeys(kept, keys, slice, newRows, count, count + 1);
      newRows += 4;
      setItem(groups, row, count++);
    }
  }
  return count;
}

/** Gives slots to groups that all differ, from number `first` on. */
export function enterHashes(slots: usize, slotCount: u32, hashes: usize, rows: u32, first: u32): void {
  for (let row: u32 = 0; row < rows; row++) enterGroup(slots, slotCount, item(hashes, row), first + row);
}

/** How many rows are in the groups from `first` up to `end`. */
export function countRowsInGroups(groups: usize, rows: u32, first: u32, end: u32): u32 {
  const firsts = i32x4.splat(first);
  const spans = i32x4.splat(end - first);
  let beyond = i32x4.splat(0);
  for (let at: u32 = 0; at < (rows & ~3) << 2; at += 16)
    beyond = i32x4.sub(beyond, i32x4.ge_u(i32x4.sub(v128.load(groups + at), firsts), spans));
  beyond = i32x4.add(beyond, i32x4.shuffle(beyond, beyond, 2, 3, 0, 1));
  let count = (rows & ~3) - i32x4.extract_lane(beyond, 0) - i32x4.extract_lane(beyond, 1);
  for (let row = rows & ~3; row < rows; row++) count += <u32>(item(groups, row) - first < end - first);
  return count;
}

const FEW_GROUPS: u32 = 256;

// @inline
function improve(
  bests: usize,
  bestValidity: usize,
  slice: usize,
  column: u32,
  groups: usize,
  direction: i32,
  storage: u32,
  areFew: bool,
): void {
  const width = storage & WIDTH_MASK;
  const values = valuesOf(batchOf(slice), column);
  const validity = validityOf(batchOf(slice), column);
  const start = startOf(slice);
  for (let first: u32 = 0, rows = rowsOf(slice); first < rows; first += BITS_PER_LOAD) {
    for (let bits = validBits(validity, start + first, rows - first); bits !== 0; bits &= bits - 1) {
      const row = first + <u32>ctz(bits);
      const group = item(groups, row);
      const value = values + (start + row) * width;
      const best = bests + group * width;
      if (bestValidity !== 0 && getBit(bestValidity, group) === 0) {
        setBit(bestValidity, group);
        copyValue(best, value, width);
      } else if (areFew) {
        if (compareFixed(storage, value, best) * direction > 0) copyValue(best, value, width);
      } else {
        copyValue(
          best,
          select<usize>(value, best, compareFixed(storage, value, best) * direction > 0),
          width,
        );
      }
    }
  }
}

/** As `pickRows`, for values of a fixed width, which it keeps. Each group starts with that of its first row. */
export function keepBestValues(
  kept: usize,
  place: u32,
  slice: usize,
  column: u32,
  groups: usize,
  direction: i32,
  storage: u32,
  count: u32,
): void {
  // Few groups seldom improve, and without a branch each row would wait for the store of the one before.
  const areFew = count <= FEW_GROUPS;
  const bests = valuesOf(kept, place);
  const validity = validityOf(kept, place);
  // The usual storages each get a loop of their own.
  if (storage === I64) improve(bests, validity, slice, column, groups, direction, I64, areFew);
  else if (storage === I32) improve(bests, validity, slice, column, groups, direction, I32, areFew);
  else if (storage === F64) improve(bests, validity, slice, column, groups, direction, F64, areFew);
  else improve(bests, validity, slice, column, groups, direction, storage, areFew);
}

const ROWS_PER_FETCH: u32 = 64;
/** Only keeps the loads of `fetchPicks` from being optimized away. */
let fetched: u32 = 0;

/** Brings the groups' strings into the cache. With no branch between them, these loads overlap. */
// @inline
function fetchPicks(bytes: usize, offsets: usize, picked: usize, groups: usize, rows: u32): void {
  let sum = fetched;
  for (let row: u32 = 0; row < rows; row++) {
    const best = item(picked, item(groups, row));
    sum += <u32>load<u8>(bytes + item(offsets, best)) + <u32>load<u8>(bytes + item(offsets, best + 1));
  }
  fetched = sum;
}

/** Writes nothing past the end, and is quicker than `memory.copy` for a few dozen bytes. */
// @inline
function overwrite(to: usize, from: usize, length: u32): void {
  if (length < 8) {
    for (let done: u32 = 0; done < length; done++) store<u8>(to + done, load<u8>(from + done));
    return;
  }
  for (let done: u32 = 0; done < length - 8; done += 8) store<u64>(to + done, load<u64>(from + done));
  store<u64>(to + length - 8, load<u64>(from + length - 8));
}

/**
 * The same for strings. A better one is appended to the `count` that are kept, of which the first is a null, and
 * its group's item of `picked` then names it. Gives the new count. It takes the last one's place if it fills that,
 * or if it is a struct that fits, since only members are read of those.
 */
export function keepBestStrings(
  kept: usize,
  place: u32,
  slice: usize,
  column: u32,
  groups: usize,
  direction: i32,
  by: i32,
  picked: usize,
  count: u32,
): u32 {
  const bytes = valuesOf(batchOf(slice), column);
  const offsets = offsetsOf(batchOf(slice), column);
  const validity = validityOf(batchOf(slice), column);
  const keptBytes = valuesOf(kept, place);
  const keptOffsets = offsetsOf(kept, place);
  for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
    if ((row - startOf(slice)) % ROWS_PER_FETCH === 0)
      fetchPicks(keptBytes, keptOffsets, picked, groups, min(end - row, ROWS_PER_FETCH));
    const best = item(picked, load<u32>(groups));
    if (!isValid(validity, row) || (best !== 0 && direction === 0)) continue;
    const offset = offsets + (row << 2);
    const value = bytes + load<u32>(offset);
    const length = lengthAt(offset);
    if (best !== 0) {
      const old = keptBytes + item(keptOffsets, best);
      const room = lengthAt(keptOffsets + (best << 2));
      if (preference(value, length, old, room, direction, by) <= 0) continue;
      if (by === BY_WHOLE ? length === room : length <= room) {
        overwrite(old, value, length);
        continue;
      }
    }
    appendString(keptOffsets + (count << 2), keptBytes, item(keptOffsets, count), offset, bytes);
    setItem(picked, load<u32>(groups), count++);
  }
  return count;
}
