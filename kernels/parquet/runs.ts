import { RUNS_BIT, RUNS_BIT_WIDTH, RUNS_IS_PACKED, RUNS_LEFT, RUNS_READ, RUNS_VALUE } from "../layout/runs";

/** A value this wide fits in a 32-bit lane wherever in a byte it starts. */
const WIDEST_IN_LANE: u32 = 25;
const LONGEST_HEADER: u32 = 5;

/** For each lane, the four bytes from the one that holds bit `starts`. */
// @inline
function bytesAt(starts: v128): v128 {
  const first = i32x4.shr_u(starts, 3);
  const inEveryByte = i8x16.shuffle(first, first, 0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12);
  return i8x16.add(inEveryByte, i32x4.splat(0x03020100));
}

/** Lanes cannot be shifted by different amounts, but a multiplication moves each one's value to bit 7. */
// @inline
function factorsAt(starts: v128): v128 {
  const powers = i8x16(-128, 64, 32, 16, 8, 4, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0);
  return v128.and(i8x16.swizzle(powers, v128.and(starts, i32x4.splat(7))), i32x4.splat(255));
}

// @inline
function fourValues(from: usize, bytes: v128, factors: v128, mask: v128): v128 {
  return v128.and(i32x4.shr_u(i32x4.mul(i8x16.swizzle(v128.load(from), bytes), factors), 7), mask);
}

/** Eight values take `width` whole bytes, so one pair of shuffles serves the whole run. */
// @inline
function unpackNarrow(to: usize, from: usize, bit: u32, width: u32, count: u32): void {
  const steps = i32x4.mul(i32x4(0, 1, 2, 3), i32x4.splat(width));
  const middle = bit + 4 * width;
  const lowStarts = i32x4.add(steps, i32x4.splat(bit));
  const highStarts = i32x4.add(steps, i32x4.splat(middle & 7));
  const lowBytes = bytesAt(lowStarts);
  const highBytes = bytesAt(highStarts);
  const lowFactors = factorsAt(lowStarts);
  const highFactors = factorsAt(highStarts);
  const mask = i32x4.splat((1 << width) - 1);
  let low = from;
  let high = from + (middle >> 3);
  for (let at = to, end = to + (count << 2); at < end; at += 64) {
    v128.store(at, fourValues(low, lowBytes, lowFactors, mask));
    v128.store(at, fourValues(high, highBytes, highFactors, mask), 16);
    v128.store(at, fourValues(low + width, lowBytes, lowFactors, mask), 32);
    v128.store(at, fourValues(high + width, highBytes, highFactors, mask), 48);
    low += width << 1;
    high += width << 1;
  }
}

function unpackWide(to: usize, from: usize, bit: u32, width: u32, count: u32): void {
  const mask = ((<u64>1) << (<u64>width)) - 1;
  for (let index: u32 = 0; index < count; index++) {
    const start = bit + index * width;
    store<u32>(to + (index << 2), <u32>((load<u64>(from + (start >> 3)) >> <u64>(start & 7)) & mask));
  }
}

/** Unpacks up to `count` values to 32 bits each, and says how many the input held. */
export function unpackRuns(runs: usize, from: usize, fromEnd: usize, to: usize, count: u32): u32 {
  const width = load<u32>(runs, RUNS_BIT_WIDTH);
  const valueBytes = (width + 7) >> 3;
  let left = load<u32>(runs, RUNS_LEFT);
  let isPacked = load<u32>(runs, RUNS_IS_PACKED);
  let value = load<u32>(runs, RUNS_VALUE);
  let bit = load<u32>(runs, RUNS_BIT);
  let input = from;
  let done: u32 = 0;

  while (done < count) {
    if (left === 0) {
      let header: u64 = 0;
      let size: u32 = 0;
      do {
        header |= (<u64>(load<u8>(input + size) & 127)) << (<u64>(7 * size));
      } while (load<i8>(input + size++) < 0 && size < LONGEST_HEADER);
      isPacked = <u32>header & 1;
      value = <u32>(load<u64>(input + size) & (((<u64>1) << (<u64>(valueBytes << 3))) - 1));
      size += select<u32>(0, valueBytes, isPacked);
      if (size > <u32>(fromEnd - input)) break;
      input += size;
      left = <u32>min<u64>((header >> 1) << (<u64>(3 * isPacked)), u32.MAX_VALUE);
    }

    let length = min(left, count - done);
    const output = to + (done << 2);
    if (isPacked) {
      const bytes = <u32>(fromEnd - input);
      if ((bit + length * width + 7) >> 3 > bytes) {
        length = bytes === 0 ? 0 : ((bytes << 3) - bit) / width;
        if (length === 0) break;
      }
      if (width <= WIDEST_IN_LANE) unpackNarrow(output, input, bit, width, length);
      else unpackWide(output, input, bit, width, length);
      bit += length * width;
      input += bit >> 3;
      bit &= 7;
    } else {
      const repeated = i32x4.splat(value);
      for (let at = output, end = output + (length << 2); at < end; at += 64) {
        v128.store(at, repeated);
        v128.store(at, repeated, 16);
        v128.store(at, repeated, 32);
        v128.store(at, repeated, 48);
      }
    }
    left -= length;
    done += length;
  }

  store<u32>(runs, left, RUNS_LEFT);
  store<u32>(runs, isPacked, RUNS_IS_PACKED);
  store<u32>(runs, value, RUNS_VALUE);
  store<u32>(runs, bit, RUNS_BIT);
  store<u32>(runs, <u32>(input - from), RUNS_READ);
  return done;
}

export function indexesAreBelow(indexes: usize, count: u32, limit: u32): bool {
  let lanes = i32x4.splat(0);
  let at = indexes;
  const end = indexes + (count << 2);
  for (; at + 64 <= end; at += 64) {
    const low = i32x4.max_u(v128.load(at), v128.load(at, 16));
    lanes = i32x4.max_u(lanes, i32x4.max_u(low, i32x4.max_u(v128.load(at, 32), v128.load(at, 48))));
  }
  for (; at < end; at += 4) lanes = i32x4.max_u(lanes, v128.load32_splat(at));
  return i32x4.all_true(i32x4.lt_u(lanes, i32x4.splat(limit)));
}
