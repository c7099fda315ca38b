// Deflate (RFC 1951), in gzip's members (RFC 1952) or zlib's wrapper (RFC 1950). A step that runs past the input is
// not taken, and is tried again by the next call.
//
// node:zlib has no synchronous way to stop and go on, and decodes outside the pool. See "Codecs" in
// docs/benchmarks.md.

import { DAMAGED, ENDED, NEEDS_CALLER, PAUSED } from "../layout/codecs";
import {
  addressOf,
  bitPosition,
  bitsAt,
  buildPrefixCode,
  copyBack,
  DecoderState,
  entryOf,
  isOverrun,
  LENGTH_BITS,
  LENGTH_MASK,
  lowBits,
  passThrough,
  peekBits,
  positionOf,
  shortEntryOf,
  skipBits,
  startBits,
  takeBits,
  takePadding,
  takeSymbol,
} from "../lib/codecs/stream";

@unmanaged
class Gzip extends DecoderState {
  statedChecksum: u32;
  checksum: u32;
  phase: u32;
  /** Where in the input's first byte it goes on. */
  bit: u32;
  isFinalBlock: u32;
  storedLeft: u32;
  memberBytes: u32;
  /** The running Adler-32 in zlib's wrapper, and 0 in gzip's. */
  adler: u32;
}

// What the state holds after its fields.
const LENGTHS = 64;
const LITERAL_CODE = LENGTHS + 320;
const DISTANCE_CODE = LITERAL_CODE + 2688;
const LITERAL_STEPS = DISTANCE_CODE + 640;
const DISTANCE_STEPS = LITERAL_STEPS + 4096;
const LITERAL_ROOT: u32 = 10;
const DISTANCE_ROOT: u32 = 8;

// A step is all that a symbol means, in 32 bits: the bits that it takes with its extra ones; at bit 8 those of its
// code alone; its kind; and at bit 16 its least value.
const IS_LITERAL: u32 = 1 << 15;
/** The end of a block, an unused symbol, or in a table a code that is too long for it. */
const IS_RARE: u32 = 1 << 14;
const LONGEST_MATCH: u32 = 258;

// The phases. Each step gives the next, or `INVALID`.
const HEADER: u32 = 0;
const BLOCK: u32 = 1;
const STORED: u32 = 2;
const SYMBOLS: u32 = 3;
const TRAILER: u32 = 4;
const AFTER_MEMBER: u32 = 5;
const INVALID: u32 = 6;

const GZIP_MAGIC: u32 = 0x8b1f;
const DEFLATE: u32 = 8;
const HAS_HEADER_CHECKSUM = 2;
const HAS_EXTRA = 4;
const HAS_NAME = 8;
const HAS_COMMENT = 16;
const ADLER_MODULUS: u32 = 65521;

const END_OF_BLOCK: u32 = 256;
const LITERAL_SYMBOLS: u32 = 286;
const DISTANCE_SYMBOLS: u32 = 30;
const LENGTH_ORDER = memory.data<u8>([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]);
const LENGTH_SYMBOLS: u32 = 19;

function literalStep(entry: u32): u32 {
  const symbol = entry >> LENGTH_BITS;
  const bits = (entry & LENGTH_MASK) * 0x101;
  if (symbol < END_OF_BLOCK) return (symbol << 16) | IS_LITERAL | bits;
  if (symbol === END_OF_BLOCK || symbol >= LITERAL_SYMBOLS) return (symbol << 16) | IS_RARE | bits;
  if (symbol === LITERAL_SYMBOLS - 1) return (LONGEST_MATCH << 16) | bits;
  const range = symbol - END_OF_BLOCK - 1;
  const extra = max<u32>(range >> 2, 1) - 1;
  return (((range < 4 ? range : (4 | (range & 3)) << extra) + 3) << 16) | (bits + extra);
}

function distanceStep(entry: u32): u32 {
  const range = entry >> LENGTH_BITS;
  const bits = (entry & LENGTH_MASK) * 0x101;
  if (range >= DISTANCE_SYMBOLS) return IS_RARE | bits;
  const extra = max<u32>(range >> 1, 1) - 1;
  return (((range < 2 ? range : (2 | (range & 1)) << extra) + 1) << 16) | (bits + extra);
}

// @inline
function numberOf(step: u32, bits: u64): u32 {
  return (step >> 16) + (lowBits(bits, step) >> (step >> 8));
}

