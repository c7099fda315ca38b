import { evenLanes, loadNarrow, oddLanes } from "./lanes";

/**
 * How far each of four integer keys is above `least`, or `beyond` if that is less. A key below `least` wraps round, within
 * its width, to more than any key that is not.
 */
// @inline
export function fourDistances(keys: usize, width: u32, least: i64, beyond: v128): v128 {
  if (width < 8) {
    const distances = i32x4.sub(loadNarrow(keys, width), i32x4.splat(<i32>least));
    return i32x4.min_u(v128.and(distances, i32x4.splat(u32.MAX_VALUE >> (32 - (width << 3)))), beyond);
  }
  const first = i64x2.sub(v128.load(keys), i64x2.splat(least));
  const second = i64x2.sub(v128.load(keys, 16), i64x2.splat(least));
  const areNear = i32x4.eq(oddLanes(first, second), i32x4.splat(0));
  return v128.bitselect(i32x4.min_u(evenLanes(first, second), beyond), beyond, areNear);
}
