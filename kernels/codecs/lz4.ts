// LZ4's blocks: sequences of a token, literals and a match, and at the end literals alone. They are decoded bare,
// linked or in Hadoop's framing. XXH32 is the checksum of LZ4's frames.
//
// The package lz4js can spin on damaged input, and decodes only whole blocks. See "Codecs" in docs/benchmarks.md.

import { DAMAGED, ENDED, PAUSED } from "../layout/codecs";
import { copyBack, DecoderState, passThrough } from "../lib/codecs/stream";

@unmanaged
class Lz4 extends DecoderState {
  phase: u32;
  token: u32;
  /** Of the literals or the match. */
  left: u32;
  distance: u32;
  /** In Hadoop's framing, the input of this block and the output of this frame that are still to come. */
  blockLeft: u32;
  frameLeft: u32;
}

// The phases.
const TOKEN: u32 = 0;
const LITERALS: u32 = 1;
const MATCH: u32 = 2;

const MIN_MATCH: u32 = 4;
/** A length of this value in a token goes on in the bytes that follow. */
const LENGTH_CONTINUES: u32 = 15;
const LONGEST: u32 = 1 << 30;
/** What `copyBack` may write too far. */
const SLACK: u32 = 32;

/** The length that `nibble` begins. It has been read once `lengthBytes` of it lie before `end`. */
// @inline
function lengthAt(from: usize, end: usize, nibble: u32): u32 {
  let length = nibble;
  if (nibble === LENGTH_CONTINUES)
    for (let more: u32 = 255; more === 255 && from <= end && length < LONGEST; length += more)
      more = load<u8>(from++);
  return length;
}

// @inline
function lengthBytes(length: u32): u32 {
  return length < LENGTH_CONTINUES ? 0 : (length - LENGTH_CONTINUES) / 255 + 1;
}

/** Stops at the first sequence that has no match, does not fit or is damaged. Gives its address above its output's. */
function decodeSequences(history: usize, to: usize, limit: usize, from: usize, end: usize): u64 {
  while (from < end) {
    // The usual sequences have both lengths in their token, and lie far from both ends.
    while (from + SLACK < end && to + 2 * SLACK < limit) {
      const token = <u32>load<u8>(from);
      const literals = token >> 4;
      if (literals === LENGTH_CONTINUES || (token & 15) === LENGTH_CONTINUES) break;
      const distance = <u32>load<u16>(from + literals, 1);
      if (distance - 1 >= to + literals - history) break;
      v128.store(to, v128.load(from, 1));
      to += literals;
      const match = (token & 15) + MIN_MATCH;
      copyBack(to, distance, match);
      to += match;
      from += literals + 3;
    }
    const token = <u32>load<u8>(from);
    const literals = lengthAt(from + 1, end, token >> 4);
    const text = from + 1 + lengthBytes(literals);
    if (text - from + literals + 2 > end - from) break;
    const distance = <u32>load<u16>(text + literals);
    const extra = lengthAt(text + literals + 2, end, token & 15);
    const next = text + literals + 2 + lengthBytes(extra);
    const match = extra + MIN_MATCH;
    if (next > end || literals + match > limit - to || distance - 1 >= to + literals - history) break;

    const hasSlack = literals + match + SLACK <= limit - to;
    if (hasSlack && literals <= 16) v128.store(to, v128.load(text));
    else memory.copy(to, text, literals);
    to += literals;
    if (hasSlack) copyBack(to, distance, match);
    else for (let at = to; at < to + match; at++) store<u8>(at, load<u8>(at - distance));
    to += match;
    from = next;
  }
  return ((<u64>from) << 32) | to;
}

/** Decodes one LZ4 block, writing nothing outside `to`. Returns its length, or -1 if damaged or too long. */
export function lz4DecodeBlock(to: usize, capacity: u32, from: usize, length: u32): i32 {
  return lz4DecodeLinkedBlock(to, to, capacity, from, length);
}

/** The same for a block whose matches may reach back to `history`, in the output of the blocks before it. */
export function lz4DecodeLinkedBlock(
  history: usize,
  to: usize,
  capacity: u32,
  from: usize,
  length: u32,
): i32 {
  const end = from + length;
  const stop = decodeSequences(history, to, to + capacity, from, end);
  const token = <usize>(stop >> 32);
  const written = <usize>stop - to;
  const literals = lengthAt(token + 1, end, <u32>load<u8>(token) >> 4);
  if (1 + lengthBytes(literals) + literals !== end - token || literals > capacity - written) return -1;
  memory.copy(to + written, end - literals, literals);
  return written + literals;
}

