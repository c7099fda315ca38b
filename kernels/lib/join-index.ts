// Build rows with one key, or one hash, form a chain. A link is the ref of a row, with `MORE` set unless that row
// ends the chain, so that a unique key costs no look at the links. Ref 0 names no row of the input.

import { NOTES_LINKS, NOTES_MARKS, NOTES_SIZE } from "../layout/operators";
import { rowOfRef } from "./key-order";

export const MORE: u32 = 1 << 31;

/** Rows go in groups of this many bytes of items, whose cache lines are first asked for all together. */
export const GROUP_BYTES: u32 = 512;

@unmanaged
export class JoinIndex {
  /** The least key of a dense index, as `orderedWord` gives it. */
  least: u64 = 0;
  /** The buckets of a hashed index, or the possible keys of a dense one. */
  size: u32 = 0;
  /** What the bits of a dense index take, which come before its heads. */
  heads: u32 = 0;
  /** The addresses of the pages that the index lies in, since the pool may have no gap for all of it. */
  pages: usize = 0;
  pageBits: u32 = 0;
  notes: usize = 0;
  rowBits: u32 = 0;
  /** The chain of the hash 0, which in a bucket stands for an empty slot. */
  zeroHead: u32 = 0;
}

// @inline
export function inPages(pages: usize, pageBits: u32, position: u32): usize {
  return load<u32>(pages + ((position >> pageBits) << 2)) + (position & ((1 << pageBits) - 1));
}

// @inline
export function linkOf(notes: usize, rowBits: u32, ref: u32): usize {
  return load<u32>(notes + (ref >> rowBits) * NOTES_SIZE, NOTES_LINKS) + (rowOfRef(ref, rowBits) << 2);
}

// @inline
export function markOf(notes: usize, rowBits: u32, ref: u32): usize {
  return load<u32>(notes + (ref >> rowBits) * NOTES_SIZE, NOTES_MARKS) + rowOfRef(ref, rowBits);
}

/** Puts a row at the head of the chain that starts at `head`. Gives 1 if there was one. */
// @inline
export function pushRow(index: JoinIndex, head: usize, ref: u32): u32 {
  // Other threads may be pushing too. None reads a link before all have ended.
  let first = atomic.cmpxchg<u32>(head, 0, ref);
  if (first !== 0) first = atomic.xchg<u32>(head, ref | MORE);
  if (first !== 0) store<u32>(linkOf(index.notes, index.rowBits, ref), first);
  return <u32>(first !== 0);
}

/** Maps a hash evenly to a number below `count`. */
// @inline
export function scaleHash(hash: u32, count: u32): u32 {
  return <u32>((<u64>hash * <u64>count) >> 32);
}
