// 128-bit integers, as a low and a high word. An operand is read from 8 bytes or from 16, by its `width`.

export const WIDE_SIZE: u32 = 16;

// @inline
export function lowAt(at: usize): u64 {
  return load<u64>(at);
}

// @inline
export function highAt(at: usize, width: u32): i64 {
  return width === WIDE_SIZE ? load<i64>(at, 8) : load<i64>(at) >> 63;
}

// @inline
export function storeWide(to: usize, low: u64, high: i64): void {
  store<u64>(to, low);
  store<i64>(to, high, 8);
}

// @inline
export function fitsOneWord(low: u64, high: i64): bool {
  return high === <i64>low >> 63;
}

// @inline
export function isLessWide(aLow: u64, aHigh: i64, bLow: u64, bHigh: i64): bool {
  return aHigh === bHigh ? aLow < bLow : aHigh < bHigh;
}

/** The low word of the number, negated if `negate`. */
// @inline
export function signedLow(low: u64, negate: bool): u64 {
  return negate ? 0 - low : low;
}

// @inline
export function signedHigh(low: u64, high: u64, negate: bool): u64 {
  return negate ? ~high + <u64>(low === 0) : high;
}

// @inline
export function storeSigned(to: usize, low: u64, high: u64, negate: bool): void {
  storeWide(to, signedLow(low, negate), signedHigh(low, high, negate));
}

// @inline
export function highOfProduct(a: u64, b: u64): u64 {
  const half: u64 = 0xffffffff;
  const middle = (a >> 32) * (b & half) + (((a & half) * (b & half)) >> 32);
  const carried = (a & half) * (b >> 32) + (middle & half);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (carried >> 32);
}

/** Whether the product of two words is surely a word, going by their lengths. */
// @inline
export function isShortProduct(a: i64, b: i64): bool {
  return clz(a ^ (a >> 63)) + clz(b ^ (b >> 63)) > 65;
}

/** False if the product does not fit. */
function multiplyWide(to: usize, aLow: u64, aHigh: i64, bLow: u64, bHigh: i64): bool {
  const low = signedLow(aLow, aHigh < 0);
  const high = signedHigh(aLow, aHigh, aHigh < 0);
  const otherLow = signedLow(bLow, bHigh < 0);
  const otherHigh = signedHigh(bLow, bHigh, bHigh < 0);
  // At most one high word may be in use, and this is its partner.
  const partner = high === 0 ? low : otherLow;
  const cross = (high | otherHigh) * partner;
  const productHigh = highOfProduct(low, otherLow) + cross;
  storeSigned(to, low * otherLow, productHigh, aHigh < 0 !== bHigh < 0);
  if ((high !== 0 && otherHigh !== 0) || highOfProduct(high | otherHigh, partner) !== 0) return false;
  return productHigh >= cross && <i64>productHigh >= 0;
}

/** Stores the quotient of two magnitudes. The divisor is not 0, and at most 2^127. */
export function divideMagnitudes(to: usize, low: u64, high: u64, byLow: u64, byHigh: u64): void {
  if ((high | byHigh) === 0) {
    storeWide(to, low / byLow, 0);
    return;
  }
  // The dividend is shifted into the remainder a bit at a time, and the quotient takes its place.
  let restLow: u64 = 0;
  let restHigh: u64 = 0;
  for (let bit = 0; bit < 128; bit++) {
    restHigh = (restHigh << 1) | (restLow >> 63);
    restLow = (restLow << 1) | (high >> 63);
    high = (high << 1) | (low >> 63);
    low <<= 1;
    if (restHigh === byHigh ? restLow < byLow : restHigh < byHigh) continue;
    restHigh -= byHigh + <u64>(restLow < byLow);
    restLow -= byLow;
    low |= 1;
  }
  storeWide(to, low, high);
}

/** Replaces the quotient at `at` by what is left of the magnitude. */
// @inline
export function quotientToRemainder(at: usize, low: u64, high: u64, byLow: u64, byHigh: u64): void {
  const quotient = lowAt(at);
  const takenLow = quotient * byLow;
  const takenHigh = highOfProduct(quotient, byLow) + quotient * byHigh + load<u64>(at, 8) * byLow;
  storeWide(at, low - takenLow, high - takenHigh - <u64>(low < takenLow));
}

// @inline
function bitLength(low: u64, high: u64): i32 {
  return <i32>(high === 0 ? 64 - clz(low) : 128 - clz(high));
}

/** The float nearest to the ratio of two magnitudes, neither of them 0 or above 2^127. */
export function nearestRatio(low: u64, high: u64, byLow: u64, byHigh: u64): f64 {
  const exponent = bitLength(low, high) - bitLength(byLow, byHigh);
  for (let shift = exponent; shift > 0; shift--) {
    byHigh = (byHigh << 1) | (byLow >> 63);
    byLow <<= 1;
  }
  for (let shift = exponent; shift < 0; shift++) {
    high = (high << 1) | (low >> 63);
    low <<= 1;
  }
  // Enough bits of the quotient to round by, the last of which also says whether any are left.
  const fractionBits = 56;
  let quotient: u64 = 0;
  for (let bit = 0; bit <= fractionBits; bit++) {
    const fits = high === byHigh ? low >= byLow : high > byHigh;
    quotient = (quotient << 1) | <u64>fits;
    if (fits) {
      high -= byHigh + <u64>(low < byLow);
      low -= byLow;
    }
    high = (high << 1) | (low >> 63);
    low <<= 1;
  }
  const unit = reinterpret<f64>((<u64>(1023 + exponent - fractionBits)) << 52);
  return <f64>(<i64>(quotient | <u64>((low | high) !== 0))) * unit;
}

// @inline
export function multiplyAny(to: usize, aLow: u64, aHigh: i64, bLow: u64, bHigh: i64): bool {
  const isShort = fitsOneWord(aLow, aHigh) && fitsOneWord(bLow, bHigh) && isShortProduct(aLow, bLow);
  if (!isShort) return multiplyWide(to, aLow, aHigh, bLow, bHigh);
  storeWide(to, aLow * bLow, <i64>(aLow * bLow) >> 63);
  return true;
}

/** Keeps the low word of the 128 bits at `to`, or the nearest value to them if `fits` is false or they do not. */
// @inline
export function settle(to: usize, width: u32, fits: bool, isNegative: bool): bool {
  if (fits && (width === WIDE_SIZE || fitsOneWord(lowAt(to), highAt(to, WIDE_SIZE)))) return true;
  const extreme = isNegative ? i64.MIN_VALUE : i64.MAX_VALUE;
  storeWide(to, width === WIDE_SIZE ? ~(extreme >> 63) : extreme, extreme);
  return false;
}

/** The first floats that an i64, and a u64, cannot hold. */
export const TWO_TO_THE_63: f64 = 9223372036854775808.0;
export const TWO_TO_THE_64: f64 = 18446744073709551616.0;

/** The bits of a float64 that a float32 lacks, and what they are halfway between two float32s. */
const DROPPED_BITS: u64 = (1 << 29) - 1;
const HALFWAY: u64 = 1 << 28;

/** Such a float64 may be a rounded value from either side, so it does not tell which float32 is nearest. */
// @inline
export function isHalfwayBetweenFloat32s(bits: u64): bool {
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
