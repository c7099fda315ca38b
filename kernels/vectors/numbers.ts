// Casts among numbers, and arithmetic on floats. See layout/vectors.ts.

import { isUtf8 } from "../batches/validate";
import {
  ADD,
  DIVIDE,
  DIVIDE_WHOLE,
  DOWNWARDS,
  FAULT_DIVISION_BY_ZERO,
  FAULT_MALFORMED,
  FAULT_OVERFLOW,
  MULTIPLY,
  ROWS_PER_STEP,
  STATE_FAULTS,
  STATE_HAS_FAULTS,
  SUBTRACT,
  TO_NEAREST,
} from "../layout/vectors";
import { allTrue, markFault, spanLength, spanStart } from "../lib/vectors";
import {
  divideMagnitudes,
  fitsFloat,
  fitsOneWord,
  highAt,
  lowAt,
  multiplyAny,
  nearestRatio,
  settle,
  signedHigh,
  signedLow,
  storeSigned,
  storeWide,
  TWO_TO_THE_63,
  TWO_TO_THE_64,
  WIDE_SIZE,
} from "../lib/wide";

/** To int64, or to uint64 if `width` is wide. Half-way goes to the even one, unless a fraction is a fault. */
export function floatsToIntegers(
  state: usize,
  to: usize,
  width: u32,
  from: usize,
  mustBeWhole: bool,
  rows: u32,
): void {
  const least = width === WIDE_SIZE ? 0 : -TWO_TO_THE_63;
  for (let row: u32 = 0; row < rows; row++, to += width) {
    const value = load<f64>(from + (row << 3));
    const whole = nearest(value);
    if (!(whole >= least && whole < least + TWO_TO_THE_64)) markFault(state, row, FAULT_OVERFLOW);
    else if (mustBeWhole && whole !== value) markFault(state, row, FAULT_MALFORMED);
    else if (width === WIDE_SIZE) storeWide(to, <u64>whole, 0);
    else store<i64>(to, <i64>whole);
  }
}

export function floatsToFloat32s(state: usize, to: usize, from: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const value = load<f64>(from + (row << 3));
    const single = <f32>value;
    store<f64>(to + (row << 3), single);
    if (abs(value) <= f64.MAX_VALUE && abs(single) > f32.MAX_VALUE) markFault(state, row, FAULT_OVERFLOW);
  }
}

/** From int64 or uint64. By way of a float64 they would be rounded twice. */
export function integersToFloat32s(to: usize, from: usize, width: u32, rows: u32): void {
  for (const end = to + (rows << 3); to < end; to += 8, from += width)
    store<f64>(to, highAt(from, width) < 0 ? <f32>load<i64>(from) : <f32>lowAt(from));
}

/** Marks the integers that no float64 is. */
export function checkFitFloats(state: usize, integers: usize, width: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++, integers += width)
    if (!fitsFloat(lowAt(integers), highAt(integers, width))) markFault(state, row, FAULT_OVERFLOW);
}

/** Each must be `length` bytes long, or UTF-8 if that is 0. */
export function checkSpans(state: usize, spans: usize, length: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const found = spanLength(spans, row);
    if (length === 0 ? !isUtf8(spanStart(spans, row), found) : found !== length)
      markFault(state, row, FAULT_MALFORMED);
  }
}

/** The rows with a fault become null, and the evaluator forgets their faults. False if there are none. */
export function faultsToNulls(state: usize, validity: usize, rows: u32): bool {
  if (load<u32>(state, STATE_HAS_FAULTS) === 0) return false;
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP)
    v128.store(validity + row, i8x16.sub_sat_u(allTrue(), v128.load(state + row, STATE_FAULTS)));
  return true;
}

// Arithmetic on float64, as IEEE 754 has it.

/** Every integer up to here is a float, and every float from half of it on is an integer. */
const LAST_EXACT_INTEGER: i64 = (<i64>1) << 53;

/** Inlined with a constant operator, so that each use is a loop of its own. */
// @inline
function calculatePairs(operator: u32, to: usize, a: usize, b: usize, rows: u32): void {
  for (let at: u32 = 0; at < rows << 3; at += 16) {
    const left = v128.load(a + at);
    const right = v128.load(b + at);
    if (operator === ADD) v128.store(to + at, f64x2.add(left, right));
    else if (operator === SUBTRACT) v128.store(to + at, f64x2.sub(left, right));
    else if (operator === MULTIPLY) v128.store(to + at, f64x2.mul(left, right));
    else v128.store(to + at, f64x2.div(left, right));
  }
}

export function calculateFloats(state: usize, operator: u32, to: usize, a: usize, b: usize, rows: u32): void {
  if (operator === ADD) calculatePairs(ADD, to, a, b, rows);
  else if (operator === SUBTRACT) calculatePairs(SUBTRACT, to, a, b, rows);
  else if (operator === MULTIPLY) calculatePairs(MULTIPLY, to, a, b, rows);
  else if (operator === DIVIDE) calculatePairs(DIVIDE, to, a, b, rows);
  else {
    for (let row: u32 = 0; row < rows; row++) {
      const left = load<f64>(a + (row << 3));
      const right = load<f64>(b + (row << 3));
      if (operator === DIVIDE_WHOLE && right === 0) markFault(state, row, FAULT_DIVISION_BY_ZERO);
      store<f64>(to + (row << 3), operator === DIVIDE_WHOLE ? trunc(left / right) : left % right);
    }
  }
}

