import {
  LEVELS_ARE_BITS,
  QUEUE_DEFINITIONS,
  QUEUE_REPETITIONS,
  QUEUE_SLOT,
  QUEUE_SLOT_COUNT,
  QUEUE_VALUE,
} from "../layout/assembly";
import { RUNS_BIT, RUNS_BIT_WIDTH, RUNS_READ } from "../layout/runs";
import { indexesAreBelow, unpackRuns } from "./runs";

/** The deprecated BIT_PACKED fills each byte from its highest bit. Levels have at most 8 bits. */
export function unpackHighBitsFirst(to: usize, from: usize, firstBit: u32, width: u32, count: u32): void {
  for (let index: u32 = 0; index < count; index++) {
    const bit = firstBit + index * width;
    const pair = <u32>bswap<u16>(load<u16>(from + (bit >> 3)));
    store<u32>(to + (index << 2), (pair >> (16 - width - (bit & 7))) & ((1 << width) - 1));
  }
}

/** Unpacks `count` levels to 32 bits each. False if one is missing, or above `highest`. */
export function unpackLevels(
  levels: usize,
  from: usize,
  fromEnd: usize,
  to: usize,
  count: u32,
  highest: u32,
): bool {
  if (highest === 0) {
    memory.fill(to, 0, count << 2);
    return true;
  }
  if (load<u32>(levels, LEVELS_ARE_BITS) !== 0) {
    const width = load<u32>(levels, RUNS_BIT_WIDTH);
    const bit = load<u32>(levels, RUNS_BIT);
    unpackHighBitsFirst(to, from, bit, width, count);
    store<u32>(levels, (bit + count * width) & 7, RUNS_BIT);
    store<u32>(levels, (bit + count * width) >> 3, RUNS_READ);
  } else if (unpackRuns(levels, from, fromEnd, to, count) < count) return false;
  return indexesAreBelow(to, count, highest + 1);
}

/** Narrows levels to a byte each, and says how many are `highest`. */
export function narrowLevels(to: usize, from: usize, count: u32, highest: u32): u32 {
  let defined: u32 = 0;
  let done: u32 = 0;
  for (; done + 16 <= count; done += 16) {
    const at = from + (done << 2);
    const low = i16x8.narrow_i32x4_u(v128.load(at), v128.load(at, 16));
    const high = i16x8.narrow_i32x4_u(v128.load(at, 32), v128.load(at, 48));
    const levels = i8x16.narrow_i16x8_u(low, high);
    v128.store(to + done, levels);
    defined += popcnt(i8x16.bitmask(i8x16.eq(levels, i8x16.splat(<i8>highest))));
  }
  for (; done < count; done++) {
    const level = load<u32>(from + (done << 2));
    store<u8>(to + done, level);
    defined += <u32>(level === highest);
  }
  return defined;
}

/** Moves a queue on to where a row starts, past `rows` such places, or else to its end. Says how many. */
export function passQueuedRows(queue: usize, rows: u32, defined: u32): u32 {
  const repetitions = <usize>load<u32>(queue, QUEUE_REPETITIONS);
  const definitions = <usize>load<u32>(queue, QUEUE_DEFINITIONS);
  const end = load<u32>(queue, QUEUE_SLOT_COUNT);
  let slot = load<u32>(queue, QUEUE_SLOT);
  let value = load<u32>(queue, QUEUE_VALUE);
  let passed: u32 = 0;
  for (; slot < end; slot++) {
    const starts = <u32>(load<u8>(repetitions + slot) === 0);
    if (passed + starts > rows) break;
    passed += starts;
    value += <u32>(<u32>load<u8>(definitions + slot) === defined);
  }
  store<u32>(queue, slot, QUEUE_SLOT);
  store<u32>(queue, value, QUEUE_VALUE);
  return passed;
}
