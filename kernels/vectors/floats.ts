// Arithmetic on float64, as IEEE 754 has it. See layout/vectors.ts.
import {
  ADD,
  DIVIDE,
  DIVIDE_WHOLE,
  DOWNWARDS,
  FAULT_DIVISION_BY_ZERO,
  MULTIPLY,
  SUBTRACT,
} from "../layout/vectors";
import { markFault } from "../lib/vectors/state";
import { fitsOneWord, highAt, lowAt, nearestRatio, signedHigh, signedLow, WIDE_SIZE } from "../lib/wide";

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
