// A compressed block of Zstandard (RFC 8878): its entropy tables, its literals and its sequences.

import {
  addressOf,
  bitPosition,
  bitsAt,
  copyBack,
  DecoderState,
  highestBit,
  isOverrun,
  lowBits,
  maskedBits,
  positionOf,
  startBits,
  takeBits,
  takePadding,
} from "./stream";

@unmanaged
export class Zstd extends DecoderState {
  phase: u32;
  hasChecksum: u32;
  /** The content's size by the frame's header, or -1. */
  statedBytes: i64;
  frameBytes: u64;
  skipLeft: u32;
  /** The three latest offsets. */
  first: u32;
  second: u32;
  third: u32;
  /** A block may use the tables of the one before. */
  hasHuffmanTable: u32;
  literals: usize;
  literalsEnd: usize;
  /** The earliest output that a match may copy. V8 would work a local out again for each sequence. */
  floor: usize;
}

// What the state holds after its fields.
export const HASH_LANES = 96;
/** A byte for each of a sequence's three tables: its accuracy plus 1, or 0 while there is none. */
export const ACCURACIES = HASH_LANES + 32;
const SHARES = ACCURACIES + 16;
const WEIGHTS = SHARES + 128;
const WEIGHT_TABLE = WEIGHTS + 272;
const CODE_LENGTHS = WEIGHT_TABLE + 512;
const CODE_SYMBOLS = CODE_LENGTHS + 2048;
const LITERAL_LENGTH_TABLE = CODE_SYMBOLS + 2048;
const MATCH_LENGTH_TABLE = LITERAL_LENGTH_TABLE + 4096;
const OFFSET_TABLE = MATCH_LENGTH_TABLE + 4096;

/** Coded streams are read from their end, which a set bit marks. Gives that bit's position, or 0. */
// @inline
function endMark(start: usize, end: usize): u64 {
  const last = <u32>load<u8>(end - 1);
  return start < end && last !== 0 ? positionOf(end - 1) + highestBit(last) : 0;
}

// Finite State Entropy, which codes the sequences of a block and the weights of its Huffman tree.

// A table has an entry for each state. Its symbol stands for a least value and a count of bits to add to that.
const ENTRY_BYTES: u32 = 8;
const ENTRY_VALUE = 0;
const ENTRY_VALUE_BITS = 4;
/** The next state is likewise a least one and some bits. */
const ENTRY_STATE_BITS = 5;
const ENTRY_STATE = 6;

/** The share of a symbol that is rarer than one state in the table. */
const RARE = -1;
const LEAST_ACCURACY: u32 = 5;

/**
 * `shares` has 16 bits for each symbol, which count its states, and is used up. `values` has each symbol's least
 * value and then one more; without it, a symbol stands for itself.
 */
function buildFseTable(table: usize, accuracy: u32, shares: usize, symbols: u32, values: usize): void {
  const size: u32 = 1 << accuracy;
  let firstRare = size;
  for (let symbol: u32 = 0; symbol < symbols; symbol++)
    if (load<i16>(shares + 2 * symbol) === RARE) store<u32>(table + --firstRare * ENTRY_BYTES, symbol);
  for (let symbol: u32 = 0, state: u32 = 0; symbol < symbols; symbol++) {
    const share = <i32>load<i16>(shares + 2 * symbol);
    store<i16>(shares + 2 * symbol, abs(share));
    for (let placed = 0; placed < share; placed++) {
      store<u32>(table + state * ENTRY_BYTES, symbol);
      do state = (state + (size >> 1) + (size >> 3) + 3) & (size - 1);
      while (state >= firstRare);
    }
  }
  for (let entry = table, end = table + size * ENTRY_BYTES; entry < end; entry += ENTRY_BYTES) {
    const symbol = load<u32>(entry);
    const rank = <u32>load<u16>(shares + 2 * symbol);
    store<u16>(shares + 2 * symbol, rank + 1);
    const bits = accuracy - highestBit(rank);
    store<u8>(entry, bits, ENTRY_STATE_BITS);
    store<u16>(entry, (rank << bits) - size, ENTRY_STATE);
    if (values === 0) continue;
    const least = load<u32>(values + 4 * symbol);
    store<u32>(entry, least, ENTRY_VALUE);
    store<u8>(entry, ctz(load<u32>(values + 4 * symbol, 4) - least), ENTRY_VALUE_BITS);
  }
}

