// `min`, `max` and `anyValue` pick a row of the visited column for each group. `groups` has an item per row.
import { SOURCE_FIRST_BIT, SOURCE_SIZE, SOURCE_VALIDITY, SOURCE_VALUES } from "../layout/slices";
import { F64, I32, I64, WIDTH_MASK } from "../layout/storage";
import { preferenceOfRefs } from "../lib/aggregate/ranks";
import { isValid } from "../lib/bits";
import { orderedWord } from "../lib/key-order";
import { isValidRef, rowsOf, sliceAt } from "../lib/refs";

/**
 * Improves on the row picked for each group. Any value beats a null; beyond that, a `direction` of 1
 * prefers the greater, -1 the lesser, and 0 neither. The state is a ref, so strings need no room.
 */
export function pickRows(
  picked: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  rowBits: u32,
  storage: u32,
  direction: i32,
  by: i32,
  mayHoldNulls: bool,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const end = groups + (rowsOf(sliceAt(slices, index)) << 2);
    for (let ref = index << rowBits; groups < end; groups += 4, ref++) {
      if (mayHoldNulls && !isValidRef(sources, rowBits, ref)) continue;
      const pick = picked + (load<u32>(groups) << 2);
      const best = load<u32>(pick);
      const isBetter =
        (mayHoldNulls && !isValidRef(sources, rowBits, best)) ||
        (direction !== 0 && preferenceOfRefs(sources, rowBits, storage, ref, best, direction, by) > 0);
      store<u32>(pick, isBetter ? ref : best);
    }
  }
}

// @inline
function rankSlice(
  picked: usize,
  bests: usize,
  source: usize,
  groups: usize,
  rows: u32,
  firstRef: u32,
  flip: u64,
  storage: u32,
): void {
  const values = load<u32>(source, SOURCE_VALUES);
  for (let row: u32 = 0; row < rows; row++) {
    const group = load<u32>(groups + (row << 2));
    const rank = orderedWord(storage, values + row * (storage & WIDTH_MASK)) ^ flip;
    const best = load<u64>(bests + (group << 3));
    if (rank <= best && best !== 0) continue;
    if (!isValid(load<u32>(source, SOURCE_VALIDITY), load<u32>(source, SOURCE_FIRST_BIT) + row)) continue;
    store<u64>(bests + (group << 3), rank);
    store<u32>(picked + (group << 2), firstRef + row);
  }
}

/** The same for the extremes of values of up to 8 bytes. `bests`, zero at first, ranks each group's pick. */
export function pickExtremes(
  picked: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  rowBits: u32,
  storage: u32,
  direction: i32,
  bests: usize,
): void {
  const flip = <u64>(<i64>direction >> 1);
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const rows = rowsOf(sliceAt(slices, index));
    const first = index << rowBits;
    // The usual storages each get a loop of their own.
    if (storage === I64) rankSlice(picked, bests, sources, groups, rows, first, flip, I64);
    else if (storage === I32) rankSlice(picked, bests, sources, groups, rows, first, flip, I32);
    else if (storage === F64) rankSlice(picked, bests, sources, groups, rows, first, flip, F64);
    else rankSlice(picked, bests, sources, groups, rows, first, flip, storage);
    groups += rows << 2;
  }
}
