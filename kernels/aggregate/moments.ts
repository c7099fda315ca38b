// The state of a variance is four columns: a count; an origin, which is one of the values; how far their mean
// lies from it; and the sum of their squared distances from that mean. Integers are subtracted from the origin
// before they become floats, so what large values have in common costs no digits. Higher moments add the sums of
// the third and fourth powers of those distances.
import { F64, I32, I64, WIDTH_MASK } from "../layout/batch";
import { distanceFrom, floatAt, originAt, setOrigin } from "../lib/aggregate";
import { offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bytes";
import { batchOf, rowsOf, sliceAt, startOf } from "../lib/key-order";

// @inline
function floatIn(batch: usize, column: u32, row: u32): f64 {
  return load<f64>(valuesOf(batch, column) + (row << 3));
}

// @inline
function increase(at: usize, by: f64): void {
  store<f64>(at, load<f64>(at) + by);
}

/** Welford's method, as Chan extends it to states and Pébay to higher powers. A state stands for as many values as it counts. */
// @inline
function addSlice(
  counts: usize,
  origins: usize,
  means: usize,
  squares: usize,
  cubes: usize,
  fourths: usize,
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
    if (areStates) distance += floatIn(batch, column + 2, row);
    const off = distance - load<f64>(means + at);
    const part = <f64>weight / <f64>count;
    const added = off * (<f64>(count - weight) * part) * off;
    const oldSquares = load<f64>(squares + at);
    const newSquares = areStates ? floatIn(batch, column + 3, row) : 0;
    if (cubes !== 0) {
      const rest = <f64>(count - weight) / <f64>count;
      const oldCubes = load<f64>(cubes + at);
      const newCubes = areStates ? floatIn(batch, column + 4, row) : 0;
      const ofSquares =
        added * (1 - 3 * rest * part) + 6 * (rest * rest * newSquares + part * part * oldSquares);
      const moreFourths = off * (off * ofSquares + 4 * (rest * newCubes - part * oldCubes));
      const moreCubes = off * (added * (rest - part) + 3 * (rest * newSquares - part * oldSquares));
      increase(fourths + at, (areStates ? floatIn(batch, column + 5, row) : 0) + moreFourths);
      increase(cubes + at, newCubes + moreCubes);
    }
    store<i64>(counts + at, count);
    increase(means + at, off * part);
    store<f64>(squares + at, oldSquares + newSquares + added);
  }
}

/** With `areStates`, `column` is the first that holds states, and `storage` is that of their origins. `cubes` may be 0. */
export function addMoments(
  counts: usize,
  origins: usize,
  means: usize,
  squares: usize,
  cubes: usize,
  fourths: usize,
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
    if (areStates || cubes !== 0)
      addSlice(counts, origins, means, squares, cubes, fourths, groups, slice, column, areStates, storage);
    else if (storage === F64)
      addSlice(counts, origins, means, squares, 0, 0, groups, slice, column, false, F64);
    else if (storage === I64)
      addSlice(counts, origins, means, squares, 0, 0, groups, slice, column, false, I64);
    else if (storage === I32)
      addSlice(counts, origins, means, squares, 0, 0, groups, slice, column, false, I32);
    else addSlice(counts, origins, means, squares, 0, 0, groups, slice, column, false, storage);
    groups += rowsOf(slice) << 2;
  }
}

/** A member's origin, mean and squares, and its plain sum. */
const MEMBER_STATES: u32 = 4;

/**
 * Adds one member of a pair, and gives how far it lies from the old mean.
 *
 * @param states the addresses of its arrays
 * @param value the number, or with `areStates` the column of `batch` at which its states begin
 */
// @inline
function addMember(
  states: usize,
  group: u32,
  batch: usize,
  row: u32,
  value: usize,
  part: f64,
  share: f64,
  areStates: bool,
  storage: u32,
): f64 {
  const origin = originAt(load<u32>(states), storage, group);
  const number = areStates ? originAt(valuesOf(batch, <u32>value), storage, row) : value;
  if (share === 0) setOrigin(origin, storage, number);
  const mean = load<u32>(states, 4) + (group << 3);
  const off =
    distanceFrom(origin, storage, number) +
    (areStates ? floatIn(batch, <u32>value + 1, row) : 0) -
    load<f64>(mean);
  increase(mean, off * part);
  increase(
    load<u32>(states, 8) + (group << 3),
    off * share * off + (areStates ? floatIn(batch, <u32>value + 2, row) : 0),
  );
  increase(
    load<u32>(states, 12) + (group << 3),
    areStates ? floatIn(batch, <u32>value + 3, row) : floatAt(storage, number),
  );
  return off;
}

// @inline
function addPairs(
  states: usize,
  slice: usize,
  groups: usize,
  column: u32,
  areStates: bool,
  yStorage: u32,
  xStorage: u32,
): void {
  const batch = batchOf(slice);
  const validity = validityOf(batch, column);
  const values = valuesOf(batch, column);
  const offsets = offsetsOf(batch, column);
  for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
    const weight = areStates ? load<i64>(values + (row << 3)) : <i64>isValid(validity, row);
    if (weight === 0) continue;
    const group = load<u32>(groups);
    const before = load<i64>(load<u32>(states) + (group << 3));
    store<i64>(load<u32>(states) + (group << 3), before + weight);
    const part = <f64>weight / <f64>(before + weight);
    const share = <f64>before * part;
    const y: usize = areStates ? column + 1 : values + load<u32>(offsets + (row << 2)) + 1;
    const x = y + (areStates ? MEMBER_STATES : (yStorage & WIDTH_MASK) + 1);
    const yOff = addMember(states + 4, group, batch, row, y, part, share, areStates, yStorage);
    const xOff = addMember(
      states + 4 + 4 * MEMBER_STATES,
      group,
      batch,
      row,
      x,
      part,
      share,
      areStates,
      xStorage,
    );
    const product = yOff * share * xOff + (areStates ? floatIn(batch, <u32>x + MEMBER_STATES, row) : 0);
    increase(load<u32>(states, 4 + 8 * MEMBER_STATES) + (group << 3), product);
  }
}

/**
 * The same for structs of two numbers, neither null. After the count come the states of each member, and then the sum
 * of the products of their distances. `states` has the addresses of those ten arrays.
 */
export function addPairMoments(
  states: usize,
  slices: usize,
  sliceCount: u32,
  groups: usize,
  column: u32,
  areStates: bool,
  yStorage: u32,
  xStorage: u32,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const slice = sliceAt(slices, index);
    if (!areStates && yStorage === F64 && xStorage === F64)
      addPairs(states, slice, groups, column, false, F64, F64);
    else addPairs(states, slice, groups, column, areStates, yStorage, xStorage);
    groups += rowsOf(slice) << 2;
  }
}
