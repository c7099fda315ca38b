// Checks JSON in strings, and follows paths through its text without building a tree.

import { COUNT_SIZE, PRESENT, WRITE_SLACK } from "../../layout/batch";
import { FAULT_MALFORMED, STATE_HEAP_IS_FULL, STATE_HEAP_NEXT } from "../../layout/vectors";
import { areSameBytes, copyWithSlack } from "../../lib/bytes";
import { printByte, printHexByte, printWord } from "../../lib/format/numbers";
import {
  decodeString,
  findSpecial,
  isNullAt,
  isWordAt,
  shortEscape,
  specialsAt,
} from "../../lib/json/syntax";
import {
  BACKSLASH,
  BACKSPACE,
  byteAt,
  CAPITAL_A,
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
  POINT,
  peek,
  QUOTE,
  RETURN,
  SMALL_B,
  SMALL_E,
  SMALL_F,
  SMALL_N,
  SMALL_R,
  SMALL_T,
  SMALL_U,
  SPACE,
  skipDigits,
  skipSign,
  TAB,
  TRUE_WORD,
  wordAt,
  ZERO,
} from "../../lib/text/characters";
import {
  append,
  heapRoom,
  isValidRow,
  keepOnHeap,
  markFault,
  setSpan,
  spanEnd,
  spanLength,
  spanStart,
} from "../../lib/vectors";
import {
  AS_ARRAY,
  AS_KEYS,
  AS_LENGTH,
  AS_OBJECT,
  AS_PRESENCE,
  AS_SCALAR,
  AS_TEXT,
  AS_TYPE,
  DESCENDS,
  IN_ARRAYS,
  IN_OBJECTS,
  MOST_LEVELS,
  STEP_INDEX,
  STEP_KEY,
  STEP_KEY_LENGTH,
  TAKES_ALL,
} from "./layout";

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
function skipSpace(at: usize): usize {
  while (isSpace(byteAt(at))) at++;
  return at;
}

/** A brace and a bracket differ in one bit. */
// @inline
function opens(byte: u32): bool {
  return (byte | LOWER_CASE) === OPEN_BRACE;
}

// @inline
function closes(byte: u32): bool {
  return (byte | LOWER_CASE) === CLOSE_BRACE;
}

/** The first quote, backslash or control character, or `end`. */
// @inline
function findSpecialBefore(at: usize, end: usize): usize {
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

function isJson(text: usize, end: usize): bool {
  while (end > text && isSpace(byteAt(end - 1))) end--;
  if (end === text) return false;
  const at = skipSpace(text);
  if (opens(byteAt(at))) return closes(byteAt(end - 1)) && checkContainer(at, end) === end;
  return (byteAt(at) === QUOTE ? checkRestOfString(at + 1, end) : checkBare(at, end)) === end;
}

// The rest is for text that has been checked.

let hadEscape = false;

// @inline
function endOfString(quote: usize): usize {
  let at = findSpecial(quote + 1);
  hadEscape = byteAt(at) === BACKSLASH;
  while (byteAt(at) === BACKSLASH) at = findSpecial(at + 2);
  return at + 1;
}

/** Of the string whose end was found last. */
// @inline
function hasEscape(): bool {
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
function endOfValue(at: usize, end: usize): usize {
  if (byteAt(at) === QUOTE) return endOfString(at);
  if (opens(byteAt(at))) return endOfContainer(at);
  do at++;
  while (at < end && byteAt(at) > SPACE && byteAt(at) !== COMMA && !closes(byteAt(at)));
  return at;
}

/** From an opening bracket's end, or an entry's, to the next entry; 0 if there is none. An object's starts with its key. */
// @inline
function nextEntry(at: usize): usize {
  at = skipSpace(at);
  if (byteAt(at) === COMMA) at = skipSpace(at + 1);
  return closes(byteAt(at)) ? 0 : at;
}

// @inline
function valueAfterKey(keyEnd: usize): usize {
  return skipSpace(skipSpace(keyEnd) + 1);
}

// A document is checked once, by `checkDocuments`. The kernels that read it count on that: it is JSON, empty or null.

export function testDocuments(to: usize, texts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++)
    store<bool>(to + row, isJson(spanStart(texts, row), spanEnd(texts, row)));
}

export function checkDocuments(state: usize, to: usize, texts: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const isValid = isValidRow(validity, row);
    const passes = isValid && isJson(spanStart(texts, row), spanEnd(texts, row));
    setSpan(to, row, spanStart(texts, row), passes ? spanLength(texts, row) : 0);
    if (isValid && !passes) markFault(state, row, FAULT_MALFORMED);
  }
}

