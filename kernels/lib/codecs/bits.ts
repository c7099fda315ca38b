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
