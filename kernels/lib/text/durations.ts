import { MALFORMED, OUT_OF_RANGE, PARSED } from "../../layout/text";
import { COLON, MINUS, POINT } from "../ascii";
import { byteAt, digitAt, skipDigits } from "./characters";
import { parseDecimal } from "./decimals";
import { powerOfTen } from "./floats";
import { parseInteger } from "./integers";

/** Such as `-100:30:00.25`, in ticks of a second with `digits` decimal places. Stores 16 bytes. */
export function parseDuration(start: usize, end: usize, digits: u32, to: usize): u32 {
  const isNegative = byteAt(start) === MINUS;
  const colon = skipDigits(start + <usize>isNegative, end);
  if (colon + 6 > end || byteAt(colon) !== COLON || byteAt(colon + 3) !== COLON) return MALFORMED;
  if (digitAt(colon + 1) > 5 || digitAt(colon + 2) > 9 || digitAt(colon + 4) > 5) return MALFORMED;
  const point = colon + 6;
  // `parseDecimal` would take more digits, or an exponent, and so more seconds than a minute has.
  if (skipDigits(colon + 4, end) !== point) return MALFORMED;
  if (point < end && (byteAt(point) !== POINT || skipDigits(point + 1, end) !== end)) return MALFORMED;
  if (parseInteger(start + <usize>isNegative, colon, 8, true, to) !== PARSED) return MALFORMED;
  const hours = load<u64>(to);
  if (parseDecimal(colon + 4, end, digits + 2, digits, to) !== PARSED) return MALFORMED;
  // Below this, the sum cannot wrap around.
  if (<f64>hours * 3600 * powerOfTen(digits) > 1e19) return OUT_OF_RANGE;
  const minutes = hours * 60 + <u64>(digitAt(colon + 1) * 10 + digitAt(colon + 2));
  const ticks = minutes * 60 * <u64>powerOfTen(digits) + load<u64>(to);
  store<u64>(to, isNegative ? 0 - ticks : ticks);
  return ticks <= <u64>i64.MAX_VALUE + <u64>isNegative ? PARSED : OUT_OF_RANGE;
}
