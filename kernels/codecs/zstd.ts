// Zstandard (RFC 8878), a block at a time. Frames are read here, and their blocks in lib/codecs/zstd-blocks.ts.
//
// Node 20 has no zstd, and later ones no synchronous way to stop and go on. The package zstd-codec decodes in a heap
// of its own, outside the pool. See "Codecs" in docs/benchmarks.md.

import { DAMAGED, ENDED, PAUSED, ZSTD_BLOCK_BYTES } from "../layout/codecs";
import {
  addressOf,
  bitPosition,
  isOverrun,
  positionOf,
  skipBits,
  startBits,
  takeBits,
} from "../lib/codecs/stream";
import { ACCURACIES, HASH_LANES, readLiterals, readSequences, Zstd } from "../lib/codecs/zstd-blocks";

// XXH64 with a seed of 0, of bytes that come in pieces.
const PRIME_1: u64 = 0x9e3779b185ebca87;
const PRIME_2: u64 = 0xc2b2ae3d27d4eb4f;
const PRIME_3: u64 = 0x165667b19e3779f9;
const PRIME_4: u64 = 0x85ebca77c2b2ae63;
const PRIME_5: u64 = 0x27d4eb2f165667c5;
const STRIPE_BYTES: u32 = 32;

// @inline
function mixLane(lane: u64, word: u64): u64 {
  return rotl(lane + word * PRIME_2, 31) * PRIME_1;
}

/** `lanes` is a stripe long. */
function startHash(lanes: usize): void {
  store<u64>(lanes, PRIME_1 + PRIME_2);
  store<u64>(lanes, PRIME_2, 8);
  store<u64>(lanes, 0, 16);
  store<u64>(lanes, 0 - PRIME_1, 24);
}

/** Leaves out what is less than a stripe at the end. */
function hashStripes(lanes: usize, at: usize, end: usize): void {
  for (; end - at >= STRIPE_BYTES; at += STRIPE_BYTES)
    for (let lane: u32 = 0; lane < STRIPE_BYTES; lane += 8)
      store<u64>(lanes + lane, mixLane(load<u64>(lanes + lane), load<u64>(at + lane)));
}

/** Of `length` bytes in all, which stop at `end`. */
function finishHash(lanes: usize, end: usize, length: u64): u64 {
  let hash = PRIME_5;
  if (length >= STRIPE_BYTES) {
    hash = rotl(load<u64>(lanes), 1) + rotl(load<u64>(lanes, 8), 7);
    hash += rotl(load<u64>(lanes, 16), 12) + rotl(load<u64>(lanes, 24), 18);
    for (let lane: u32 = 0; lane < STRIPE_BYTES; lane += 8)
      hash = (hash ^ mixLane(0, load<u64>(lanes + lane))) * PRIME_1 + PRIME_4;
  }
  hash += length;
  let at = end - (<u32>length % STRIPE_BYTES);
  for (; end - at >= 8; at += 8) hash = rotl(hash ^ mixLane(0, load<u64>(at)), 27) * PRIME_1 + PRIME_4;
  for (; end - at >= 4; at += 4) hash = rotl(hash ^ (<u64>load<u32>(at) * PRIME_1), 23) * PRIME_2 + PRIME_3;
  for (; at < end; at++) hash = rotl(hash ^ (<u64>load<u8>(at) * PRIME_5), 11) * PRIME_1;
  hash = (hash ^ (hash >> 33)) * PRIME_2;
  hash = (hash ^ (hash >> 29)) * PRIME_3;
  return hash ^ (hash >> 32);
}

// The phases. Each step gives the next, or one of the last two.
const HEADER: u32 = 0;
const SKIPPED: u32 = 1;
const BLOCK: u32 = 2;
const TRAILER: u32 = 3;
const WAITING: u32 = 4;
const INVALID: u32 = 5;

const FRAME_MAGIC: u32 = 0xfd2fb528;
/** The low four bits may be anything. */
const SKIPPABLE_MAGIC: u32 = 0x184d2a50;
const SINGLE_SEGMENT: u32 = 0x20;
const RESERVED: u32 = 0x08;
const HAS_CHECKSUM: u32 = 0x04;

const RAW: u32 = 0;
const REPEATED: u32 = 1;
const COMPRESSED: u32 = 2;

