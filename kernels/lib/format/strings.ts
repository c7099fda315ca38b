// The printer's room, and strings as CSV and JSON quote them.

import {
  ESCAPE_FORMULAS,
  ESCAPE_LOOKALIKES,
  ESCAPE_NOTHING,
  PRINT_SLACK,
  PRINTER_DELIMITER,
  PRINTER_END,
  PRINTER_ESCAPES,
  PRINTER_HAS_ONE_COLUMN,
  PRINTER_LIMIT,
  PRINTER_PHASE,
  PRINTER_SKIP,
  PRINTER_TEXT,
  PRINTER_WASTE,
  WASTE_BYTES,
} from "../../layout/text";
import {
  APOSTROPHE,
  AT_SIGN,
  BACKSLASH,
  BAR,
  BYTE_ORDER_MARK,
  CAPITAL_A,
  COMMA,
  EQUALS,
  HASH,
  hasWhiteEnd,
  isFormula,
  LINE_FEED,
  MINUS,
  PLUS,
  QUOTE,
  RETURN,
  SEMICOLON,
  SMALL_A,
  SPACE,
  TAB,
  TILDE,
  UUID_BYTES,
  UUID_HYPHENS,
} from "../text/characters";
import { printByte, printHexByte, printQuote, printWord } from "./numbers";

// A row is always formatted from its start to its end, so no formatter has to stop or resume. What falls
// before or after this job's part of it goes to the waste area. That works because formatters call
// `makeRoom` at the same places in the text whatever the room: a job begins just where the last one ended.
const SKIPPING: u32 = 0;
const KEEPING: u32 = 1;
const FULL: u32 = 2;

/** Gives the address to write at. */
export function startPrinting(printer: usize): usize {
  store<u32>(printer, SKIPPING, PRINTER_PHASE);
  return moveOn(printer, printer + PRINTER_WASTE);
}

function moveOn(printer: usize, to: usize): usize {
  const waste = printer + PRINTER_WASTE;
  const phase = load<u32>(printer, PRINTER_PHASE);
  let room: usize = WASTE_BYTES;
  if (phase === SKIPPING) {
    const skip = load<f64>(printer, PRINTER_SKIP) - <f64>(to - waste);
    store<f64>(printer, skip, PRINTER_SKIP);
    if (skip <= 0) {
      store<u32>(printer, KEEPING, PRINTER_PHASE);
      store<u32>(printer, load<u32>(printer, PRINTER_END) - PRINT_SLACK, PRINTER_LIMIT);
      return printer + PRINTER_TEXT;
    }
    room = <usize>min<f64>(skip, WASTE_BYTES);
  } else if (phase === KEEPING) {
    store<u32>(printer, FULL, PRINTER_PHASE);
    store<u32>(printer, to, PRINTER_END);
  }
  store<u32>(printer, waste + room, PRINTER_LIMIT);
  return waste;
}

/** Gives the address at which to go on, with room for PRINT_SLACK bytes. */
// @inline
export function makeRoom(printer: usize, to: usize): usize {
  return to < <usize>load<u32>(printer, PRINTER_LIMIT) ? to : moveOn(printer, to);
}

// @inline
export function isFull(printer: usize): bool {
  return load<u32>(printer, PRINTER_PHASE) === FULL;
}

// @inline
function matches(bytes: v128, byte: u32): v128 {
  return i8x16.eq(bytes, i8x16.splat(<i8>byte));
}

/** The place of the first lane that is set, or 16. */
// @inline
function firstOf(lanes: v128): u32 {
  return ctz(i8x16.bitmask(lanes) | (1 << 16));
}

// @inline
function startsFormula(byte: u32): bool {
  if (byte > AT_SIGN) return false;
  return (
    byte === EQUALS || byte === PLUS || byte === MINUS || byte === AT_SIGN || byte === TAB || byte === RETURN
  );
}

// @inline
function needsApostrophe(printer: usize, from: usize, length: u32): bool {
  const escapes = load<u32>(printer, PRINTER_ESCAPES);
  if (escapes === ESCAPE_FORMULAS) return isFormula(from, from + length);
  return escapes === ESCAPE_LOOKALIKES && startsFormula(load<u8>(from));
}

/** Readers trim spaces, drop a byte-order mark and take `#` for a comment, unless those are quoted. */
// @inline
function hasFragileEnd(from: usize, length: u32): bool {
  const first = <u32>load<u8>(from);
  if (first <= SPACE || first === HASH || <u32>load<u8>(from + length - 1) <= SPACE) return true;
  return (load<u32>(from) & 0xffffff) === BYTE_ORDER_MARK;
}

