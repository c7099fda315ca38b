// Decodes Parquet's delta encodings, and BYTE_STREAM_SPLIT.

import {
  DELTAS_IN_BLOCK,
  DELTAS_LAST,
  DELTAS_LEFT,
  DELTAS_MINIBLOCK,
  DELTAS_MINIBLOCKS,
  DELTAS_READ,
  JOIN_LAST_LENGTH,
  JOIN_READ,
  JOIN_WRITTEN,
} from "../layout/parquet";
import { copyWithSlack } from "../lib/bytes";

const DAMAGED = -1;
const LONGEST_VARINT: u32 = 10;
/** Writers use a few hundred. The bound keeps a block's bits countable in 32. */
const MOST_BLOCK_VALUES: u64 = 1 << 24;

// @inline
function varintSize(at: usize): u32 {
  return min(<u32>ctz(~i8x16.bitmask(v128.load(at))) + 1, LONGEST_VARINT);
}

// @inline
function varintAt(at: usize): u64 {
  let value: u64 = 0;
  for (let byte = varintSize(at); byte > 0; byte--) value = (value << 7) | (load<u8>(at + byte - 1) & 127);
  return value;
}

// @inline
function zigzagAt(at: usize): u64 {
  const folded = varintAt(at);
  return (folded >> 1) ^ (0 - (folded & 1));
}

/** Gives its length, or 0 if the input holds only part of it. */
function readHeader(state: usize, from: usize, fromEnd: usize): i32 {
  const second = from + varintSize(from);
  const third = second + varintSize(second);
  const fourth = third + varintSize(third);
  const end = fourth + varintSize(fourth);
  if (end > fromEnd) return 0;
  const block = varintAt(from);
  const miniblocks = varintAt(second);
  if (block > MOST_BLOCK_VALUES || miniblocks === 0 || miniblocks > block) return DAMAGED;
  if (block % (8 * miniblocks) !== 0 || varintAt(third) > <u64>i32.MAX_VALUE) return DAMAGED;
  store<u32>(state, <u32>(block / miniblocks), DELTAS_MINIBLOCK);
  store<u32>(state, <u32>miniblocks, DELTAS_MINIBLOCKS);
  store<u32>(state, <u32>varintAt(third), DELTAS_LEFT);
  store<u64>(state, zigzagAt(fourth), DELTAS_LAST);
  return <i32>(end - from);
}

/** Each store is of 64 bits, and the next overwrites what a narrower value leaves over. */
// @inline
function addUp(
  to: usize,
  end: usize,
  width: u32,
  from: usize,
  bit: u32,
  bits: u32,
  least: u64,
  last: u64,
): u64 {
  const mask = bits === 64 ? u64.MAX_VALUE : ((<u64>1) << (<u64>bits)) - 1;
  for (let at = to; at < end; at += width) {
    const byte = from + (bit >> 3);
    let delta = load<u64>(byte) >> <u64>(bit & 7);
    if (bits > 56) delta |= ((<u64>load<u8>(byte, 8)) << 1) << (<u64>(63 - (bit & 7)));
    last += least + (delta & mask);
    store<u64>(at, last);
    bit += bits;
  }
  return last;
}

