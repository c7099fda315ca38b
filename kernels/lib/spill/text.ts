// Text at four bits a byte. The 15 commonest bytes get the codes 1 to 15, and 0 sends a byte to a list of
// escapes. Table look-ups are byte shuffles, so it takes sixteen bytes a step, with no search for matches.

import { SCRATCH_PLANES, SCRATCH_TEXT_CURSOR } from "../../layout/codecs";

/** Text is coded in blocks of this many bytes, two to each byte of a vector. The rest are escapes. */
const BLOCK_BYTES: u32 = 32;
/** An alphabet is a vector that holds the byte for each code. */
const ALPHABET_BYTES: u32 = 16;

/** A shuffle looks up 16 bytes, so an alphabet is drawn from four rows of the 16 by 16 table of bytes. */
const ROWS: u32 = 4;
const SAMPLE_BYTES: u32 = 32;
const MAX_SAMPLES: u32 = 48;
const EVERY_BYTE: u64 = 0x0101010101010101;

// The working memory of `chooseAlphabet`, which leaves the rows and their codes for `packNibbles`.
const ROW_STARTS = 0;
const CODES = 16;
const COUNTS = CODES + 256;
const RANKING = COUNTS + 4 * 256;
const SHUFFLES = RANKING + 4 * 16 * ROWS;

/** Entries are a count shifted left by 8, plus a byte. */
function takeLargest(ranking: usize, length: u32): u32 {
  let largest: u32 = 0;
  for (let index: u32 = 0; index < length; index++) {
    largest = max(largest, (load<u32>(ranking + (index << 2)) << 6) | index);
  }
  store<u32>(ranking + ((largest & 63) << 2), 0);
  return largest >> 6;
}

/** Returns the number of bytes counted. */
function countSample(counts: usize, text: usize, length: u32): u32 {
  memory.fill(counts, 0, 4 * 256);
  const samples = min(MAX_SAMPLES, length / (4 * SAMPLE_BYTES));
  for (let sample: u32 = 0; sample < samples; sample++) {
    const start = text + sample * (length / samples);
    for (let at = start; at < start + SAMPLE_BYTES; at++) {
      const count = counts + ((<u32>load<u8>(at)) << 2);
      store<u32>(count, load<u32>(count) + 1);
    }
  }
  return samples * SAMPLE_BYTES;
}

/** Writes the alphabet that suits a sample of the text, and says whether it covers enough to pay. */
function chooseAlphabet(alphabet: usize, text: usize, length: u32, work: usize): bool {
  const counts = work + COUNTS;
  const ranking = work + RANKING;
  const sampled = countSample(counts, text, length);
  for (let start: u32 = 0; start < 256; start += 16) {
    let sum: u32 = 1;
    for (let byte = start; byte < start + 16; byte++) sum += load<u32>(counts + (byte << 2));
    store<u32>(ranking + (start >> 2), (sum << 8) | start);
  }
  for (let row: u32 = 0; row < ROWS; row++) store<u8>(work + ROW_STARTS + row, takeLargest(ranking, 16));
  for (let index: u32 = 0; index < 16 * ROWS; index++) {
    const byte = <u32>load<u8>(work + ROW_STARTS + (index >> 4)) + (index & 15);
    store<u32>(ranking + (index << 2), ((load<u32>(counts + (byte << 2)) + 1) << 8) | byte);
  }

  memory.fill(work + CODES, 0, 256);
  store<u8>(alphabet, 0);
  let covered: u32 = 0;
  for (let code: u32 = 1; code < 16; code++) {
    const entry = takeLargest(ranking, 16 * ROWS);
    covered += (entry >> 8) - 1;
    store<u8>(alphabet + code, entry);
    store<u8>(work + CODES + (entry & 255), code);
  }
  return covered * 3 > sampled * 2;
}