/** Takes a table's description from the bit reader. Gives its accuracy, or -1. */
function readFseTable(table: usize, mostAccuracy: u32, shares: usize, symbols: u32, values: usize): i32 {
  const accuracy = LEAST_ACCURACY + takeBits(4);
  if (accuracy > mostAccuracy) return -1;
  memory.fill(shares, 0, 2 * symbols);
  for (let left: u32 = 1 << accuracy, symbol: u32 = 0; left > 0; ) {
    if (symbol >= symbols) return -1;
    const bits = highestBit(left + 1);
    const longValues = left + 2 - (1 << bits);
    const low = takeBits(bits);
    const share = <i32>(low + (low + longValues >= <u32>(1 << bits) ? takeBits(1) * longValues : 0)) - 1;
    store<i16>(shares + 2 * symbol++, share);
    left -= abs(share);
    for (let zeros: u32 = share === 0 ? 3 : 0; zeros === 3 && symbol < symbols; symbol += zeros)
      zeros = takeBits(2);
  }
  takePadding();
  if (isOverrun()) return -1;
  buildFseTable(table, accuracy, shares, symbols, values);
  return accuracy;
}

// The literals section of a zstd block.

const RAW: u32 = 0;
const REPEATED: u32 = 1;
const WITH_TREE: u32 = 2;
/** From here on, a tree's first byte counts weights that are stored as they are. */
const PLAIN_WEIGHTS: u32 = 128;
const WEIGHT_ACCURACY: u32 = 6;
const MOST_WEIGHTS: u32 = 255;
const LONGEST_CODE: u32 = 11;
const JUMP_TABLE_BYTES: u32 = 6;
/** As many codes as one load is sure to hold. */
const CODES_A_LOAD: u32 = 5;
/** Decoded literals end this far past the block's room, so that a copy which runs over leaves them whole. */
const LITERALS_LEAD: u32 = 32;

/** Gives their count, or 0. */
function decodeWeights(state: usize, from: usize, end: usize): u32 {
  const table = state + WEIGHT_TABLE;
  startBits(positionOf(from), end);
  const accuracy = readFseTable(table, WEIGHT_ACCURACY, state + SHARES, LONGEST_CODE + 2, 0);
  const start = bitPosition();
  let position = endMark(addressOf(start), end);
  if (accuracy < 0 || position < start + 2 * accuracy) return 0;
  position -= 2 * accuracy;
  let entry = table + lowBits(bitsAt(position + accuracy), accuracy) * ENTRY_BYTES;
  let other = table + lowBits(bitsAt(position), accuracy) * ENTRY_BYTES;
  // Two states take turns, until one of them asks for more bits than there are.
  for (let count: u32 = 0; count + 2 <= MOST_WEIGHTS; count++) {
    store<u8>(state + count, load<u8>(entry), WEIGHTS);
    store<u8>(state + count + 1, load<u8>(other), WEIGHTS);
    const bits = <u32>load<u8>(entry, ENTRY_STATE_BITS);
    position -= bits;
    if (position < start) return count + 2;
    const next = <u32>load<u16>(entry, ENTRY_STATE) + lowBits(bitsAt(position), bits);
    entry = other;
    other = table + next * ENTRY_BYTES;
  }
  return 0;
}

/** By the next 11 bits of a stream, the tables have the length of a code and its symbol. */
function buildHuffmanTable(state: usize, count: u32): bool {
  let used: u32 = 0;
  for (let symbol: u32 = 0; symbol < count; symbol++)
    used += (1 << (<u32>load<u8>(state + symbol, WEIGHTS))) >> 1;
  const longest = highestBit(used) + 1;
  const unused = (1 << longest) - used;
  if (used === 0 || longest > LONGEST_CODE || popcnt(unused) !== 1) return false;
  // The last symbol's weight is what fills the table.
  store<u8>(state + count, highestBit(unused) + 1, WEIGHTS);
  let at = state;
  for (let weight: u32 = 1; weight <= longest; weight++) {
    const length = longest + 1 - weight;
    for (let symbol: u32 = 0; symbol <= count; symbol++) {
      if (<u32>load<u8>(state + symbol, WEIGHTS) !== weight) continue;
      for (const end = at + (1 << (LONGEST_CODE - length)); at < end; at++) {
        store<u8>(at, length, CODE_LENGTHS);
        store<u8>(at, symbol, CODE_SYMBOLS);
      }
    }
  }
  return true;
}