// @inline
function heapNext(state: usize): usize {
  return load<u32>(state, STATE_HEAP_NEXT);
}

// @inline
function isFull(state: usize): bool {
  return load<u32>(state, STATE_HEAP_IS_FULL) !== 0;
}

/** What follows the backslash in the short escape of a special character, or 0. */
function letterFor(byte: u32): u32 {
  if (byte >= SPACE) return byte;
  if (byte === LINE_FEED) return SMALL_N;
  if (byte === TAB) return SMALL_T;
  if (byte === RETURN) return SMALL_R;
  return byte === BACKSPACE ? SMALL_B : byte === FORM_FEED ? SMALL_F : 0;
}

function printString(to: usize, at: usize, end: usize): usize {
  for (to = printByte(to, QUOTE); ; at++) {
    const plain = findSpecialBefore(at, end) - at;
    copyWithSlack(to, at, plain);
    to += plain;
    at += plain;
    if (at === end) break;
    const letter = letterFor(byteAt(at));
    to = printByte(to, BACKSLASH);
    to = letter === 0 ? printHexByte(printWord(to, "u00"), byteAt(at), CAPITAL_A) : printByte(to, letter);
  }
  return printByte(to, QUOTE);
}

export function quoteStrings(state: usize, to: usize, texts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const end = spanEnd(texts, row);
    let bytes = <u64>spanLength(texts, row) + 2;
    for (
      let at = findSpecialBefore(spanStart(texts, row), end);
      at < end;
      at = findSpecialBefore(at + 1, end)
    )
      bytes += 5;
    const start = heapRoom(state, bytes);
    if (start === 0) return;
    keepOnHeap(state, to, row, printString(start, spanStart(texts, row), end));
  }
}

/** Without white space, last commas or needless escapes. Gives its end on the heap, or 0 if that is full. */
function printCompactly(state: usize, at: usize, end: usize): usize {
  const length = end - at;
  let to = heapRoom(state, length);
  while (to !== 0 && at < end) {
    const byte = byteAt(at);
    if (byte !== QUOTE) {
      at++;
      if (byte === COMMA ? !closes(byteAt(skipSpace(at))) : byte > SPACE) to = printByte(to, byte);
      continue;
    }
    const after = endOfString(at);
    if (!hasEscape()) {
      copyWithSlack(to, at, after - at);
      to += after - at;
    } else {
      // It is decoded beyond all that may be written.
      const gap = length + WRITE_SLACK;
      if (heapRoom(state, <u64>gap + (after - at)) === 0) return 0;
      to = printString(to, heapNext(state) + gap, decodeString(0, at, heapNext(state) + gap));
    }
    at = after;
  }
  return to;
}

// @inline
function isKey(state: usize, quote: usize, after: usize, step: usize): bool {
  const length = load<u32>(step, STEP_KEY_LENGTH);
  const written = after - quote - 2;
  if (written < length) return false;
  if (!hasEscape()) return written === length && areSameBytes(quote + 1, step + STEP_KEY, length);
  const key = heapRoom(state, written);
  return (
    key !== 0 && decodeString(0, quote, key) - key === length && areSameBytes(key, step + STEP_KEY, length)
  );
}

function itemCount(bracket: usize, end: usize): u32 {
  let count: u32 = 0;
  for (let at = nextEntry(bracket + 1); at !== 0; at = nextEntry(endOfValue(at, end))) count++;
  return count;
}

