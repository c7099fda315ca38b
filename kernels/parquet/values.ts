import { pickValues } from "../batches/gather";
import { countRefsBelow } from "../filter/narrow";
import { RUNS_READ, STEP_VALUES } from "../layout/runs";
import { SIGNED, WIDTH_MASK } from "../layout/storage";
import { indexesAreBelow, unpackRuns } from "./runs";

// @inline
function entryAt<Value>(dictionary: usize, index: usize): Value {
  return load<Value>(dictionary + <usize>load<u32>(index) * sizeof<Value>());
}

function lookUp<Value>(to: usize, dictionary: usize, indexes: usize, count: u32): void {
  let output = to;
  let at = indexes;
  const end = indexes + (count << 2);
  for (; at + 16 <= end; at += 16) {
    store<Value>(output, entryAt<Value>(dictionary, at));
    store<Value>(output, entryAt<Value>(dictionary, at + 4), sizeof<Value>());
    store<Value>(output, entryAt<Value>(dictionary, at + 8), 2 * sizeof<Value>());
    store<Value>(output, entryAt<Value>(dictionary, at + 12), 3 * sizeof<Value>());
    output += 4 * sizeof<Value>();
  }
  for (; at < end; at += 4) {
    store<Value>(output, entryAt<Value>(dictionary, at));
    output += sizeof<Value>();
  }
}

/** Up to sixteen entries of one byte fit in a vector, and a shuffle is their look-up. */
function lookUpInVector(to: usize, dictionary: usize, indexes: usize, count: u32): void {
  const entries = v128.load(dictionary);
  for (let done: u32 = 0; done < count; done += 16) {
    const at = indexes + (done << 2);
    const low = i16x8.narrow_i32x4_u(v128.load(at), v128.load(at, 16));
    const high = i16x8.narrow_i32x4_u(v128.load(at, 32), v128.load(at, 48));
    v128.store(to + done, i8x16.swizzle(entries, i8x16.narrow_i16x8_u(low, high)));
  }
}

/** Every index must be below `entries`. */
function lookUpValues(
  to: usize,
  dictionary: usize,
  entries: u32,
  width: u32,
  indexes: usize,
  count: u32,
): void {
  if (width === 8) lookUp<u64>(to, dictionary, indexes, count);
  else if (width === 4) lookUp<u32>(to, dictionary, indexes, count);
  else if (width === 16) lookUp<v128>(to, dictionary, indexes, count);
  else if (width === 2) lookUp<u16>(to, dictionary, indexes, count);
  else if (entries > 16) lookUp<u8>(to, dictionary, indexes, count);
  else lookUpInVector(to, dictionary, indexes, count);
}

/**
 * Unpacks up to `count` indexes, by way of `unpacked`, and writes the entries that they stand for. Says how
 * many the input held, or -1 if one is out of range. With `refs`, which ascend, it writes only the rows that
 * those name, where the first index is that of `row`.
 */
export function lookUpRuns(
  runs: usize,
  from: usize,
  fromEnd: usize,
  unpacked: usize,
  dictionary: usize,
  entries: u32,
  width: u32,
  to: usize,
  count: u32,
  row: u32,
  refs: usize,
  refCount: u32,
): i32 {
  let input = from;
  let done: u32 = 0;
  while (done < count) {
    const step = unpackRuns(runs, input, fromEnd, unpacked, min<u32>(count - done, STEP_VALUES));
    input += load<u32>(runs, RUNS_READ);
    if (step === 0) break;
    if (!indexesAreBelow(unpacked, step, entries)) return -1;
    let picked = step;
    if (refs !== 0) {
      picked = countRefsBelow(refs, min(refCount, step), row + done + step);
      pickValues(unpacked, 4, unpacked - ((row + done) << 2), refs, picked);
      refs += picked << 2;
      refCount -= picked;
    }
    lookUpValues(to, dictionary, entries, width, unpacked, picked);
    to += picked * width;
    done += step;
  }
  store<u32>(runs, <u32>(input - from), RUNS_READ);
  return done;
}

function resize<Value>(to: usize, from: usize, count: u32): bool {
  let changed: i32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const value = load<i32>(from + (index << 2));
    store<Value>(to + index * sizeof<Value>(), <Value>value);
    changed |= value ^ <i32>(<Value>value);
  }
  return changed === 0;
}

/** Parquet keeps small integers and short decimals in 32 bits. False if one does not fit `storage`. */
export function resizeInt32s(to: usize, from: usize, count: u32, storage: u32): bool {
  const width = storage & WIDTH_MASK;
  if (width === 8) return resize<i64>(to, from, count);
  if (storage & SIGNED) return width === 1 ? resize<i8>(to, from, count) : resize<i16>(to, from, count);
  return width === 1 ? resize<u8>(to, from, count) : resize<u16>(to, from, count);
}

/** Signed big-endian integers of `size` bytes, at most 16, to `width` 8 or 16. False if one does not fit. */
export function readBigEndian(to: usize, from: usize, count: u32, size: u32, width: u32): bool {
  // Bytes beyond the value's own get a negative place, which the shuffle turns into 0.
  const places = i8x16.sub(
    i8x16.splat(<i8>(size - 1)),
    i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
  );
  const beyond = i8x16.shr_s(places, 7);
  let lost: i64 = 0;
  for (let index: u32 = 0; index < count; index++) {
    const at = from + index * size;
    const sign = v128.and(beyond, i8x16.splat(load<i8>(at) >> 7));
    const value = v128.or(i8x16.swizzle(v128.load(at), places), sign);
    if (width === 16) {
      v128.store(to + (index << 4), value);
    } else {
      const low = i64x2.extract_lane(value, 0);
      store<i64>(to + (index << 3), low);
      lost |= i64x2.extract_lane(value, 1) ^ (low >> 63);
    }
  }
  return lost === 0;
}
