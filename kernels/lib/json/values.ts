// Converts the text of JSON to values of a known type: leaves, the members of objects, and nested values.

import {
  ABSENT,
  BYTES,
  COUNT_SIZE,
  F32,
  KIND_BINARY,
  KIND_BOOL,
  KIND_DATE,
  KIND_DECIMAL,
  KIND_DURATION,
  KIND_FLOAT,
  KIND_INT,
  KIND_LIST,
  KIND_MAP,
  KIND_STRING,
  KIND_TIME,
  KIND_TIMESTAMP,
  NODE_DETAIL,
  NODE_NAME,
  NODE_NAME_LENGTH,
  PRESENT,
  SIGNED,
  WIDTH_MASK,
} from "../../layout/batch";
import {
  BAD_SYNTAX,
  FAR_YEARS,
  FLOAT_NODE,
  FLOAT_PREVIOUS,
  FLOAT_SIZE,
  FLOAT_TARGET,
  INEXACT,
  IS_GIVEN,
  JSON_KEY,
  JSON_KEY_ROOM,
  JSON_LIMIT,
  JSON_MEMBERS,
  JSON_MEMBERS_MASK,
  JSON_MOMENT,
  JSON_UNDECIDED,
  MALFORMED,
  NEW_KEY,
  NOTE_CASE_LENGTHS,
  NOTE_FIRST_GUESS,
  NOTE_NEXT_GUESS,
  NOTE_PARENT,
  NOTE_PRECISION,
  NOTE_SLOT,
  NOTE_SPANS,
  OUT_OF_RANGE,
  PARSED,
  REPEATED_KEY,
  SKIPS_NEW_KEYS,
  SKIPS_NEW_NULLS,
  TEXT_END,
  TEXT_SPAN_SIZE,
  UNDECIDED,
} from "../../layout/text";
import { childCountOf, firstChild, kindOf, nextSibling, storageOf } from "../batch";
import { areSameBytes, copyWithSlack, extend, GOLDEN_64 } from "../bytes";
import {
  byteAt,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  FALSE_WORD,
  LOWER_CASE,
  MINUS,
  OPEN_BRACE,
  OPEN_BRACKET,
  parseUuid,
  QUOTE,
  skipDigits,
  skipSign,
  TRUE_WORD,
  unescapeBinary,
  ZERO,
} from "../text/characters";
import { parseDate, parseTime, parseTimestamp } from "../text/moments";
import {
  parseDecimal,
  parseDuration,
  parseFloat64,
  parseInteger,
  parseNonFinite,
  powerOfTen,
} from "../text/numbers";
import { isHalfwayBetweenFloat32s } from "../wide";
import {
  decodeString,
  fail,
  findSpecial,
  hasFlag,
  hasRoom,
  isNullAt,
  isWordAt,
  misfit,
  notesOf,
  skipBlanks,
  skipColon,
  skipEscapes,
  skipNonFinite,
  skipValue,
  takeFromTop,
} from "./syntax";

const INTEGER_DIGITS: i32 = 20;

/** Such as 2.0 or 1e3. */
function parseWholeNumber(start: usize, end: usize, storage: u32, to: usize): u32 {
  if (parseDecimal(start, end, INTEGER_DIGITS, 0, to) !== PARSED) return MALFORMED;
  const low = load<i64>(to);
  const kept = extend(low, storage);
  return kept === low && load<i64>(to, 8) === ((storage & SIGNED) !== 0 ? low >> 63 : 0)
    ? PARSED
    : OUT_OF_RANGE;
}

// @inline
function parseJsonInteger(parser: usize, node: usize, start: usize, end: usize, to: usize): u32 {
  const storage = storageOf(node);
  // Only a float keeps the sign of -0.
  const isPlain = byteAt(start) !== MINUS || byteAt(start + 1) !== ZERO;
  if (isPlain && parseInteger(start, end, storage & WIDTH_MASK, (storage & SIGNED) !== 0, to) === PARSED)
    return PARSED;
  return hasFlag(parser, node, IS_GIVEN) ? parseWholeNumber(start, end, storage, to) : MALFORMED;
}