function readHeader(stream: Gzip): u32 {
  const magic = takeBits(16);
  stream.memberBytes = 0;
  stream.adler = u32(magic !== GZIP_MAGIC);
  // zlib's two bytes are a multiple of 31, and here may not ask for a dictionary.
  if (stream.adler) return (magic & 0x208f) === DEFLATE && (bswap(magic) >> 16) % 31 === 0 ? BLOCK : INVALID;
  const method = takeBits(8);
  const flags = takeBits(8);
  skipBits(48);
  if (flags & HAS_EXTRA) skipBits(8 * takeBits(16));
  if (flags & HAS_NAME) while (takeBits(8) !== 0 && !isOverrun()) {}
  if (flags & HAS_COMMENT) while (takeBits(8) !== 0 && !isOverrun()) {}
  if (flags & HAS_HEADER_CHECKSUM) skipBits(16);
  return method === DEFLATE && flags < 32 ? BLOCK : INVALID;
}

function buildCodes(state: usize, literals: u32, distances: u32): u32 {
  const lengths = state + LENGTHS;
  const isSound =
    buildPrefixCode(state + LITERAL_CODE, LITERAL_ROOT, lengths, literals) >= 0 &&
    buildPrefixCode(state + DISTANCE_CODE, DISTANCE_ROOT, lengths + literals, distances) >= 0;
  for (let bits: u32 = 0; bits >> LITERAL_ROOT === 0; bits++)
    store<u32>(state + 4 * bits, literalStep(shortEntryOf(state + LITERAL_CODE, bits)), LITERAL_STEPS);
  for (let bits: u32 = 0; bits >> DISTANCE_ROOT === 0; bits++)
    store<u32>(state + 4 * bits, distanceStep(shortEntryOf(state + DISTANCE_CODE, bits)), DISTANCE_STEPS);
  return isSound ? SYMBOLS : INVALID;
}

function buildFixedCodes(state: usize): u32 {
  const lengths = state + LENGTHS;
  memory.fill(lengths, 8, 288);
  memory.fill(lengths + 144, 9, 112);
  memory.fill(lengths + 256, 7, 24);
  memory.fill(lengths + 288, 5, DISTANCE_SYMBOLS);
  return buildCodes(state, 288, DISTANCE_SYMBOLS);
}

function readCodes(state: usize): u32 {
  const lengths = state + LENGTHS;
  const literals = takeBits(5) + 257;
  const distances = takeBits(5) + 1;
  const listed = takeBits(4) + 4;
  if (literals > LITERAL_SYMBOLS || distances > DISTANCE_SYMBOLS) return INVALID;
  for (let index: u32 = 0; index < LENGTH_SYMBOLS; index++)
    store<u8>(lengths + load<u8>(LENGTH_ORDER + index), index < listed ? takeBits(3) : 0);
  const code = state + DISTANCE_CODE;
  if (buildPrefixCode(code, 7, lengths, LENGTH_SYMBOLS) !== 0) return INVALID;
  for (let at = lengths, end = lengths + literals + distances; at < end; ) {
    const symbol = takeSymbol(code, 7);
    const count: u32 = symbol < 16 ? 1 : symbol === 18 ? 11 + takeBits(7) : 3 + takeBits(symbol - 14);
    if (count > end - at || (symbol === 16 && at === lengths)) return INVALID;
    const length = symbol < 16 ? symbol : symbol === 16 ? load<u8>(at - 1) : 0;
    for (const last = at + count; at < last; at++) store<u8>(at, length);
  }
  return buildCodes(state, literals, distances);
}

function readBlockHeader(stream: Gzip): u32 {
  stream.isFinalBlock = takeBits(1);
  const type = takeBits(2);
  if (type === 1) return buildFixedCodes(changetype<usize>(stream));
  if (type === 2) return readCodes(changetype<usize>(stream));
  takePadding();
  stream.storedLeft = takeBits(16);
  return type === 0 && (stream.storedLeft ^ takeBits(16)) === 0xffff ? STORED : INVALID;
}

// @inline
function afterBlock(stream: Gzip): u32 {
  return stream.isFinalBlock ? TRAILER : BLOCK;
}

function copyStored(stream: Gzip): u32 {
  const passed = passThrough(stream, stream.storedLeft);
  skipBits(8 * passed);
  stream.storedLeft -= passed;
  return stream.storedLeft > 0 ? STORED : afterBlock(stream);
}

// @inline
function stepAt(state: usize, bits: u64): u32 {
  return load<u32>(state + 4 * lowBits(bits, LITERAL_ROOT), LITERAL_STEPS);
}