// @inline
function enters(step: usize, value: usize): bool {
  return (
    opens(byteAt(value)) && (load<u32>(step) & (byteAt(value) === OPEN_BRACE ? IN_OBJECTS : IN_ARRAYS)) !== 0
  );
}

// @inline
function stepAfter(step: usize): usize {
  return step + STEP_KEY + load<u32>(step, STEP_KEY_LENGTH);
}

/** The value that a step by a key or an index leads to, or 0. */
function follow(state: usize, step: usize, value: usize, end: usize): usize {
  if (!enters(step, value)) return 0;
  let at = nextEntry(value + 1);
  if (byteAt(value) === OPEN_BRACKET) {
    let index = load<i32>(step, STEP_INDEX);
    if (index < 0) index += itemCount(value, end);
    for (; index > 0 && at !== 0; index--) at = nextEntry(endOfValue(at, end));
    return index < 0 ? 0 : at;
  }
  while (at !== 0) {
    const keyEnd = endOfString(at);
    const member = valueAfterKey(keyEnd);
    if (isKey(state, at, keyEnd, step)) return member;
    at = nextEntry(endOfValue(member, end));
  }
  return 0;
}

/** Whether it is a whole number that 64 bits hold. */
function isInteger(at: usize, end: usize): bool {
  const isNegative = byteAt(at) === MINUS;
  const most: u64 = isNegative ? <u64>i64.MIN_VALUE : u64.MAX_VALUE;
  let size: u64 = 0;
  for (at += <usize>isNegative; at < end; at++) {
    if (digitAt(at) > 9 || size > (most - digitAt(at)) / 10) return false;
    size = 10 * size + digitAt(at);
  }
  return true;
}

function printType(to: usize, value: usize, end: usize): usize {
  const first = byteAt(value);
  if (opens(first)) return first === OPEN_BRACE ? printWord(to, "OBJECT") : printWord(to, "ARRAY");
  if (first === QUOTE) return printWord(to, "VARCHAR");
  if (first === SMALL_T || first === SMALL_F) return printWord(to, "BOOLEAN");
  if (end - value >= 4 && isNullAt(value)) return printWord(to, "NULL");
  if (!isInteger(value, endOfValue(value, end))) return printWord(to, "DOUBLE");
  return first === MINUS ? printWord(to, "BIGINT") : printWord(to, "UBIGINT");
}

/** Adds a string to a list, which has room for it and is the last thing on the heap. It lies where it belongs. */
// @inline
function keepItem(state: usize, list: usize, item: usize, end: usize): void {
  store<u8>(item - COUNT_SIZE - 1, PRESENT);
  store<u32>(item - COUNT_SIZE, end - item);
  store<u32>(list, load<u32>(list) + 1);
  store<u32>(state, end, STATE_HEAP_NEXT);
}

/** Where the bytes of a list's next item go, or 0. */
// @inline
function roomForItem(state: usize, length: u32): usize {
  return heapRoom(state, <u64>length + 1 + COUNT_SIZE) === 0 ? 0 : heapNext(state) + 1 + COUNT_SIZE;
}

function listKeys(state: usize, to: usize, row: u32, value: usize, end: usize): void {
  const list = append(state, 0, COUNT_SIZE);
  let at = list !== 0 && byteAt(value) === OPEN_BRACE ? nextEntry(value + 1) : 0;
  while (at !== 0) {
    const keyEnd = endOfString(at);
    const item = roomForItem(state, keyEnd - at);
    if (item === 0) return;
    keepItem(state, list, item, decodeString(0, at, item));
    at = nextEntry(endOfValue(valueAfterKey(keyEnd), end));
  }
  setSpan(to, row, list, heapNext(state) - list);
}

