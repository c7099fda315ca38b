import { SKETCH_BITS } from "../layout/reduce";
import { BYTES, F64, WIDTH_MASK } from "../layout/storage";
import { orderedWord } from "../lib/key-order";
import { GOLDEN_64 } from "../lib/multipliers";
import { spanLength, spanStart } from "../lib/vectors/state";

// @inline
function mixed(word: u64): u64 {
  const product = word * GOLDEN_64;
  return product ^ (product >> 32);
}

/** For each value of a vector, its cell in a sketch: any row alike, and each column half as often as the last. */
export function cellsOfSketch(to: usize, from: usize, form: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let left = form === BYTES ? spanLength(from, row) : form & WIDTH_MASK;
    let at = form === BYTES ? spanStart(from, row) : from + row * left;
    let hash = mixed(<u64>left + 1);
    for (; left > 8; left -= 8, at += 8) hash = mixed(hash ^ load<u64>(at));
    if (left > 0)
      hash ^=
        form === F64 ? orderedWord(F64, at) : (load<u64>(at) << (64 - 8 * <u64>left)) >> (64 - 8 * <u64>left);
    hash = mixed(mixed(mixed(hash)));
    store<u64>(to + (row << 3), (clz(hash) << SKETCH_BITS) | (hash & ((1 << SKETCH_BITS) - 1)));
  }
}