/** Gives the address after it, or 0. */
function readTree(state: usize, from: usize, end: usize): usize {
  const header = <u32>load<u8>(from++);
  const isPlain = header >= PLAIN_WEIGHTS;
  let count = header - PLAIN_WEIGHTS + 1;
  const after = from + (isPlain ? (count + 1) >> 1 : header);
  if (after > end) return 0;
  if (!isPlain) count = decodeWeights(state, from, after);
  for (let index: u32 = 0; isPlain && index < count; index++)
    store<u8>(state + index, (<u32>load<u8>(from + (index >> 1)) >> (index & 1 ? 0 : 4)) & 15, WEIGHTS);
  return buildHuffmanTable(state, count) ? after : 0;
}

/** The 56 bits before `position`, at the top of the word, and a set bit that shows how far they are shifted. */
// @inline
function bitsBefore(position: u64): u64 {
  return (bitsAt(position - 56) << 8) | 1;
}

// @inline
function decodeOne(state: usize, bits: u64, to: usize): u64 {
  const entry = state + <usize>(bits >> (64 - LONGEST_CODE));
  const rest = bits << (<u64>load<u8>(entry, CODE_LENGTHS));
  store<u8>(to, load<u8>(entry, CODE_SYMBOLS));
  return rest;
}

/** False unless the symbols take exactly the bits from `position` back to `start`. */
function decodeRest(state: usize, start: usize, position: u64, to: usize, end: usize): bool {
  for (; to < end && position >= positionOf(start); to++)
    position -= ctz(decodeOne(state, bitsBefore(position), to));
  return position === positionOf(start);
}

/** The streams take turns, so that the processor works on all four at once. */
function decodeFourStreams(state: usize, from: usize, end: usize, to: usize, size: u32): bool {
  const quarter = (size + 3) >> 2;
  const first = from + JUMP_TABLE_BYTES;
  const second = first + load<u16>(from);
  const third = second + load<u16>(from, 2);
  const fourth = third + load<u16>(from, 4);
  if (quarter * 3 > size || fourth >= end) return false;
  let a = endMark(first, second);
  let b = endMark(second, third);
  let c = endMark(third, fourth);
  let d = endMark(fourth, end);
  let at = to;
  for (const last = to + size - 3 * quarter - CODES_A_LOAD; at <= last; ) {
    if (min(min(a, b), min(c, d)) < positionOf(first)) return false;
    let aBits = bitsBefore(a);
    let bBits = bitsBefore(b);
    let cBits = bitsBefore(c);
    let dBits = bitsBefore(d);
    const loadEnd = at + CODES_A_LOAD;
    do {
      aBits = decodeOne(state, aBits, at);
      bBits = decodeOne(state, bBits, at + quarter);
      cBits = decodeOne(state, cBits, at + 2 * quarter);
      dBits = decodeOne(state, dBits, at + 3 * quarter);
    } while (++at < loadEnd);
    a -= ctz(aBits);
    b -= ctz(bBits);
    c -= ctz(cBits);
    d -= ctz(dBits);
  }
  return (
    decodeRest(state, first, a, at, to + quarter) &&
    decodeRest(state, second, b, at + quarter, to + 2 * quarter) &&
    decodeRest(state, third, c, at + 2 * quarter, to + 3 * quarter) &&
    decodeRest(state, fourth, d, at + 3 * quarter, to + size)
  );
}

/**
 * Sets `literals` and `literalsEnd`, and gives the address after the section, or 0. They need no buffer: they are
 * decoded to the end of the block's room, at `limit`, and the output never catches up with those still unread.
 */
export function readLiterals(stream: Zstd, from: usize, end: usize, limit: usize): usize {
  const state = changetype<usize>(stream);
  const header = load<u64>(from);
  const kind = <u32>header & 3;
  const format = (<u32>header >> 2) & 3;
  const isCoded = kind >= WITH_TREE;
  const sizeBits = isCoded ? 6 + 4 * max(format, 1) : format & 1 ? 8 + 4 * format : 5;
  const size = lowBits(header >> (sizeBits === 5 ? 3 : 4), sizeBits);
  let start = from + ((4 + (isCoded ? 2 : 1) * sizeBits) >> 3);
  const after = start + (isCoded ? lowBits(header >> (4 + sizeBits), sizeBits) : kind === RAW ? size : 1);
  if (after - from > end - from || size > limit - stream.output) return 0;

  const to = kind === RAW ? start : limit + LITERALS_LEAD - size;
  stream.literals = to;
  stream.literalsEnd = to + size;
  if (kind === REPEATED) memory.fill(to, load<u8>(start), size);
  if (!isCoded) return after;
  if (kind === WITH_TREE) {
    start = readTree(state, start, after);
    stream.hasHuffmanTable = start;
  }
  if (!stream.hasHuffmanTable) return 0;
  const isSound =
    format === 0
      ? decodeRest(state, start, endMark(start, after), to, to + size)
      : decodeFourStreams(state, start, after, to, size);
  return isSound ? after : 0;
}

