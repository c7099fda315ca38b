import { LONGEST_SCALE } from "../../layout/text-write";
import { MINUS, PLUS, POINT, ZERO } from "../ascii";
import { printByte, printWord } from "./characters";

const GROUP: u64 = 100_000_000;
const EIGHT_ZEROS: u64 = 0x3030303030303030;
/** Past the longest integer, and within the printer's slack. */
const LIMBS_OFFSET: usize = 128;

/** The eight digits of a number below 10^8, one in each byte, by halving it in all lanes at once. */
// @inline
function spreadDigits(value: u32): u64 {
  const upper = value / 10_000;
  const fours = <u64>upper | ((<u64>(value - upper * 10_000)) << 32);
  const hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
  const twos = hundreds | ((fours - hundreds * 100) << 16);
  const tens = ((twos * 103) >> 10) & 0xf_000f_000f_000f;
  return tens | ((twos - tens * 10) << 8);
}

/** The last `count` digits, from 1 to 8, with leading zeros. */
// @inline
export function printPadded(to: usize, value: u32, count: u32): usize {
  store<u64>(to, (spreadDigits(value) | EIGHT_ZEROS) >> <u64>(64 - 8 * count));
  return to + count;
}

// @inline
export function printTwoDigits(to: usize, value: u32): usize {
  const tens = (value * 103) >> 10;
  store<u16>(to, (ZERO + tens) | ((ZERO + value - tens * 10) << 8));
  return to + 2;
}

function printLong(to: usize, value: u64): usize {
  const upper = value / GROUP;
  const end = upper < GROUP ? printShort(to, <u32>upper) : printLong(to, upper);
  return printPadded(end, <u32>(value - upper * GROUP), 8);
}

// @inline
function printShort(to: usize, value: u32): usize {
  const digits = spreadDigits(value);
  const zeroBits = ctz(digits | ((<u64>1) << 56)) & 56;
  store<u64>(to, (digits | EIGHT_ZEROS) >> zeroBits);
  return to + 8 - <usize>(zeroBits >> 3);
}

// @inline
export function printUnsigned(to: usize, value: u64): usize {
  return value < GROUP ? printShort(to, <u32>value) : printLong(to, value);
}

// @inline
export function printSign(to: usize, isNegative: bool): usize {
  store<u8>(to, MINUS);
  return to + <usize>isNegative;
}

export function printSigned(to: usize, value: i64): usize {
  return printUnsigned(printSign(to, value < 0), <u64>abs(value));
}

export function printExponent(to: usize, exponent: i64): usize {
  const end = printWord(to, "e");
  return printSigned(exponent < 0 ? end : printByte(end, PLUS), exponent);
}

export function printZeros(to: usize, count: u32): usize {
  for (let done: u32 = 0; done < count; done += 8) store<u64>(to + done, EIGHT_ZEROS);
  return to + count;
}

/** Makes the last `scale` of the digits from `start` to `end` a fraction, and gives their new end. */
// @inline
export function placePoint(start: usize, end: usize, scale: u32): usize {
  const count = <u32>(end - start);
  if (count > scale) {
    for (let at = end; at > end - scale; at--) store<u8>(at, load<u8>(at - 1));
    store<u8>(end - scale, POINT);
    return end + 1;
  }
  const shift = 2 + scale - count;
  for (let at = end; at > start; at--) store<u8>(at - 1 + shift, load<u8>(at - 1));
  for (let at = start; at < start + shift; at++) store<u8>(at, ZERO);
  store<u8>(start + 1, POINT);
  return end + shift;
}

/** An unsigned number of `count` 32-bit limbs, which are used up. */
function printLimbs(to: usize, limbs: usize, count: u32): usize {
  while (count > 2 && load<u32>(limbs + 4 * (count - 1)) === 0) count--;
  if (count === 2) return printUnsigned(to, load<u64>(limbs));
  let remainder: u64 = 0;
  for (let at = limbs + 4 * count; at > limbs; at -= 4) {
    const part = (remainder << 32) | <u64>load<u32>(at - 4);
    store<u32>(at - 4, <u32>(part / GROUP));
    remainder = part % GROUP;
  }
  return printPadded(printLimbs(to, limbs, count), <u32>remainder, 8);
}

// @inline
export function printNarrowDecimal(to: usize, unscaled: i64, scale: u32): usize {
  const start = printSign(to, unscaled < 0);
  const end = printUnsigned(start, <u64>abs(unscaled));
  return scale === 0 ? end : placePoint(start, end, scale);
}

/** From 16 or 32 bytes in two's complement. */
export function printWideDecimal(to: usize, from: usize, bytes: u32, scale: i32): usize {
  const isNegative = load<i8>(from + bytes - 1) < 0;
  const limbs = to + LIMBS_OFFSET;
  let carry = <u64>isNegative;
  for (let at: u32 = 0; at < bytes; at += 4) {
    const limb = load<u32>(from + at);
    carry += <u64>(isNegative ? ~limb : limb);
    store<u32>(limbs + at, <u32>carry);
    carry >>= 32;
  }
  const start = printSign(to, isNegative);
  const end = printLimbs(start, limbs, bytes >> 2);
  if (scale > LONGEST_SCALE || scale < -LONGEST_SCALE) return printExponent(end, -(<i64>scale));
  if (scale > 0) return placePoint(start, end, scale);
  return <u32>load<u8>(start) === ZERO ? end : printZeros(end, -scale);
}
