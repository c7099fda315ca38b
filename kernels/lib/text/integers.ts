import { MALFORMED, OUT_OF_RANGE, PARSED } from "../../layout/text";
import { MINUS } from "../ascii";
import { byteAt, digitAt, skipDigits, skipSign } from "./characters";

/** Ten times this, and 5, is the largest 64-bit number. */
const LAST_TENTH: u64 = 1844674407370955161;

/** Digits after an optional sign, as an integer of `width` bytes. Always stores 8 bytes. */
export function parseInteger(start: usize, end: usize, width: u32, isSigned: bool, to: usize): u32 {
  let at = skipSign(start, end);
  if (at === end) return MALFORMED;
  let size: u64 = 0;
  for (; at < end; at++) {
    const digit = digitAt(at);
    if (digit > 9) return MALFORMED;
    if (size >= LAST_TENTH && (size > LAST_TENTH || digit > 5)) {
      return skipDigits(at, end) === end ? OUT_OF_RANGE : MALFORMED;
    }
    size = size * 10 + digit;
  }
  const isNegative = byteAt(start) === MINUS;
  const highest = <u64>-1 >> <u64>(64 - 8 * width + <u32>isSigned);
  const limit: u64 = isNegative ? (isSigned ? highest + 1 : 0) : highest;
  if (size > limit) return OUT_OF_RANGE;
  store<u64>(to, isNegative ? 0 - size : size);
  return PARSED;
}
