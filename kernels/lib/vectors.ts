// Sixteen bools at a time, a byte each.

import { SPAN_LENGTH, SPAN_SIZE, WRITE_SLACK } from "../layout/batch";
import {
  STATE_FAULTS,
  STATE_HAS_FAULTS,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../layout/vectors";

// @inline
export function allTrue(): v128 {
  return i8x16.splat(1);
}

// @inline
export function validAt(validity: usize, row: u32): v128 {
  return validity === 0 ? allTrue() : v128.load(validity + row);
}

// @inline
export function isValidRow(validity: usize, row: u32): bool {
  return validity === 0 || load<u8>(validity + row) !== 0;
}

// @inline
export function bitsOfBools(bools: v128): u32 {
  return <u32>i8x16.bitmask(i8x16.neg(bools));
}

// @inline
export function boolsOfBits(bits: u32): v128 {
  const bytes = i8x16.swizzle(i16x8.splat(<i16>bits), i64x2(0, 0x0101010101010101));
  return i8x16.min_u(v128.and(bytes, i64x2.splat(0x8040201008040201)), allTrue());
}

/** The row is an error, unless it turns out to be null or outside the branch. */
// @inline
export function markFault(state: usize, row: u32, reason: u32): void {
  store<u8>(state + row, reason, STATE_FAULTS);
  store<u32>(state, 1, STATE_HAS_FAULTS);
}

/**
 * Where up to `bytes` may be written, with `WRITE_SLACK` after them. At 0 the heap is full: the kernel just
 * returns, and is called again with fewer rows or more room.
 */
// @inline
export function heapRoom(state: usize, bytes: u64): usize {
  const next = load<u32>(state, STATE_HEAP_NEXT);
  if (<u64>next + bytes + WRITE_SLACK <= <u64>load<u32>(state, STATE_HEAP_END)) return next;
  store<u32>(state, 1, STATE_HEAP_IS_FULL);
  return 0;
}

/** Adds the low `bytes` of a word to the heap, and gives their address, or 0 if it is full. */
export function append(state: usize, word: u64, bytes: u32): usize {
  const next = heapRoom(state, bytes);
  if (next === 0) return 0;
  store<u64>(next, word);
  store<u32>(state, next + bytes, STATE_HEAP_NEXT);
  return next;
}

/** Keeps what was written from `heapRoom` up to `end`, as the value of a row. */
// @inline
export function keepOnHeap(state: usize, spans: usize, row: u32, end: usize): void {
  const start = load<u32>(state, STATE_HEAP_NEXT);
  setSpan(spans, row, start, end - start);
  store<u32>(state, end, STATE_HEAP_NEXT);
}

// @inline
export function spanStart(spans: usize, row: u32): usize {
  return load<u32>(spans + row * SPAN_SIZE);
}

// @inline
export function spanLength(spans: usize, row: u32): u32 {
  return load<u32>(spans + row * SPAN_SIZE, SPAN_LENGTH);
}

// @inline
export function setSpan(spans: usize, row: u32, start: usize, length: u32): void {
  store<u32>(spans + row * SPAN_SIZE, start);
  store<u32>(spans + row * SPAN_SIZE, length, SPAN_LENGTH);
}

// @inline
export function spanEnd(spans: usize, row: u32): usize {
  return spanStart(spans, row) + spanLength(spans, row);
}
