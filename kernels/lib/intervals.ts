// Arrow's intervals differ in their `bytes`: 4 are months, 8 are days and milliseconds, and 16 are months, days and
// nanoseconds. A null may have none.

export const NANOS_PER_DAY: i64 = 86_400_000_000_000;

// @inline
export function monthsOfInterval(at: usize, bytes: u32): i64 {
  return bytes === 4 || bytes === 16 ? <i64>load<i32>(at) : 0;
}

// @inline
export function daysOfInterval(at: usize, bytes: u32): i64 {
  return bytes < 8 ? 0 : <i64>load<i32>(bytes === 8 ? at : at + 4);
}

// @inline
export function nanosOfInterval(at: usize, bytes: u32): i64 {
  return bytes === 16 ? load<i64>(at, 8) : bytes === 8 ? <i64>load<i32>(at, 4) * 1_000_000 : 0;
}
