// Snappy's format: a stream of elements, each of which starts with a tag. The decoder can stop and go on: see
// layout/codecs.ts.
//
// Node has no Snappy, and hyparquet's decodes only whole buffers. See "Codecs" in docs/benchmarks.md.

import { DAMAGED, ENDED, PAUSED, SNAPPY_TABLE_BYTES, TOO_FAR } from "../layout/codecs";
import { commonPrefix, copyWithSlack, GOLDEN_32, writeVarint } from "../lib/bytes";
import { copyBack, DecoderState } from "../lib/codecs/stream";

// The low two bits of a tag. The copies differ in the bytes that their distance takes: 1, 2 or 4.
const LITERAL: u32 = 0;
const NEAR_COPY: u32 = 1;
const TWO_BYTE_COPY: u32 = 2;
const FAR_COPY: u32 = 3;

/** A literal's tag holds a length below this. From here on it says how many bytes of length follow. */
const LONG_LITERAL: u32 = 60;
const LONGEST_COPY: u32 = 64;

@unmanaged
class Snappy extends DecoderState {
  /** Set once the length that starts the stream has been passed. */
  isStarted: u32;
  literalLeft: u32;
  /** See `decodeWords`. V8 would work a local out again for each word. */
  wordReach: u32;
}

const VECTOR: u32 = 16;
const WORD: u32 = 8;
const LONGEST_BURST: u32 = 4096;
const LONGEST_LENGTH_BITS: u64 = 35;

// @inline
function copyApart(to: usize, from: usize, length: u32): void {
  v128.store(to, v128.load(from));
  if (length > VECTOR) {
    v128.store(to, v128.load(from, 16), 16);
    v128.store(to, v128.load(from, 32), 32);
    v128.store(to, v128.load(from, 48), 48);
  }
}

/** What a run of equal 64-bit values compresses to. */
// @inline
function repeatWord(to: usize): void {
  const words = v128.load64_splat(to - 8);
  v128.store(to, words);
  v128.store(to, words, 16);
  v128.store(to, words, 32);
  v128.store(to, words, 48);
}

// The two common kinds of copy take one path, since their order defeats branch prediction.

// @inline
function copyLength(tag: u32): u32 {
  return select<u32>(((tag >> 2) & 7) + 4, (tag >> 2) + 1, tag & NEAR_COPY);
}

// @inline
function copyDistance(tag: u32, trailer: u32): u32 {
  return select<u32>(((tag & 0xe0) << 3) | (trailer & 255), trailer, tag & NEAR_COPY);
}

/** By the low five bits of a copy's tag: the tag of the literal, of up to four bytes, that fills a word with it. */
// biome-ignore format: a table
const WORD_LITERALS = memory.data<i8>([
  -1, 12, -1, -1, -1, 8, -1, -1, -1, 4, -1, -1, -1, 0, 12, -1,
  -1, -1, 8, -1, -1, -1, 4, -1, -1, -1, 0, -1, -1, -1, -1, -1,
]);
/** By that tag's length, the bytes of the word that come from the copy. */
const COPIED_BYTES = memory.data<i64>([-1 << 8, -1 << 16, -1 << 24, (<i64>-1) << 32]);
const FARTHEST_WORD: u32 = 65535;

// Each of the next two stops at the first element that is not of its kind. Their ends lie well before the real ones.

/**
 * What 64-bit values of a narrow range compress to: a few new bytes and the rest of an earlier word, a whole one, or repeats
 * of the last. Each word is stored at once, since a load of what several recent stores wrote waits until they reach the cache.
 */
