// Keys that span few values need no hashing or comparing. Each is a digit of the number of the row's cell,
// in a table that has a cell for every combination.
import {
  SLICE_BATCH,
  SLICE_END,
  SLICE_SIZE,
  SLICE_START,
  SOURCE_FIRST_BIT,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
} from "../layout/slices";
import { isValid } from "../lib/bits";
import { evenLanes, loadNarrow, oddLanes } from "../lib/lanes";
import { batchOf, rowOfRef, rowsOf, sliceAt, startOf } from "../lib/refs";

const EMPTY: u32 = 0xffffffff;

/** The low 32 bits of four values of up to 8 bytes. */
// @inline
function loadLow(at: usize, width: u32): v128 {
  return width === 8 ? evenLanes(v128.load(at), v128.load(at, 16)) : loadNarrow(at, width);
}

/** How many values lie from the visited column's least, which goes to `toLeast`, to its greatest. 0 if over `most`. */
export function measureKeySpan(
  toLeast: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  width: u32,
  most: u32,
): u32 {
  let least = i32x4.splat(i32.MAX_VALUE);
  let greatest = i32x4.splat(i32.MIN_VALUE);
  let wide = i32x4.splat(0);
  let span: u32 = 0;
  for (let index: u32 = 0; index < sliceCount; index++) {
    let at = load<u32>(sources + index * SOURCE_SIZE, SOURCE_VALUES);
    for (let left = <i32>rowsOf(sliceAt(slices, index)); left > 0; left -= 4, at += width << 2) {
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
    span = <u32>i32x4.extract_lane(i32x4.sub(greatest, least), 0);
    if (span >= most || v128.any_true(wide)) return 0;
  }
  v128.store32_lane(toLeast, least, 0);
  return span + 1;
}

/** Appends the visited column to each row's cell number, and then a binary digit for its nulls, if asked. */
export function addKeyDigits(
  cells: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  width: u32,
  least: i32,
  span: u32,
  mayHoldNulls: bool,
): void {
  const leasts = i32x4.splat(least);
  const spans = i32x4.splat(span);
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const end = cells + (rowsOf(sliceAt(slices, index)) << 2);
    // The last vector runs over into the next slice's cells.
    const following = v128.load(end);
    for (let cell = cells, at = load<u32>(sources, SOURCE_VALUES); cell < end; cell += 16, at += width << 2) {
      v128.store(cell, i32x4.add(i32x4.mul(v128.load(cell), spans), i32x4.sub(loadLow(at, width), leasts)));
    }
    v128.store(end, following);
    for (let bit = load<u32>(sources, SOURCE_FIRST_BIT); mayHoldNulls && cells < end; cells += 4, bit++) {
      store<u32>(cells, (load<u32>(cells) << 1) | <u32>isValid(load<u32>(sources, SOURCE_VALIDITY), bit));
    }
    cells = end;
  }
}

/** Puts the ref of each cell's first row in the table, and writes those rows as slices. Gives their number. */
export function findFirstRows(
  table: usize,
  cellCount: u32,
  toSlices: usize,
  cellsEnd: usize,
  slices: usize,
  sliceCount: u32,
  rowBits: u32,
): u32 {
  memory.fill(table, 0xff, cellCount << 2);
  // Backwards, so that the first row is written last and nothing has to be tested.
  for (let index = sliceCount; index > 0; index--) {
    const first = (index - 1) << rowBits;
    for (let ref = first + rowsOf(sliceAt(slices, index - 1)); ref > first; ) {
      cellsEnd -= 4;
      store<u32>(table + (load<u32>(cellsEnd) << 2), --ref);
    }
  }
  let count: u32 = 0;
  for (const end = table + (cellCount << 2); table < end; table += 4) {
    const ref = load<u32>(table);
    if (ref === EMPTY) continue;
    const slice = sliceAt(slices, ref >> rowBits);
    const to = toSlices + count++ * SLICE_SIZE;
    store<u32>(to, batchOf(slice), SLICE_BATCH);
    store<u32>(to, startOf(slice) + rowOfRef(ref, rowBits), SLICE_START);
    store<u32>(to, load<u32>(to, SLICE_START) + 1, SLICE_END);
  }
  return count;
}

/** Gives the cells in use the group numbers in `places`, in turn, and moves their refs to `firstRefs`. */
export function numberCells(table: usize, cellCount: u32, places: usize, firstRefs: usize): void {
  for (const end = table + (cellCount << 2); table < end; table += 4) {
    if (load<u32>(table) === EMPTY) continue;
    store<u32>(firstRefs + (load<u32>(places) << 2), load<u32>(table));
    store<u32>(table, load<u32>(places));
    places += 4;
  }
}

/** Turns each row's cell number into the number of its group. */
export function lookUpCells(cells: usize, rows: u32, table: usize): void {
  for (const end = cells + (rows << 2); cells < end; cells += 4) {
    store<u32>(cells, load<u32>(table + (load<u32>(cells) << 2)));
  }
}
