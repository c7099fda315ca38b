// Brotli (RFC 7932), for pages that are not held whole. A header that runs past the input is read again by the next
// call.
//
// node:zlib has no synchronous way to stop and go on, and decodes outside the pool. See "Codecs" in
// docs/benchmarks.md.

import { DAMAGED, ENDED, NEEDS_CALLER, PAUSED } from "../layout/codecs";
import {
  addressOf,
  bitPosition,
  buildLoneCode,
  buildPrefixCode,
  copyBack,
  DecoderState,
  entryOf,
  highestBit,
  isOverrun,
  LENGTH_BITS,
  LENGTH_MASK,
  passThrough,
  peekBits,
  positionOf,
  skipBits,
  startBits,
  takeBits,
  takePadding,
  takeSymbol,
} from "../lib/codecs/stream";

@unmanaged
class Brotli extends DecoderState {
  copyLeft: u32;
  /** Or the number of a word. */
  distance: u32;
  phase: u32;
  /** Where in the input's first byte it goes on. */
  bit: u32;
  written: u32;
  isFinal: u32;
  metaBlockLeft: u32;
  insertLeft: u32;
  reusesDistance: u32;
  /** Where the latest is, in the ring of four distances. */
  latest: u32;
  postfixBits: u32;
  directCodes: u32;
}

/** Literals, commands and distances each come in blocks, whose types choose their codes. */
@unmanaged
class Blocks {
  types: u32;
  type: u32;
  previous: u32;
  left: u32;
}

// The phases. Each step gives the next, or `INVALID`.
const START: u32 = 0;
const HEADER: u32 = 1;
const SKIPPED: u32 = 2;
const STORED: u32 = 3;
const COMMAND: u32 = 4;
const LITERALS: u32 = 5;
const DISTANCE: u32 = 6;
const COPY: u32 = 7;
const WORD: u32 = 8;
const FINISHED: u32 = 9;
const INVALID: u32 = 10;

const ROOT_BITS: u32 = 8;
const COMMAND_SYMBOLS: u32 = 704;
// What each kind of prefix code takes at most.
const LITERAL_CODE_BYTES: u32 = 1088;
const COMMAND_CODE_BYTES: u32 = 1984;
const DISTANCE_CODE_BYTES: u32 = 1616;

// What follows the fields of `Blocks`.
const COUNT_CODE = 16;
const TYPE_CODE = COUNT_CODE + 640;
const BLOCKS_BYTES = TYPE_CODE + 1104;

// What the state holds after its fields.
const DISTANCES = 96;
const LITERAL_BLOCKS = DISTANCES + 16;
const COMMAND_BLOCKS = LITERAL_BLOCKS + BLOCKS_BYTES;
const DISTANCE_BLOCKS = COMMAND_BLOCKS + BLOCKS_BYTES;
/** For each mode, what the last byte adds to a literal's context, and then what the one before it does. */
const CONTEXTS = DISTANCE_BLOCKS + BLOCKS_BYTES;
const LENGTHS = CONTEXTS + 4 * 512;
const LENGTH_CODE = LENGTHS + COMMAND_SYMBOLS;
const MODES = LENGTH_CODE + 640;
const LITERAL_MAP = MODES + 256;
const DISTANCE_MAP = LITERAL_MAP + 256 * 64;
const LITERAL_CODES = DISTANCE_MAP + 256 * 4;
const COMMAND_CODES = LITERAL_CODES + 256 * LITERAL_CODE_BYTES;
const DISTANCE_CODES = COMMAND_CODES + 256 * COMMAND_CODE_BYTES;

// The headers of a Brotli stream and of its meta-blocks, taken from the bit reader.

