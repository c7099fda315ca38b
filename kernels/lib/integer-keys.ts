// The commonest sort keys, signed integers of 32 and 64 bits, a vector at a time.
import { ENTRY_SIZE } from "../layout/sort";
import { SortState } from "./sort-state";

// @inline
function loadPair<T>(at: usize): v128 {
  return sizeof<T>() === 8 ? v128.load(at) : v128.load32x2_s(at);
}

/** What `orderedWord` adds to a value. */
// @inline
function biasOf<T>(): u64 {
  return (<u64>1) << (<u64>(8 * sizeof<T>() - 1));
}

// @inline
function lesser<T>(a: v128, b: v128): v128 {
  return sizeof<T>() === 8 ? v128.bitselect(b, a, i64x2.gt_s(a, b)) : i32x4.min_s(a, b);
}

// @inline
function greater<T>(a: v128, b: v128): v128 {
  return sizeof<T>() === 8 ? v128.bitselect(a, b, i64x2.gt_s(a, b)) : i32x4.max_s(a, b);
}

/** Widens the state's range to hold the values from `start` to `end`, which are at least two vectors. */
export function measureIntegers<T>(state: SortState, start: usize, end: usize): void {
  let least = lesser<T>(v128.load(end - 32), v128.load(end - 16));
  let greatest = greater<T>(v128.load(end - 32), v128.load(end - 16));
  for (let at = start; at + 32 < end; at += 32) {
    least = lesser<T>(least, lesser<T>(v128.load(at), v128.load(at, 16)));
    greatest = greater<T>(greatest, greater<T>(v128.load(at), v128.load(at, 16)));
  }
  v128.store(state.counts, least);
  v128.store(state.counts, greatest, 16);
  for (let at = state.counts; at < state.counts + 32; at += sizeof<T>())
    state.include(<u64>(<i64>load<T>(at)) + biasOf<T>());
}

/** As `packKeyPart`, for `count` entries that are still in the order of their values. */
export function packIntegers<T>(
  entries: usize,
  values: usize,
  count: u32,
  least: u64,
  dropped: u32,
  mask: u64,
  flip: u64,
  position: u32,
): void {
  const base = least - biasOf<T>();
  const bases = i64x2.splat(base);
  const masks = i64x2.splat(mask);
  const flips = i64x2.splat(flip);
  for (
    const end = entries + (count & ~1) * ENTRY_SIZE;
    entries < end;
    entries += 16, values += 2 * sizeof<T>()
  ) {
    const bits = v128.xor(
      v128.and(i64x2.shr_u(i64x2.sub(loadPair<T>(values), bases), dropped), masks),
      flips,
    );
    v128.store(entries, v128.or(v128.load(entries), i64x2.shl(bits, position)));
  }
  if ((count & 1) === 0) return;
  const last = (((<u64>(<i64>load<T>(values)) - base) >> <u64>dropped) & mask) ^ flip;
  store<u64>(entries, load<u64>(entries) | (last << (<u64>position)));
}
