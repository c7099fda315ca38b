// Brotli (RFC 7932). node:zlib keeps a stream's window in memory of its own, and has no synchronous way to stop and
// go on. A header that runs past the input is read again by the next call.
import { DAMAGED, ENDED, NEEDS_CALLER, PAUSED } from "../layout/stream";
import {
  addressOf,
  bitPosition,
  isOverrun,
  peekBits,
  positionOf,
  skipBits,
  startBits,
  takeBits,
} from "../lib/codecs/bits";
import {
  readMetaBlockHeader,
  readStreamHeader,
  takeBlockCount,
  takeInRange,
} from "../lib/codecs/brotli-headers";
import {
  Blocks,
  Brotli,
  COMMAND,
  COMMAND_BLOCKS,
  COMMAND_CODE_BYTES,
  COMMAND_CODES,
  CONTEXTS,
  COPY,
  DISTANCE,
  DISTANCE_BLOCKS,
  DISTANCE_CODE_BYTES,
  DISTANCE_CODES,
  DISTANCE_MAP,
  DISTANCES,
  FINISHED,
  HEADER,
  INVALID,
  LITERAL_BLOCKS,
  LITERAL_CODE_BYTES,
  LITERAL_CODES,
  LITERAL_MAP,
  LITERALS,
  MODES,
  ROOT_BITS,
  SKIPPED,
  START,
  STORED,
  TYPE_CODE,
  WORD,
} from "../lib/codecs/brotli-state";
import { entryOf, LENGTH_BITS, LENGTH_MASK, takeSymbol } from "../lib/codecs/prefix-codes";
import { copyBack, passThrough } from "../lib/codecs/stream";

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