function decodeWords(stream: Snappy, inputEnd: usize, outputEnd: usize): void {
  let input = stream.input;
  let output = stream.output;
  if (output - stream.history < WORD) return;
  stream.wordReach = min<u32>(output - stream.history, FARTHEST_WORD) - WORD;
  while (input < inputEnd) {
    if (output >= outputEnd) break;
    const tag = <u32>load<u8>(input);
    if ((tag & 3) === LITERAL) {
      const copy = <u32>(load<u64>(input, 2) >> <u64>(tag + tag));
      if (<u32>load<i8>(copy & 31, WORD_LITERALS) !== tag) break;
      // The tag's high bits go to the top, where they put a two-byte copy that is too long out of reach.
      const turned = rotr(copy & 0xffffe0, 8);
      const distance = select<u32>((turned & 255) | (turned >> 21), turned, copy & NEAR_COPY);
      if (distance - WORD > stream.wordReach) break;
      const fresh = load<u64>(input, 1);
      store<u64>(
        output,
        ((load<u64>(output - distance) ^ fresh) & load<u64>(tag + tag, COPIED_BYTES)) ^ fresh,
      );
      output += WORD;
      input = input + ((tag + 12) >> 2) + (copy & 3);
    } else {
      const distance = copyDistance(tag, <u32>load<u16>(input, 1));
      const length = copyLength(tag);
      if ((tag & 3) === FAR_COPY) break;
      if (distance === WORD) repeatWord(output);
      else {
        if (length !== WORD) break;
        if (distance - WORD > stream.wordReach) break;
        store<u64>(output, load<u64>(output - distance));
      }
      output += length;
      input += 1 + (tag & 3);
    }
  }
  stream.input = input;
  stream.output = output;
}

/** Perhaps a short literal, and then a copy. */
function decodeUsual(stream: Snappy, inputEnd: usize, outputEnd: usize): void {
  const history = stream.history;
  let input = stream.input;
  let output = stream.output;
  while (input < inputEnd) {
    if (output >= outputEnd) break;
    let tag = <u32>load<u8>(input);
    if ((tag & 3) === LITERAL) {
      const length = (tag >> 2) + 1;
      v128.store(output, v128.load(input, 1));
      // Each tag waits for the one before, and a shift gives it sooner than a load.
      tag = <u32>(load<u64>(input, 2) >> <u64>(tag << 1)) & 255;
      if (length > 8) {
        if (length > VECTOR) break;
        tag = load<u8>(input + length, 1);
      }
      output += length;
      input += 1 + length;
      if ((tag & 3) === LITERAL) break;
    }
    if ((tag & 3) === FAR_COPY) break;
    const length = copyLength(tag);
    const distance = copyDistance(tag, <u32>load<u16>(input, 1));
    if (distance > <u32>(output - history)) break;
    if (distance >= length) copyApart(output, output - distance, length);
    else if (distance === WORD) repeatWord(output);
    else break;
    output += length;
    input += 1 + (tag & 3);
  }
  stream.input = input;
  stream.output = output;
}

/** False unless the stream begins with the length that is expected. */
function passLength(stream: Snappy): bool {
  let length: u64 = 0;
  for (let shift: u64 = 0; shift < LONGEST_LENGTH_BITS && stream.input < stream.inputEnd; shift += 7) {
    const byte = <u64>load<u8>(stream.input++);
    length |= (byte & 127) << shift;
    if (byte < 128) return length === <u64>stream.pending;
  }
  return false;
}

export function decodeSnappy(state: usize): u32 {
  const stream = changetype<Snappy>(state);
  if (!stream.isStarted && !passLength(stream)) return DAMAGED;
  stream.isStarted = 1;
  const fromEnd = stream.inputEnd;
  const toEnd = stream.outputEnd;
  const history = stream.history;
  let input = stream.input;
  let output = stream.output;
  let literal = stream.literalLeft;
  let burst: u32 = 1;
  const fastInputEnd = fromEnd - 2 * VECTOR;
  const fastOutputEnd = toEnd - VECTOR - LONGEST_COPY;

  while (true) {
    if (literal !== 0) {
      const length = min(literal, <u32>min(fromEnd - input, toEnd - output));
      memory.copy(output, input, length);
      input += length;
      output += length;
      literal -= length;
      if (literal !== 0) break;
    }

    if (input < fastInputEnd && output < fastOutputEnd) {
      stream.input = input;
      stream.output = output;
      decodeWords(stream, fastInputEnd, fastOutputEnd);
      // Where that does not get far, it is tried ever more seldom.
      burst = stream.output - output >= LONGEST_COPY ? 1 : min(2 * burst, LONGEST_BURST);
      // The plain sum would wrap round near the end of the largest memory.
      const burstEnd = min(stream.output, fastOutputEnd - burst) + burst;
      decodeUsual(stream, fastInputEnd, burstEnd);
      input = stream.input;
      output = stream.output;
      if (output >= burstEnd) continue;
    }

    if (input >= fromEnd) break;
    const tag = <u32>load<u8>(input);
    const kind = tag & 3;
    const size = tag >> 2;
    const trailerBytes = kind === LITERAL ? max(size + 1, LONG_LITERAL) - LONG_LITERAL : 1 << (kind - 1);
    if (trailerBytes >= <u32>(fromEnd - input)) break;
    const trailer = <u32>(load<u64>(input, 1) & (((<u64>1) << (<u64>(trailerBytes << 3))) - 1));
    if (kind === LITERAL) {
      literal = (size < LONG_LITERAL ? size : min(trailer, u32.MAX_VALUE - 1)) + 1;
    } else {
      const length = kind === NEAR_COPY ? (size & 7) + 4 : size + 1;
      const distance = kind === NEAR_COPY ? ((tag >> 5) << 8) | trailer : trailer;
      if (distance - 1 >= <u32>(output - history)) return TOO_FAR;
      if (length > <u32>(toEnd - output)) break;
      copyBack(output, distance, length);
      output += length;
    }
    input += 1 + trailerBytes;
  }

  stream.literalLeft = literal;
  stream.input = input;
  stream.output = output;
  return stream.isLast && input === fromEnd && literal === 0 ? ENDED : PAUSED;
}