/** For each mask of 8 bits, the shuffle that brings the marked bytes to the front. */
function buildGathers(shuffles: usize): void {
  store<u64>(shuffles, 0);
  for (let mask: u32 = 1; mask < 256; mask++) {
    store<u64>(shuffles + (mask << 3), (load<u64>(shuffles + ((mask & (mask - 1)) << 3)) << 8) | ctz(mask));
  }
}

/** For each mask of 8 bits, the shuffle that spreads the front bytes to the marked places. */
function buildScatters(shuffles: usize): void {
  store<u64>(shuffles, 0);
  for (let mask: u32 = 1; mask < 256; mask++) {
    const laterPlaces = (EVERY_BYTE << 8) << (<u64>(ctz(mask) << 3));
    store<u64>(shuffles + (mask << 3), load<u64>(shuffles + ((mask & (mask - 1)) << 3)) + laterPlaces);
  }
}

// @inline
function appendEscapes(to: usize, bytes: v128, codes: v128, shuffles: usize): usize {
  const mask = <u32>i8x16.bitmask(i8x16.eq(codes, i8x16.splat(0)));
  const low = v128.load64_zero(shuffles + ((mask & 255) << 3));
  const high = v128.load64_zero(shuffles + ((mask >> 8) << 3));
  v128.store64_lane(to, i8x16.swizzle(bytes, low), 0);
  v128.store64_lane(to + popcnt(mask & 255), i8x16.swizzle(i64x2.shuffle(bytes, bytes, 1, 1), high), 0);
  return to + popcnt(mask);
}

// @inline
function lookUp(bytes: v128, rowStart: v128, rowCodes: v128): v128 {
  return i8x16.swizzle(rowCodes, v128.xor(bytes, rowStart));
}

// @inline
function codesOfRow(work: usize, row: u32): v128 {
  return v128.load(work + CODES + load<u8>(work + ROW_STARTS + row));
}

/** Writes the codes and, right after them, the escapes. Returns the end, or 0 if that would save nothing. */
function packNibbles(to: usize, text: usize, length: u32, work: usize): usize {
  const shuffles = work + SHUFFLES;
  buildGathers(shuffles);
  const start0 = v128.load8_splat(work + ROW_STARTS);
  const start1 = v128.load8_splat(work + ROW_STARTS + 1);
  const start2 = v128.load8_splat(work + ROW_STARTS + 2);
  const start3 = v128.load8_splat(work + ROW_STARTS + 3);
  const codes0 = codesOfRow(work, 0);
  const codes1 = codesOfRow(work, 1);
  const codes2 = codesOfRow(work, 2);
  const codes3 = codesOfRow(work, 3);
  const rest = length % BLOCK_BYTES;
  const limit = to + length - 2 * BLOCK_BYTES;
  let escapes = to + ((length - rest) >> 1);
  for (const end = text + length - rest; text < end; text += BLOCK_BYTES, to += 16) {
    const a = v128.load(text);
    const b = v128.load(text, 16);
    let codesA = v128.or(lookUp(a, start0, codes0), lookUp(a, start1, codes1));
    codesA = v128.or(codesA, v128.or(lookUp(a, start2, codes2), lookUp(a, start3, codes3)));
    let codesB = v128.or(lookUp(b, start0, codes0), lookUp(b, start1, codes1));
    codesB = v128.or(codesB, v128.or(lookUp(b, start2, codes2), lookUp(b, start3, codes3)));
    v128.store(to, v128.or(codesA, i16x8.shl(codesB, 4)));
    escapes = appendEscapes(appendEscapes(escapes, a, codesA, shuffles), b, codesB, shuffles);
    if (escapes > limit) return 0;
  }
  memory.copy(escapes, text, rest);
  return escapes + rest;
}

