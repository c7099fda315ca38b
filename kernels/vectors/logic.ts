// Bools and nulls, by SQL's rules: a null is a value that is not known. See layout/vectors.ts.

import {
  MARK_REACHED,
  ROWS_PER_STEP,
  STATE_FAULTS,
  WHERE_ANY,
  WHERE_NOT_FALSE,
  WHERE_NULL,
  WHERE_TRUE,
} from "../layout/vectors";
import { allTrue, bitsOfBools, validAt } from "../lib/vectors";

/** Either may be 0, for all true. */
export function bothOfBools(to: usize, a: usize, b: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP)
    v128.store(to + row, v128.and(validAt(a, row), validAt(b, row)));
}

/** `from` may be 0, for all true. */
export function negateBools(to: usize, from: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP)
    v128.store(to + row, v128.xor(validAt(from, row), allTrue()));
}

/** `or` if `decisive` is true, else `and`. One decisive input settles the result, even beside a null. */
export function connectBools(
  to: usize,
  toValidity: usize,
  a: usize,
  aValidity: usize,
  b: usize,
  bValidity: usize,
  decisive: bool,
  rows: u32,
): void {
  const flip = i8x16.splat(<i8>!decisive);
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const aIsValid = validAt(aValidity, row);
    const bIsValid = validAt(bValidity, row);
    const aDecides = v128.and(v128.xor(v128.load(a + row), flip), aIsValid);
    const isDecided = v128.or(aDecides, v128.and(v128.xor(v128.load(b + row), flip), bIsValid));
    v128.store(to + row, v128.xor(isDecided, flip));
    v128.store(toValidity + row, v128.or(isDecided, v128.and(aIsValid, bIsValid)));
  }
}

function overwriteEach<T>(to: usize, from: usize, chosen: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const at = row * sizeof<T>();
    store<T>(to + at, load<T>(select<usize>(from, to, load<u8>(chosen + row)) + at));
  }
}

/** Takes the values and validity of `from` in the chosen rows. */
export function overwriteChosen(
  to: usize,
  toValidity: usize,
  from: usize,
  validity: usize,
  width: u32,
  chosen: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const mask = v128.load(chosen + row);
    v128.store(toValidity + row, v128.bitselect(validAt(validity, row), v128.load(toValidity + row), mask));
    if (width === 1) v128.store(to + row, v128.bitselect(v128.load(from + row), v128.load(to + row), mask));
  }
  if (width === 8) overwriteEach<u64>(to, from, chosen, rows);
  if (width === 16) overwriteEach<v128>(to, from, chosen, rows);
}

/** A word with no more clear bits than this is listed a run at a time. */
const FEW_GAPS: u64 = 3;

/** Lists the set bits, counting from `first`. Writes up to three refs past the end. */
// @inline
function listRuns(next: usize, first: u32, bits: u64): usize {
  while (bits !== 0) {
    const start = <u32>ctz(bits);
    const rest = bits & (bits + (bits & (0 - bits)));
    const end = next + ((<u32>popcnt(bits ^ rest)) << 2);
    let refs = i32x4.add(i32x4.splat(first + start), i32x4(0, 1, 2, 3));
    for (; next < end; next += 16, refs = i32x4.add(refs, i32x4.splat(4))) v128.store(next, refs);
    next = end;
    bits = rest;
  }
  return next;
}

/** Lists the rows that are true: their refs, or without `refs` their numbers from `first` on. Works in place. */
export function listTrueRows(
  to: usize,
  refs: usize,
  first: u32,
  values: usize,
  validity: usize,
  rows: u32,
): u32 {
  let next = to;
  // The end of each word's loop is mispredicted, so words are long.
  for (let row: u32 = 0; row < rows; row += 64) {
    const length = min<u32>(rows - row, 64);
    let bits: u64 = 0;
    for (let at: u32 = 0; at < length; at += ROWS_PER_STEP)
      bits |=
        (<u64>bitsOfBools(v128.and(v128.load(values + row + at), validAt(validity, row + at)))) << (<u64>at);
    bits &= u64.MAX_VALUE >> <u64>(64 - length);
    if (refs === 0 && popcnt(~bits) <= FEW_GAPS) next = listRuns(next, first + row, bits);
    else {
      for (; bits !== 0; bits &= bits - 1, next += 4) {
        const number = first + row + <u32>ctz(bits);
        store<u32>(next, refs === 0 ? number : load<u32>(refs + (number << 2)));
      }
    }
  }
  return (next - to) >> 2;
}

/** Makes false each row whose dictionary code, of `width` bytes, has a false in `answers`. */
export function keepByCode(
  bools: usize,
  codes: usize,
  width: u32,
  answers: usize,
  entries: u32,
  rows: u32,
): void {
  if (entries <= 16) {
    const table = v128.load(answers);
    for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP)
      v128.store(bools + row, v128.and(v128.load(bools + row), i8x16.swizzle(table, v128.load(codes + row))));
    return;
  }
  for (let row: u32 = 0; row < rows; row++) {
    const code: u32 = width === 1 ? <u32>load<u8>(codes + row) : <u32>load<u16>(codes + (row << 1));
    store<u8>(bools + row, load<u8>(bools + row) & load<u8>(answers + code));
  }
}

// Telling which faults count. See `MARK_REACHED` in layout/vectors.ts.

/** Makes a step's marks of the faults that it left in the state. A null has none. False if there are none at all. */
export function markValidFaults(marks: usize, state: usize, validity: usize, rows: u32): bool {
  let any = i8x16.splat(0);
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const faults = v128.and(v128.load(state + row, STATE_FAULTS), i8x16.neg(validAt(validity, row)));
    v128.store(marks + row, faults);
    any = v128.or(any, faults);
  }
  return v128.any_true(any);
}

/** `MARK_REACHED` for each of sixteen rows that is as a `WHERE_` says. */
// @inline
function reachedWhere(where: u32, values: usize, validity: usize, row: u32): v128 {
  let bools = allTrue();
  if (where !== WHERE_ANY) {
    bools = validAt(validity, row);
    if (where === WHERE_NOT_FALSE) bools = v128.andnot(bools, v128.load(values + row));
    else if (where !== WHERE_NULL) bools = v128.and(bools, v128.load(values + row));
    if (where !== WHERE_TRUE) bools = v128.xor(bools, allTrue());
  }
  return v128.and(i8x16.neg(bools), i8x16.splat(<i8>MARK_REACHED));
}

/** Adds to `marks` the rows that are reached in `from`, and are as `where` says. */
export function addReached(
  marks: usize,
  from: usize,
  where: u32,
  values: usize,
  validity: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const reached = v128.and(v128.load(from + row), reachedWhere(where, values, validity, row));
    v128.store(marks + row, v128.or(v128.load(marks + row), reached));
  }
}

/** Leaves reached only the rows that are as `where` says. */
export function keepReached(marks: usize, where: u32, values: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP)
    v128.store(marks + row, v128.and(v128.load(marks + row), reachedWhere(where, values, validity, row)));
}

/** The first row that has a fault and is reached; otherwise at least `rows`. */
export function firstReachedFault(marks: usize, rows: u32): u32 {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const found = i8x16.bitmask(i8x16.gt_u(v128.load(marks + row), i8x16.splat(<i8>MARK_REACHED)));
    if (found !== 0) return row + ctz(found);
  }
  return rows;
}
