// Finds the rows of a batch that sort before one row, the cutoff, a key at a time.
import { BYTES, F64, I32, I64, I128, WIDTH_MASK } from "../layout/storage";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { compareBytes } from "../lib/bytes";
import { compareFixed, orderedWord } from "../lib/key-order";

/** Marks a listed row that an earlier key has put before the cutoff. The others are tied with it. */
const AHEAD: u32 = 1 << 31;

/** Lists every row. The list has a vector to spare. */
export function listAllRows(list: usize, count: u32): void {
  let rows = i32x4(0, 1, 2, 3);
  for (const end = list + (count << 2); list < end; list += 16, rows = i32x4.add(rows, i32x4.splat(4))) {
    v128.store(list, rows);
  }
}

/** The usual first key, with no nulls and at most 8 bytes, which turns most rows away in one comparison. */
// @inline
function siftWords(
  list: usize,
  count: u32,
  values: usize,
  storage: u32,
  flip: u64,
  at: usize,
  isLast: bool,
): u32 {
  const width = storage & WIDTH_MASK;
  const cutoff = orderedWord(storage, at) ^ flip;
  let to = list;
  for (let row: u32 = 0; row < count; row++, values += width) {
    const word = orderedWord(storage, values) ^ flip;
    if (word > cutoff || (isLast && word === cutoff)) continue;
    store<u32>(to, word === cutoff || isLast ? row : row | AHEAD);
    to += 4;
  }
  return <u32>(to - list) >> 2;
}

/**
 * Takes the rows that key number `key` puts after the cutoff off the list, and says how many are left. The
 * last key takes off those still tied too, and leaves plain row numbers. `marks` has a column for each key.
 */
export function siftRows(
  list: usize,
  count: u32,
  batch: usize,
  column: u32,
  storage: u32,
  descending: bool,
  nullsFirst: bool,
  marks: usize,
  key: u32,
  cutoffRow: u32,
  isLast: bool,
): u32 {
  const width = storage & WIDTH_MASK;
  const validity = validityOf(batch, column);
  const values = valuesOf(batch, column);
  const offsets = offsetsOf(batch, column);
  const cutoffIsValid = isValid(validityOf(marks, key), cutoffRow);
  const cutoffOffset = offsetsOf(marks, key) + (cutoffRow << 2);
  const cutoff = valuesOf(marks, key) + (storage === BYTES ? load<u32>(cutoffOffset) : cutoffRow * width);
  if (key === 0 && validity === 0 && cutoffIsValid && storage !== BYTES && storage !== I128) {
    const flip = descending ? u64.MAX_VALUE : 0;
    // The commonest storages each get a loop that is compiled for them.
    if (storage === I64) return siftWords(list, count, values, I64, flip, cutoff, isLast);
    if (storage === I32) return siftWords(list, count, values, I32, flip, cutoff, isLast);
    if (storage === F64) return siftWords(list, count, values, F64, flip, cutoff, isLast);
    return siftWords(list, count, values, storage, flip, cutoff, isLast);
  }

  const cutoffLength = storage === BYTES ? lengthAt(cutoffOffset) : 0;
  let to = list;
  for (let at = list, end = list + (count << 2); at < end; at += 4) {
    const row = load<u32>(at);
    let order = -1;
    if ((row & AHEAD) === 0) {
      const offset = offsets + (row << 2);
      order = <i32>cutoffIsValid - <i32>isValid(validity, row);
      const flips = order === 0 ? descending : nullsFirst;
      if (order === 0) {
        order =
          storage === BYTES
            ? compareBytes(values + load<u32>(offset), lengthAt(offset), cutoff, cutoffLength)
            : compareFixed(storage, values + row * width, cutoff);
      }
      if (flips) order = -order;
    }
    if (order > 0 || (isLast && order === 0)) continue;
    store<u32>(to, order === 0 || isLast ? row & ~AHEAD : row | AHEAD);
    to += 4;
  }
  return <u32>(to - list) >> 2;
}

/** Copies the last ref of each of `count` stretches of `step`. Works in place. */
export function thinRefs(to: usize, refs: usize, step: u32, count: u32): void {
  for (let index: u32 = 0; index < count; index++) {
    store<u32>(to + (index << 2), load<u32>(refs + (((index + 1) * step - 1) << 2)));
  }
}
