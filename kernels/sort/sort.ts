// Sorts the rows of a table of slices, a key at a time: each packs its bits into the entries that are still tied.

import { I32, I64, SOURCE_SIZE, SOURCE_VALUES, WIDTH_MASK } from "../layout/batch";
import { ENTRY_BITS, ENTRY_SIZE } from "../layout/operators";
import { lengthAt } from "../lib/batch";
import { commonPrefix, evenLanes } from "../lib/bytes";
import {
  bytesOfRef,
  isValidRef,
  offsetOfRef,
  orderedWord,
  rowsOf,
  sliceAt,
  valueOfRef,
} from "../lib/key-order";
import {
  endOfEqual,
  measureIntegers,
  packIntegers,
  SortState,
  sortEntries,
  startOfEqual,
  TIE_END,
  TIE_SIZE,
  TIE_START,
} from "../lib/sort";

/** `temp` is as large as `entries`, and each list of ties half as large; all with one entry to spare. */
export function setUpSort(
  address: usize,
  entries: usize,
  temp: usize,
  counts: usize,
  ties: usize,
  nextTies: usize,
): void {
  const state = changetype<SortState>(address);
  state.entries = entries;
  state.temp = temp;
  state.counts = counts;
  state.ties = ties;
  state.nextTies = nextTies;
  state.nextTiesEnd = nextTies;
}

/** Makes an entry with no key bits for each row. */
export function beginSort(
  address: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  rowBits: u32,
  refBits: u32,
): void {
  const state = changetype<SortState>(address);
  state.slices = slices;
  state.sliceCount = sliceCount;
  state.isUnsorted = true;
  state.sources = sources;
  state.rowBits = rowBits;
  state.refBits = refBits;
  let end = state.entries;
  for (let index: u32 = 0; index < sliceCount; index++) {
    let at = end;
    end += rowsOf(sliceAt(slices, index)) * ENTRY_SIZE;
    let refs = i64x2.add(i64x2.splat(<i64>(index << rowBits)), i64x2(0, 1));
    for (; at < end; at += 16, refs = i64x2.add(refs, i64x2(2, 2))) v128.store(at, refs);
  }
  store<u32>(state.ties, state.entries, TIE_START);
  store<u32>(state.ties, end, TIE_END);
  state.tiesEnd = state.ties + TIE_SIZE;
}

/** Sets bit `position` in the rows that come second: the nulls, or with `nullsFirst` the others. */
export function packNulls(address: usize, nullsFirst: bool, position: u32): void {
  const state = changetype<SortState>(address);
  const sources = state.sources;
  const rowBits = state.rowBits;
  const refMask = state.refMask;
  for (let tie = state.ties; tie < state.tiesEnd; tie += TIE_SIZE) {
    for (let at = load<u32>(tie, TIE_START), end = load<u32>(tie, TIE_END); at < end; at += ENTRY_SIZE) {
      const entry = load<u64>(at);
      const second = isValidRef(sources, rowBits, <u32>(entry & refMask)) === nullsFirst;
      store<u64>(at, entry | ((<u64>second) << (<u64>position)));
    }
  }
}

// A key part is a value of up to 8 bytes, `offset` bytes into each of a column's values of `stride` bytes.

// @inline
function valuesOfSlice(state: SortState, index: u32): usize {
  return load<u32>(state.sources + index * SOURCE_SIZE, SOURCE_VALUES);
}

// @inline
function isWholeInteger(storage: u32, stride: u32): bool {
  return (storage === I32 || storage === I64) && stride === (storage & WIDTH_MASK);
}

function measureWords(state: SortState, storage: u32, start: usize, rows: u32, stride: u32): void {
  let least = state.least;
  let greatest = state.greatest;
  for (let at = start; rows > 0; rows--, at += stride) {
    const word = orderedWord(storage, at);
    least = min(least, word);
    greatest = max(greatest, word);
  }
  state.least = least;
  state.greatest = greatest;
}