/** One block, in pieces. A sequence that does not fit whole is taken a part at a time. */
export function decodeLz4(state: usize): u32 {
  const stream = changetype<Lz4>(state);
  const end = stream.inputEnd;
  while (true) {
    if (stream.phase === TOKEN) {
      const stop = decodeSequences(stream.history, stream.output, stream.outputEnd, stream.input, end);
      stream.input = <usize>(stop >> 32);
      stream.output = <usize>stop;
      stream.token = load<u8>(stream.input);
      stream.left = lengthAt(stream.input + 1, end, stream.token >> 4);
      if (lengthBytes(stream.left) + 1 > end - stream.input) return PAUSED;
      stream.input += 1 + lengthBytes(stream.left);
      stream.phase = LITERALS;
    }
    if (stream.phase === LITERALS) {
      stream.left -= passThrough(stream, stream.left);
      if (stream.left > 0) return PAUSED;
      if (stream.input === end) return stream.isLast ? ENDED : PAUSED;
      const extra = lengthAt(stream.input + 2, end, stream.token & 15);
      if (lengthBytes(extra) + 2 > end - stream.input) return PAUSED;
      stream.distance = load<u16>(stream.input);
      if (stream.distance - 1 >= stream.output - stream.history) return DAMAGED;
      stream.input += 2 + lengthBytes(extra);
      stream.left = extra + MIN_MATCH;
      stream.phase = MATCH;
    }
    const length = min<u32>(stream.left, stream.outputEnd - stream.output);
    copyBack(stream.output, stream.distance, length);
    stream.output += length;
    stream.left -= length;
    if (stream.left > 0) return PAUSED;
    stream.phase = TOKEN;
  }
}

/** Hadoop cuts LZ4 into frames: a big-endian length, and the blocks that make it up, each after its own. */
export function decodeHadoopLz4(state: usize): u32 {
  const stream = changetype<Lz4>(state);
  const end = stream.inputEnd;
  const isLast = stream.isLast;
  while (true) {
    const input = stream.input;
    const output = stream.output;
    if (stream.phase === TOKEN && stream.blockLeft === 0) {
      if (end - input < 4) return isLast && input === end && stream.frameLeft === 0 ? ENDED : PAUSED;
      if (stream.frameLeft === 0) stream.frameLeft = bswap(load<u32>(input));
      else stream.blockLeft = bswap(load<u32>(input));
      stream.input += 4;
      continue;
    }
    stream.isLast = u32(stream.blockLeft <= end - input);
    stream.inputEnd = stream.isLast ? input + stream.blockLeft : end;
    const status = decodeLz4(state);
    if (stream.output - output > stream.frameLeft) return DAMAGED;
    stream.blockLeft -= stream.input - input;
    stream.frameLeft -= stream.output - output;
    if (status !== ENDED) return status;
    stream.phase = TOKEN;
  }
}

const PRIME_1: u32 = 0x9e3779b1;
const PRIME_2: u32 = 0x85ebca77;
const PRIME_3: u32 = 0xc2b2ae3d;
const PRIME_4: u32 = 0x27d4eb2f;
const PRIME_5: u32 = 0x165667b1;

// @inline
function mixLane(lane: u32, word: u32): u32 {
  return rotl(lane + word * PRIME_2, 13) * PRIME_1;
}

/** With a seed of 0, as LZ4 frames have it. */
export function xxHash32(bytes: usize, length: u32): i32 {
  const end = bytes + length;
  let hash = PRIME_5;
  if (length >= 16) {
    let a = PRIME_1 + PRIME_2;
    let b = PRIME_2;
    let c: u32 = 0;
    let d = 0 - PRIME_1;
    for (; end - bytes >= 16; bytes += 16) {
      a = mixLane(a, load<u32>(bytes));
      b = mixLane(b, load<u32>(bytes, 4));
      c = mixLane(c, load<u32>(bytes, 8));
      d = mixLane(d, load<u32>(bytes, 12));
    }
    hash = rotl(a, 1) + rotl(b, 7) + rotl(c, 12) + rotl(d, 18);
  }
  hash += length;
  for (; end - bytes >= 4; bytes += 4) hash = rotl(hash + load<u32>(bytes) * PRIME_3, 17) * PRIME_4;
  for (; bytes < end; bytes++) hash = rotl(hash + <u32>load<u8>(bytes) * PRIME_5, 11) * PRIME_1;
  hash = (hash ^ (hash >> 15)) * PRIME_2;
  hash = (hash ^ (hash >> 13)) * PRIME_3;
  return <i32>(hash ^ (hash >> 16));
}
