import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  LINE_FEED,
  LOWER_CASE,
  MINUS,
  OPEN_BRACE,
  POINT,
  QUOTE,
  RETURN,
  SMALL_E,
  SMALL_U,
  SPACE,
  TAB,
  ZERO,
} from "../../../lib/ascii";
import { findSpecial, shortEscape, specialsAt } from "../../../lib/json/strings";
import { isNullAt, isWordAt } from "../../../lib/json/syntax";
import {
  byteAt,
  digitAt,
  FALSE_WORD,
  peek,
  skipDigits,
  skipSign,
  TRUE_WORD,
  wordAt,
} from "../../../lib/text/characters";
import { hexAt } from "../../../lib/text/hex";
import { MOST_LEVELS } from "../layout";

// Unlike a line of NDJSON, a string has nothing at its end that would stop a scan. These take what DuckDB does:
// a comma before a closing bracket, and NaN, Inf and Infinity in any case.

/** It divides `MOST_LEVELS`. */
const LEVELS_IN_A_CALL: u64 = 50;
/** The levels of the calls around this one. */
let depth: u32 = 0;

const NAN_WORD: u64 = 0x6e616e;
const INF_WORD: u64 = 0x666e69;
const INFINITY_WORD: u64 = 0x7974696e69666e69;

// @inline
function isSpace(byte: u32): bool {
  return byte <= SPACE && (byte === SPACE || byte === LINE_FEED || byte === TAB || byte === RETURN);
}

/** Something else must follow. */
// @inline
export function skipSpace(at: usize): usize {
  while (isSpace(byteAt(at))) at++;
  return at;
}

/** A brace and a bracket differ in one bit. */
// @inline
export function opens(byte: u32): bool {
  return (byte | LOWER_CASE) === OPEN_BRACE;
}

// @inline
export function closes(byte: u32): bool {
  return (byte | LOWER_CASE) === CLOSE_BRACE;
}

/** The first quote, backslash or control character, or `end`. */
// @inline
export function findSpecialBefore(at: usize, end: usize): usize {
  for (; at < end; at += 16) {
    const found = specialsAt(at);
    if (found !== 0) return min<usize>(at + ctz(found), end);
  }
  return end;
}

// Those that check give the address after a value, or 0 if it is malformed.

function checkEscape(at: usize, end: usize): usize {
  if (peek(at + 1, end) !== SMALL_U) return shortEscape(peek(at + 1, end)) === 0 ? 0 : at + 2;
  const unit = end - at < 6 ? -1 : hexAt(at + 2, 4);
  if (unit >> 11 !== 0xd800 >> 11) return unit < 0 ? 0 : at + 6;
  const isPair =
    unit < 0xdc00 && end - at >= 12 && byteAt(at + 6) === BACKSLASH && byteAt(at + 7) === SMALL_U;
  return isPair && hexAt(at + 8, 4) >> 10 === 0xdc00 >> 10 ? at + 12 : 0;
}

function checkRestOfString(at: usize, end: usize): usize {
  at = findSpecialBefore(at, end);
  while (peek(at, end) === BACKSLASH) {
    at = checkEscape(at, end);
    if (at === 0) return 0;
    at = findSpecialBefore(at, end);
  }
  return peek(at, end) === QUOTE ? at + 1 : 0;
}

// @inline
function checkString(quote: usize, end: usize): usize {
  const at = quote + 1 + ctz(specialsAt(quote + 1) | (1 << 15));
  return at < end && byteAt(at) === QUOTE ? at + 1 : checkRestOfString(at, end);
}

// @inline
function checkDigits(at: usize, end: usize): usize {
  return at < end && digitAt(at) <= 9 ? skipDigits(at + 1, end) : 0;
}

// @inline
function checkWord(start: usize, at: usize, end: usize): usize {
  if (end - start >= 4 && (isNullAt(start) || load<u32>(start) === TRUE_WORD)) return start + 4;
  if (end - start >= 5 && isWordAt(start, FALSE_WORD, 5)) return start + 5;
  if (end - at >= 8 && wordAt(at, 8) === INFINITY_WORD) return at + 8;
  return end - at >= 3 && (wordAt(at, 3) === NAN_WORD || wordAt(at, 3) === INF_WORD) ? at + 3 : 0;
}