/** An inferred float must print as the same number. For a given one, see `readGivenFloat`. */
// @inline
function parseJsonFloat(parser: usize, node: usize, start: usize, end: usize, to: usize): u32 {
  let status = parseFloat64(start, end, to);
  if (status === MALFORMED) status = parseNonFinite(start, end, to);
  if (status === MALFORMED || status === UNDECIDED || !hasFlag(parser, node, IS_GIVEN)) return status;
  const isNarrow = storageOf(node) === F32;
  const isChanged = status === INEXACT || (isNarrow && <f64>(<f32>load<f64>(to)) !== load<f64>(to));
  if (isChanged && skipDigits(skipSign(start, end), end) === end) return UNDECIDED;
  if (!isNarrow) return PARSED;
  if (isHalfwayBetweenFloat32s(load<u64>(to))) return UNDECIDED;
  store<f32>(to, <f32>load<f64>(to));
  return PARSED;
}

function leaveUndecided(parser: usize, node: usize, start: usize, end: usize, to: usize, used: usize): bool {
  const entry = takeFromTop(parser, used, FLOAT_SIZE);
  if (entry === 0) return false;
  store<u32>(entry, start);
  store<u32>(entry, end, TEXT_END);
  store<u32>(entry, to, FLOAT_TARGET);
  store<u32>(entry, node, FLOAT_NODE);
  store<u32>(entry, load<u32>(parser, JSON_UNDECIDED), FLOAT_PREVIOUS);
  store<u32>(parser, entry, JSON_UNDECIDED);
  return true;
}

/** From a string, in which some writers escape every slash. */
function parseTemporal(parser: usize, node: usize, start: usize, end: usize, to: usize): u32 {
  if (findSpecial(start) !== end) {
    if (end - start > load<u32>(parser, JSON_KEY_ROOM)) return MALFORMED;
    end = decodeString(parser, start - 1, load<u32>(parser, JSON_KEY));
    start = load<u32>(parser, JSON_KEY);
    if (end === 0) return MALFORMED;
  }
  const moment = parser + JSON_MOMENT;
  const digits = load<u32>(node, NODE_DETAIL);
  switch (kindOf(node)) {
    case KIND_DATE:
      return parseDate(start, end, FAR_YEARS, moment, to);
    case KIND_TIMESTAMP:
      return parseTimestamp(start, end, FAR_YEARS, <u32>powerOfTen(digits), moment, to);
    case KIND_TIME:
      return parseTime(start, end, <u32>powerOfTen(digits), moment, to);
    default:
      return kindOf(node) === KIND_DURATION ? parseDuration(start, end, digits, to) : MALFORMED;
  }
}

/** May write 16 bytes whatever the width. The output is in use up to `used`. */
// @inline
export function encodeFixed(
  parser: usize,
  node: usize,
  value: usize,
  valueEnd: usize,
  to: usize,
  used: usize,
): usize {
  const isText = byteAt(value) === QUOTE;
  const start = value + <usize>isText;
  const end = valueEnd - <usize>isText;
  const kind = kindOf(node);
  if (isText && !hasFlag(parser, node, IS_GIVEN) && (kind !== KIND_FLOAT || skipNonFinite(start) !== end))
    return misfit(parser, node, value);
  let status = MALFORMED;
  if (kind === KIND_INT) status = parseJsonInteger(parser, node, start, end, to);
  else if (kind === KIND_FLOAT) status = parseJsonFloat(parser, node, start, end, to);
  else if (kind === KIND_DECIMAL) {
    status = parseDecimal(
      start,
      end,
      load<u32>(notesOf(parser, node), NOTE_PRECISION),
      load<u32>(node, NODE_DETAIL),
      to,
    );
  } else if (kind === KIND_BOOL) {
    const isTrue = end - start === 4 && load<u32>(start) === TRUE_WORD;
    store<u8>(to, isTrue);
    if (isTrue || (end - start === 5 && isWordAt(start, FALSE_WORD, 5))) status = PARSED;
  } else if (isText) status = parseTemporal(parser, node, start, end, to);

  if (status === UNDECIDED && !leaveUndecided(parser, node, start, end, to, used)) return 0;
  return status === PARSED || status === UNDECIDED
    ? to + (storageOf(node) & WIDTH_MASK)
    : misfit(parser, node, value);
}

