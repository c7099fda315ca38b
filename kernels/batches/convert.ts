// Conversions between types that hold the same values. Each says whether every value came through unchanged.
import { F32, I128, SIGNED, U64, WIDTH_MASK } from "../layout/storage";
import { TWO_TO_THE_63 } from "../lib/floats";
import { extend } from "../lib/words";

/** Between integers of up to 64 bits, each multiplied by `factor`. Writes up to a word past the end. */
export function convertIntegers(
  to: usize,
  toStorage: u32,
  from: usize,
  fromStorage: u32,
  count: u32,
  factor: f64,
): bool {
  const multiplier = <i64>factor;
  const largest = i64.MAX_VALUE / multiplier;
  for (; count > 0; count--, from += fromStorage & WIDTH_MASK, to += toStorage & WIDTH_MASK) {
    const value = extend(load<u64>(from), fromStorage);
    // Such a value is above every i64, and only looks negative.
    const isHuge = fromStorage === U64 && value < 0;
    if (isHuge || (multiplier > 1 && (value > largest || value < -largest))) return false;
    const result = value * multiplier;
    store<i64>(to, result);
    if ((result < 0 && !(toStorage & SIGNED)) || extend(<u64>result, toStorage) !== result) return false;
  }
  return true;
}

/** From integers, or decimals of either width, each multiplied by ten `addedDigits` times. */
export function convertToDecimal128s(
  to: usize,
  from: usize,
  fromStorage: u32,
  count: u32,
  addedDigits: u32,
): bool {
  const largest = i64.MAX_VALUE / 10;
  for (; count > 0; count--, from += fromStorage & WIDTH_MASK, to += 16) {
    let low = fromStorage === I128 ? load<u64>(from) : <u64>extend(load<u64>(from), fromStorage);
    let high = fromStorage === I128 ? load<i64>(from, 8) : fromStorage & SIGNED ? <i64>low >> 63 : 0;
    for (let digit: u32 = 0; digit < addedDigits; digit++) {
      if (high >= largest || high < -largest) return false;
      const carry = ((low >> 32) * 10 + (((low & 0xffffffff) * 10) >> 32)) >> 32;
      high = high * 10 + <i64>carry;
      low *= 10;
    }
    store<u64>(to, low);
    store<i64>(to, high, 8);
  }
  return true;
}

/** From float32, or from integers of up to 64 bits. */
export function convertToFloat64s(to: usize, from: usize, fromStorage: u32, count: u32): bool {
  for (; count > 0; count--, from += fromStorage & WIDTH_MASK, to += 8) {
    if (fromStorage === F32) {
      store<f64>(to, <f64>load<f32>(from));
      continue;
    }
    const value = extend(load<u64>(from), fromStorage);
    const converted = <f64>value;
    if ((fromStorage === U64 && value < 0) || converted >= TWO_TO_THE_63 || <i64>converted !== value)
      return false;
    store<f64>(to, converted);
  }
  return true;
}
