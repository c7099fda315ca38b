import {
  FLOAT_NODE,
  FLOAT_PREVIOUS,
  FLOAT_SIZE,
  FLOAT_TARGET,
  IS_GIVEN,
  JSON_KEY,
  JSON_KEY_ROOM,
  JSON_MOMENT,
  JSON_UNDECIDED,
  NOTE_PRECISION,
  TEXT_END,
} from "../../layout/json";
import {
  KIND_BINARY,
  KIND_BOOL,
  KIND_DATE,
  KIND_DECIMAL,
  KIND_DURATION,
  KIND_FLOAT,
  KIND_INT,
  KIND_STRING,
  KIND_TIME,
  KIND_TIMESTAMP,
  NODE_DETAIL,
} from "../../layout/nested";
import { F32, SIGNED, WIDTH_MASK } from "../../layout/storage";
import { FAR_YEARS, INEXACT, MALFORMED, OUT_OF_RANGE, PARSED, UNDECIDED } from "../../layout/text";
import { MINUS, QUOTE, ZERO } from "../ascii";
import { copyWithSlack } from "../bytes";
import { isHalfwayBetweenSingles } from "../floats";
import { byteAt, FALSE_WORD, skipDigits, skipSign, TRUE_WORD } from "../text/characters";
import { parseDecimal } from "../text/decimals";
import { parseDuration } from "../text/durations";
import { parseFloat64, parseNonFinite, powerOfTen } from "../text/floats";
import { parseUuid, unescapeBinary } from "../text/hex";
import { parseInteger } from "../text/integers";
import { parseDate, parseTime, parseTimestamp } from "../text/moments";
import { kindOf, storageOf } from "../type-tree";
import { extend } from "../words";
import { hasFlag, hasRoom, misfit, notesOf, takeFromTop } from "./parser";
import { decodeString, findSpecial } from "./strings";
import { isWordAt, skipNonFinite } from "./syntax";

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
  if (isHalfwayBetweenSingles(load<u64>(to))) return UNDECIDED;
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
