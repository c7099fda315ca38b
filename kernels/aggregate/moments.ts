// The state of a variance is four columns: a count; an origin, which is one of the values; how far their mean
// lies from it; and the sum of their squared distances from that mean. Integers are subtracted from the origin
// before they become floats, so what large values have in common costs no digits.
import { F64, I32, I64, WIDTH_MASK } from "../layout/storage";
import { distanceFrom, originAt, setOrigin } from "../lib/aggregate/origins";
import { validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { batchOf, rowsOf, sliceAt, startOf } from "../lib/refs";

/** Welford's method, as Chan extends it to states. A state stands for as many values as it counts. */
// @inline
function addSlice(
  counts: usize,
  origins: usize,
  means: usize,
  squares: usize,
  groups: usize,
  slice: usize,
  column: u32,
  areStates: bool,
  storage: u32,
): void {
  const batch = batchOf(slice);
  const validity = validityOf(batch, column);
  const values = valuesOf(batch, column);
  for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
    const weight = areStates ? load<i64>(values + (row << 3)) : <i64>isValid(validity, row);
    if (weight === 0) continue;
    const at = load<u32>(groups) << 3;
    const origin = originAt(origins, storage, load<u32>(groups));
    const value = areStates
      ? originAt(valuesOf(batch, column + 1), storage, row)
      : values + row * (storage & WIDTH_MASK);
    const count = load<i64>(counts + at) + weight;
    if (count === weight) setOrigin(origin, storage, value);
    let distance = distanceFrom(origin, storage, value);
    let sum = load<f64>(squares + at);
    if (areStates) {
      distance += load<f64>(valuesOf(batch, column + 2) + (row << 3));
      sum += load<f64>(valuesOf(batch, column + 3) + (row << 3));
    }
    const off = distance - load<f64>(means + at);
    const part = <f64>weight / <f64>count;
    store<i64>(counts + at, count);
    store<f64>(means + at, load<f64>(means + at) + off * part);
    store<f64>(squares + at, sum + off * (<f64>(count - weight) * part) * off);
  }
}

/** With `areStates`, `column` is the first of four that hold states, and `storage` is that of their origins. */
export function addMoments(
  counts: usize,
  origins: usize,
  means: usize,
  squares: usize,
  slices: usize,
  sliceCount: u32,
  groups: usize,
  column: u32,
  areStates: bool,
  storage: u32,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const slice = sliceAt(slices, index);
    // The usual storages each get a loop of their own.
    if (areStates) addSlice(counts, origins, means, squares, groups, slice, column, true, storage);
    else if (storage === F64) addSlice(counts, origins, means, squares, groups, slice, column, false, F64);
    else if (storage === I64) addSlice(counts, origins, means, squares, groups, slice, column, false, I64);
    else if (storage === I32) addSlice(counts, origins, means, squares, groups, slice, column, false, I32);
    else addSlice(counts, origins, means, squares, groups, slice, column, false, storage);
    groups += rowsOf(slice) << 2;
  }
}