/** Unpacks up to `count` integers, at least one, to `width` bytes each. Says how many the input held, or -1. */
export function unpackDeltas(
  state: usize,
  from: usize,
  fromEnd: usize,
  to: usize,
  count: u32,
  width: u32,
): i32 {
  let block = from;
  let done: u32 = 0;
  store<u32>(state, 0, DELTAS_READ);
  if (load<u32>(state, DELTAS_MINIBLOCK) === 0) {
    const length = readHeader(state, from, fromEnd);
    if (length <= 0) return length;
    block += length;
    store<u64>(to, load<u64>(state, DELTAS_LAST));
    done = min<u32>(load<u32>(state, DELTAS_LEFT), 1);
  }
  const size = load<u32>(state, DELTAS_MINIBLOCK);
  const miniblocks = load<u32>(state, DELTAS_MINIBLOCKS);
  const left = load<u32>(state, DELTAS_LEFT);
  const wanted = min(count, left);
  let last = load<u64>(state, DELTAS_LAST);
  let inBlock = load<u32>(state, DELTAS_IN_BLOCK);

  while (done < wanted && block < fromEnd) {
    const widths = block + varintSize(block);
    const held = <u32>(fromEnd - block);
    let position = <u32>(widths - block) + miniblocks;
    if (position > held) break;
    const least = zigzagAt(block);
    for (let miniblock: u32 = 0; miniblock < miniblocks && done < wanted; miniblock++) {
      const bits = <u32>load<u8>(widths + miniblock);
      if (bits > 64) return DAMAGED;
      const first = inBlock - miniblock * size;
      if (first < size) {
        const length = min(size - first, wanted - done);
        if (position + (((first + length) * bits + 7) >> 3) > held) break;
        const output = to + done * width;
        last = addUp(
          output,
          output + length * width,
          width,
          block + position,
          first * bits,
          bits,
          least,
          last,
        );
        done += length;
        inBlock += length;
      }
      position += (size >> 3) * bits;
    }
    if (inBlock < size * miniblocks && done < left) break;
    block += position;
    inBlock = 0;
  }

  store<u64>(state, last, DELTAS_LAST);
  store<u32>(state, left - done, DELTAS_LEFT);
  store<u32>(state, inBlock, DELTAS_IN_BLOCK);
  store<u32>(state, <u32>(block - from), DELTAS_READ);
  return done;
}

// DELTA_BYTE_ARRAY stores each string as what it adds to the one before.

/**
 * Writes plain values, each a prefix of the one before it and a suffix from the input. With a `size` they
 * must all have it; with 0 each follows its length. Says how many the input held and the room took, or -1.
 */
export function joinPrefixes(
  state: usize,
  prefixes: usize,
  suffixes: usize,
  count: u32,
  size: u32,
  from: usize,
  fromEnd: usize,
  to: usize,
  toEnd: usize,
): i32 {
  const gap: u32 = size === 0 ? 4 : 0;
  let lastLength = load<u32>(state, JOIN_LAST_LENGTH);
  let input = from;
  let output = to;
  let done: u32 = 0;
  for (; done < count; done++) {
    const prefix = load<u32>(prefixes + (done << 2));
    const suffix = load<u32>(suffixes + (done << 2));
    if (prefix > lastLength) return DAMAGED;
    if (suffix > <u32>(fromEnd - input) || gap + prefix + suffix > <u32>(toEnd - output)) break;
    if (size !== 0 && prefix + suffix !== size) return DAMAGED;
    if (prefix > 0) copyWithSlack(output + gap, output - lastLength, prefix);
    lastLength = prefix + suffix;
    if (gap !== 0) store<u32>(output, lastLength);
    copyWithSlack(output + gap + prefix, input, suffix);
    input += suffix;
    output += gap + lastLength;
  }
  store<u32>(state, lastLength, JOIN_LAST_LENGTH);
  store<u32>(state, <u32>(input - from), JOIN_READ);
  store<u32>(state, <u32>(output - to), JOIN_WRITTEN);
  return done;
}

/** BYTE_STREAM_SPLIT keeps each of a value's `width` bytes in a stream of its own, `stride` apart. */
export function joinByteStreams(to: usize, from: usize, stride: u32, width: u32, count: u32): void {
  const end = to + count * width;
  let byte: u32 = 0;
  for (; byte + 4 <= width; byte += 4) {
    let input = from + byte * stride;
    for (let at = to + byte; at < end; at += width) {
      const low = <u32>load<u8>(input) | ((<u32>load<u8>(input + stride)) << 8);
      const high = <u32>load<u8>(input + 2 * stride) | ((<u32>load<u8>(input + 3 * stride)) << 8);
      store<u32>(at, low | (high << 16));
      input++;
    }
  }
  for (; byte < width; byte++) {
    let input = from + byte * stride;
    for (let at = to + byte; at < end; at += width) store<u8>(at, load<u8>(input++));
  }
}