/** The escapes lie at the end of `text`, where the output never overtakes them. */
function unpackNibbles(
  text: usize,
  length: u32,
  escapeCount: u32,
  alphabet: usize,
  from: usize,
  shuffles: usize,
): void {
  buildScatters(shuffles);
  const bytesOfCodes = v128.load(alphabet);
  const lowNibbles = i8x16.splat(15);
  let escapes = text + length - escapeCount;
  const end = text + length - (length % BLOCK_BYTES);
  for (; text < end; text += BLOCK_BYTES, from += 16) {
    const both = v128.load(from);
    escapes = unpackVector(text, v128.and(both, lowNibbles), bytesOfCodes, escapes, shuffles);
    escapes = unpackVector(
      text + 16,
      v128.and(i16x8.shr_u(both, 4), lowNibbles),
      bytesOfCodes,
      escapes,
      shuffles,
    );
  }
}

// @inline
function unpackVector(to: usize, codes: v128, bytesOfCodes: v128, escapes: usize, shuffles: usize): usize {
  const escaped = i8x16.eq(codes, i8x16.splat(0));
  const mask = <u32>i8x16.bitmask(escaped);
  const low = load<u64>(shuffles + ((mask & 255) << 3));
  const high = load<u64>(shuffles + ((mask >> 8) << 3)) + EVERY_BYTE * popcnt(mask & 255);
  const spread = i8x16.swizzle(v128.load(escapes), i64x2.replace_lane(i64x2.splat(low), 1, high));
  v128.store(to, v128.or(v128.and(spread, escaped), i8x16.swizzle(bytesOfCodes, codes)));
  return escapes + popcnt(mask);
}

// The bytes of strings. Those that stay as they are go to a section of their own, where a codec does best.

const PLAIN: u8 = 0;
/** The number of escapes, the alphabet and the codes; then the escapes, as text again. */
const NIBBLES: u8 = 1;
const ALPHABET: u32 = 5;
const NIBBLE_CODES: u32 = ALPHABET + ALPHABET_BYTES;

/** Choosing an alphabet costs more time than shorter text would save. */
const LEAST_FOR_NIBBLES: u32 = 512;

/** The free end of the text section. An encoder may prepare its text there. */
// @inline
export function textCursor(scratch: usize): usize {
  return load<u32>(scratch, SCRATCH_TEXT_CURSOR);
}

// @inline
function codeBytes(length: u32): u32 {
  return (length / BLOCK_BYTES) * (BLOCK_BYTES / 2);
}

export function writeText(to: usize, text: usize, length: u32, useNibbles: bool, scratch: usize): usize {
  const cursor = textCursor(scratch);
  const work = scratch + SCRATCH_PLANES;
  if (useNibbles && length >= LEAST_FOR_NIBBLES && chooseAlphabet(to + ALPHABET, text, length, work)) {
    const escapes = to + NIBBLE_CODES + codeBytes(length);
    const end = packNibbles(to + NIBBLE_CODES, text, length, work);
    if (end !== 0) {
      const escapeCount = <u32>(end - escapes);
      store<u8>(to, NIBBLES);
      store<u32>(to, escapeCount, 1);
      memory.copy(cursor, escapes, escapeCount);
      return writeText(escapes, cursor, escapeCount, true, scratch);
    }
  }
  store<u8>(to, PLAIN);
  if (text !== cursor) memory.copy(cursor, text, length);
  store<u32>(scratch, cursor + length, SCRATCH_TEXT_CURSOR);
  return to + 1;
}

export function readText(text: usize, from: usize, length: u32, scratch: usize): usize {
  if (load<u8>(from) === PLAIN) {
    memory.copy(text, textCursor(scratch), length);
    store<u32>(scratch, textCursor(scratch) + length, SCRATCH_TEXT_CURSOR);
    return from + 1;
  }
  const escapeCount = load<u32>(from, 1);
  const codes = from + NIBBLE_CODES;
  const end = readText(text + length - escapeCount, codes + codeBytes(length), escapeCount, scratch);
  unpackNibbles(text, length, escapeCount, from + ALPHABET, codes, scratch + SCRATCH_PLANES);
  return end;
}