/** How many bits tell the part's values apart, once the least is subtracted. */
export function measureKeyPart(address: usize, storage: u32, stride: u32, offset: u32): u32 {
  const state = changetype<SortState>(address);
  state.least = u64.MAX_VALUE;
  state.greatest = 0;
  for (let index: u32 = 0; index < state.sliceCount; index++) {
    const start = valuesOfSlice(state, index) + offset;
    const rows = rowsOf(sliceAt(state.slices, index));
    if (!isWholeInteger(storage, stride) || rows * stride < 32)
      measureWords(state, storage, start, rows, stride);
    else if (storage === I32) measureIntegers<i32>(state, start, start + rows * stride);
    else measureIntegers<i64>(state, start, start + rows * stride);
  }
  return 64 - <u32>clz(state.greatest - state.least);
}

/** Puts `bits` bits of the measured part, those above its lowest `dropped`, at `position` in the entries. */
export function packKeyPart(
  address: usize,
  storage: u32,
  stride: u32,
  offset: u32,
  descending: bool,
  dropped: u32,
  bits: u32,
  position: u32,
): void {
  const state = changetype<SortState>(address);
  const sources = state.sources;
  const rowBits = state.rowBits;
  const refMask = <u32>state.refMask;
  const least = state.least;
  const mask = ((<u64>1) << (<u64>bits)) - 1;
  const flip = descending ? mask : 0;
  if (state.isUnsorted && isWholeInteger(storage, stride)) {
    for (let index: u32 = 0, at = state.entries; index < state.sliceCount; index++) {
      const values = valuesOfSlice(state, index);
      const rows = rowsOf(sliceAt(state.slices, index));
      if (storage === I32) packIntegers<i32>(at, values, rows, least, dropped, mask, flip, position);
      else packIntegers<i64>(at, values, rows, least, dropped, mask, flip, position);
      at += rows * ENTRY_SIZE;
    }
    return;
  }
  for (let tie = state.ties; tie < state.tiesEnd; tie += TIE_SIZE) {
    for (let at = load<u32>(tie, TIE_START), end = load<u32>(tie, TIE_END); at < end; at += ENTRY_SIZE) {
      const entry = load<u64>(at);
      const word = orderedWord(storage, valueOfRef(sources, rowBits, <u32>entry & refMask, stride) + offset);
      store<u64>(at, entry | (((((word - least) >> <u64>dropped) & mask) ^ flip) << (<u64>position)));
    }
  }
}

/** Sorts each tie by what was packed. Says whether ties remain; after the last key they do not matter. */
export function sortPacked(address: usize, isLast: bool): bool {
  const state = changetype<SortState>(address);
  const refBits = state.refBits;
  for (let tie = state.ties; tie < state.tiesEnd; tie += TIE_SIZE) {
    const first = load<u32>(tie, TIE_START);
    const end = load<u32>(tie, TIE_END);
    sortEntries(first, state.temp, (end - first) / ENTRY_SIZE, refBits, state.counts);
    if (isLast) continue;
    for (let start = startOfEqual(first, end, refBits); start < end; ) {
      const stop = endOfEqual(start, end, refBits);
      state.keepTie(start, stop);
      start = startOfEqual(stop, end, refBits);
    }
  }
  return state.endStep();
}

/** Writes the rows' refs in their sorted order, and says whether that is the order that they had. */
export function endSort(address: usize, refs: usize, count: u32): bool {
  const state = changetype<SortState>(address);
  const refMask = i32x4.splat(<i32>state.refMask);
  const end = refs + (count << 2);
  for (let to = refs, at = state.entries; to < end; to += 16, at += 4 * ENTRY_SIZE) {
    v128.store(to, v128.and(evenLanes(v128.load(at), v128.load(at, 16)), refMask));
  }
  let at = refs;
  for (; at + 16 < end; at += 16)
    if (v128.any_true(i32x4.gt_u(v128.load(at), v128.load(at, 4)))) return false;
  for (; at + 4 < end; at += 4) if (load<u32>(at) > load<u32>(at, 4)) return false;
  return true;
}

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

    // A range of more than half goes round the loop, which keeps the recursion shallow.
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
