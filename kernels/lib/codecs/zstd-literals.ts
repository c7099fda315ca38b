// The literals section of a zstd block.
import { addressOf, bitPosition, bitsAt, highestBit, lowBits, positionOf, startBits } from "./bits";
import { ENTRY_BYTES, ENTRY_STATE, ENTRY_STATE_BITS, readFseTable } from "./zstd-fse";
import { endMark, HUFFMAN_TABLE, SHARES, WEIGHT_TABLE, WEIGHTS, Zstd } from "./zstd-state";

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

/** By the next 11 bits of a stream, the table has the length of a code and above that its symbol. */
function buildHuffmanTable(state: usize, count: u32): bool {
  let used: u32 = 0;
  for (let symbol: u32 = 0; symbol < count; symbol++)
    used += (1 << (<u32>load<u8>(state + symbol, WEIGHTS))) >> 1;
  const longest = highestBit(used) + 1;
  const unused = (1 << longest) - used;
  if (used === 0 || longest > LONGEST_CODE || popcnt(unused) !== 1) return false;
  // The last symbol's weight is what fills the table.
  store<u8>(state + count, highestBit(unused) + 1, WEIGHTS);
  let at = state + HUFFMAN_TABLE;
  for (let weight: u32 = 1; weight <= longest; weight++) {
    const length = longest + 1 - weight;
    for (let symbol: u32 = 0; symbol <= count; symbol++) {
      if (<u32>load<u8>(state + symbol, WEIGHTS) !== weight) continue;
      for (const end = at + (2 << (LONGEST_CODE - length)); at < end; at += 2)
        store<u16>(at, (symbol << 8) | length);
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
  const entry = <u64>load<u16>(state + 2 * <usize>(bits >> (64 - LONGEST_CODE)), HUFFMAN_TABLE);
  store<u8>(to, entry >> 8);
  return bits << entry;
}

// @inline
function decodeLoad(state: usize, position: u64, to: usize): u64 {
  let bits = decodeOne(state, bitsBefore(position), to);
  bits = decodeOne(state, bits, to + 1);
  bits = decodeOne(state, bits, to + 2);
  bits = decodeOne(state, bits, to + 3);
  return position - ctz(decodeOne(state, bits, to + 4));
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
  for (const last = to + size - 3 * quarter - CODES_A_LOAD; at <= last; at += CODES_A_LOAD) {
    if (min(min(a, b), min(c, d)) < positionOf(first)) return false;
    a = decodeLoad(state, a, at);
    b = decodeLoad(state, b, at + quarter);
    c = decodeLoad(state, c, at + 2 * quarter);
    d = decodeLoad(state, d, at + 3 * quarter);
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
