// Exact arithmetic, on integers and on decimals without their point. See layout/vectors.ts.

import { ADD, DIVIDE, FAULT_DIVISION_BY_ZERO, FAULT_OVERFLOW, MULTIPLY, SUBTRACT } from "../layout/vectors";
import { markFault } from "../lib/vectors";
import {
  divideMagnitudes,
  fitsOneWord,
  highAt,
  highOfProduct,
  isLessWide,
  isShortProduct,
  lowAt,
  multiplyAny,
  quotientToRemainder,
  settle,
  signedHigh,
  signedLow,
  storeSigned,
  storeWide,
  WIDE_SIZE,
} from "../lib/wide";

// @inline
function addWords(state: usize, to: usize, a: usize, b: usize, subtracts: bool, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += 2) {
    const left = v128.load(a + (row << 3));
    const right = v128.load(b + (row << 3));
    const result = subtracts ? i64x2.sub(left, right) : i64x2.add(left, right);
    v128.store(to + (row << 3), result);
    // A sum has wrapped if its sign is that of neither part.
    const wrapped = i64x2.bitmask(
      v128.and(v128.xor(left, result), v128.xor(right, subtracts ? left : result)),
    );
    if (wrapped === 0) continue;
    if (wrapped & 1) markFault(state, row, FAULT_OVERFLOW);
    if (wrapped & 2) markFault(state, row + 1, FAULT_OVERFLOW);
  }
}

// @inline
function productFitsWord(a: i64, b: i64): bool {
  if (isShortProduct(a, b)) return true;
  return fitsOneWord(a * b, <i64>highOfProduct(a, b) - ((a >> 63) & b) - ((b >> 63) & a));
}

/** Four rows at a time where their factors have 32 bits, as most do. */
function multiplyWords(state: usize, to: usize, a: usize, b: usize, rows: u32): void {
  const half = i64x2.splat(0x80000000);
  for (let first: u32 = 0; first < rows; first += 4) {
    const at = first << 3;
    const a0 = v128.load(a + at);
    const a1 = v128.load(a + at, 16);
    const b0 = v128.load(b + at);
    const b1 = v128.load(b + at, 16);
    const shifted = v128.or(
      v128.or(i64x2.add(a0, half), i64x2.add(a1, half)),
      v128.or(i64x2.add(b0, half), i64x2.add(b1, half)),
    );
    if (!v128.any_true(i64x2.shr_u(shifted, 32))) {
      const left = i32x4.shuffle(a0, a1, 0, 2, 4, 6);
      const right = i32x4.shuffle(b0, b1, 0, 2, 4, 6);
      v128.store(to + at, i64x2.extmul_low_i32x4_s(left, right));
      v128.store(to + at, i64x2.extmul_high_i32x4_s(left, right), 16);
      continue;
    }
    for (let row = first; row < min(first + 4, rows); row++) {
      const left = load<i64>(a + (row << 3));
      const right = load<i64>(b + (row << 3));
      store<i64>(to + (row << 3), left * right);
      if (!productFitsWord(left, right)) markFault(state, row, FAULT_OVERFLOW);
    }
  }
}

function divideWords(state: usize, to: usize, a: usize, b: usize, wantsQuotient: bool, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const left = load<i64>(a + (row << 3));
    const right = load<i64>(b + (row << 3));
    let result: i64 = 0;
    if (right === 0) markFault(state, row, FAULT_DIVISION_BY_ZERO);
    else if (!wantsQuotient) result = left % right;
    else if (right === -1 && left === i64.MIN_VALUE) markFault(state, row, FAULT_OVERFLOW);
    else result = left / right;
    store<i64>(to + (row << 3), result);
  }
}

/** For two vectors of 64 bits, into a third. */
export function calculateWords(state: usize, operator: u32, to: usize, a: usize, b: usize, rows: u32): void {
  if (operator === ADD) addWords(state, to, a, b, false, rows);
  else if (operator === SUBTRACT) addWords(state, to, a, b, true, rows);
  else if (operator !== MULTIPLY) divideWords(state, to, a, b, operator === DIVIDE, rows);
  else multiplyWords(state, to, a, b, rows);
}

function divideWide(to: usize, aLow: u64, aHigh: i64, bLow: u64, bHigh: i64, wantsQuotient: bool): void {
  const low = signedLow(aLow, aHigh < 0);
  const high = signedHigh(aLow, aHigh, aHigh < 0);
  const byLow = signedLow(bLow, bHigh < 0);
  const byHigh = signedHigh(bLow, bHigh, bHigh < 0);
  divideMagnitudes(to, low, high, byLow, byHigh);
  if (!wantsQuotient) quotientToRemainder(to, low, high, byLow, byHigh);
  storeSigned(to, lowAt(to), highAt(to, WIDE_SIZE), wantsQuotient ? aHigh < 0 !== bHigh < 0 : aHigh < 0);
}

/** The low words of two rows. */
// @inline
function lowPair(at: usize, width: u32): v128 {
  return width === 8 ? v128.load(at) : i64x2.shuffle(v128.load(at), v128.load(at, 16), 0, 2);
}

/** Has a bit set in the high half of a row's lane unless that row is a signed number of 32 bits. */
// @inline
function beyondHalfWord(at: usize, width: u32, lows: v128): v128 {
  const moved = i64x2.add(lows, i64x2.splat(0x80000000));
  if (width === 8) return moved;
  const highs = i64x2.shuffle(v128.load(at), v128.load(at, 16), 1, 3);
  const unlike = v128.xor(highs, signsOf(lows));
  return v128.or(moved, v128.or(unlike, i64x2.shl(unlike, 32)));
}