/** Copies up to the next byte that must be escaped, over and over. */
// @inline
function printEscaped(printer: usize, to: usize, from: usize, length: u32, quotes: u32, isJson: bool): usize {
  for (const end = from + length; from < end; ) {
    const bytes = v128.load(from);
    let special = matches(bytes, QUOTE);
    if (isJson) {
      special = v128.or(
        special,
        v128.or(matches(bytes, BACKSLASH), i8x16.lt_u(bytes, i8x16.splat(<i8>SPACE))),
      );
    }
    const plain = min(firstOf(special), <u32>(end - from));
    v128.store(to, bytes);
    to += plain;
    from += plain;
    if (plain < 16 && from < end) {
      to = isJson ? printJsonEscape(to, load<u8>(from), quotes) : printQuote(to, 2);
      from++;
    }
    to = makeRoom(printer, to);
  }
  return to;
}

function printJsonEscape(to: usize, byte: u32, quotes: u32): usize {
  if (byte === QUOTE) return printQuote(printByte(to, BACKSLASH), quotes);
  if (byte === BACKSLASH) return printWord(to, "\\\\");
  if (byte === LINE_FEED) return printWord(to, "\\n");
  if (byte === RETURN) return printWord(to, "\\r");
  if (byte === TAB) return printWord(to, "\\t");
  return printHexByte(printWord(to, "\\u00"), byte, SMALL_A);
}

export function printJsonString(printer: usize, to: usize, from: usize, length: u32, quotes: u32): usize {
  return printQuote(printEscaped(printer, printQuote(to, quotes), from, length, quotes, true), quotes);
}

// @inline
function hasSeparator(from: usize, length: u32, delimiter: u32): bool {
  for (let done: u32 = 0; done < length; done += 16) {
    const bytes = v128.load(from + done);
    const breaks = v128.or(matches(bytes, LINE_FEED), matches(bytes, RETURN));
    const first = firstOf(v128.or(breaks, v128.or(matches(bytes, QUOTE), matches(bytes, delimiter))));
    if (first < 16) return done + first < length;
  }
  return false;
}

/** A file of one column has no delimiter of its own, so a reader would take any of these for it. */
function hasUsualDelimiter(from: usize, length: u32): bool {
  for (let done: u32 = 0; done < length; done += 16) {
    const bytes = v128.load(from + done);
    const marks = v128.or(matches(bytes, COMMA), matches(bytes, SEMICOLON));
    const first = firstOf(v128.or(marks, v128.or(matches(bytes, TAB), matches(bytes, BAR))));
    if (first < 16) return done + first < length;
  }
  return false;
}

/** A name that has no quotes is also trimmed of the white space beyond ASCII. */
export function printCsvString(printer: usize, to: usize, from: usize, length: u32, isName: bool): usize {
  // Nothing at all is a null.
  if (length === 0) return printQuote(to, 2);
  const isEscaped = needsApostrophe(printer, from, length);
  const delimiter = load<u32>(printer, PRINTER_DELIMITER);
  const isMisleading = load<u32>(printer, PRINTER_HAS_ONE_COLUMN) !== 0 && hasUsualDelimiter(from, length);
  const isFragile = hasFragileEnd(from, length) || (isName && hasWhiteEnd(from, from + length));
  const quotes = <u32>(isEscaped || isMisleading || isFragile || hasSeparator(from, length, delimiter));
  let start = printQuote(to, quotes);
  if (isEscaped) start = printByte(start, APOSTROPHE);
  return printQuote(printEscaped(printer, start, from, length, 0, false), quotes);
}

/** Printable ASCII stays, and the rest is `\xNN`. So is whatever would call for quotes in CSV. */
export function printBinary(printer: usize, to: usize, from: usize, length: u32, quotes: u32): usize {
  if (length === 0 && quotes === 0) return printQuote(to, 2);
  const delimiter = load<u32>(printer, PRINTER_DELIMITER);
  const isAlone = quotes === 0 && load<u32>(printer, PRINTER_HAS_ONE_COLUMN) !== 0;
  // A reader might take the first one off.
  const hidesApostrophe = quotes === 0 && load<u32>(printer, PRINTER_ESCAPES) !== ESCAPE_NOTHING;
  for (let index: u32 = 0; index < length; index++) {
    const byte = <u32>load<u8>(from + index);
    const isAtEnd = index === 0 || index === length - 1;
    const isFragile = isAtEnd && (byte === SPACE || byte === HASH || startsFormula(byte));
    if (
      byte < SPACE ||
      byte > TILDE ||
      byte === QUOTE ||
      byte === BACKSLASH ||
      byte === delimiter ||
      (isAlone && hasUsualDelimiter(from + index, 1)) ||
      (hidesApostrophe && index === 0 && byte === APOSTROPHE) ||
      isFragile
    ) {
      to = printHexByte(quotes === 0 ? printWord(to, "\\x") : printWord(to, "\\\\x"), byte, CAPITAL_A);
    } else to = printByte(to, byte);
    to = makeRoom(printer, to);
  }
  return to;
}

export function printUuid(to: usize, from: usize): usize {
  for (let index: u32 = 0; index < UUID_BYTES; index++) {
    if ((UUID_HYPHENS >> index) & 1) to = printByte(to, MINUS);
    to = printHexByte(to, load<u8>(from + index), SMALL_A);
  }
  return to;
}
