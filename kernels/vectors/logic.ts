// Bools and nulls, by SQL's rules: a null is a value that is not known. See layout/vectors.ts.
import { ROWS_PER_STEP } from "../layout/vectors";
import { allTrue, bitsOfBools, validAt } from "../lib/vectors/bools";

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
