/** The first floats that an i64, and a u64, cannot hold. */
export const TWO_TO_THE_63: f64 = 9223372036854775808.0;
export const TWO_TO_THE_64: f64 = 18446744073709551616.0;

/** The bits of a float64 that a float32 lacks, and what they are halfway between two float32s. */
const DROPPED_BITS: u64 = (1 << 29) - 1;
const HALFWAY: u64 = 1 << 28;

/** Such a float64 may be a rounded value from either side, so it does not tell which float32 is nearest. */
// @inline
export function isHalfwayBetweenSingles(bits: u64): bool {
  return (bits & DROPPED_BITS) === HALFWAY;
}

// @inline
export function widenFloat16(to: usize, from: usize): void {
  const half = <u32>load<u16>(from);
  const size = (half & 0x7fff) << 13;
  // Multiplying by 2^112 corrects the exponent's bias, of subnormal numbers too.
  const finite = reinterpret<u32>(reinterpret<f32>(size) * reinterpret<f32>(0x77800000));
  store<u32>(to, ((half & 0x8000) << 16) | ((half & 0x7c00) === 0x7c00 ? size | 0x7f800000 : finite));
}

/** Whether a float64 is exactly this signed integer of 128 bits, whose set bits must then span no more than 53. */
// @inline
export function fitsFloat(low: u64, high: i64): bool {
  const sizeLow = high < 0 ? 0 - low : low;
  const sizeHigh = high < 0 ? ~(<u64>high) + <u64>(low === 0) : <u64>high;
  const leading = sizeHigh !== 0 ? clz(sizeHigh) : 64 + clz(sizeLow);
  const trailing = sizeLow !== 0 ? ctz(sizeLow) : 64 + ctz(sizeHigh);
  return leading + trailing >= 128 - 53;
}