/** Each lane's sign, in all its bits. */
// @inline
function signsOf(words: v128): v128 {
  return i32x4.shr_s(i32x4.shuffle(words, words, 1, 1, 3, 3), 31);
}

/** Multiplies two rows at a time until a factor has more than 32 bits, and returns the rows that it did. */
// @inline
function multiplyHalves(to: usize, a: usize, aWidth: u32, b: usize, bWidth: u32, rows: u32): u32 {
  let row: u32 = 0;
  for (; row + 2 <= rows; row += 2, to += 2 * WIDE_SIZE, a += 2 * aWidth, b += 2 * bWidth) {
    const left = lowPair(a, aWidth);
    const right = lowPair(b, bWidth);
    const beyond = v128.or(beyondHalfWord(a, aWidth, left), beyondHalfWord(b, bWidth, right));
    if (v128.any_true(i64x2.shr_u(beyond, 32))) break;
    const products = i64x2.extmul_low_i32x4_s(
      i32x4.shuffle(left, left, 0, 2, 0, 2),
      i32x4.shuffle(right, right, 0, 2, 0, 2),
    );
    const signs = signsOf(products);
    v128.store(to, i64x2.shuffle(products, signs, 0, 2));
    v128.store(to, i64x2.shuffle(products, signs, 1, 3), WIDE_SIZE);
  }
  return row;
}

/** Multiplies until a product may take more than a word, and returns the rows that it did. */
// @inline
function multiplyShort(to: usize, a: usize, aWidth: u32, b: usize, bWidth: u32, rows: u32): u32 {
  let row = multiplyHalves(to, a, aWidth, b, bWidth, rows);
  to += row * WIDE_SIZE;
  a += row * aWidth;
  b += row * bWidth;
  for (; row < rows; row++, to += WIDE_SIZE, a += aWidth, b += bWidth) {
    const left = load<i64>(a);
    const right = load<i64>(b);
    const areWords = fitsOneWord(left, highAt(a, aWidth)) && fitsOneWord(right, highAt(b, bWidth));
    if (!areWords || !isShortProduct(left, right)) break;
    storeWide(to, left * right, (left * right) >> 63);
  }
  return row;
}

/** Wide types mostly hold short values. False if these do not, and `calculateWide` must multiply them. */
export function tryShortProducts(to: usize, a: usize, aWidth: u32, b: usize, bWidth: u32, rows: u32): bool {
  if (aWidth === 8 && bWidth === 8) return multiplyShort(to, a, 8, b, 8, rows) === rows;
  if (aWidth === 8) return multiplyShort(to, a, 8, b, WIDE_SIZE, rows) === rows;
  if (bWidth === 8) return multiplyShort(to, b, 8, a, WIDE_SIZE, rows) === rows;
  return multiplyShort(to, a, WIDE_SIZE, b, WIDE_SIZE, rows) === rows;
}

/** Into 128 bits. A sum of 38-digit numbers may wrap, but never to one of 38 digits, so `checkBounds` finds it. */
export function calculateWide(
  state: usize,
  operator: u32,
  to: usize,
  a: usize,
  aWidth: u32,
  b: usize,
  bWidth: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++, to += WIDE_SIZE, a += aWidth, b += bWidth) {
    const aLow = lowAt(a);
    const aHigh = highAt(a, aWidth);
    const bLow = lowAt(b);
    const bHigh = highAt(b, bWidth);
    if (operator === MULTIPLY) {
      if (!multiplyAny(to, aLow, aHigh, bLow, bHigh)) markFault(state, row, FAULT_OVERFLOW);
    } else if (operator === ADD) storeWide(to, aLow + bLow, aHigh + bHigh + <i64>(aLow + bLow < aLow));
    else if (operator === SUBTRACT) storeWide(to, aLow - bLow, aHigh - bHigh - <i64>(aLow < bLow));
    else if ((bLow | bHigh) === 0) markFault(state, row, FAULT_DIVISION_BY_ZERO);
    else divideWide(to, aLow, aHigh, bLow, bHigh, operator === DIVIDE);
  }
}

/** `bounds` holds the least and the greatest value that is allowed, in 128 bits each. */
export function checkBounds(state: usize, from: usize, width: u32, bounds: usize, rows: u32): void {
  const leastLow = lowAt(bounds);
  const leastHigh = highAt(bounds, WIDE_SIZE);
  const greatestLow = lowAt(bounds + WIDE_SIZE);
  const greatestHigh = highAt(bounds + WIDE_SIZE, WIDE_SIZE);
  for (let row: u32 = 0; row < rows; row++, from += width) {
    const high = highAt(from, width);
    if (high > leastHigh && high < greatestHigh) continue;
    const low = lowAt(from);
    if (isLessWide(low, high, leastLow, leastHigh) || isLessWide(greatestLow, greatestHigh, low, high))
      markFault(state, row, FAULT_OVERFLOW);
  }
}

/** Negates every value, or only the negative ones. */
export function negateIntegers(
  state: usize,
  to: usize,
  from: usize,
  width: u32,
  onlyNegative: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++, to += width, from += width) {
    const high = highAt(from, width);
    storeSigned(to, lowAt(from), high, !onlyNegative || high < 0);
    if (!settle(to, width, true, false)) markFault(state, row, FAULT_OVERFLOW);
  }
}
