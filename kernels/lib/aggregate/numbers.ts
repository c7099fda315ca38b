// An integer of any storage, read as the two halves of a signed 128-bit number.
import { F32, FLOATING, I128, SIGNED } from "../../layout/storage";
import { TWO_TO_THE_64 } from "../floats";
import { spareBits } from "../words";

/** The two halves of 10^38, the first number that 38 digits cannot hold. */
const DECIMAL_LIMIT_HIGH: u64 = 0x4b3b4ca85a86c47a;
const DECIMAL_LIMIT_LOW: u64 = 0x098a224000000000;

// @inline
export function lowHalfAt(storage: u32, value: usize): u64 {
  const spare = storage === I128 ? 0 : spareBits(storage);
  const raised = load<u64>(value) << spare;
  return storage & SIGNED ? <u64>(<i64>raised >> <i64>spare) : raised >> spare;
}

// @inline
export function highHalfAt(storage: u32, value: usize): i64 {
  if (storage === I128) return load<i64>(value, 8);
  return storage & SIGNED ? <i64>lowHalfAt(storage, value) >> 63 : 0;
}

/** The low half is taken as signed and lends its sign, or a small negative number would be lost. */
// @inline
function halvesToFloat(high: i64, low: u64): f64 {
  return <f64>(high + <i64>(low >> 63)) * TWO_TO_THE_64 + <f64>(<i64>low);
}

/** Any number, as the nearest float. */
// @inline
export function floatAt(storage: u32, value: usize): f64 {
  if (storage & FLOATING) return storage === F32 ? <f64>load<f32>(value) : load<f64>(value);
  const high = highHalfAt(storage, value);
  const low = lowHalfAt(storage, value);
  return high === 0 ? <f64>low : halvesToFloat(high, low);
}

// @inline
export function fitsDecimal(high: u64, low: u64): bool {
  const negative = <i64>high < 0;
  const magnitudeLow = negative ? 0 - low : low;
  const magnitudeHigh = negative ? ~high + <u64>(low === 0) : high;
  return magnitudeHigh === DECIMAL_LIMIT_HIGH
    ? magnitudeLow < DECIMAL_LIMIT_LOW
    : magnitudeHigh < DECIMAL_LIMIT_HIGH;
}

/** This many bits of a bitmap can be read as one word, wherever they begin. */
export const BITS_PER_LOAD: u32 = 56;

/** The first of the `count` bits from `bit` on. Without a bitmap, all are set. */
// @inline
export function validBits(validity: usize, bit: u32, count: u32): u64 {
  const word = validity === 0 ? u64.MAX_VALUE : load<u64>(validity + (bit >> 3)) >> <u64>(bit & 7);
  return word & (((<u64>1) << (<u64>min(count, BITS_PER_LOAD))) - 1);
}
