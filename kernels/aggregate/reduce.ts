// Each kernel folds the visited column into one state per group. `groups` has an item per row.
import {
  COMBINE_AND,
  COMBINE_OR,
  COMBINE_PRODUCT,
  COMBINE_SUM,
  TALLY_COUNTS,
  TALLY_LENGTHS,
} from "../layout/reduce";
import {
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
} from "../layout/slices";
import { WIDTH_MASK } from "../layout/storage";
import { floatAt, highHalfAt, lowHalfAt } from "../lib/aggregate/numbers";
import { lengthAt, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { batchOf, rowsOf, sliceAt, startOf } from "../lib/refs";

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

/** Knuth's two-sum. The sum stays the nearest float to itself and its rest together. */
// @inline
function addExactly(sum: usize, rest: usize, value: f64, valueRest: f64): void {
  const old = load<f64>(sum);
  const rounded = old + value;
  const taken = rounded - old;
  const lost = old - (rounded - taken) + (value - taken) + load<f64>(rest) + valueRest;
  // Not once an infinity has come.
  const isExact = abs(lost) <= f64.MAX_VALUE;
  const total = isExact ? rounded + lost : rounded;
  store<f64>(sum, total);
  store<f64>(rest, isExact ? lost - (total - rounded) : 0);
}

/**
 * Combines each group's values as layout/reduce.ts lists. A state is a count, and a result of 128 bits or a float64;
 * a sum also has its rest. With `areStates`, those are the columns from `column` on.
 */
export function combineValues(
  counts: usize,
  results: usize,
  rests: usize,
  slices: usize,
  sliceCount: u32,
  groups: usize,
  column: u32,
  areStates: bool,
  storage: u32,
  how: u32,
): void {
  for (let index: u32 = 0; index < sliceCount; index++) {
    const slice = sliceAt(slices, index);
    const batch = batchOf(slice);
    const validity = validityOf(batch, column);
    const values = valuesOf(batch, column + <u32>areStates);
    for (let row = startOf(slice), end = row + rowsOf(slice); row < end; row++, groups += 4) {
      const weight = areStates
        ? load<i64>(valuesOf(batch, column) + (row << 3))
        : <i64>isValid(validity, row);
      if (weight === 0) continue;
      const at = load<u32>(groups) << 3;
      const before = load<i64>(counts + at);
      const value = values + row * (storage & WIDTH_MASK);
      store<i64>(counts + at, before + weight);
      if (how === COMBINE_SUM) {
        const rest = areStates ? load<f64>(valuesOf(batch, column + 2) + (row << 3)) : 0;
        addExactly(results + at, rests + at, floatAt(storage, value), rest);
      } else if (how === COMBINE_PRODUCT) {
        store<f64>(results + at, floatAt(storage, value) * (before === 0 ? 1 : load<f64>(results + at)));
      } else {
        const old = v128.load(results + (at << 1));
        const bits = i64x2.replace_lane(
          i64x2.splat(lowHalfAt(storage, value)),
          1,
          highHalfAt(storage, value),
        );
        if (how === COMBINE_OR || before === 0) v128.store(results + (at << 1), v128.or(old, bits));
        else v128.store(results + (at << 1), how === COMBINE_AND ? v128.and(old, bits) : v128.xor(old, bits));
      }
    }
  }
}