/** No copy reaches out of its block, so positions take 16 bits and a reader needs only this much history. */
const BLOCK_BYTES: u32 = 65536;
const MIN_MATCH: u32 = 4;
/** The search takes longer steps after every 2^5 misses, and so hurries through what does not compress. */
const MISSES_PER_STEP_BITS: u32 = 5;

// @inline
function writeLiteral(to: usize, from: usize, length: u32): usize {
  const stored = length - 1;
  const lengthBytes = <u32>(stored >= LONG_LITERAL) + <u32>(stored > 255);
  store<u32>(to, ((lengthBytes === 0 ? stored : LONG_LITERAL - 1 + lengthBytes) << 2) | (stored << 8));
  to += 1 + lengthBytes;
  copyWithSlack(to, from, length);
  return to + length;
}

// @inline
function writeCopy(to: usize, distance: u32, length: u32): usize {
  while (length > LONGEST_COPY) {
    const part = min(LONGEST_COPY, length - MIN_MATCH);
    store<u32>(to, TWO_BYTE_COPY | ((part - 1) << 2) | (distance << 8));
    to += 3;
    length -= part;
  }
  const isNear = <u32>(length < 12) & <u32>(distance < 2048);
  const nearTag = NEAR_COPY | ((length - MIN_MATCH) << 2) | ((distance >> 8) << 5);
  store<u32>(to, select<u32>(nearTag, TWO_BYTE_COPY | ((length - 1) << 2), isNear) | (distance << 8));
  return to + 3 - isNear;
}

// @inline
function slotOf(table: usize, word: u32, shift: u32): usize {
  return table + (((word * GOLDEN_32) >> shift) << 1);
}

function compressBlock(to: usize, from: usize, length: u32, table: usize): usize {
  const slotBits = min<u32>(32 - clz(length), ctz<u32>(SNAPPY_TABLE_BYTES) - 1);
  const shift = 32 - slotBits;
  memory.fill(table, 0, 2 << slotBits);
  let written: u32 = 0;
  let misses: u32 = 0;
  for (let at: u32 = 1; at + MIN_MATCH <= length; ) {
    const word = load<u32>(from + at);
    const slot = slotOf(table, word, shift);
    const earlier = <u32>load<u16>(slot);
    store<u16>(slot, at);
    if (load<u32>(from + earlier) !== word) {
      at += 1 + (misses++ >> MISSES_PER_STEP_BITS);
      continue;
    }
    if (at > written) to = writeLiteral(to, from + written, at - written);
    const match = commonPrefix(from + earlier, from + at, length - at);
    to = writeCopy(to, at - earlier, match);
    at += match;
    written = at;
    misses = 0;
    store<u16>(slotOf(table, load<u32>(from + at - 1), shift), at - 1);
  }
  return written < length ? writeLiteral(to, from + written, length - written) : to;
}

/** Returns the bytes written. `to` needs room for `length`, a 64th more, and 64 bytes. */
export function snappyCompress(to: usize, from: usize, length: u32, table: usize): u32 {
  let at = writeVarint(to, length);
  for (let done: u32 = 0; done < length; done += BLOCK_BYTES) {
    at = compressBlock(at, from + done, min(BLOCK_BYTES, length - done), table);
  }
  return <u32>(at - to);
}
