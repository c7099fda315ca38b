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
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    let bits = bitsOfBools(v128.and(v128.load(values + row), validAt(validity, row)));
    bits &= (1 << min<u32>(rows - row, ROWS_PER_STEP)) - 1;
    if (bits === (1 << ROWS_PER_STEP) - 1 && refs === 0) {
      for (let four = first + row; four < first + row + ROWS_PER_STEP; four += 4, next += 16)
        v128.store(next, i32x4.add(i32x4.splat(four), i32x4(0, 1, 2, 3)));
      continue;
    }
    for (; bits !== 0; bits &= bits - 1, next += 4) {
      const number = first + row + ctz(bits);
      store<u32>(next, refs === 0 ? number : load<u32>(refs + (number << 2)));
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
