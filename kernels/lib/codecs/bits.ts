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
