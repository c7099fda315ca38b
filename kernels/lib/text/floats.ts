import { INEXACT, MALFORMED, PARSED, UNDECIDED } from "../../layout/text";
import { MINUS, POINT } from "../ascii";
import { byteAt, digitAt, skipSign, wordAt } from "./characters";
import { NO_EXPONENT, parseExponent } from "./decimals";

// biome-ignore format: a table
const POWERS_OF_TEN = memory.data<f64>([
  1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12,
  1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24,
]);
/** The last power of ten that a float64 holds exactly. */
export const LAST_EXACT_POWER: i32 = 22;
/** Up to here, the remainders in `divide` fit 64 bits. */
const MOST_PLACES: i32 = 24;
/** Every number below this, whatever its point, comes back from a float as it was. */
const SURE_DIGITS: u64 = 1000000000000000;
/** From here on a number has all the 17 digits that C's `%.17g` prints. */
const ALL_DIGITS: u64 = 10000000000000000;
/** No float needs this many digits. */
const TOO_MANY_DIGITS: u64 = 100000000000000000;
/** Another digit may not fit after this. */
const FULL_DIGITS: u64 = 1000000000000000000;
const HIDDEN_BIT: u64 = (<u64>1) << 52;
const EXPONENT_BIAS: i32 = 1075;

const NAN_WORD: u64 = 0x6e616e;
const INF_WORD: u64 = 0x666e69;
const INFINITY_WORD: u64 = 0x7974696e69666e69;

// @inline
export function powerOfTen(exponent: u32): f64 {
  return load<f64>(POWERS_OF_TEN + (exponent << 3));
}

/**
 * Divides 16 to 19 digits by a power of ten. The quotient of floats is a few steps off at most, so its
 * remainder is small, and arithmetic that wraps around finds it exactly.
 */
function divide(digits: u64, places: i32, isScientific: bool, to: usize): u32 {
  const guess = reinterpret<u64>(<f64>digits / powerOfTen(places));
  let mantissa = (guess & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
  const shift = EXPONENT_BIAS - <i32>(guess >> 52) - places;
  // What one in the last digit, and one in the mantissa's last bit, are worth in the remainder.
  const digitStep = (<i64>1) << (<i64>max(shift, 0));
  let bitStep = (<i64>1) << (<i64>max(-shift, 0));
  for (let place = 0; place < places; place++) bitStep *= 5;
  let remainder = <i64>digits * digitStep - <i64>mantissa * bitStep;
  for (; 2 * remainder > bitStep; remainder -= bitStep) mantissa++;
  for (; 2 * remainder < -bitStep; remainder += bitStep) mantissa--;
  // Ties are rare, and so are powers of two, where the steps change their size.
  if (2 * abs(remainder) === bitStep || mantissa <= HIDDEN_BIT || mantissa >= 2 * HIDDEN_BIT)
    return UNDECIDED;
  store<u64>(to, (guess & ~(HIDDEN_BIT - 1)) | (mantissa - HIDDEN_BIT));
  const hasAllDigits = digits >= ALL_DIGITS && digits < TOO_MANY_DIGITS;
  const isRounded = 2 * abs(remainder) <= digitStep;
  if (isScientific) return isRounded || hasAllDigits ? PARSED : INEXACT;
  if (!isRounded || digits >= TOO_MANY_DIGITS) return INEXACT;
  if (hasAllDigits) return PARSED;
  // Sixteen digits are seventeen that end in a zero, or else must be the fewest that round to the float.
  if (20 * abs(remainder) <= digitStep) return PARSED;
  const below = remainder - <i64>(digits % 10) * digitStep;
  const toShorter = 2 * min(abs(below), abs(below + 10 * digitStep));
  if (toShorter === bitStep || 2 * abs(remainder) === digitStep) return UNDECIDED;
  return toShorter > bitStep ? PARSED : INEXACT;
}

function scaleDigits(digits: u64, exponent: i32, isScientific: bool, to: usize): u32 {
  for (; digits >= SURE_DIGITS && digits % 10 === 0; digits /= 10) exponent++;
  if (digits >= SURE_DIGITS)
    return exponent > 0 || exponent < -MOST_PLACES ? UNDECIDED : divide(digits, -exponent, isScientific, to);
  if (abs(exponent) > LAST_EXACT_POWER) return UNDECIDED;
  // Both operands are exact, so the result is rounded once.
  store<f64>(to, exponent < 0 ? <f64>digits / powerOfTen(-exponent) : <f64>digits * powerOfTen(exponent));
  return PARSED;
}

/**
 * A number as the nearest float64. `PARSED` says that it survives, by the rule of `readFloat`.
 * Otherwise `INEXACT`, `UNDECIDED` or `MALFORMED`.
 */
export function parseFloat64(start: usize, end: usize, to: usize): u32 {
  const first = skipSign(start, end);
  let at = first;
  let digits: u64 = 0;
  let exponent: i32 = 0;
  let hasPoint = false;
  let dropped: u32 = 0;
  for (; at < end; at++) {
    const digit = digitAt(at);
    if (digit > 9) {
      if (hasPoint || byteAt(at) !== POINT) break;
      hasPoint = true;
    } else if (digits < FULL_DIGITS) {
      digits = digits * 10 + digit;
      exponent -= <i32>hasPoint;
    } else {
      dropped |= digit;
      exponent += <i32>!hasPoint;
    }
  }
  const written = parseExponent(at, end);
  if (at - first === <usize>hasPoint || written === NO_EXPONENT) return MALFORMED;
  if (dropped !== 0) return UNDECIDED;
  const status = scaleDigits(digits, digits === 0 ? 0 : exponent + written, at < end, to);
  if (status !== UNDECIDED && byteAt(start) === MINUS) store<f64>(to, -load<f64>(to));
  return status;
}

/** `NaN`, `inf` or `Infinity`, in any case and with any sign. */
export function parseNonFinite(start: usize, end: usize, to: usize): u32 {
  const at = skipSign(start, end);
  if (end - at !== 3 && end - at !== 8) return MALFORMED;
  const word = wordAt(at, end - at);
  if (word !== NAN_WORD && word !== INF_WORD && word !== INFINITY_WORD) return MALFORMED;
  store<f64>(
    to,
    word === NAN_WORD ? f64.NaN : byteAt(start) === MINUS ? f64.NEGATIVE_INFINITY : f64.POSITIVE_INFINITY,
  );
  return PARSED;
}