const LENGTH_ORDER = memory.data<u8>([1, 2, 3, 4, 0, 5, 17, 6, 16, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
const LENGTH_SYMBOLS: u32 = 18;
const REPEAT_LENGTH: u32 = 16;
const COUNT_SYMBOLS: u32 = 26;
// biome-ignore format: a table
const BLOCK_COUNTS = memory.data<u32>([
  1, 5, 9, 13, 17, 25, 33, 41, 49, 65, 81, 97, 113, 145, 177, 209, 241, 305, 369, 497, 753, 1265, 2289,
  4337, 8433, 16625, 16793841,
]);
/** RFC 7932, section 7.1: kinds of space and punctuation, then digits, and vowels and consonants in either case. */
// biome-ignore format: a table
const ASCII_CLASSES = memory.data<u8>([
  0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 3, 4,
  3, 3, 5, 3, 4, 6, 7, 3, 3, 8, 3, 9, 3, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 8, 8, 6, 10, 7, 3, 3, 12,
  13, 13, 13, 12, 13, 13, 13, 12, 13, 13, 13, 13, 13, 12, 13, 13, 13, 13, 13, 12, 13, 13, 13, 13, 13, 6, 3,
  7, 3, 3, 3, 14, 15, 15, 15, 14, 15, 15, 15, 14, 15, 15, 15, 15, 15, 14, 15, 15, 15, 15, 15, 14, 15, 15,
  15, 15, 15, 6, 3, 7, 3, 0,
]);
const DIGIT: u32 = 11;
const SMALL_VOWEL: u32 = 14;

/** `ranges` has the least value of each symbol, and then one more. */
// @inline
function takeInRange(ranges: usize, symbol: u32): u32 {
  const least = load<u32>(ranges + 4 * symbol);
  return least + takeBits(ctz(load<u32>(ranges + 4 * symbol, 4) - least));
}

function buildContexts(contexts: usize): void {
  memory.fill(contexts, 0, 1024);
  for (let byte: u32 = 0; byte < 256; byte++) {
    const at = contexts + byte;
    const kind = byte < 128 ? <u32>load<u8>(ASCII_CLASSES + byte) : 0;
    const broadKind = kind >= SMALL_VOWEL ? 3 : kind >= DIGIT || byte >= 224 ? 2 : u32(kind > 2);
    const magnitude =
      byte < 128
        ? u32(byte > 0) + u32(byte > 15) + u32(byte > 63)
        : 4 + u32(byte > 191) + u32(byte > 239) + u32(byte > 254);
    store<u8>(at, byte & 63);
    store<u8>(at, byte >> 2, 512);
    store<u8>(at, byte < 128 ? 4 * kind : ((byte >> 5) & 2) | (byte & 1), 1024);
    store<u8>(at, broadKind, 1024 + 256);
    store<u8>(at, magnitude << 3, 1536);
    store<u8>(at, magnitude, 1536 + 256);
  }
}

function readStreamHeader(stream: Brotli): u32 {
  let windowBits: u32 = 16;
  if (takeBits(1)) {
    const large = takeBits(3);
    const small = large ? 0 : takeBits(3);
    if (small === 1) return INVALID;
    windowBits = small ? 8 + small : 17 + large;
  }
  stream.reach = (1 << windowBits) - 16;
  v128.store(changetype<usize>(stream), i32x4(4, 16, 15, 11), DISTANCES);
  buildContexts(changetype<usize>(stream) + CONTEXTS);
  return HEADER;
}

function readSimpleCode(lengths: usize, code: usize, symbols: u32): bool {
  const count = takeBits(2) + 1;
  let listed: u64 = 0;
  for (let index: u32 = 0; index < count; index++)
    listed |= (<u64>takeBits(highestBit(symbols - 1) + 1)) << (<u64>(16 * index));
  // The lengths of their codes, a digit each from the right.
  let shape: u32 = count < 3 ? 0x11 : count === 3 ? 0x221 : takeBits(1) ? 0x3321 : 0x2222;
  for (let index: u32 = 0; index < count; index++, shape >>= 4) {
    const symbol = <u32>(listed >> <u64>(16 * index)) & 0xffff;
    if (symbol >= symbols || load<u8>(lengths + symbol) !== 0) return false;
    store<u8>(lengths + symbol, shape & 15);
  }
  if (count === 1) buildLoneCode(code, ROOT_BITS, <u32>listed);
  else buildPrefixCode(code, ROOT_BITS, lengths, symbols);
  return true;
}

/** The code in which the lengths of another are written. */
function readLengthCode(lengths: usize, code: usize, skipped: u32): bool {
  let unused = 32;
  let count = 0;
  let last: u32 = 0;
  for (let index = skipped; index < LENGTH_SYMBOLS && unused > 0; index++) {
    const bits = takeBits(2);
    if (bits === 0) continue;
    const length: u32 = bits < 3 ? 5 - bits : takeBits(1) ? 1 + 4 * takeBits(1) : 2;
    last = load<u8>(LENGTH_ORDER + index);
    store<u8>(lengths + last, length);
    unused -= 32 >> length;
    count++;
  }
  if (count !== 1) return buildPrefixCode(code, ROOT_BITS, lengths, LENGTH_SYMBOLS) === 0;
  buildLoneCode(code, ROOT_BITS, last);
  return true;
}

function readCode(state: usize, code: usize, symbols: u32): bool {
  const lengths = state + LENGTHS;
  memory.fill(lengths, 0, COMMAND_SYMBOLS);
  const skipped = takeBits(2);
  if (skipped === 1) return readSimpleCode(lengths, code, symbols);
  if (!readLengthCode(lengths, state + LENGTH_CODE, skipped)) return false;
  let done: u32 = 0;
  let lastLength: u32 = 8;
  let lastSymbol: u32 = 0;
  let run: u32 = 0;
  for (let unused = 1 << 15; unused > 0 && done < symbols; ) {
    const symbol = takeSymbol(state + LENGTH_CODE, ROOT_BITS);
    let count: u32 = 1;
    if (symbol >= REPEAT_LENGTH) {
      // Repeats that follow one another are the digits of one count.
      const before = symbol === lastSymbol ? run : 0;
      run = (before ? (before - 2) << (symbol - 14) : 0) + takeBits(symbol - 14) + 3;
      count = run - before;
    }
    const length = symbol < REPEAT_LENGTH ? symbol : symbol === REPEAT_LENGTH ? lastLength : 0;
    if (count > symbols - done) return false;
    for (const end = done + count; done < end; done++) store<u8>(lengths + done, length);
    if (length > 0) {
      lastLength = length;
      unused -= count << (15 - length);
    }
    lastSymbol = symbol;
  }
  return buildPrefixCode(code, ROOT_BITS, lengths, done) === 0;
}

function readCodes(state: usize, codes: usize, count: u32, codeBytes: u32, symbols: u32): bool {
  for (let index: u32 = 0; index < count; index++)
    if (!readCode(state, codes + index * codeBytes, symbols)) return false;
  return true;
}

/** From 1 to 256. */
function takeCount(): u32 {
  if (!takeBits(1)) return 1;
  const bits = takeBits(3);
  return (1 << bits) + takeBits(bits) + 1;
}

function takeBlockCount(blocks: usize): u32 {
  return takeInRange(BLOCK_COUNTS, takeSymbol(blocks + COUNT_CODE, ROOT_BITS));
}

function readBlocks(state: usize, address: usize): bool {
  const blocks = changetype<Blocks>(address);
  blocks.types = takeCount();
  blocks.type = 0;
  blocks.previous = 1;
  blocks.left = u32.MAX_VALUE;
  if (blocks.types === 1) return true;
  if (
    !readCode(state, address + TYPE_CODE, blocks.types + 2) ||
    !readCode(state, address + COUNT_CODE, COUNT_SYMBOLS)
  )
    return false;
  blocks.left = takeBlockCount(address);
  return true;
}

function undoMoveToFront(list: usize, map: usize, size: u32): void {
  for (let index: u32 = 0; index < 256; index++) store<u8>(list + index, index);
  for (let at = map; at < map + size; at++) {
    let place = list + load<u8>(at);
    store<u8>(at, load<u8>(place));
    for (; place > list; place--) store<u8>(place, load<u8>(place - 1));
    store<u8>(list, load<u8>(at));
  }
}

/** Which code serves each context of each type of block. Gives the number of codes, or 0. */
function readContextMap(state: usize, map: usize, size: u32): u32 {
  const codes = takeCount();
  memory.fill(map, 0, size);
  if (codes === 1) return codes;
  const runSymbols = takeBits(1) ? takeBits(4) + 1 : 0;
  // The codes of commands come later, so their place is free.
  const code = state + COMMAND_CODES;
  if (!readCode(state, code, codes + runSymbols)) return 0;
  let done: u32 = 0;
  while (done < size) {
    const symbol = takeSymbol(code, ROOT_BITS);
    if (symbol > runSymbols) store<u8>(map + done++, symbol - runSymbols);
    else done += (1 << symbol) + takeBits(symbol);
  }
  if (takeBits(1)) undoMoveToFront(state + LENGTHS, map, size);
  return done === size ? codes : 0;
}

function readAllCodes(stream: Brotli): bool {
  const state = changetype<usize>(stream);
  if (
    !readBlocks(state, state + LITERAL_BLOCKS) ||
    !readBlocks(state, state + COMMAND_BLOCKS) ||
    !readBlocks(state, state + DISTANCE_BLOCKS)
  )
    return false;
  stream.postfixBits = takeBits(2);
  stream.directCodes = takeBits(4) << stream.postfixBits;
  const literalTypes = changetype<Blocks>(state + LITERAL_BLOCKS).types;
  const commandTypes = changetype<Blocks>(state + COMMAND_BLOCKS).types;
  const distanceTypes = changetype<Blocks>(state + DISTANCE_BLOCKS).types;
  for (let type: u32 = 0; type < literalTypes; type++) store<u8>(state + type, takeBits(2), MODES);
  const literalCodes = readContextMap(state, state + LITERAL_MAP, 64 * literalTypes);
  const distanceCodes = readContextMap(state, state + DISTANCE_MAP, 4 * distanceTypes);
  const distanceSymbols = 16 + stream.directCodes + (48 << stream.postfixBits);
  return (
    min(literalCodes, distanceCodes) > 0 &&
    readCodes(state, state + LITERAL_CODES, literalCodes, LITERAL_CODE_BYTES, 256) &&
    readCodes(state, state + COMMAND_CODES, commandTypes, COMMAND_CODE_BYTES, COMMAND_SYMBOLS) &&
    readCodes(state, state + DISTANCE_CODES, distanceCodes, DISTANCE_CODE_BYTES, distanceSymbols)
  );
}

function readMetaBlockHeader(stream: Brotli): u32 {
  stream.isFinal = takeBits(1);
  if (stream.isFinal && takeBits(1)) return FINISHED;
  const nibbles = takeBits(2) + 4;
  if (nibbles === 7) {
    const reserved = takeBits(1);
    const bytes = takeBits(2);
    stream.metaBlockLeft = bytes ? takeBits(8 * bytes) + 1 : 0;
    return takePadding() | reserved ? INVALID : SKIPPED;
  }
  stream.metaBlockLeft = takeBits(4 * nibbles) + 1;
  if (!stream.isFinal && takeBits(1)) return takePadding() ? INVALID : STORED;
  return readAllCodes(stream) ? COMMAND : INVALID;
}

// biome-ignore format: a table
const INSERT_LENGTHS = memory.data<u32>([
  0, 1, 2, 3, 4, 5, 6, 8, 10, 14, 18, 26, 34, 50, 66, 98, 130, 194, 322, 578, 1090, 2114, 6210, 22594,
  16799810,
]);
// biome-ignore format: a table
const COPY_LENGTHS = memory.data<u32>([
  2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 18, 22, 30, 38, 54, 70, 102, 134, 198, 326, 582, 1094, 2118, 16779334,
]);
/** For each 64 command symbols, the first of their eight insert codes and of their eight copy codes. */
const FIRST_INSERT_CODES = memory.data<u8>([0, 0, 0, 0, 8, 8, 0, 16, 8, 16, 16]);
const FIRST_COPY_CODES = memory.data<u8>([0, 8, 0, 8, 0, 8, 16, 0, 16, 8, 16]);
/** The first 16 distance codes each name one of the latest four distances, and what to add to it. */
const DISTANCE_AGES = memory.data<u8>([0, 1, 2, 3, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]);
const DISTANCE_CHANGES = memory.data<i8>([0, 0, 0, 0, -1, 1, -2, 2, -3, 3, -1, 1, -2, 2, -3, 3]);

/** More than a switch of blocks and a command take together. */
const LONGEST_STEP_BYTES: u32 = 16;

/** Counts a symbol, and gives the type of its block. */
// @inline
function takeType(address: usize): u32 {
  const blocks = changetype<Blocks>(address);
  if (blocks.left === 0) {
    const symbol = takeSymbol(address + TYPE_CODE, ROOT_BITS);
    const type =
      symbol === 0 ? blocks.previous : symbol === 1 ? (blocks.type + 1) % blocks.types : symbol - 2;
    blocks.previous = blocks.type;
    blocks.type = type;
    blocks.left = takeBlockCount(address);
  }
  blocks.left--;
  return blocks.type;
}

// @inline
function advance(stream: Brotli, length: u32): void {
  stream.output += length;
  stream.written += length;
  stream.metaBlockLeft -= length;
}

/** The phase is `otherwise` unless the meta-block is complete. */
// @inline
function unlessComplete(stream: Brotli, otherwise: u32): u32 {
  return stream.metaBlockLeft > 0 ? otherwise : stream.isFinal ? FINISHED : HEADER;
}

function passBytes(stream: Brotli, phase: u32): u32 {
  const left = stream.metaBlockLeft;
  const length =
    phase === STORED ? passThrough(stream, left) : min<u32>(left, stream.inputEnd - stream.input);
  skipBits(8 * length);
  stream.metaBlockLeft -= length;
  if (phase === STORED) stream.written += length;
  return unlessComplete(stream, phase);
}

// @inline
function readCommand(stream: Brotli): u32 {
  const state = changetype<usize>(stream);
  const symbol = takeSymbol(
    state + COMMAND_CODES + takeType(state + COMMAND_BLOCKS) * COMMAND_CODE_BYTES,
    ROOT_BITS,
  );
  stream.insertLeft = takeInRange(
    INSERT_LENGTHS,
    <u32>load<u8>(FIRST_INSERT_CODES + (symbol >> 6)) + ((symbol >> 3) & 7),
  );
  stream.copyLeft = takeInRange(COPY_LENGTHS, <u32>load<u8>(FIRST_COPY_CODES + (symbol >> 6)) + (symbol & 7));
  stream.reusesDistance = u32(symbol < 128);
  return stream.insertLeft > stream.metaBlockLeft ? INVALID : stream.insertLeft > 0 ? LITERALS : DISTANCE;
}

// @inline
function decodeLiterals(stream: Brotli, lastStep: u64): u32 {
  const state = changetype<usize>(stream);
  const start = stream.output;
  let last = stream.written > 0 ? <u32>load<u8>(start - 1) : 0;
  let before = stream.written > 1 ? <u32>load<u8>(start - 2) : 0;
  let at = start;
  for (
    const end = at + min<u32>(stream.insertLeft, stream.outputEnd - at);
    at < end && bitPosition() <= lastStep;
    at++
  ) {
    const type = takeType(state + LITERAL_BLOCKS);
    const contexts = state + CONTEXTS + 512 * <u32>load<u8>(state + type, MODES);
    const context = <u32>(load<u8>(contexts + last) | load<u8>(contexts + before, 256));
    const code =
      state + LITERAL_CODES + <u32>load<u8>(state + 64 * type + context, LITERAL_MAP) * LITERAL_CODE_BYTES;
    const entry = entryOf(code, ROOT_BITS, peekBits());
    skipBits(entry & LENGTH_MASK);
    before = last;
    last = entry >> LENGTH_BITS;
    store<u8>(at, last);
  }
  stream.insertLeft -= at - start;
  advance(stream, at - start);
  return stream.insertLeft > 0 ? LITERALS : unlessComplete(stream, DISTANCE);
}

// @inline
function takeDistance(stream: Brotli, symbol: u32): i32 {
  if (symbol < 16) {
    const place = (stream.latest - load<u8>(DISTANCE_AGES + symbol)) & 3;
    return load<i32>(changetype<usize>(stream) + 4 * place, DISTANCES) + load<i8>(DISTANCE_CHANGES + symbol);
  }
  if (symbol < 16 + stream.directCodes) return symbol - 15;
  const code = symbol - 16 - stream.directCodes;
  const range = code >> stream.postfixBits;
  const bits = 1 + (range >> 1);
  const high = ((2 + (range & 1)) << bits) - 4 + takeBits(bits);
  return ((high - range) << stream.postfixBits) + code + stream.directCodes + 1;
}

// @inline
function readDistance(stream: Brotli): u32 {
  const state = changetype<usize>(stream);
  let symbol: u32 = 0;
  if (!stream.reusesDistance) {
    const context = 4 * takeType(state + DISTANCE_BLOCKS) + min<u32>(stream.copyLeft - 2, 3);
    symbol = takeSymbol(
      state + DISTANCE_CODES + <u32>load<u8>(state + context, DISTANCE_MAP) * DISTANCE_CODE_BYTES,
      ROOT_BITS,
    );
  }
  const distance = takeDistance(stream, symbol);
  const farthest = min(stream.reach, stream.written);
  if (distance <= 0) return INVALID;
  if (<u32>distance > farthest) {
    stream.distance = distance - farthest - 1;
    return WORD;
  }
  stream.distance = distance;
  if (symbol !== 0) store<u32>(state + 4 * (++stream.latest & 3), distance, DISTANCES);
  return stream.copyLeft > stream.metaBlockLeft ? INVALID : COPY;
}

// @inline
function copy(stream: Brotli): u32 {
  const length = min<u32>(stream.copyLeft, stream.outputEnd - stream.output);
  copyBack(stream.output, stream.distance, length);
  stream.copyLeft -= length;
  advance(stream, length);
  return stream.copyLeft > 0 ? COPY : unlessComplete(stream, COMMAND);
}

/** It needs the caller to write each word of the format's dictionary at the output, and to call `passBrotliWord`. */
export function decodeBrotli(state: usize): u32 {
  const stream = changetype<Brotli>(state);
  // Unlike a header, a command changes the state, and so is begun only where it cannot run past the input.
  const lastStep = positionOf(stream.inputEnd - (stream.isLast ? 0 : LONGEST_STEP_BYTES));
  startBits(positionOf(stream.input) + stream.bit, stream.inputEnd);
  for (let phase = stream.phase; phase < WORD; phase = stream.phase) {
    let next: u32;
    if (phase === START) next = readStreamHeader(stream);
    else if (phase === HEADER) next = readMetaBlockHeader(stream);
    else if (phase < COMMAND) next = passBytes(stream, phase);
    else {
      next = phase;
      do {
        if (next === COMMAND && bitPosition() <= lastStep) next = readCommand(stream);
        if (next === LITERALS) next = decodeLiterals(stream, lastStep);
        if (next === DISTANCE && bitPosition() <= lastStep) next = readDistance(stream);
        if (next === COPY) next = copy(stream);
      } while (next === COMMAND && bitPosition() <= lastStep);
    }
    if (isOverrun()) return phase <= HEADER ? PAUSED : DAMAGED;
    stream.input = addressOf(bitPosition());
    stream.bit = <u32>bitPosition() & 7;
    stream.phase = next;
    if (phase >= SKIPPED && next >= SKIPPED && next < WORD) return PAUSED;
  }
  return stream.phase === WORD ? NEEDS_CALLER : stream.phase === FINISHED ? ENDED : DAMAGED;
}

export function passBrotliWord(state: usize, length: u32): void {
  const stream = changetype<Brotli>(state);
  const fits = length <= stream.metaBlockLeft;
  advance(stream, length);
  stream.phase = fits ? unlessComplete(stream, COMMAND) : INVALID;
}
