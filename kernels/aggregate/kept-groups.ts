// Groups that outlast the batches of their rows are kept as a batch of their own, with room to grow. Its first
// column is for hashes, and the keys follow. Rows come as one slice, and count from the start of that.
import { SLOT_GROUP, SLOT_HASH } from "../layout/groups";
import { KEY_COLUMN, KEY_COUNT, KEY_ENTRIES, KEY_SIZE, KEY_STORAGE } from "../layout/keys";
import { F64, I32, I64, WIDTH_MASK } from "../layout/storage";
import {
  enterGroup,
  fillSlot,
  findSlot,
  homeSlot,
  item,
  nextSlot,
  ROWS_PER_STEP,
  setItem,
  warmSlots,
} from "../lib/aggregate/group-table";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { clearBit, getBit, isValid, setBit } from "../lib/bits";
import { areSameBytes, compareBytes, copyWithSlack } from "../lib/bytes";
import { compareFixed } from "../lib/key-order";
import { batchOf, rowsOf, startOf } from "../lib/refs";

/** Marks the group number of a row whose keys differ from that group's. */
const COLLIDED: u32 = 1 << 31;
/** The slots of fewer groups stay in the cache. */
const LEAST_GROUPS_TO_WARM: u32 = 16384;

// @inline
function copyValue(to: usize, from: usize, width: u32): void {
  if (width === 8) store<u64>(to, load<u64>(from));
  else if (width === 4) store<u32>(to, load<u32>(from));
  else if (width === 1) store<u8>(to, load<u8>(from));
  else if (width === 2) store<u16>(to, load<u16>(from));
  else v128.store(to, v128.load(from));
}

// @inline
function appendString(toOffset: usize, toBytes: usize, offset: usize, bytes: usize): void {
  copyWithSlack(toBytes + load<u32>(toOffset), bytes + load<u32>(offset), lengthAt(offset));
  store<u32>(toOffset, load<u32>(toOffset) + lengthAt(offset), 4);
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
  const to = valuesOf(kept, place);
  const toOffsets = offsetsOf(kept, place);
  const values = valuesOf(batchOf(slice), column);
  const offsets = offsetsOf(batchOf(slice), column);
  const validity = validityOf(batchOf(slice), column);
  for (let group = first; group < end; group++, list += 4) {
    const row = start + load<u32>(list);
    if (width === 0) appendString(toOffsets + (group << 2), to, offsets + (row << 2), values);
    else copyValue(to + group * width, values + row * width, width);
    if (!isValid(validity, row)) clearBit(validityOf(kept, place), group);
  }
}

// @inline
function differ(a: usize, b: usize, width: u32): bool {
  if (width === 16) return v128.any_true(v128.xor(v128.load(a), v128.load(b)));
  return (load<u64>(a) ^ load<u64>(b)) << (<u64>(64 - (width << 3))) !== 0;
}

/** Marks the rows from `row` up to `end` that differ from their group in one key. Says whether there are any. */
function checkKey(kept: usize, keys: usize, key: u32, slice: usize, groups: usize, row: u32, end: u32): bool {
  const column = load<u32>(keys + key * KEY_SIZE, KEY_ENTRIES + KEY_COLUMN);
  const width = load<u32>(keys + key * KEY_SIZE, KEY_ENTRIES + KEY_STORAGE) & WIDTH_MASK;
  const start = startOf(slice);
  const values = valuesOf(batchOf(slice), column) + start * width;
  const offsets = offsetsOf(batchOf(slice), column) + (start << 2);
  const validity = validityOf(batchOf(slice), column);
  const keptValues = valuesOf(kept, key + 1);
  const keptOffsets = offsetsOf(kept, key + 1);
  const keptValidity = validityOf(kept, key + 1);
  let hasMarked = false;
  for (; row < end; row++) {
    const group = item(groups, row) & ~COLLIDED;
    const length = width === 0 ? lengthAt(offsets + (row << 2)) : 0;
    const valuesDiffer =
      width === 0
        ? length !== lengthAt(keptOffsets + (group << 2)) ||
          !areSameBytes(values + item(offsets, row), keptValues + item(keptOffsets, group), length)
        : differ(values + row * width, keptValues + group * width, width);
    if (
      valuesDiffer ||
      (keptValidity !== 0 && isValid(validity, start + row) !== isValid(keptValidity, group))
    ) {
      setItem(groups, row, group | COLLIDED);
      hasMarked = true;
    }
  }
  return hasMarked;
}

function checkKeys(kept: usize, keys: usize, slice: usize, groups: usize, row: u32, end: u32): bool {
  let hasMarked = false;
  for (let key: u32 = 0; key < load<u32>(keys, KEY_COUNT); key++)
    if (checkKey(kept, keys, key, slice, groups, row, end)) hasMarked = true;
  return hasMarked;
}

export function keepKeys(kept: usize, keys: usize, slice: usize, list: usize, first: u32, end: u32): void {
  for (let key: u32 = 0; key < load<u32>(keys, KEY_COUNT); key++) {
    const entry = keys + KEY_ENTRIES + key * KEY_SIZE;
    const width = load<u32>(entry, KEY_STORAGE) & WIDTH_MASK;
    keepValues(kept, key + 1, slice, load<u32>(entry, KEY_COLUMN), width, list, first, end);
  }
}