/** A string column takes any value, and keeps one that is not a string as its JSON text. */
// @inline
export function encodeBytes(parser: usize, node: usize, start: usize, end: usize, to: usize): usize {
  if (!hasRoom(parser, to, end - start)) return 0;
  const kind = kindOf(node);
  if (byteAt(start) !== QUOTE) {
    if (kind !== KIND_STRING) return misfit(parser, node, start);
    copyWithSlack(to, start, end - start);
    return to + (end - start);
  }
  let after = decodeString(parser, start, to);
  if (kind === KIND_STRING || after === 0) return after;
  after = kind === KIND_BINARY ? unescapeBinary(to, after, to) : parseUuid(to, after, to);
  return after === 0 ? misfit(parser, node, start) : after;
}

// @inline
function hashKey(seed: u32, key: usize, length: u32): u32 {
  let hash = <u64>seed;
  let left = length;
  for (; left >= 8; left -= 8, key += 8) hash = rotl<u64>((hash ^ load<u64>(key)) * GOLDEN_64, 29);
  hash = (hash ^ (load<u64>(key) & (((<u64>1) << (<u64>(8 * left))) - 1))) * GOLDEN_64;
  return <u32>(((hash ^ (hash >> 32)) * GOLDEN_64) >> 32);
}

// @inline
function isNamed(member: usize, key: usize, length: u32): bool {
  if (load<u32>(member, NODE_NAME_LENGTH) !== length) return false;
  return areSameBytes(load<u32>(member, NODE_NAME), key, length);
}

/** The place in the table that has the member, or else is free for it. */
function slotOf(parser: usize, struct: usize, key: usize, length: u32): usize {
  let slot: usize = 0;
  for (let index = hashKey(struct, key, length); ; index++) {
    slot = load<u32>(parser, JSON_MEMBERS) + ((index & load<u32>(parser, JSON_MEMBERS_MASK)) << 2);
    const member = load<u32>(slot);
    if (member === 0) break;
    if (load<u32>(notesOf(parser, member), NOTE_PARENT) === struct && isNamed(member, key, length)) break;
  }
  return slot;
}

export function listMembers(parser: usize, struct: usize): void {
  let member = firstChild(struct);
  for (let index: u32 = 0; index < childCountOf(struct); index++, member = nextSibling(member)) {
    store<u32>(
      slotOf(parser, struct, load<u32>(member, NODE_NAME), load<u32>(member, NODE_NAME_LENGTH)),
      member,
    );
    store<u32>(notesOf(parser, member), struct, NOTE_PARENT);
    store<u32>(notesOf(parser, member), index * TEXT_SPAN_SIZE, NOTE_SLOT);
  }
}

// @inline
function mayBeSkipped(parser: usize, struct: usize, value: usize): bool {
  return hasFlag(parser, struct, isNullAt(value) ? SKIPS_NEW_KEYS | SKIPS_NEW_NULLS : SKIPS_NEW_KEYS);
}

/** Beyond ASCII, any letter is taken for any other. Whoever is told of the key looks closer. */
// @inline
function foldedAt(at: usize): u32 {
  return min<u32>(byteAt(at) | LOWER_CASE, 0x80);
}

function mayBeInOtherCase(struct: usize, key: usize, length: u32): bool {
  let member = firstChild(struct);
  for (let left = childCountOf(struct); left > 0; left--, member = nextSibling(member)) {
    if (load<u32>(member, NODE_NAME_LENGTH) !== length) continue;
    const name: usize = load<u32>(member, NODE_NAME);
    let same: u32 = 0;
    while (same < length && foldedAt(name + same) === foldedAt(key + same)) same++;
    if (same === length) return true;
  }
  return false;
}