function readHeader(stream: Zstd): u32 {
  const magic = takeBits(32);
  if ((magic & ~15) === SKIPPABLE_MAGIC) {
    stream.skipLeft = takeBits(32);
    return SKIPPED;
  }
  const flags = takeBits(8);
  const isSingle = (flags & SINGLE_SEGMENT) !== 0;
  const window = isSingle ? 0 : takeBits(8);
  const dictionary = takeBits(8 * ((1 << (flags & 3)) >> 1));
  const sizeBits: u32 = isSingle || flags >> 6 ? 8 << (flags >> 6) : 0;
  let size = <i64>takeBits(min(sizeBits, 32)) + (sizeBits === 16 ? 256 : 0);
  if (sizeBits === 64) size += (<i64>takeBits(32)) << 32;
  if (magic !== FRAME_MAGIC || flags & RESERVED || dictionary !== 0 || size < 0) return INVALID;
  if (isOverrun()) return WAITING;

  const reach = isSingle ? size : (<i64>(8 + (window & 7))) << (<i64>(7 + (window >> 3)));
  // The checksum reads its last stripe from the history.
  stream.reach = max(<u32>min<i64>(min<i64>(reach, u32.MAX_VALUE), sizeBits ? size : reach), STRIPE_BYTES);
  stream.statedBytes = sizeBits ? size : -1;
  stream.hasChecksum = flags & HAS_CHECKSUM;
  stream.frameBytes = 0;
  stream.hasHuffmanTable = 0;
  stream.first = 1;
  stream.second = 4;
  stream.third = 8;
  store<u32>(changetype<usize>(stream), 0, ACCURACIES);
  startHash(changetype<usize>(stream) + HASH_LANES);
  return BLOCK;
}

function skipFrame(stream: Zstd): u32 {
  const length = min<u32>(stream.skipLeft, stream.inputEnd - stream.input);
  stream.skipLeft -= length;
  startBits(positionOf(stream.input + length), stream.inputEnd);
  return stream.skipLeft === 0 ? HEADER : length > 0 ? SKIPPED : WAITING;
}

function decodeBlock(stream: Zstd, outputEnd: usize): u32 {
  const isFinal = takeBits(1);
  const type = takeBits(2);
  const size = takeBits(21);
  if (isOverrun()) return WAITING;
  if (type > COMPRESSED || size > <u32>ZSTD_BLOCK_BYTES) return INVALID;
  const from = addressOf(bitPosition());
  skipBits(8 * (type === REPEATED ? 1 : size));
  const start = stream.output;
  const room = min<u32>(outputEnd - start, ZSTD_BLOCK_BYTES);
  if (isOverrun() || room > stream.outputEnd - start) return WAITING;

  if (type === COMPRESSED) {
    const sequences = readLiterals(stream, from, from + size, start + room);
    if (sequences === 0 || !readSequences(stream, sequences, from + size, start + room)) return INVALID;
    startBits(positionOf(from + size), stream.inputEnd);
  } else {
    if (size > room) return INVALID;
    if (type === RAW) memory.copy(start, from, size);
    else memory.fill(start, load<u8>(from), size);
    stream.output += size;
  }
  if (stream.hasChecksum)
    hashStripes(
      changetype<usize>(stream) + HASH_LANES,
      start - (<u32>stream.frameBytes % STRIPE_BYTES),
      stream.output,
    );
  stream.frameBytes += stream.output - start;
  return isFinal ? TRAILER : BLOCK;
}

function readTrailer(stream: Zstd): u32 {
  if (stream.statedBytes >= 0 && stream.statedBytes !== <i64>stream.frameBytes) return INVALID;
  const lanes = changetype<usize>(stream) + HASH_LANES;
  return !stream.hasChecksum || takeBits(32) === <u32>finishHash(lanes, stream.output, stream.frameBytes)
    ? HEADER
    : INVALID;
}

/** A block is decoded only once all of it is in the input, and there is room for as much as it could hold. */
export function decodeZstd(state: usize): u32 {
  const stream = changetype<Zstd>(state);
  // This may wrap around, as only distances from it count.
  const outputEnd = stream.output + stream.pending;
  while (true) {
    const phase = stream.phase;
    if (phase === HEADER && stream.input === stream.inputEnd) return stream.isLast ? ENDED : PAUSED;
    startBits(positionOf(stream.input), stream.inputEnd);
    let next: u32;
    if (phase === HEADER) next = readHeader(stream);
    else if (phase === SKIPPED) next = skipFrame(stream);
    else if (phase === BLOCK) next = decodeBlock(stream, outputEnd);
    else next = readTrailer(stream);
    // The reader may have been left on a part of a damaged block.
    if (next === WAITING || (isOverrun() && phase !== BLOCK)) return PAUSED;
    if (next === INVALID) return DAMAGED;
    stream.input = addressOf(bitPosition());
    stream.phase = next;
  }
}