/** Numbers each row's group by its hash alone, lists the rows that begin one, and gives the new number of groups. */
export function lookUpHashes(
  slots: usize,
  slotCount: u32,
  hashes: usize,
  groups: usize,
  rows: u32,
  count: u32,
  newRows: usize,
): u32 {
  for (let row: u32 = 0; row < rows; ) {
    const end = min(rows, row + ROWS_PER_STEP);
    if (count >= LEAST_GROUPS_TO_WARM) setItem(groups, row, warmSlots(slots, slotCount, hashes, row, end));
    for (; row < end; row++) {
      const hash = item(hashes, row);
      const slot = findSlot(slots, slotCount, hash);
      const found = load<u32>(slot, SLOT_GROUP);
      if (found !== 0) {
        setItem(groups, row, found - 1);
      } else {
        fillSlot(slot, hash, count);
        store<u32>(newRows, row);
        newRows += 4;
        setItem(groups, row, count++);
      }
    }
  }
  return count;
}

/** Goes on from `lookUpHashes` and `keepKeys`, for the few rows whose hashes merely collided with their group's. */
export function settleKeptGroups(
  slots: usize,
  slotCount: u32,
  hashes: usize,
  groups: usize,
  count: u32,
  newRows: usize,
  kept: usize,
  keys: usize,
  slice: usize,
): u32 {
  const rows = rowsOf(slice);
  if (!checkKeys(kept, keys, slice, groups, 0, rows)) return count;
  for (let row: u32 = 0; row < rows; row++) {
    if ((item(groups, row) & COLLIDED) === 0) continue;
    const hash = item(hashes, row);
    let slot = homeSlot(slots, slotCount, hash);
    for (; load<u32>(slot, SLOT_GROUP) !== 0; slot = nextSlot(slots, slotCount, slot)) {
      setItem(groups, row, load<u32>(slot, SLOT_GROUP) - 1);
      if (load<u32>(slot, SLOT_HASH) === hash && !checkKeys(kept, keys, slice, groups, row, row + 1)) break;
    }
    if (load<u32>(slot, SLOT_GROUP) !== 0) continue;
    fillSlot(slot, hash, count);
    store<u32>(newRows, row);
    keepKeys(kept, keys, slice, newRows, count, count + 1);
    newRows += 4;
    setItem(groups, row, count++);
  }
  return count;
}

/** Gives slots to groups that all differ, from number `first` on. */
export function enterHashes(slots: usize, slotCount: u32, hashes: usize, rows: u32, first: u32): void {
  for (let row: u32 = 0; row < rows; row++) enterGroup(slots, slotCount, item(hashes, row), first + row);
}

/** How many rows are in the groups from `first` up to `end`. */
export function countRowsInGroups(groups: usize, rows: u32, first: u32, end: u32): u32 {
  let count: u32 = 0;
  for (let row: u32 = 0; row < rows; row++) count += <u32>(item(groups, row) - first < end - first);
  return count;
}

// @inline
function improve(
  bests: usize,
  bestValidity: usize,
  slice: usize,
  column: u32,
  groups: usize,
  direction: i32,
  storage: u32,
): void {
  const width = storage & WIDTH_MASK;
  const values = valuesOf(batchOf(slice), column);
  const validity = validityOf(batchOf(slice), column);
  for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
    if (!isValid(validity, row)) continue;
    const group = load<u32>(groups);
    const value = values + row * width;
    const best = bests + group * width;
    if (bestValidity !== 0 && getBit(bestValidity, group) === 0) {
      setBit(bestValidity, group);
      copyValue(best, value, width);
    } else {
      copyValue(best, select<usize>(value, best, compareFixed(storage, value, best) * direction > 0), width);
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
): void {
  const bests = valuesOf(kept, place);
  const validity = validityOf(kept, place);
  // The usual storages each get a loop of their own.
  if (storage === I64) improve(bests, validity, slice, column, groups, direction, I64);
  else if (storage === I32) improve(bests, validity, slice, column, groups, direction, I32);
  else if (storage === F64) improve(bests, validity, slice, column, groups, direction, F64);
  else improve(bests, validity, slice, column, groups, direction, storage);
}

/**
 * The same for strings. A better one is appended to the `count` that are kept, of which the first is a null, and
 * its group's item of `picked` then names it. Gives the new count.
 */
export function keepBestStrings(
  kept: usize,
  place: u32,
  slice: usize,
  column: u32,
  groups: usize,
  direction: i32,
  picked: usize,
  count: u32,
): u32 {
  const bytes = valuesOf(batchOf(slice), column);
  const offsets = offsetsOf(batchOf(slice), column);
  const validity = validityOf(batchOf(slice), column);
  const keptBytes = valuesOf(kept, place);
  const keptOffsets = offsetsOf(kept, place);
  for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
    const best = item(picked, load<u32>(groups));
    if (!isValid(validity, row) || (best !== 0 && direction === 0)) continue;
    const offset = offsets + (row << 2);
    const bestOffset = keptOffsets + (best << 2);
    const order = compareBytes(
      bytes + load<u32>(offset),
      lengthAt(offset),
      keptBytes + load<u32>(bestOffset),
      lengthAt(bestOffset),
    );
    if (best !== 0 && order * direction <= 0) continue;
    appendString(keptOffsets + (count << 2), keptBytes, offset, bytes);
    setItem(picked, load<u32>(groups), count++);
  }
  return count;
}
