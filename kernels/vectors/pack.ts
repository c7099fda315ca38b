// Making lists and structs of vectors, an element at a time. See layout/nested.ts, and `makeRoomForSums`.
import { ABSENT, COUNT_SIZE, PRESENT } from "../layout/nested";
import { BYTES, F32, WIDTH_MASK } from "../layout/storage";
import { copyWithSlack } from "../lib/bytes";
import { isValidRow } from "../lib/vectors/bools";
import { setSpan, spanEnd, spanLength, spanStart } from "../lib/vectors/state";

/** `sums` has 64 bits a row. A string or a binary `hasLength` before its bytes, and a nested value does not. */
export function sumElementSizes(
  sums: usize,
  values: usize,
  validity: usize,
  storage: u32,
  hasLength: bool,
  rows: u32,
): void {
  const fixed: u32 = hasLength ? COUNT_SIZE : storage & WIDTH_MASK;
  for (let row: u32 = 0; row < rows; row++, sums += 8) {
    const bytes = isValidRow(validity, row) ? fixed + (storage === BYTES ? spanLength(values, row) : 0) : 0;
    store<u64>(sums, load<u64>(sums) + 1 + bytes);
  }
}

/** Begins each empty span with a count. */
export function startLists(to: usize, count: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    store<u32>(spanStart(to, row), count);
    setSpan(to, row, spanStart(to, row), COUNT_SIZE);
  }
}

/** Adds a row of the vector, whose values have `width` bytes, to each span. */
export function appendElements(
  to: usize,
  values: usize,
  validity: usize,
  width: u32,
  storage: u32,
  hasLength: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    let next = spanEnd(to, row);
    const isPresent = isValidRow(validity, row);
    store<u8>(next++, isPresent ? PRESENT : ABSENT);
    if (isPresent && storage === BYTES) {
      store<u32>(next, spanLength(values, row));
      if (hasLength) next += COUNT_SIZE;
      copyWithSlack(next, spanStart(values, row), spanLength(values, row));
      next += spanLength(values, row);
    } else if (isPresent) {
      // A narrow integer is the low bytes of a wide one.
      if (storage === F32) store<f32>(next, <f32>load<f64>(values + row * width));
      else v128.store(next, v128.load(values + row * width));
      next += storage & WIDTH_MASK;
    }
    setSpan(to, row, spanStart(to, row), next - spanStart(to, row));
  }
}
