import { writeVarint } from "../lib/varint";

const GROUP: u32 = 8;
/** A shorter run would cost more in headers than it saves. */
const LEAST_RUN_BITS: u32 = 64;

/** Closes the gaps between the four 16-bit values of a word. */
// @inline
function packFour(word: u64, bits: u64): u64 {
  const pairs = (word & 0x0000ffff0000ffff) | (((word >> 16) & 0x0000ffff0000ffff) << bits);
  return (pairs & 0xffffffff) | ((pairs >> 32) << (2 * bits));
}

function writePacked(to: usize, values: usize, count: u32, bits: u32): usize {
  if (count === 0) return to;
  const groups = (count + GROUP - 1) / GROUP;
  to = writeVarint(to, (groups << 1) | 1);
  const half = <u64>(4 * bits);
  for (const end = values + groups * 16; values < end; values += 16) {
    const high = packFour(load<u64>(values, 8), bits);
    store<u64>(to, packFour(load<u64>(values), bits) | (high << half));
    store<u64>(to, high >> (64 - half), 8);
    to += bits;
  }
  return to;
}

// @inline
function runLength(values: usize, most: u32): u32 {
  const first = v128.load16_splat(values);
  for (let length: u32 = 0; length < most; length += GROUP) {
    const differing = i16x8.bitmask(i16x8.ne(v128.load(values + 2 * length), first));
    if (differing !== 0) return min(length + ctz(differing), most);
  }
  return most;
}

/**
 * Writes 16-bit values of 1 to 15 bits in the RLE and bit-packing hybrid, and returns its length. That is at
 * most 16 bytes more than their packed groups of eight. Both buffers need `PAGE_SLACK`.
 */
export function parquetWriteRuns(to: usize, values: usize, count: u32, bits: u32): u32 {
  v128.store(values + 2 * count, i16x8.splat(0));
  let at = to;
  let written: u32 = 0;
  for (let next: u32 = 0; next < count; ) {
    const run = runLength(values + 2 * next, count - next);
    if (run < GROUP || run * bits < LEAST_RUN_BITS) {
      next += GROUP;
      continue;
    }
    at = writeVarint(writePacked(at, values + 2 * written, next - written, bits), run << 1);
    store<u16>(at, load<u16>(values + 2 * next));
    at += (bits + 7) >> 3;
    next += run;
    written = next;
  }
  return <u32>(writePacked(at, values + 2 * written, count - written, bits) - to);
}

/** Turns bytes of 0 or 1 into bits, in place. Needs `PAGE_SLACK`. */
export function parquetPackBooleans(values: usize, count: u32): void {
  v128.store(values + count, i8x16.splat(0));
  for (let done: u32 = 0; done < count; done += 16) {
    store<u16>(values + (done >> 3), i8x16.bitmask(i8x16.shl(v128.load(values + done), 7)));
  }
}
