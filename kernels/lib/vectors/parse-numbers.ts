// Numbers as a cast reads them, which is less strictly than a file's reader does: it rounds.
import { MALFORMED, OUT_OF_RANGE, PARSED, UNDECIDED } from "../../layout/text";
import { LOWER_CASE, SMALL_B, SMALL_X, UNDERSCORE, ZERO } from "../ascii";
import { isHalfwayBetweenSingles } from "../floats";
import { byteAt, digitAt, FALSE_WORD, TRUE_WORD, wordAt } from "../text/characters";
import { parseRoundedDecimal } from "../text/decimals";
import { parseFloat64, parseNonFinite } from "../text/floats";
import { hexAt } from "../text/hex";
import { parseInteger } from "../text/integers";
import { fitsOneWord, highAt, lowAt, storeWide, WIDE_SIZE } from "../wide";

const MOST_DIGITS = 38;

const YES_WORD: u64 = 0x736579;
const NO_WORD: u64 = 0x6f6e;

/** true, yes, false or no; the first letter of one; 1 or 0. */
export function readBool(start: usize, end: usize, to: usize): u32 {
  const length = end - start;
  if (length === 0 || length > 5) return MALFORMED;
  const word = wordAt(start, length);
  const digit = length === 1 ? digitAt(start) : 2;
  const isTrue =
    digit === 1 || word === TRUE_WORD || word === YES_WORD || word === <u8>TRUE_WORD || word === <u8>YES_WORD;
  const isFalse =
    digit === 0 || word === FALSE_WORD || word === NO_WORD || word === <u8>FALSE_WORD || word === <u8>NO_WORD;
  store<u8>(to, <u8>isTrue);
  return isTrue || isFalse ? PARSED : MALFORMED;
}

/** Copies the text without the underscores that stand between digits, and gives the copy's end. */
export function withoutUnderscores(start: usize, end: usize, to: usize): usize {
  for (let at = start; at < end; at++) {
    const isBetween = at > start && at + 1 < end && digitAt(at - 1) <= 9 && digitAt(at + 1) <= 9;
    if (byteAt(at) !== UNDERSCORE || !isBetween) store<u8>(to++, byteAt(at));
  }
  return to;
}

/** As 0x1F or 0b101. */
function readPrefixed(start: usize, end: usize, to: usize): u32 {
  const letter = end - start > 2 && byteAt(start) === ZERO ? byteAt(start + 1) | LOWER_CASE : 0;
  if (letter !== SMALL_X && letter !== SMALL_B) return MALFORMED;
  const bits: u64 = letter === SMALL_X ? 4 : 1;
  let value: u64 = 0;
  let lost: u64 = 0;
  for (let at = start + 2; at < end; at++) {
    const digit = <u64>hexAt(at, 1);
    if (digit >> bits !== 0) return MALFORMED;
    lost |= value >> (64 - bits);
    value = (value << bits) | digit;
  }
  storeWide(to, value, 0);
  return lost === 0 ? PARSED : OUT_OF_RANGE;
}

/** Stores 16 bytes, of which only `width` may be needed. */
export function readExact(start: usize, end: usize, scale: i32, isInteger: bool, to: usize, width: u32): u32 {
  if (scale === 0 && parseInteger(start, end, 8, true, to) === PARSED) {
    store<i64>(to, load<i64>(to) >> 63, 8);
    return PARSED;
  }
  let status = parseRoundedDecimal(start, end, MOST_DIGITS, scale, to);
  if (status === MALFORMED && isInteger) status = readPrefixed(start, end, to);
  const fits = width === WIDE_SIZE || fitsOneWord(lowAt(to), highAt(to, WIDE_SIZE));
  return status === PARSED && !fits ? OUT_OF_RANGE : status;
}

/** Stores a float64, also for a float32. */
export function readAnyFloat(start: usize, end: usize, isSingle: bool, to: usize): u32 {
  const status = parseFloat64(start, end, to);
  if (status === MALFORMED) return parseNonFinite(start, end, to);
  if (status === UNDECIDED || !isSingle) return status;
  const value = load<f64>(to);
  const isNormal = abs(value) >= f32.MIN_NORMAL_VALUE && abs(value) <= f32.MAX_VALUE;
  if (value !== 0 && (!isNormal || isHalfwayBetweenSingles(reinterpret<u64>(value)))) return UNDECIDED;
  store<f64>(to, <f32>value);
  return PARSED;
}
