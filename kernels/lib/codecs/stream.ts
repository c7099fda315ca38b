// What the streaming decoders share: their state, copies, a bit reader and prefix codes.

/** See layout/codecs.ts. */
@unmanaged
export class DecoderState {
  input: usize;
  inputEnd: usize;
  isLast: u32;
  history: usize;
  output: usize;
  outputEnd: usize;
  pending: u32;
  reach: u32;
}

const VECTOR: u32 = 16;

/** Each byte, less `amount` if it is at least that. */
// @inline
function reduced(bytes: v128, amount: v128): v128 {
  return i8x16.min_u(bytes, i8x16.sub(bytes, amount));
}

/** Repeats earlier output, which may overlap what is written. Writes up to 16 bytes too far. */
// @inline
export function copyBack(to: usize, distance: u32, length: u32): void {
  const from = to - distance;
  const first = v128.load(from);
  v128.store(to, first);
  if (length <= min(distance, VECTOR)) return;
  if (distance >= VECTOR) {
    for (let done = VECTOR; done < length; done += VECTOR) v128.store(to + done, v128.load(from + done));
    return;
  }
  // A short pattern is repeated in a register, since a load of what several recent stores wrote has to wait for them.
  const once = i8x16.splat(<i8>distance);
  const twice = i8x16.add(once, once);
  const fourfold = i8x16.add(twice, twice);
  let places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  places = reduced(reduced(reduced(reduced(places, i8x16.add(fourfold, fourfold)), fourfold), twice), once);
  const pattern = i8x16.swizzle(first, places);
  const step = VECTOR - 1 - <u32>i8x16.extract_lane_u(places, 15);
  v128.store(to, pattern);
  for (let done = step; done < length; done += step) v128.store(to + done, pattern);
}

/** Copies up to `length` bytes from the input to the output, and says how many. */
export function passThrough(stream: DecoderState, length: u32): u32 {
  const passed = min<u32>(length, min(stream.inputEnd - stream.input, stream.outputEnd - stream.output));
  memory.copy(stream.output, stream.input, passed);
  stream.input += passed;
  stream.output += passed;
  return passed;
}

// Streams of bits, the lowest first. A position is that of a bit in the whole memory.

// @inline
export function positionOf(address: usize): u64 {
  return (<u64>address) << 3;
}

// @inline
export function addressOf(position: u64): usize {
  return <usize>(position >> 3);
}

/** At least 57 bits. */
// @inline
export function bitsAt(position: u64): u64 {
  return load<u64>(addressOf(position)) >> (position & 7);
}

// @inline
export function lowBits(bits: u64, count: u32): u32 {
  return <u32>(bits & ~((<u64>-1) << (<u64>count)));
}

// @inline
export function highestBit(value: u32): u32 {
  return 31 - clz(value);
}

// biome-ignore format: a table
const MASKS = memory.data<u32>([
  0x0, 0x1, 0x3, 0x7, 0xf, 0x1f, 0x3f, 0x7f, 0xff, 0x1ff, 0x3ff, 0x7ff, 0xfff, 0x1fff, 0x3fff, 0x7fff,
  0xffff, 0x1ffff, 0x3ffff, 0x7ffff, 0xfffff, 0x1fffff, 0x3fffff, 0x7fffff, 0xffffff, 0x1ffffff, 0x3ffffff,
  0x7ffffff, 0xfffffff, 0x1fffffff, 0x3fffffff, 0x7fffffff,
]);

/** As `lowBits`, for a count below 32 that varies: a load costs less than a shift by it. */
// @inline
export function maskedBits(bits: u64, count: u32): u32 {
  return <u32>bits & load<u32>(count << 2, MASKS);
}

// A reader for headers. Each thread has its own globals, and they mean nothing between calls.
let next: u64 = 0;
let end: u64 = 0;

// @inline
export function startBits(position: u64, inputEnd: usize): void {
  next = position;
  end = positionOf(inputEnd);
}

// @inline
export function bitPosition(): u64 {
  return next;
}

/** What was read since the end of the input means nothing. */
// @inline
export function isOverrun(): bool {
  return next > end;
}

// @inline
export function peekBits(): u64 {
  return bitsAt(min(next, end));
}

// @inline
export function skipBits(count: u32): void {
  next += count;
}

export function takeBits(count: u32): u32 {
  const value = lowBits(peekBits(), count);
  next += count;
  return value;
}

/** Gives the bits before the next whole byte. */
export function takePadding(): u32 {
  return takeBits(-(<u32>next) & 7);
}

// The canonical prefix codes of Deflate and Brotli. A table, indexed by the next `rootBits` bits, holds the short
// codes. A longer one is found by its rank, since the codes of one length are consecutive numbers.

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
function prefixCodeBytes(rootBits: u32, symbols: u32): u32 {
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