/** Checks the object at `brace`, and notes in `spans` where the value of each of the struct's members is. */
export function findMembers(parser: usize, struct: usize, brace: usize, spans: usize): usize {
  for (let index: u32 = 0; index < childCountOf(struct); index++)
    store<u64>(spans + index * TEXT_SPAN_SIZE, 0);
  let guess = notesOf(parser, struct) + NOTE_FIRST_GUESS;
  let at = skipBlanks(parser, brace + 1);
  if (byteAt(at) === CLOSE_BRACE) return at + 1;
  while (byteAt(at) === QUOTE) {
    const quote = at;
    let key = quote + 1;
    let keyEnd = findSpecial(key);
    at = keyEnd + 1;
    if (byteAt(keyEnd) !== QUOTE) {
      at = skipEscapes(parser, keyEnd);
      if (at === 0) return 0;
      // With no room, the key is too long for any name, with its escapes or without.
      keyEnd = at;
      if (at - quote <= load<u32>(parser, JSON_KEY_ROOM)) {
        key = load<u32>(parser, JSON_KEY);
        keyEnd = decodeString(parser, quote, key);
        if (keyEnd === 0) return 0;
      }
    }
    let member: usize = load<u32>(guess);
    if (member === 0 || !isNamed(member, key, keyEnd - key))
      member = load<u32>(slotOf(parser, struct, key, keyEnd - key));

    const value = skipColon(parser, at);
    at = value === 0 ? 0 : skipValue(parser, value);
    if (at === 0) return 0;
    if (member !== 0) {
      const notes = notesOf(parser, member);
      const span = spans + load<u32>(notes, NOTE_SLOT);
      if (load<u32>(span) !== 0) return fail(parser, REPEATED_KEY, quote);
      store<u32>(span, value);
      store<u32>(span, at, TEXT_END);
      store<u32>(guess, member);
      guess = notes + NOTE_NEXT_GUESS;
    } else if (!mayBeSkipped(parser, struct, value)) {
      return fail(parser, NEW_KEY, quote);
    } else if ((load<u32>(notesOf(parser, struct), NOTE_CASE_LENGTHS) >> <u32>(keyEnd - key)) & 1) {
      if (mayBeInOtherCase(struct, key, keyEnd - key)) return fail(parser, NEW_KEY, quote);
    }
    at = skipBlanks(parser, at);
    if (byteAt(at) === CLOSE_BRACE) return at + 1;
    if (byteAt(at) !== COMMA) break;
    at = skipBlanks(parser, at + 1);
  }
  return fail(parser, BAD_SYNTAX, at);
}

// Writes values in the nested encoding. Their text has been checked, so skipping it cannot fail.

/** Not inlined, to keep the code small. */
function endOf(parser: usize, at: usize): usize {
  return skipValue(parser, at);
}

/** From the end of an item to the next one, or to the end of its container. */
// @inline
function nextItem(parser: usize, end: usize): usize {
  const at = skipBlanks(parser, end);
  return byteAt(at) === COMMA ? skipBlanks(parser, at + 1) : at;
}

function encodeElement(parser: usize, node: usize, start: usize, end: usize, to: usize): usize {
  if (!hasRoom(parser, to, 1)) return 0;
  const isAbsent = start === 0 || isNullAt(start);
  store<u8>(to++, isAbsent ? ABSENT : PRESENT);
  if (isAbsent) return to;
  if (storageOf(node) !== BYTES) return encodeFixed(parser, node, start, end, to, to);
  if (kindOf(node) >= <u32>KIND_LIST) return encodeNested(parser, node, start, to);
  const after = encodeBytes(parser, node, start, end, to + COUNT_SIZE);
  store<u32>(to, after - to - COUNT_SIZE);
  return after;
}

