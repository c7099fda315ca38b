// The state of a variance is four columns: a count; an origin, which is one of the values; how far their mean
// lies from it; and the sum of their squared distances from that mean. Integers are subtracted from the origin
// before they become floats, so what large values have in common costs no digits.
import { F64, I32, I64, WIDTH_MASK } from "../layout/storage";
import { distanceFrom, originAt, setOrigin } from "../lib/aggregate/origins";
import { validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { batchOf, rowsOf, sliceAt, startOf } from "../lib/refs";

// @inline
function addTo(sum: usize, value: f64): void {
  store<f64>(sum, load<f64>(sum) + value);
}

// @inline
function measureValues(
  counts: usize,
  origins: usize,
  means: usize,
  distances: usize,
  groups: usize,
  slice: usize,
  column: u32,
  storage: u32,
): void {
  const validity = validityOf(batchOf(slice), column);
  const values = valuesOf(batchOf(slice), column);
  for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4, distances += 8) {
    if (!isValid(validity, row)) continue;
    const group = load<u32>(groups);
    const count = load<i64>(counts + (group << 3));
    const value = values + row * (storage & WIDTH_MASK);
    if (count === 0) setOrigin(originAt(origins, storage, group), storage, value);
    const distance = distanceFrom(originAt(origins, storage, group), storage, value);
    store<f64>(distances, distance);
    store<i64>(counts + (group << 3), count + 1);
    addTo(means + (group << 3), distance);
  }
}

/** A state stands for as many values as it counts, all at its mean. */
function measureStates(
  counts: usize,
  origins: usize,
  means: usize,
  distances: usize,
  groups: usize,
  slice: usize,
  column: u32,
  storage: u32,
): void {
  const theirCounts = valuesOf(batchOf(slice), column);
  const theirOrigins = valuesOf(batchOf(slice), column + 1);
  const theirMeans = valuesOf(batchOf(slice), column + 2);
  for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4, distances += 8) {
    const weight = load<i64>(theirCounts + (row << 3));
    if (weight === 0) continue;
    const group = load<u32>(groups);
    const count = load<i64>(counts + (group << 3));
    const value = originAt(theirOrigins, storage, row);
    if (count === 0) setOrigin(originAt(origins, storage, group), storage, value);
    const distance =
      distanceFrom(originAt(origins, storage, group), storage, value) + load<f64>(theirMeans + (row << 3));
    store<f64>(distances, distance);
    store<i64>(counts + (group << 3), count + weight);
    addTo(means + (group << 3), <f64>weight * distance);
  }
}

/**
 * The first pass, which also leaves each row's distance from its origin in `distances`. With `areStates`,
 * `column` is the first of four that hold states, and `storage` is that of their origins.
 */
export function findMeans(
  counts: usize,
  origins: usize,
  means: usize,
  groupCount: u32,
  distances: usize,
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
    if (areStates) measureStates(counts, origins, means, distances, groups, slice, column, storage);
    else if (storage === F64) measureValues(counts, origins, means, distances, groups, slice, column, F64);
    else if (storage === I64) measureValues(counts, origins, means, distances, groups, slice, column, I64);
    else if (storage === I32) measureValues(counts, origins, means, distances, groups, slice, column, I32);
    else measureValues(counts, origins, means, distances, groups, slice, column, storage);
    groups += rowsOf(slice) << 2;
    distances += rowsOf(slice) << 3;
  }
  for (let at: u32 = 0; at < groupCount << 3; at += 8) {
    store<f64>(means + at, load<f64>(means + at) / <f64>max<i64>(load<i64>(counts + at), 1));
  }
}

/** The second pass. */
export function addSquares(
  squares: usize,
  means: usize,
  distances: usize,
  slices: usize,
  sliceCount: u32,
  groups: usize,
  column: u32,
  areStates: bool,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const slice = sliceAt(slices, index);
    const validity = validityOf(batchOf(slice), column);
    const theirCounts = valuesOf(batchOf(slice), column);
    const theirSquares = areStates ? valuesOf(batchOf(slice), column + 3) : 0;
    for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4, distances += 8) {
      const at = load<u32>(groups) << 3;
      const off = load<f64>(distances) - load<f64>(means + at);
      if (!areStates) {
        if (isValid(validity, row)) addTo(squares + at, off * off);
      } else if (load<i64>(theirCounts + (row << 3)) > 0) {
        const weight = <f64>load<i64>(theirCounts + (row << 3));
        addTo(squares + at, load<f64>(theirSquares + (row << 3)) + weight * off * off);
      }
    }
  }
}