/** Far from both ends, and with short codes, of which one load holds two literals and a match. */
function decodeUsualSymbols(stream: Gzip, floor: usize): void {
  const state = changetype<usize>(stream);
  const end = positionOf(stream.inputEnd - 8);
  const outputEnd = stream.outputEnd - LONGEST_MATCH - 2;
  let position = bitPosition();
  let output = stream.output;
  while (position < end && output < outputEnd) {
    let bits = bitsAt(position);
    let step = stepAt(state, bits);
    if (step & IS_LITERAL) {
      store<u8>(output++, step >> 16);
      position += step & 255;
      bits >>= step;
      step = stepAt(state, bits);
      if (step & IS_LITERAL) {
        store<u8>(output++, step >> 16);
        position += step & 255;
        bits >>= step;
        step = stepAt(state, bits);
        if (step & IS_LITERAL) {
          store<u8>(output++, step >> 16);
          position += step & 255;
          continue;
        }
      }
    }
    const rest = bits >> step;
    const second = load<u32>(state + 4 * lowBits(rest, DISTANCE_ROOT), DISTANCE_STEPS);
    const distance = numberOf(second, rest);
    if ((step | second) & IS_RARE) break;
    if (distance > output - floor) break;
    position += (step + second) & 255;
    const length = numberOf(step, bits);
    copyBack(output, distance, length);
    output += length;
  }
  stream.output = output;
  startBits(position, stream.inputEnd);
}

function decodeSymbols(stream: Gzip): u32 {
  const state = changetype<usize>(stream);
  const floor = stream.output - min<u32>(stream.output - stream.history, stream.memberBytes);
  while (true) {
    decodeUsualSymbols(stream, floor);
    const start = bitPosition();
    const bits = peekBits();
    const step = literalStep(entryOf(state + LITERAL_CODE, LITERAL_ROOT, bits));
    const isMatch = (step & (IS_LITERAL | IS_RARE)) === 0;
    const second = isMatch ? distanceStep(entryOf(state + DISTANCE_CODE, DISTANCE_ROOT, bits >> step)) : 0;
    const length = isMatch ? numberOf(step, bits) : u32((step & IS_LITERAL) !== 0);
    const distance = numberOf(second, bits >> step);
    skipBits((step + second) & 255);
    if (isOverrun() || length > stream.outputEnd - stream.output) {
      startBits(start, stream.inputEnd);
      return SYMBOLS;
    }
    if (step & IS_RARE) return step >> 16 === END_OF_BLOCK ? afterBlock(stream) : INVALID;
    if (second & IS_RARE || distance > stream.output - floor) return INVALID;
    if (isMatch) copyBack(stream.output, distance, length);
    else store<u8>(stream.output, step >> 16);
    stream.output += length;
  }
}

function readTrailer(stream: Gzip): u32 {
  takePadding();
  stream.statedChecksum = takeBits(32);
  const isSound = stream.adler
    ? bswap(stream.statedChecksum) === stream.adler
    : takeBits(32) === stream.memberBytes;
  return isSound ? AFTER_MEMBER : INVALID;
}

function adler32(checksum: u32, at: usize, end: usize): u32 {
  let low: u64 = checksum & 0xffff;
  let high: u64 = checksum >> 16;
  for (; at < end; at++) {
    low += load<u8>(at);
    high += low;
    if (high >> 62) high %= ADLER_MODULUS;
  }
  return <u32>(((high % ADLER_MODULUS) << 16) | (low % ADLER_MODULUS));
}

/** At the end of a gzip member it needs the caller to compare the CRC-32. What follows the last member is ignored. */
export function decodeGzip(state: usize): u32 {
  const stream = changetype<Gzip>(state);
  while (true) {
    const phase = stream.phase;
    const start = stream.output;
    startBits(positionOf(stream.input) + stream.bit, stream.inputEnd);
    let next = HEADER;
    if (phase === HEADER) next = readHeader(stream);
    else if (phase === BLOCK) next = readBlockHeader(stream);
    else if (phase === STORED) next = copyStored(stream);
    else if (phase === SYMBOLS) next = decodeSymbols(stream);
    else if (phase === TRAILER) next = readTrailer(stream);
    else if (stream.inputEnd - stream.input < 2) return stream.isLast ? ENDED : PAUSED;
    else if (load<u16>(stream.input) !== GZIP_MAGIC) return ENDED;
    if (isOverrun()) return PAUSED;
    if (next === INVALID) return DAMAGED;

    stream.input = addressOf(bitPosition());
    stream.bit = <u32>bitPosition() & 7;
    stream.phase = next;
    stream.memberBytes += stream.output - start;
    if (stream.adler) stream.adler = adler32(stream.adler, start, stream.output);
    else if (next === AFTER_MEMBER) return NEEDS_CALLER;
    if (next === phase) return PAUSED;
  }
}
