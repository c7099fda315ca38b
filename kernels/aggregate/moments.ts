// The state of a variance is four columns: a count; an origin, which is one of the values; how far their mean
// lies from it; and the sum of their squared distances from that mean. Integers are subtracted from the origin
// before they become floats, so what large values have in common costs no digits. Higher moments add the sums of
// the third and fourth powers of those distances.
import { F64, I32, I64, WIDTH_MASK } from "../layout/storage";
import { floatAt } from "../lib/aggregate/numbers";
import { distanceFrom, originAt, setOrigin } from "../lib/aggregate/origins";
import { offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { batchOf, rowsOf, sliceAt, startOf } from "../lib/refs";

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
  firstStorage: u32,
  secondStorage: u32,
): void {
  const counts = load<u32>(states);
  const products = load<u32>(states, 4 + 8 * MEMBER_STATES);
  for (let index: u32 = 0; index < sliceCount; index++) {
    const slice = sliceAt(slices, index);
    const batch = batchOf(slice);
    const validity = validityOf(batch, column);
    const values = valuesOf(batch, column);
    for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
      const weight = areStates ? load<i64>(values + (row << 3)) : <i64>isValid(validity, row);
      if (weight === 0) continue;
      const at = load<u32>(groups) << 3;
      const count = load<i64>(counts + at) + weight;
      const part = <f64>weight / <f64>count;
      const share = <f64>(count - weight) * part;
      let product = share;
      let element = areStates ? 0 : values + load<u32>(offsetsOf(batch, column) + (row << 2));
      for (let first: u32 = 1; first < 2 * MEMBER_STATES; first += MEMBER_STATES) {
        const storage = first === 1 ? firstStorage : secondStorage;
        const own = states + (first << 2);
        const origin = originAt(load<u32>(own), storage, load<u32>(groups));
        const value = areStates ? originAt(valuesOf(batch, column + first), storage, row) : element + 1;
        if (count === weight) setOrigin(origin, storage, value);
        const distance =
          distanceFrom(origin, storage, value) + (areStates ? floatIn(batch, column + first + 1, row) : 0);
        const off = distance - load<f64>(load<u32>(own, 4) + at);
        increase(load<u32>(own, 4) + at, off * part);
        increase(
          load<u32>(own, 8) + at,
          off * share * off + (areStates ? floatIn(batch, column + first + 2, row) : 0),
        );
        increase(
          load<u32>(own, 12) + at,
          areStates ? floatIn(batch, column + first + 3, row) : floatAt(storage, value),
        );
        product *= off;
        element = value + (storage & WIDTH_MASK);
      }
      increase(
        products + at,
        product + (areStates ? floatIn(batch, column + 1 + 2 * MEMBER_STATES, row) : 0),
      );
      store<i64>(counts + at, count);
    }
  }
}
