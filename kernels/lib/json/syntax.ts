import { BAD_SYNTAX, JSON_BLANKS, TOO_DEEP } from "../../layout/json";
import {
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  LINE_FEED,
  LOWER_CASE,
  MINUS,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  RETURN,
  SMALL_E,
  SPACE,
  TAB,
  ZERO,
} from "../ascii";
import { byteAt, digitAt, FALSE_WORD, TRUE_WORD } from "../text/characters";
import { fail } from "./parser";
import { skipString } from "./strings";

// The first letter is in the lowest byte.
const NULL_WORD: u32 = 0x6c6c756e;
const NAN_WORD: u64 = 0x4e614e;
const INFINITY_WORD: u64 = 0x7974696e69666e49;
/** One bit of a word for each level, which is also the engine's limit. */
const MOST_LEVELS: u32 = 64;

// @inline
export function isNullAt(at: usize): bool {
  return load<u32>(at) === NULL_WORD;
}

// @inline
export function isWordAt(at: usize, word: u64, length: u64): bool {
  return (load<u64>(at) & (((<u64>1) << (8 * length)) - 1)) === word;
}

/** Says whether a row may go on over a line end, and ends the text with a byte at which every loop then stops. */
export function beginText(parser: usize, end: usize, spansLines: bool): void {
  const lineEnds: u64 = spansLines ? (1 << LINE_FEED) | (1 << RETURN) : 0;
  store<u64>(parser, ((<u64>1) << SPACE) | (1 << TAB) | lineEnds, JSON_BLANKS);
  store<u8>(end, spansLines ? 0 : LINE_FEED);
}

// @inline
export function skipBlanks(parser: usize, at: usize): usize {
  while (byteAt(at) <= SPACE && ((load<u64>(parser, JSON_BLANKS) >> byteAt(at)) & 1) !== 0) at++;
  return at;
}

// @inline
function skipDigitRun(at: usize): usize {
  let others: i32 = 0;
  do {
    others = i8x16.bitmask(i8x16.gt_u(i8x16.sub(v128.load(at), i8x16.splat(<i8>ZERO)), i8x16.splat(9)));
    at += 16;
  } while (others === 0);
  return at - 16 + ctz(others);
}

/** The end of `NaN`, `Infinity` or `-Infinity`; 0 for anything else. */
export function skipNonFinite(start: usize): usize {
  if (isWordAt(start, NAN_WORD, 3)) return start + 3;
  const at = start + <usize>(byteAt(start) === MINUS);
  return load<u64>(at) === INFINITY_WORD ? at + 8 : 0;
}

/** Beside JSON's own words, those that Python and DuckDB write for floats that are not finite. */
function skipWord(parser: usize, start: usize): usize {
  if (isNullAt(start) || load<u32>(start) === TRUE_WORD) return start + 4;
  if (isWordAt(start, FALSE_WORD, 5)) return start + 5;
  const end = skipNonFinite(start);
  return end !== 0 ? end : fail(parser, BAD_SYNTAX, start);
}

// @inline
function skipScalar(parser: usize, start: usize): usize {
  if (byteAt(start) === QUOTE) return skipString(parser, start);
  let at = start + <usize>(byteAt(start) === MINUS);
  if (digitAt(at) > 9) return skipWord(parser, start);
  at = byteAt(at) === ZERO ? at + 1 : skipDigitRun(at);
  if (byteAt(at) === POINT && digitAt(at + 1) <= 9) at = skipDigitRun(at + 1);
  if ((byteAt(at) | LOWER_CASE) !== SMALL_E) return at;
  at += 1 + <usize>(byteAt(at + 1) === MINUS || byteAt(at + 1) === PLUS);
  return digitAt(at) <= 9 ? skipDigitRun(at) : fail(parser, BAD_SYNTAX, at);
}

/** From the end of a key to the start of its value. */
// @inline
export function skipColon(parser: usize, keyEnd: usize): usize {
  const at = skipBlanks(parser, keyEnd);
  return byteAt(at) === COLON ? skipBlanks(parser, at + 1) : fail(parser, BAD_SYNTAX, at);
}

function skipKey(parser: usize, at: usize): usize {
  const end = byteAt(at) === QUOTE ? skipString(parser, at) : fail(parser, BAD_SYNTAX, at);
  return end === 0 ? 0 : skipColon(parser, end);
}

function skipContainer(parser: usize, at: usize): usize {
  let depth: u32 = 0;
  let areObjects: u64 = 0;
  while (at !== 0) {
    const first = byteAt(at);
    let isOpened = false;
    if (first === OPEN_BRACE || first === OPEN_BRACKET) {
      if (++depth > MOST_LEVELS) return fail(parser, TOO_DEEP, at);
      areObjects = (areObjects << 1) | <u64>(first === OPEN_BRACE);
      at++;
      isOpened = true;
    } else {
      at = skipScalar(parser, at);
      if (at === 0) break;
    }
    at = skipBlanks(parser, at);
    while (byteAt(at) === ((areObjects & 1) !== 0 ? CLOSE_BRACE : CLOSE_BRACKET)) {
      if (--depth === 0) return at + 1;
      areObjects >>= 1;
      at = skipBlanks(parser, at + 1);
      isOpened = false;
    }
    if (!isOpened) {
      if (byteAt(at) !== COMMA) return fail(parser, BAD_SYNTAX, at);
      at = skipBlanks(parser, at + 1);
    }
    if ((areObjects & 1) !== 0) at = skipKey(parser, at);
  }
  return 0;
}

/** Checks a value as it goes. */
// @inline
export function skipValue(parser: usize, at: usize): usize {
  // A brace and a bracket differ in that one bit.
  return (byteAt(at) | LOWER_CASE) === OPEN_BRACE ? skipContainer(parser, at) : skipScalar(parser, at);
}