function encodeStruct(parser: usize, node: usize, brace: usize, to: usize): usize {
  let span = load<u32>(notesOf(parser, node), NOTE_SPANS);
  if (findMembers(parser, node, brace, span) === 0) return 0;
  let member = firstChild(node);
  for (let left = childCountOf(node); left > 0 && to !== 0; left--, member = nextSibling(member)) {
    to = encodeElement(parser, member, load<u32>(span), load<u32>(span, TEXT_END), to);
    span += TEXT_SPAN_SIZE;
  }
  return to;
}

/** Also for a map that is written as an array of its entries. */
function encodeList(parser: usize, node: usize, bracket: usize, start: usize): usize {
  let to = start + COUNT_SIZE;
  let count: u32 = 0;
  for (let at = skipBlanks(parser, bracket + 1); byteAt(at) !== CLOSE_BRACKET; count++) {
    const end = endOf(parser, at);
    const item = to;
    to = encodeElement(parser, firstChild(node), at, end, item);
    if (to === 0) return 0;
    const lacksKey = kindOf(node) === KIND_MAP && (byteAt(item) === ABSENT || byteAt(item + 1) === ABSENT);
    if (lacksKey) return misfit(parser, node, at);
    at = nextItem(parser, end);
  }
  store<u32>(start, count);
  return to;
}

/** Adds an encoded key to a table of spans, unless it is there. */
function isNewKey(table: usize, mask: u32, key: usize, length: u32): bool {
  let slot: usize = 0;
  for (let index = hashKey(0, key, length); ; index++) {
    slot = table + (index & mask) * TEXT_SPAN_SIZE;
    const other = load<u32>(slot);
    if (other === 0) break;
    if (load<u32>(slot, TEXT_END) - other === length && areSameBytes(other, key, length)) return false;
  }
  store<u32>(slot, key);
  store<u32>(slot, key + length, TEXT_END);
  return true;
}

function encodeMap(parser: usize, node: usize, brace: usize, start: usize): usize {
  let count: u32 = 0;
  for (let at = skipBlanks(parser, brace + 1); byteAt(at) !== CLOSE_BRACE; count++) {
    at = nextItem(parser, endOf(parser, skipColon(parser, endOf(parser, at))));
  }
  const mask = u32.MAX_VALUE >> clz(count + (count >> 1) + 1);
  const tableBytes = (mask + 1) * TEXT_SPAN_SIZE;
  const table = takeFromTop(parser, start, tableBytes);
  if (table === 0) return 0;
  memory.fill(table, 0, tableBytes);

  const keyNode = firstChild(firstChild(node));
  store<u32>(start, count);
  let to = start + COUNT_SIZE;
  for (let at = skipBlanks(parser, brace + 1); count > 0; count--) {
    const keyEnd = endOf(parser, at);
    const value = skipColon(parser, keyEnd);
    const end = endOf(parser, value);
    const key = to + 1;
    store<u8>(to, PRESENT);
    to = encodeElement(parser, keyNode, at, keyEnd, key);
    if (to === 0) return 0;
    if (!isNewKey(table, mask, key, to - key)) return fail(parser, REPEATED_KEY, at);
    to = encodeElement(parser, nextSibling(keyNode), value, end, to);
    if (to === 0) return 0;
    at = nextItem(parser, end);
  }
  if (load<u32>(parser, JSON_LIMIT) === table) store<u32>(parser, table + tableBytes, JSON_LIMIT);
  return to;
}

export function encodeNested(parser: usize, node: usize, start: usize, to: usize): usize {
  if (!hasRoom(parser, to, COUNT_SIZE)) return 0;
  const kind = kindOf(node);
  const takesArray = kind === KIND_LIST || (kind === KIND_MAP && hasFlag(parser, node, IS_GIVEN));
  if (byteAt(start) === OPEN_BRACKET && takesArray) return encodeList(parser, node, start, to);
  if (byteAt(start) !== OPEN_BRACE || kind === KIND_LIST) return misfit(parser, node, start);
  return kind === KIND_MAP ? encodeMap(parser, node, start, to) : encodeStruct(parser, node, start, to);
}
