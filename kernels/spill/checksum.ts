import { GOLDEN_32 } from "../lib/multipliers";

/** One-to-one in the state and in the data, so a change to a single word always shows. */
// @inline
function absorb(state: v128, data: v128): v128 {
  const mixed = i32x4.mul(v128.xor(state, data), i32x4.splat(GOLDEN_32));
  return v128.xor(mixed, i32x4.shr_u(mixed, 15));
}

/** Guards against accidents, not attacks. `length` is a multiple of 8; `position` is the place in the file. */
export function spillChecksum(from: usize, length: u32, position: f64): u32 {
  let a = i64x2(<i64>position, <i64>length);
  let b = i32x4(1, 2, 3, 4);
  let c = i32x4(5, 6, 7, 8);
  let d = i32x4(9, 10, 11, 12);
  a = absorb(a, b);
  const end = from + length;
  for (; from + 64 <= end; from += 64) {
    a = absorb(a, v128.load(from));
    b = absorb(b, v128.load(from, 16));
    c = absorb(c, v128.load(from, 32));
    d = absorb(d, v128.load(from, 48));
  }
  for (; from < end; from += 8) a = absorb(a, v128.load64_zero(from));

  let all = absorb(absorb(absorb(absorb(i32x4.splat(0), a), b), c), d);
  all = absorb(absorb(all, i32x4.splat(0)), i32x4.shuffle(all, all, 2, 3, 0, 1));
  all = absorb(absorb(all, i32x4.splat(0)), i32x4.shuffle(all, all, 1, 0, 3, 2));
  return i32x4.extract_lane(all, 0);
}
