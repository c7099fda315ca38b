// Logarithms and powers by a table and a short series, several times as fast as the runtime's. They work in pairs of
// floats, so a result is within a little over half a unit of its last place, and exact if it can be.
// Each gives NaN where it leaves a row to its caller, and returns whether there is any.
import { FIRST_STEP, TABLE_LN2, TABLE_LOGS, TABLE_POWERS, TABLE_STEPS } from "./layout";

/** e to a power within this is far from both ends of the floats. */
const MOST_EXPONENT: f64 = 690;

/** 1.5 * 2^52. Adding it leaves the nearest whole number in a float's low bits. */
const ROUNDER: f64 = 6755399441055744;

/** What `logarithm` and `times` had to round away. */
let rest: f64 = 0;

/** Rounded to 21 bits, so that the product of two is exact. */
// @inline
function shortened(x: f64): f64 {
  return reinterpret<f64>((reinterpret<u64>(x) + 0x80000000) & 0xffffffff00000000);
}

// @inline
function logarithm(x: f64, table: usize): f64 {
  if (!(x >= f64.MIN_NORMAL_VALUE && x <= f64.MAX_VALUE)) return f64.NaN;
  // x is 2^k times z, which is from 0.75 up to 1.5; and z times the table's inverse is 1 + r.
  const k = (reinterpret<i64>(x) - reinterpret<i64>(<f64>FIRST_STEP / TABLE_STEPS)) >> 52;
  const z = reinterpret<f64>(reinterpret<i64>(x) - (k << 52));
  const entry = table + TABLE_LOGS + 24 * (<u32>reinterpret<u64>(z * TABLE_STEPS + ROUNDER) - FIRST_STEP);
  const high = shortened(z) * load<f64>(entry) - 1;
  const low = (z - shortened(z)) * load<f64>(entry);
  const r = high + low;
  const square = r * r;
  const series =
    square *
    r *
    (1 / 3.0 - r / 4 + square * (0.2 - r * (1 / 6.0) + square * (1 / 7.0 - r / 8 + square * (1 / 9.0))));
  // Neither of these two is rounded.
  const large = <f64>k * load<f64>(table, TABLE_LN2) + load<f64>(entry, 8) + high;
  const small = low - (high * high) / 2;
  const sum = large + small;
  const tails = <f64>k * load<f64>(table, TABLE_LN2 + 8) + load<f64>(entry, 16);
  const correction = large - sum + small + (tails - (low * (high + r)) / 2 + series);
  const result = sum + correction;
  rest = sum - result + correction;
  return result;
}

/** The product of the pair that `x` and `rest` are with another. */
// @inline
function times(x: f64, y: f64, yRest: f64): f64 {
  const high = shortened(x) * shortened(y);
  const low = shortened(x) * (y - shortened(y) + yRest) + (x - shortened(x) + rest) * y;
  const result = high + low;
  rest = high - result + low;
  return result;
}

// @inline
function exponential(x: f64, xRest: f64, table: usize): f64 {
  if (!(abs(x) < MOST_EXPONENT)) return f64.NaN;
  const shifted = x * (TABLE_STEPS / Math.LN2) + ROUNDER;
  const steps = <i32>reinterpret<i64>(shifted);
  const twos = (shifted - ROUNDER) / TABLE_STEPS;
  const r = x - twos * load<f64>(table, TABLE_LN2) - twos * load<f64>(table, TABLE_LN2 + 8) + xRest;
  const square = r * r;
  const series = r + square * (0.5 + r * (1 / 6.0) + square * (1 / 24.0 + r * (1 / 120.0)));
  const entry = table + TABLE_POWERS + 16 * (steps & (TABLE_STEPS - 1));
  const power = load<f64>(entry) + (load<f64>(entry, 8) + load<f64>(entry) * series);
  return reinterpret<f64>(reinterpret<i64>(power) + ((<i64>(steps >> ctz(TABLE_STEPS))) << 52));
}

/** Each is multiplied by a pair, for another base than e. */
export function logarithms(
  to: usize,
  from: usize,
  table: usize,
  factor: f64,
  factorRest: f64,
  rows: u32,
): bool {
  let leavesAny = false;
  for (let at: u32 = 0; at < rows << 3; at += 8) {
    let result = logarithm(load<f64>(from + at), table);
    if (factor !== 1) result = times(result, factor, factorRest);
    if (Number.isNaN(result)) leavesAny = true;
    store<f64>(to + at, result);
  }
  return leavesAny;
}

/** Without `bases`, they are those of e. */
export function powers(to: usize, bases: usize, exponents: usize, table: usize, rows: u32): bool {
  let leavesAny = false;
  for (let at: u32 = 0; at < rows << 3; at += 8) {
    let exponent = load<f64>(exponents + at);
    rest = 0;
    if (bases !== 0) exponent = times(logarithm(load<f64>(bases + at), table), exponent, 0);
    const result = exponential(exponent, rest, table);
    if (Number.isNaN(result)) leavesAny = true;
    store<f64>(to + at, result);
  }
  return leavesAny;
}

export function squareRoots(to: usize, from: usize, rows: u32): void {
  for (let at: u32 = 0; at < rows << 3; at += 16) v128.store(to + at, f64x2.sqrt(v128.load(from + at)));
}
