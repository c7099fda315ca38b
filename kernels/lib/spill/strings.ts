// String and binary columns of a spill. Decoders trust their input, which has passed a checksum.

import { CHUNK_VALUES, SCRATCH_PLANES, SCRATCH_TEXT_LENGTH } from "../../layout/spill";
import { sumDeltas, takeDeltas } from "./integer-transforms";
import { readIntegers, writeIntegers } from "./integers";
import { readSharedPrefixes, sharesPrefixes, writeSharedPrefixes } from "./shared-prefixes";
import { readStringCodes, writeStringCodes } from "./string-codes";
import { readText, textCursor, writeText } from "./text";

// The first byte names the form, and every form ends with its text.
const OFFSETS: u8 = 0;
const LENGTHS: u8 = 1;
const CODES: u8 = 2;
const PREFIXES: u8 = 3;

// The last two forms need their text first, so they begin with its place and its length.
const TEXT_POSITION = 1;
const TEXT_LENGTH = 5;
const REDUCED_HEADER_BYTES: u32 = 9;

/** Fewer rows cannot pay for a second list of integers. */
const LEAST_ROWS_TO_REDUCE: u32 = 16;

// @inline
function textLength(offsets: usize, rows: u32): u32 {
  return load<u32>(offsets + (rows << 2));
}

/** Returns the bytes written, besides those added to the text section. */
export function encodeStringsWithOffsets(
  to: usize,
  offsets: usize,
  bytes: usize,
  rows: u32,
  useNibbles: bool,
  scratch: usize,
): u32 {
  store<u8>(to, OFFSETS);
  memory.copy(to + 1, offsets + 4, rows << 2);
  return <u32>(writeText(to + 1 + (rows << 2), bytes, textLength(offsets, rows), useNibbles, scratch) - to);
}

/** Codes or shared prefixes. Returns 0 if neither suits the strings. */
function writeReduced(to: usize, offsets: usize, bytes: usize, rows: u32, scratch: usize): usize {
  if (rows < LEAST_ROWS_TO_REDUCE) return 0;
  store<u8>(to, CODES);
  const end = writeStringCodes(to + REDUCED_HEADER_BYTES, offsets, bytes, rows, scratch);
  if (end !== 0 || !sharesPrefixes(offsets, bytes, rows)) return end;
  store<u8>(to, PREFIXES);
  return writeSharedPrefixes(to + REDUCED_HEADER_BYTES, offsets, bytes, rows, scratch);
}

/** Returns the bytes written, besides those added to the text section. */
export function encodeStrings(
  to: usize,
  offsets: usize,
  bytes: usize,
  rows: u32,
  useNibbles: bool,
  scratch: usize,
): u32 {
  let at = writeReduced(to, offsets, bytes, rows, scratch);
  if (at !== 0) {
    const length = load<u32>(scratch, SCRATCH_TEXT_LENGTH);
    store<u32>(to, at - to, TEXT_POSITION);
    store<u32>(to, length, TEXT_LENGTH);
    return <u32>(writeText(at, textCursor(scratch), length, useNibbles, scratch) - to);
  }

  store<u8>(to, LENGTHS);
  at = to + 1;
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    takeDeltas(scratch + SCRATCH_PLANES, offsets + (first << 2), count);
    at = writeIntegers(at, scratch + SCRATCH_PLANES, count, scratch);
  }
  return <u32>(writeText(at, bytes, textLength(offsets, rows), useNibbles, scratch) - to);
}

/** Returns the bytes read. `spare` has room for the column's text. */
export function decodeStrings(
  offsets: usize,
  bytes: usize,
  from: usize,
  rows: u32,
  spare: usize,
  scratch: usize,
): u32 {
  const form = load<u8>(from);
  if (form === CODES || form === PREFIXES) {
    const end = readText(spare, from + load<u32>(from, TEXT_POSITION), load<u32>(from, TEXT_LENGTH), scratch);
    if (form === CODES) readStringCodes(offsets, bytes, from + REDUCED_HEADER_BYTES, rows, spare, scratch);
    else readSharedPrefixes(offsets, bytes, from + REDUCED_HEADER_BYTES, rows, spare, scratch);
    return <u32>(end - from);
  }

  let at = from + 1;
  store<u32>(offsets, 0);
  if (form === OFFSETS) {
    memory.copy(offsets + 4, at, rows << 2);
    at += rows << 2;
  } else {
    for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
      const count = min<u32>(CHUNK_VALUES, rows - first);
      const offset = offsets + (first << 2);
      at = readIntegers(offset + 4, at, count, scratch);
      sumDeltas(offset + 4, count, load<u32>(offset));
    }
  }
  return <u32>(readText(bytes, at, textLength(offsets, rows), scratch) - from);
}