// The sequences section of a zstd block. Each sequence copies some literals, and then earlier output.

// RFC 8878, section 3.1.1.3.2: the least value of each symbol, and its share in the table that needs no description.
// biome-ignore format: a table
const LITERAL_LENGTHS = memory.data<u32>([
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 24, 28, 32, 40, 48, 64, 128, 256,
  512, 1024, 2048, 4096, 8192, 16384, 32768, 65536, 131072,
]);
// biome-ignore format: a table
const MATCH_LENGTHS = memory.data<u32>([
  3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
  31, 32, 33, 34, 35, 37, 39, 41, 43, 47, 51, 59, 67, 83, 99, 131, 259, 515, 1027, 2051, 4099, 8195, 16387,
  32771, 65539, 131075,
]);
// biome-ignore format: a table
const OFFSETS = memory.data<u32>([
  1 << 0, 1 << 1, 1 << 2, 1 << 3, 1 << 4, 1 << 5, 1 << 6, 1 << 7, 1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12,
  1 << 13, 1 << 14, 1 << 15, 1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22, 1 << 23, 1 <<
  24, 1 << 25, 1 << 26, 1 << 27, 1 << 28, 1 << 29, 1 << 30, 1 << 31, 0,
]);
// biome-ignore format: a table
const LITERAL_LENGTH_SHARES = memory.data<i16>([
  4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1,
  -1, -1,
]);
// biome-ignore format: a table
const MATCH_LENGTH_SHARES = memory.data<i16>([
  1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
  1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
]);
// biome-ignore format: a table
const OFFSET_SHARES = memory.data<i16>([
  1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, 0, 0, 0,
]);

// How a table is given.
const PREDEFINED: u32 = 0;
const ONE_SYMBOL: u32 = 1;
const DESCRIBED: u32 = 2;

/** The tables come in the order of literal lengths, offsets and match lengths. Gives the accuracy, or -1. */
function readTable(
  state: usize,
  index: u32,
  modes: u32,
  table: usize,
  symbols: u32,
  values: usize,
  predefined: usize,
): i32 {
  const mode = (modes >> (6 - 2 * index)) & 3;
  const shares = state + SHARES;
  const isOffsets = values === OFFSETS;
  let accuracy = <i32>load<u8>(state + index, ACCURACIES) - 1;
  if (mode === PREDEFINED) {
    accuracy = isOffsets ? 5 : 6;
    memory.copy(shares, predefined, 2 * symbols);
    buildFseTable(table, accuracy, shares, symbols, values);
  } else if (mode === ONE_SYMBOL) {
    const symbol = takeBits(8);
    if (symbol >= symbols) return -1;
    accuracy = 0;
    store<i16>(shares, 1);
    buildFseTable(table, accuracy, shares, 1, values + 4 * symbol);
  } else if (mode === DESCRIBED) {
    accuracy = readFseTable(table, isOffsets ? 8 : 9, shares, symbols, values);
  }
  store<u8>(state + index, accuracy + 1, ACCURACIES);
  return accuracy;
}

// @inline
function nextEntry(state: usize, table: usize, entry: usize, bits: u64, count: u32): usize {
  return state + table + (<u32>load<u16>(entry, ENTRY_STATE) + maskedBits(bits, count)) * ENTRY_BYTES;
}