/** Negates every value, or only the negative ones. */
export function negateFloats(to: usize, from: usize, onlyNegative: bool, rows: u32): void {
  for (let at: u32 = 0; at < rows << 3; at += 16) {
    const pair = v128.load(from + at);
    v128.store(to + at, onlyNegative ? f64x2.abs(pair) : f64x2.neg(pair));
  }
}

export function wholeFloats(to: usize, from: usize, rounding: u32, rows: u32): void {
  for (let at: u32 = 0; at < rows << 3; at += 16) {
    const pair = v128.load(from + at);
    v128.store(to + at, rounding === DOWNWARDS ? f64x2.floor(pair) : f64x2.ceil(pair));
  }
}

// @inline
function nearestWhole(value: f64): f64 {
  const whole = trunc(value);
  return abs(value - whole) >= 0.5 ? whole + copysign<f64>(1, value) : whole;
}

/** To multiples of `power`, or of its inverse if `isFraction`. Half-way goes away from zero. */
export function roundFloats(to: usize, from: usize, power: f64, isFraction: bool, rows: u32): void {
  for (let at: u32 = 0; at < rows << 3; at += 8) {
    const value = load<f64>(from + at);
    const scaled = isFraction ? value * power : value / power;
    const rounded = isFraction ? nearestWhole(scaled) / power : nearestWhole(scaled) * power;
    // A value with no digits so far down stays as it is: scaling it there and back could change it.
    const stays = !(abs(scaled) < <f64>(LAST_EXACT_INTEGER >> 1));
    store<f64>(to + at, stays ? value : scaled === 0 ? scaled : rounded);
  }
}

/** The float nearest to each integer over the 128 bits at `divisor`, which `exactDivisor` is if it is not 0. */
export function ratiosToFloats(
  to: usize,
  from: usize,
  width: u32,
  divisor: usize,
  exactDivisor: f64,
  rows: u32,
): void {
  for (const end = to + (rows << 3); to < end; to += 8, from += width) {
    const low = lowAt(from);
    const high = highAt(from, width);
    const isExact = low + LAST_EXACT_INTEGER <= <u64>(2 * LAST_EXACT_INTEGER) && exactDivisor !== 0;
    // One rounding, whether that of the conversion or that of the division, gives the nearest.
    if (fitsOneWord(low, high) && (isExact || exactDivisor === 1)) {
      store<f64>(to, <f64>(<i64>low) / exactDivisor);
    } else if ((low | high) === 0) {
      store<f64>(to, 0);
    } else {
      const isNegative = high < 0;
      const magnitude = nearestRatio(
        signedLow(low, isNegative),
        signedHigh(low, high, isNegative),
        lowAt(divisor),
        highAt(divisor, WIDE_SIZE),
      );
      store<f64>(to, isNegative ? -magnitude : magnitude);
    }
  }
}

// Moving the point of exact numbers.

/**
 * Multiplies by the positive 128 bits at `factor`. What does not fit becomes the nearest value that does,
 * which still compares rightly, and is a fault unless `state` is 0. Writes a word past the end.
 */
export function scaleUp(
  state: usize,
  to: usize,
  toWidth: u32,
  from: usize,
  width: u32,
  factor: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++, to += toWidth, from += width) {
    const high = highAt(from, width);
    const fits = multiplyAny(to, lowAt(from), high, lowAt(factor), highAt(factor, WIDE_SIZE));
    if (!settle(to, toWidth, fits, high < 0) && state !== 0) markFault(state, row, FAULT_OVERFLOW);
  }
}

/** Divides by the positive 128 bits at `divisor`, and rounds. Writes a word past the end. */
export function scaleDown(
  state: usize,
  to: usize,
  toWidth: u32,
  from: usize,
  width: u32,
  divisor: usize,
  rounding: u32,
  rows: u32,
): void {
  const byLow = lowAt(divisor);
  const byHigh = <u64>highAt(divisor, WIDE_SIZE);
  for (let row: u32 = 0; row < rows; row++, to += toWidth, from += width) {
    const isNegative = highAt(from, width) < 0;
    // Adding to the magnitude first turns a division towards zero into any other.
    const growsAlways = rounding !== TO_NEAREST && isNegative === (rounding === DOWNWARDS);
    let addedLow: u64 = growsAlways ? byLow - 1 : 0;
    let addedHigh: u64 = growsAlways ? byHigh - <u64>(byLow === 0) : 0;
    if (rounding === TO_NEAREST) {
      addedLow = (byLow >> 1) | (byHigh << 63);
      addedHigh = byHigh >> 1;
    }
    const low = signedLow(lowAt(from), isNegative) + addedLow;
    const high = signedHigh(lowAt(from), highAt(from, width), isNegative) + addedHigh + <u64>(low < addedLow);
    divideMagnitudes(to, low, high, byLow, byHigh);
    storeSigned(to, lowAt(to), highAt(to, WIDE_SIZE), isNegative);
    if (!settle(to, toWidth, true, isNegative)) markFault(state, row, FAULT_OVERFLOW);
  }
}
