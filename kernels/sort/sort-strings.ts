import { ENTRY_BITS, ENTRY_SIZE } from "../layout/sort";
import { lengthAt } from "../lib/batch";
import { commonPrefix } from "../lib/bytes";
import { endOfEqual, sortEntries, startOfEqual } from "../lib/radix-sort";
import { bytesOfRef, offsetOfRef } from "../lib/refs";
import { SortState, TIE_END, TIE_SIZE, TIE_START } from "../lib/sort-state";

// Strings are sorted a few bytes at a time. Below those bytes, an entry holds how many of them the string
// really has, or one more if it goes on. So a string sorts before a longer one that continues with zeros.
const LENGTH_BITS: u32 = 3;
const LENGTH_MASK: u32 = (1 << LENGTH_BITS) - 1;
const MOST_STEP_BYTES: u32 = LENGTH_MASK - 1;

// @inline
function stepBytes(state: SortState): u32 {
  return min(MOST_STEP_BYTES, (ENTRY_BITS - LENGTH_BITS - state.refBits) >> 3);
}

function packBytes(state: SortState, start: usize, end: usize, depth: u32, flip: u64): void {
  const sources = state.sources;
  const rowBits = state.rowBits;
  const refBits = <u64>state.refBits;
  const refMask = <u32>state.refMask;
  const step = stepBytes(state);
  for (let at = start; at < end; at += ENTRY_SIZE) {
    const ref = load<u32>(at) & refMask;
    const offset = offsetOfRef(sources, rowBits, ref);
    const length = min(lengthAt(offset) - depth, step + 1);
    const present = ((<u64>1) << (<u64>(length << 3))) - 1;
    const word = bswap(load<u64>(bytesOfRef(sources, rowBits, ref, offset) + depth) & present);
    const key = ((word >> <u64>(64 - (step << 3))) << LENGTH_BITS) | <u64>length;
    store<u64>(at, ((key ^ flip) << refBits) | <u64>ref);
  }
}

/** How many bytes from `depth` on all the strings share. */
function sharedBytes(state: SortState, start: usize, end: usize, depth: u32): u32 {
  const sources = state.sources;
  const rowBits = state.rowBits;
  const refMask = <u32>state.refMask;
  let first: usize = 0;
  let shared = u32.MAX_VALUE;
  for (let at = start; at < end && shared > 0; at += ENTRY_SIZE) {
    const ref = load<u32>(at) & refMask;
    const offset = offsetOfRef(sources, rowBits, ref);
    const bytes = bytesOfRef(sources, rowBits, ref, offset) + depth;
    shared = min(shared, lengthAt(offset) - depth);
    if (at === start) first = bytes;
    else shared = commonPrefix(first, bytes, shared);
  }
  return shared;
}

/** Sorts strings whose first `depth` bytes are the same. */
function sortFrom(state: SortState, first: usize, end: usize, depth: u32, flip: u64, isLast: bool): void {
  const refBits = state.refBits;
  const step = stepBytes(state);
  while (first < end) {
    depth += sharedBytes(state, first, end, depth);
    packBytes(state, first, end, depth, flip);
    sortEntries(first, state.temp, <u32>(end - first) / ENTRY_SIZE, refBits, state.counts);
    depth += step;

    // A stretch of more than half goes round the loop, which keeps the recursion shallow.
    let largeStart: usize = 0;
    let largeEnd: usize = 0;
    for (let start = startOfEqual(first, end, refBits); start < end; ) {
      const stop = endOfEqual(start, end, refBits);
      const goesOn = (<u32>((load<u64>(start) >> <u64>refBits) ^ flip) & LENGTH_MASK) > step;
      if (!goesOn) {
        if (!isLast) state.keepTie(start, stop);
      } else if (stop - start > (end - first) >> 1) {
        largeStart = start;
        largeEnd = stop;
      } else {
        sortFrom(state, start, stop, depth, flip, isLast);
      }
      start = startOfEqual(stop, end, refBits);
    }
    first = largeStart;
    end = largeEnd;
  }
}

/** Sorts each tie by the visited column's bytes. Says whether ties remain. */
export function sortStrings(address: usize, descending: bool, isLast: bool): bool {
  const state = changetype<SortState>(address);
  const flip = descending ? ((<u64>1) << (<u64>((stepBytes(state) << 3) + LENGTH_BITS))) - 1 : 0;
  for (let tie = state.ties; tie < state.tiesEnd; tie += TIE_SIZE) {
    sortFrom(state, load<u32>(tie, TIE_START), load<u32>(tie, TIE_END), 0, flip, isLast);
  }
  return state.endStep();
}
