// Checks and skips the text of JSON. The functions in this folder give the address after what they read or wrote, or
// 0 after a fault.

import { WRITE_SLACK } from "../../layout/batch";
import {
  BAD_SYNTAX,
  HALF_PAIR,
  JSON_BLANKS,
  JSON_FAULT,
  JSON_FAULT_AT,
  JSON_FAULT_NODE,
  JSON_LIMIT,
  JSON_NOTES_DISTANCE,
  MISFIT,
  NO_ROOM,
  NOTE_FLAGS,
  TOO_DEEP,
} from "../../layout/text";
import {
  BACKSLASH,
  BACKSPACE,
  byteAt,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  digitAt,
  FALSE_WORD,
  FORM_FEED,
  hexAt,
  LINE_FEED,
  LOWER_CASE,
  MINUS,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  RETURN,
  SLASH,
  SMALL_B,
  SMALL_E,
  SMALL_F,
  SMALL_N,
  SMALL_R,
  SMALL_T,
  SMALL_U,
  SPACE,
  storeCharacter,
  TAB,
  TRUE_WORD,
  ZERO,
} from "../text/characters";

export function fail(parser: usize, fault: u32, at: usize): usize {
  store<u32>(parser, fault, JSON_FAULT);
  store<u32>(parser, at, JSON_FAULT_AT);
  return 0;
}

export function misfit(parser: usize, node: usize, at: usize): usize {
  store<u32>(parser, node, JSON_FAULT_NODE);
  return fail(parser, MISFIT, at);
}

// @inline
export function notesOf(parser: usize, node: usize): usize {
  return node + load<u32>(parser, JSON_NOTES_DISTANCE);
}

// @inline
export function hasFlag(parser: usize, node: usize, flag: u32): bool {
  return (load<u32>(notesOf(parser, node), NOTE_FLAGS) & flag) !== 0;
}

/** Whether `bytes` can be written at `to`, and the slack after them. */
// @inline
export function hasRoom(parser: usize, to: usize, bytes: usize): bool {
  if (<u64>to + <u64>bytes + WRITE_SLACK <= <u64>load<u32>(parser, JSON_LIMIT)) return true;
  store<u32>(parser, NO_ROOM, JSON_FAULT);
  return false;
}

/** Takes working room from the end of the output, which has been written up to `used`. */
export function takeFromTop(parser: usize, used: usize, bytes: usize): usize {
  if (!hasRoom(parser, used, bytes)) return 0;
  const taken = load<u32>(parser, JSON_LIMIT) - bytes;
  store<u32>(parser, taken, JSON_LIMIT);
  return taken;
}

const UNIT_ESCAPE_BYTES: usize = 6;
const HIGH_SURROGATES: u32 = 0xd800;
const LOW_SURROGATES: u32 = 0xdc00;
const SURROGATES: u32 = 0x400;

/** A bit for each of 16 bytes that is a quote, a backslash or a control character. */
// @inline
export function specialsAt(at: usize): i32 {
  const bytes = v128.load(at);
  const marks = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)));
  return i8x16.bitmask(v128.or(marks, i8x16.lt_u(bytes, i8x16.splat(<i8>SPACE))));
}

/** The first of those. A line end is one, so this never leaves the line. */
// @inline
export function findSpecial(at: usize): usize {
  let found: i32 = 0;
  do {
    found = specialsAt(at);
    at += 16;
  } while (found === 0);
  return at - 16 + ctz(found);
}

/** What a backslash and this character stand for; 0 for nothing. */
export function shortEscape(character: u32): u32 {
  if (character === QUOTE || character === BACKSLASH || character === SLASH) return character;
  if (character === SMALL_N) return LINE_FEED;
  if (character === SMALL_T) return TAB;
  if (character === SMALL_R) return RETURN;
  if (character === SMALL_B) return BACKSPACE;
  return character === SMALL_F ? FORM_FEED : 0;
}

/** From a string's first special character. */
export function skipEscapes(parser: usize, at: usize): usize {
  while (byteAt(at) === BACKSLASH) {
    const isUnit = byteAt(at + 1) === SMALL_U;
    if (isUnit ? hexAt(at + 2, 4) < 0 : shortEscape(byteAt(at + 1)) === 0) break;
    at = findSpecial(at + (isUnit ? UNIT_ESCAPE_BYTES : 2));
  }
  return byteAt(at) === QUOTE ? at + 1 : fail(parser, BAD_SYNTAX, at);
}

// @inline
function skipString(parser: usize, quote: usize): usize {
  const at = findSpecial(quote + 1);
  return byteAt(at) === QUOTE ? at + 1 : skipEscapes(parser, at);
}

/** Writes the text of a string that has been checked. That is never longer, but may overrun by a vector. */
export function decodeString(parser: usize, quote: usize, to: usize): usize {
  for (let at = quote + 1; ; ) {
    const length = findSpecial(at) - at;
    for (let done: usize = 0; done < length; done += 16) v128.store(to + done, v128.load(at + done));
    to += length;
    at += length;
    if (byteAt(at) === QUOTE) break;
    if (byteAt(at + 1) !== SMALL_U) {
      store<u8>(to++, shortEscape(byteAt(at + 1)));
      at += 2;
      continue;
    }
    let code = <u32>hexAt(at + 2, 4);
    if (code - HIGH_SURROGATES < 2 * SURROGATES) {
      const next = at + UNIT_ESCAPE_BYTES;
      const isEscape = byteAt(next) === BACKSLASH && byteAt(next + 1) === SMALL_U;
      const low = <u32>hexAt(next + 2, 4) - LOW_SURROGATES;
      if (code >= LOW_SURROGATES || !isEscape || low >= SURROGATES) return fail(parser, HALF_PAIR, at);
      code = 0x10000 + (code - HIGH_SURROGATES) * SURROGATES + low;
      at = next;
    }
    to = storeCharacter(to, code);
    at += UNIT_ESCAPE_BYTES;
  }
  return to;
}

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
