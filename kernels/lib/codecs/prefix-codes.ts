// The canonical prefix codes of Deflate and Brotli. A table, indexed by the next `rootBits` bits, holds the short
// codes. A longer one is found by its rank, since the codes of one length are consecutive numbers.
import { lowBits, peekBits, skipBits } from "./bits";

const LONGEST: u32 = 15;
/** An entry is a symbol above the length of its code. */
export const LENGTH_BITS: u32 = 4;
export const LENGTH_MASK: u32 = 15;
const NOT_IN_TABLE: u32 = 0xffff;
/** In no alphabet. It is given for bits that an incomplete code leaves unused. */
const NO_SYMBOL: u32 = 0xfff;

// For each length, 16 bits: where its codes end, padded to 15 bits; and where its symbols end among those sorted.
const CODE_ENDS = 0;
const RANK_ENDS = 32;
const TABLE = 64;

// @inline
export function prefixCodeBytes(rootBits: u32, symbols: u32): u32 {
  return TABLE + (2 << rootBits) + 2 * symbols;
}

/** Of the low 15 bits. */
// @inline
function reversed(bits: u32): u32 {
  bits = ((bits & 0x5555) << 1) | ((bits >> 1) & 0x5555);
  bits = ((bits & 0x3333) << 2) | ((bits >> 2) & 0x3333);
  bits = ((bits & 0x0f0f) << 4) | ((bits >> 4) & 0x0f0f);
  return (((bits & 0xff) << 8) | (bits >> 8)) >> 1;
}

/** `lengths` has a byte for each symbol. Gives the share of all codes that is unused: negative if there are too many. */
export function buildPrefixCode(code: usize, rootBits: u32, lengths: usize, symbols: u32): i32 {
  const sorted = code + prefixCodeBytes(rootBits, 0);
  memory.fill(code, 0, TABLE);
  memory.fill(code + TABLE, 0xff, 2 << rootBits);
  for (let symbol: u32 = 0; symbol < symbols; symbol++) {
    const count = code + 2 * <u32>load<u8>(lengths + symbol);
    store<u16>(count, load<u16>(count, RANK_ENDS) + 1, RANK_ENDS);
  }
  // Both hold starts for now, and reach their ends as the symbols are placed.
  let used: u32 = 0;
  for (let length: u32 = 1, rank: u32 = 0; length <= LONGEST; length++) {
    const count = <u32>load<u16>(code + 2 * length, RANK_ENDS);
    store<u16>(code + 2 * length, used, CODE_ENDS);
    store<u16>(code + 2 * length, rank, RANK_ENDS);
    used += count << (LONGEST - length);
    rank += count;
  }
  for (let symbol: u32 = 0; symbol < symbols; symbol++) {
    const length = <u32>load<u8>(lengths + symbol);
    if (length === 0) continue;
    const bits = <u32>load<u16>(code + 2 * length, CODE_ENDS);
    const rank = <u32>load<u16>(code + 2 * length, RANK_ENDS);
    store<u16>(code + 2 * length, bits + (1 << (LONGEST - length)), CODE_ENDS);
    store<u16>(code + 2 * length, rank + 1, RANK_ENDS);
    store<u16>(sorted + 2 * rank, symbol);
    if (length > rootBits) continue;
    for (let index = reversed(bits); index >> rootBits === 0; index += 1 << length)
      store<u16>(code + 2 * index, (symbol << LENGTH_BITS) | length, TABLE);
  }
  return (1 << LONGEST) - <i32>used;
}

/** A code of one symbol, which takes no bits. */
export function buildLoneCode(code: usize, rootBits: u32, symbol: u32): void {
  for (let index: u32 = 0; index >> rootBits === 0; index++)
    store<u16>(code + 2 * index, symbol << LENGTH_BITS, TABLE);
}

/** Of `rootBits` bits. A longer code gives a symbol that is in no alphabet. */
// @inline
export function shortEntryOf(code: usize, bits: u32): u32 {
  return load<u16>(code + 2 * bits, TABLE);
}

/** The entry for the code that `bits` begin with. */
// @inline
export function entryOf(code: usize, rootBits: u32, bits: u64): u32 {
  const entry = shortEntryOf(code, lowBits(bits, rootBits));
  if (entry !== NOT_IN_TABLE) return entry;
  const padded = reversed(lowBits(bits, LONGEST));
  for (let length = rootBits + 1; length <= LONGEST; length++) {
    const end = <u32>load<u16>(code + 2 * length, CODE_ENDS);
    if (padded >= end) continue;
    const rank =
      <u32>load<u16>(code + 2 * length, RANK_ENDS) - 1 - ((end - 1 - padded) >> (LONGEST - length));
    return ((<u32>load<u16>(code + prefixCodeBytes(rootBits, rank))) << LENGTH_BITS) | length;
  }
  return (NO_SYMBOL << LENGTH_BITS) | LONGEST;
}

export function takeSymbol(code: usize, rootBits: u32): u32 {
  const entry = entryOf(code, rootBits, peekBits());
  skipBits(entry & LENGTH_MASK);
  return entry >> LENGTH_BITS;
}