function runSequences(stream: Zstd, count: u32, end: usize, limit: usize): bool {
  const state = changetype<usize>(stream);
  const modes = takeBits(8);
  const literalAccuracy = readTable(
    state,
    0,
    modes,
    state + LITERAL_LENGTH_TABLE,
    36,
    LITERAL_LENGTHS,
    LITERAL_LENGTH_SHARES,
  );
  const offsetAccuracy = readTable(state, 1, modes, state + OFFSET_TABLE, 32, OFFSETS, OFFSET_SHARES);
  const matchAccuracy = readTable(
    state,
    2,
    modes,
    state + MATCH_LENGTH_TABLE,
    53,
    MATCH_LENGTHS,
    MATCH_LENGTH_SHARES,
  );
  const start = bitPosition();
  let position = endMark(addressOf(start), end);
  if ((literalAccuracy | offsetAccuracy | matchAccuracy) < 0 || modes & 3 || position === 0) return false;

  position -= literalAccuracy;
  let literalEntry =
    state + LITERAL_LENGTH_TABLE + maskedBits(bitsAt(position), literalAccuracy) * ENTRY_BYTES;
  position -= offsetAccuracy;
  let offsetEntry = state + OFFSET_TABLE + maskedBits(bitsAt(position), offsetAccuracy) * ENTRY_BYTES;
  position -= matchAccuracy;
  let matchEntry = state + MATCH_LENGTH_TABLE + maskedBits(bitsAt(position), matchAccuracy) * ENTRY_BYTES;

  let output = stream.output;
  let literals = stream.literals;
  let offset = stream.first;
  stream.floor = output - <u32>min<u64>(output - stream.history, stream.frameBytes);
  while (position >= start) {
    const offsetBits = <u32>load<u8>(offsetEntry, ENTRY_VALUE_BITS);
    const matchBits = <u32>load<u8>(matchEntry, ENTRY_VALUE_BITS);
    const literalBits = <u32>load<u8>(literalEntry, ENTRY_VALUE_BITS);
    position -= offsetBits;
    const code = load<u32>(offsetEntry, ENTRY_VALUE) + maskedBits(bitsAt(position), offsetBits);
    let literalLength = load<u32>(literalEntry, ENTRY_VALUE);
    let matchLength = load<u32>(matchEntry, ENTRY_VALUE);
    if (matchBits | literalBits) {
      position -= matchBits + literalBits;
      const lengths = bitsAt(position);
      literalLength += maskedBits(lengths, literalBits);
      matchLength += maskedBits(lengths >> literalBits, matchBits);
    }

    // The three lowest codes name the latest offsets.
    const latest = offset;
    if (code > 3) {
      offset = code - 3;
      stream.third = stream.second;
      stream.second = latest;
    } else {
      const age = code - u32(literalLength !== 0);
      if (age > 0) {
        offset = age === 1 ? stream.second : age === 2 ? stream.third : latest - 1;
        if (age > 1) stream.third = stream.second;
        stream.second = latest;
      }
    }

    const literalsLeft = <i32>(stream.literalsEnd - literals - literalLength);
    if ((literalsLeft | <i32>(limit - output - literalLength - matchLength)) < 0) return false;
    v128.store(output, v128.load(literals));
    if (literalLength > 16)
      for (let done: u32 = 16; done < literalLength; done += 16)
        v128.store(output + done, v128.load(literals + done));
    literals += literalLength;
    output += literalLength;
    if (offset - 1 >= output - stream.floor) return false;
    copyBack(output, offset, matchLength);
    output += matchLength;

    if (--count === 0) break;
    const offsetStateBits = <u32>load<u8>(offsetEntry, ENTRY_STATE_BITS);
    const matchStateBits = <u32>load<u8>(matchEntry, ENTRY_STATE_BITS);
    const literalStateBits = <u32>load<u8>(literalEntry, ENTRY_STATE_BITS);
    position -= offsetStateBits + matchStateBits + literalStateBits;
    const states = bitsAt(position);
    offsetEntry = nextEntry(state, OFFSET_TABLE, offsetEntry, states, offsetStateBits);
    matchEntry = nextEntry(state, MATCH_LENGTH_TABLE, matchEntry, states >> offsetStateBits, matchStateBits);
    literalEntry = nextEntry(
      state,
      LITERAL_LENGTH_TABLE,
      literalEntry,
      states >> (offsetStateBits + matchStateBits),
      literalStateBits,
    );
  }
  stream.output = output;
  stream.literals = literals;
  stream.first = offset;
  return position === start;
}

/** Writes the block's output, which must end by `limit`. False if the section is damaged. */
export function readSequences(stream: Zstd, from: usize, end: usize, limit: usize): bool {
  startBits(positionOf(from), end);
  const first = takeBits(8);
  const count =
    first < 128 ? first : first < 255 ? ((first - 128) << 8) + takeBits(8) : takeBits(16) + 0x7f00;
  if (isOverrun() || (count > 0 && !runSequences(stream, count, end, limit))) return false;
  const rest = stream.literalsEnd - stream.literals;
  if (rest > limit - stream.output) return false;
  memory.copy(stream.output, stream.literals, rest);
  stream.output += rest;
  return true;
}