/** A number or a word. */
// @inline
function checkBare(start: usize, end: usize): usize {
  let at = start + <usize>(peek(start, end) === MINUS);
  if (peek(at, end) - ZERO > 9) return checkWord(start, at, end);
  at = byteAt(at) === ZERO ? at + 1 : skipDigits(at + 1, end);
  if (peek(at, end) === POINT) at = checkDigits(at + 1, end);
  return at !== 0 && (peek(at, end) | LOWER_CASE) === SMALL_E ? checkDigits(skipSign(at + 1, end), end) : at;
}

/** The byte before `end` is a closing bracket, which stops every scan but that of a string. */
function checkContainer(at: usize, end: usize): usize {
  // A bit for each level, set for an object. The outer ones wait on the stack of calls.
  let levels: u64 = 1;
  for (;;) {
    const first = byteAt(at);
    let isOpened = false;
    if (first === QUOTE) at = checkString(at, end);
    else if (!opens(first)) at = checkBare(at, end);
    else if (levels >> LEVELS_IN_A_CALL === 0) {
      levels = (levels << 1) | <u64>(first === OPEN_BRACE);
      isOpened = true;
      at++;
    } else {
      depth += <u32>LEVELS_IN_A_CALL;
      at = depth < <u32>MOST_LEVELS ? checkContainer(at, end) : 0;
      depth -= <u32>LEVELS_IN_A_CALL;
      if (at === end) return 0;
    }
    if (at === 0) return 0;
    for (;;) {
      at = skipSpace(at);
      const hasComma = !isOpened && byteAt(at) === COMMA;
      if (hasComma) at = skipSpace(at + 1);
      if (byteAt(at) !== ((levels & 1) !== 0 ? CLOSE_BRACE : CLOSE_BRACKET)) {
        if (hasComma || isOpened) break;
        return 0;
      }
      levels >>= 1;
      if (levels === 1) return at + 1;
      if (++at === end) return 0;
      isOpened = false;
    }
    if ((levels & 1) !== 0) {
      at = byteAt(at) === QUOTE ? checkString(at, end) : 0;
      if (at === 0) break;
      at = skipSpace(at);
      if (byteAt(at) !== COLON) break;
      at = skipSpace(at + 1);
    }
  }
  return 0;
}

export function isJson(text: usize, end: usize): bool {
  while (end > text && isSpace(byteAt(end - 1))) end--;
  if (end === text) return false;
  const at = skipSpace(text);
  if (opens(byteAt(at))) return closes(byteAt(end - 1)) && checkContainer(at, end) === end;
  return (byteAt(at) === QUOTE ? checkRestOfString(at + 1, end) : checkBare(at, end)) === end;
}

// The rest is for text that has been checked.

let hadEscape = false;

// @inline
export function endOfString(quote: usize): usize {
  let at = findSpecial(quote + 1);
  hadEscape = byteAt(at) === BACKSLASH;
  while (byteAt(at) === BACKSLASH) at = findSpecial(at + 2);
  return at + 1;
}

/** Of the string whose end was found last. */
// @inline
export function hasEscape(): bool {
  return hadEscape;
}

function endOfContainer(at: usize): usize {
  let level: u32 = 0;
  do {
    const byte = byteAt(at);
    level += <u32>opens(byte) - <u32>closes(byte);
    at = byte === QUOTE ? endOfString(at) : at + 1;
  } while (level > 0);
  return at;
}

// @inline
export function endOfValue(at: usize, end: usize): usize {
  if (byteAt(at) === QUOTE) return endOfString(at);
  if (opens(byteAt(at))) return endOfContainer(at);
  do at++;
  while (at < end && byteAt(at) > SPACE && byteAt(at) !== COMMA && !closes(byteAt(at)));
  return at;
}

/** From an opening bracket's end, or an entry's, to the next entry; 0 if there is none. An object's starts with its key. */
// @inline
export function nextEntry(at: usize): usize {
  at = skipSpace(at);
  if (byteAt(at) === COMMA) at = skipSpace(at + 1);
  return closes(byteAt(at)) ? 0 : at;
}

// @inline
export function valueAfterKey(keyEnd: usize): usize {
  return skipSpace(skipSpace(keyEnd) + 1);
}