/** For the readings that give bytes. Says whether there is a value. */
// @inline
function readSpan(state: usize, to: usize, row: u32, reading: u32, value: usize, end: usize): bool {
  const first = byteAt(value);
  const isNull = first === SMALL_N && byteAt(value + 1) === SMALL_U;
  if (reading === AS_KEYS) listKeys(state, to, row, value, end);
  else if (reading === AS_TYPE) {
    if (heapRoom(state, 8) !== 0) keepOnHeap(state, to, row, printType(heapNext(state), value, end));
  } else if (reading === AS_OBJECT || reading === AS_ARRAY) {
    if (first !== (reading === AS_OBJECT ? OPEN_BRACE : OPEN_BRACKET)) return false;
    setSpan(to, row, value, endOfValue(value, end) - value);
  } else {
    if (reading === AS_SCALAR ? isNull || opens(first) : isNull && reading === AS_TEXT) return false;
    const after = endOfValue(value, end);
    const unquotes = first === QUOTE && reading === AS_TEXT;
    if (first === QUOTE ? !hasEscape() : !opens(first))
      setSpan(to, row, value + <usize>unquotes, after - value - 2 * <u32>unquotes);
    else if (heapRoom(state, after - value) !== 0)
      keepOnHeap(
        state,
        to,
        row,
        unquotes ? decodeString(0, value, heapNext(state)) : printCompactly(state, value, after),
      );
  }
  return true;
}

/** Follows each row's path, which has no wildcard. `to` is all zeros, and of 128 bits for a length. */
export function readValues(
  state: usize,
  to: usize,
  toValidity: usize,
  documents: usize,
  validity: usize,
  paths: usize,
  pathValidity: usize,
  reading: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows && !isFull(state); row++) {
    const end = spanEnd(documents, row);
    const isThere =
      isValidRow(validity, row) && isValidRow(pathValidity, row) && spanLength(documents, row) > 0;
    let value = isThere ? skipSpace(spanStart(documents, row)) : 0;
    for (let step = spanStart(paths, row); value !== 0 && step < spanEnd(paths, row); step = stepAfter(step))
      value = follow(state, step, value, end);
    let hasValue = value !== 0;
    if (reading === AS_PRESENCE) store<bool>(to + row, hasValue);
    else if (reading === AS_LENGTH)
      store<u64>(to + (row << 4), hasValue && byteAt(value) === OPEN_BRACKET ? itemCount(value, end) : 0);
    else if (hasValue) hasValue = readSpan(state, to, row, reading, value, end);
    store<bool>(toValidity + row, hasValue || reading === AS_PRESENCE);
  }
}

/** Adds the address of each value that is directly in a container to the heap. */
function addEntries(state: usize, value: usize, end: usize): void {
  for (let at = nextEntry(value + 1); at !== 0; at = nextEntry(endOfValue(at, end))) {
    if (byteAt(value) === OPEN_BRACE) at = valueAfterKey(endOfString(at));
    append(state, at, 4);
  }
}

/** Lists the text of all that a path with wildcards leads to, level by level. */
export function listValues(
  state: usize,
  to: usize,
  documents: usize,
  validity: usize,
  path: usize,
  pathBytes: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const end = spanEnd(documents, row);
    const start = heapNext(state);
    // The addresses of the values that the steps so far have come to lie from here to the heap's end.
    let found = start;
    if (isValidRow(validity, row) && spanLength(documents, row) > 0)
      append(state, skipSpace(spanStart(documents, row)), 4);
    for (let step = path; step < path + pathBytes; step = stepAfter(step)) {
      const last = heapNext(state);
      const descends = (load<u32>(step) & DESCENDS) !== 0;
      for (let place = found; (descends ? heapNext(state) : last) > place && !isFull(state); place += 4) {
        const value: usize = load<u32>(place);
        if (!enters(step, value)) continue;
        if ((load<u32>(step) & TAKES_ALL) !== 0) addEntries(state, value, end);
        else {
          const inner = follow(state, step, value, end);
          if (inner !== 0) append(state, inner, 4);
        }
      }
      if (!descends) found = last;
    }
    const list = append(state, 0, COUNT_SIZE);
    if (isFull(state)) return;
    for (; found < list; found += 4) {
      const value: usize = load<u32>(found);
      const length = endOfValue(value, end) - value;
      const item = roomForItem(state, length);
      if (item === 0) return;
      copyWithSlack(item, value, length);
      keepItem(state, list, item, item + length);
    }
    setSpan(to, row, list, heapNext(state) - list);
  }
}
