// Moving the point of exact numbers. See layout/vectors.ts.
import { DOWNWARDS, FAULT_OVERFLOW, TO_NEAREST } from "../layout/vectors";
import { markFault } from "../lib/vectors/state";
import {
  divideMagnitudes,
  highAt,
  lowAt,
  multiplyAny,
  settle,
  signedHigh,
  signedLow,
  storeSigned,
  WIDE_SIZE,
} from "../lib/wide";

/**
 * Multiplies by the positive 128 bits at `factor`. What does not fit becomes the nearest value that does,
 * which still compares rightly, and is a fault unless `state` is 0. Writes a word past the end.
 */
export function scaleUp(
  state: usize,
  to: usize,
  toWidth: u32,
  from: usize,
  width: u32,
  factor: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++, to += toWidth, from += width) {
    const high = highAt(from, width);
    const fits = multiplyAny(to, lowAt(from), high, lowAt(factor), highAt(factor, WIDE_SIZE));
    if (!settle(to, toWidth, fits, high < 0) && state !== 0) markFault(state, row, FAULT_OVERFLOW);
  }
}

/** Divides by the positive 128 bits at `divisor`, and rounds. Writes a word past the end. */
export function scaleDown(
  state: usize,
  to: usize,
  toWidth: u32,
  from: usize,
  width: u32,
  divisor: usize,
  rounding: u32,
  rows: u32,
): void {
  const byLow = lowAt(divisor);
  const byHigh = <u64>highAt(divisor, WIDE_SIZE);
  for (let row: u32 = 0; row < rows; row++, to += toWidth, from += width) {
    const isNegative = highAt(from, width) < 0;
    // Adding to the magnitude first turns a division towards zero into any other.
    const growsAlways = rounding !== TO_NEAREST && isNegative === (rounding === DOWNWARDS);
    let addedLow: u64 = growsAlways ? byLow - 1 : 0;
    let addedHigh: u64 = growsAlways ? byHigh - <u64>(byLow === 0) : 0;
    if (rounding === TO_NEAREST) {
      addedLow = (byLow >> 1) | (byHigh << 63);
      addedHigh = byHigh >> 1;
    }
    const low = signedLow(lowAt(from), isNegative) + addedLow;
    const high = signedHigh(lowAt(from), highAt(from, width), isNegative) + addedHigh + <u64>(low < addedLow);
    divideMagnitudes(to, low, high, byLow, byHigh);
    storeSigned(to, lowAt(to), highAt(to, WIDE_SIZE), isNegative);
    if (!settle(to, toWidth, true, isNegative)) markFault(state, row, FAULT_OVERFLOW);
  }
}
