// Strings with few distinct values: a code for each row, then the number of entries and their lengths.

import { CHUNK_BYTES, CHUNK_VALUES, SCRATCH_PLANES, SCRATCH_TEXT_LENGTH } from "../../layout/spill";
import { lengthAt } from "../batch";
import { areSameBytes, copyWithSlack } from "../bytes";
import { GOLDEN_64 } from "../multipliers";
import { sumDeltas } from "./integer-transforms";
import { readIntegers, writeIntegers } from "./integers";
import { textCursor } from "./text";
import { bytePlaces, differences } from "./vectors";

/** The entries' lengths make one chunk. */
const MAX_ENTRIES: u32 = CHUNK_VALUES;
const SLOT_BITS: u32 = 11;
/** With this many entries and hardly a repeat, there will be too many. */
const TRIAL_ENTRIES: u32 = 96;

/** Strings up to this long are hashed and compared with no branch on their length, which would mispredict. */
const SHORT: u32 = 32;

/** `places` holds the numbers 0 to 15. */
// @inline
export function hashOf(text: usize, length: u32, places: v128): u64 {
  const edge = <i32>min(length, SHORT);
  const first = v128.and(v128.load(text), i8x16.gt_s(i8x16.splat(<i8>edge), places));
  const second = v128.and(v128.load(text, 16), i8x16.gt_s(i8x16.splat(<i8>(edge - 16)), places));
  const folded = i32x4.add(i32x4.add(first, i32x4.shl(first, 5)), second);
  let hash = mix(mix(<u64>length, i64x2.extract_lane(folded, 0)), i64x2.extract_lane(folded, 1));
  for (let done = SHORT; done < length; done += 8) hash = mix(hash, load<u64>(text + min(done, length - 8)));
  return hash * GOLDEN_64;
}

// @inline
function mix(hash: u64, word: u64): u64 {
  return rotl((hash ^ word) * GOLDEN_64, 29);
}

// @inline
function areSame(a: usize, b: usize, length: u32): bool {
  if (length > SHORT) return areSameBytes(a, b, length);
  return ctz(<u32>differences(a, b) | ((<u32>differences(a + 16, b + 16)) << 16)) >= length;
}

/** Leaves the entries at the text cursor. Returns 0 if there are too many. */
export function writeStringCodes(to: usize, offsets: usize, bytes: usize, rows: u32, scratch: usize): usize {
  const codes = scratch + SCRATCH_PLANES;
  const slots = codes + CHUNK_BYTES;
  const starts = slots + CHUNK_BYTES;
  const lengths = starts + CHUNK_BYTES;
  const limit = min(MAX_ENTRIES, rows >> 1);
  const places = bytePlaces(0, codes);
  memory.fill(slots, 0, 2 << SLOT_BITS);
  let textEnd = textCursor(scratch);
  let entries: u32 = 0;
  // Repeats of the newest entry do not count, since sorted strings have those however many there are.
  let repeats: u32 = 0;
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - first);
    for (let index: u32 = 0; index < count; index++, offsets += 4) {
      const text = bytes + load<u32>(offsets);
      const length = lengthAt(offsets);
      let slot = <u32>(hashOf(text, length, places) >> (64 - SLOT_BITS));
      let found = <u32>load<u16>(slots + (slot << 1));
      while (found !== 0) {
        const entry = (found - 1) << 2;
        if (load<u32>(lengths + entry) === length && areSame(load<u32>(starts + entry), text, length)) break;
        slot = (slot + 1) & ((1 << SLOT_BITS) - 1);
        found = load<u16>(slots + (slot << 1));
      }
      if (found === 0) {
        if (entries === limit || (entries === TRIAL_ENTRIES && repeats < 2)) return 0;
        store<u32>(starts + (entries << 2), text);
        store<u32>(lengths + (entries << 2), length);
        copyWithSlack(textEnd, text, length);
        textEnd += length;
        found = ++entries;
        store<u16>(slots + (slot << 1), found);
      }
      repeats += <u32>(found !== entries);
      store<u32>(codes + (index << 2), found - 1);
    }
    to = writeIntegers(to, codes, count, scratch);
  }
  store<u32>(scratch, textEnd - textCursor(scratch), SCRATCH_TEXT_LENGTH);
  store<u16>(to, entries);
  return writeIntegers(to + 2, lengths, entries, scratch);
}

export function readStringCodes(
  offsets: usize,
  bytes: usize,
  from: usize,
  rows: u32,
  entryText: usize,
  scratch: usize,
): void {
  for (let first: u32 = 0; first < rows; first += CHUNK_VALUES) {
    from = readIntegers(offsets + (first << 2), from, min<u32>(CHUNK_VALUES, rows - first), scratch);
  }
  const entryOffsets = scratch + SCRATCH_PLANES;
  const entries = <u32>load<u16>(from);
  store<u32>(entryOffsets, 0);
  readIntegers(entryOffsets + 4, from + 2, entries, scratch);
  sumDeltas(entryOffsets + 4, entries, 0);

  let written: u32 = 0;
  for (const end = offsets + (rows << 2); offsets < end; offsets += 4) {
    const entry = entryOffsets + (load<u32>(offsets) << 2);
    const length = lengthAt(entry);
    store<u32>(offsets, written);
    copyWithSlack(bytes + written, entryText + load<u32>(entry), length);
    written += length;
  }
  store<u32>(offsets, written);
}
