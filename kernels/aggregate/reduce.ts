// Each kernel folds the visited column into one state per group. `groups` has an item per row.
import { TALLY_COUNTS, TALLY_LENGTHS } from "../layout/reduce";
import {
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
} from "../layout/slices";
import { lengthAt } from "../lib/batch";
import { isValid } from "../lib/bits";
import { rowsOf, sliceAt } from "../lib/refs";

/** Tallies into 64 bits: see layout/reduce.ts. */
export function tallyRows(
  to: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  what: u32,
): void {
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const values = load<u32>(sources, SOURCE_VALUES);
    const offsets = load<u32>(sources, SOURCE_OFFSETS);
    for (let row: u32 = 0, rows = rowsOf(sliceAt(slices, index)); row < rows; row++, groups += 4) {
      const state = to + (load<u32>(groups) << 3);
      let tally = load<u64>(state);
      if (what === TALLY_COUNTS) tally += load<u64>(values + (row << 3));
      else if (what === TALLY_LENGTHS) tally += lengthAt(offsets + (row << 2));
      else tally = max<u64>(tally, lengthAt(offsets + (row << 2)));
      store<u64>(state, tally);
    }
  }
}

/** Adds up the lengths of the strings that codes of `width` bytes stand for. `lengths` has a byte for each. */
export function addCodeLengths(
  to: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  groups: usize,
  width: u32,
  lengths: usize,
): void {
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    const codes = load<u32>(sources, SOURCE_VALUES);
    for (let row: u32 = 0, rows = rowsOf(sliceAt(slices, index)); row < rows; row++, groups += 4) {
      if (!isValid(load<u32>(sources, SOURCE_VALIDITY), load<u32>(sources, SOURCE_FIRST_BIT) + row)) continue;
      const code = width === 1 ? <u32>load<u8>(codes + row) : <u32>load<u16>(codes + (row << 1));
      const state = to + (load<u32>(groups) << 3);
      store<u64>(state, load<u64>(state) + <u64>load<u8>(lengths + code));
    }
  }
}

/** Adds sums of 128 bits. */
export function addSums(to: usize, slices: usize, sliceCount: u32, sources: usize, groups: usize): void {
  for (let index: u32 = 0; index < sliceCount; index++, sources += SOURCE_SIZE) {
    let value = load<u32>(sources, SOURCE_VALUES);
    for (const end = groups + (rowsOf(sliceAt(slices, index)) << 2); groups < end; groups += 4, value += 16) {
      const sum = to + (load<u32>(groups) << 4);
      const low = load<u64>(sum) + load<u64>(value);
      store<u64>(sum, low);
      store<i64>(sum, load<i64>(sum, 8) + load<i64>(value, 8) + <i64>(low < load<u64>(value)), 8);
    }
  }
}
