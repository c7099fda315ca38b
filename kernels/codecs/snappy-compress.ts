import { SNAPPY_TABLE_BYTES } from "../layout/snappy";
import { commonPrefix, copyWithSlack } from "../lib/bytes";
import { GOLDEN_32 } from "../lib/multipliers";
import { LONG_LITERAL, LONGEST_COPY, NEAR_COPY, TWO_BYTE_COPY } from "../lib/snappy";
import { writeVarint } from "../lib/varint";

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
