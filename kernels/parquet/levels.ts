import {
  LEVELS_ARE_BITS,
  LEVELS_END,
  LEVELS_NEXT,
  QUEUE_DEFINITIONS,
  QUEUE_REPETITIONS,
  QUEUE_SLOT,
  QUEUE_SLOT_COUNT,
  QUEUE_VALUE,
} from "../layout/assembly";
import { RUNS_BIT_WIDTH, RUNS_READ } from "../layout/runs";
import { indexesAreBelow, unpackRuns } from "./runs";

const DAMAGED = -1;

/** The deprecated BIT_PACKED fills each byte from its highest bit. Levels have at most 8 bits. */
export function unpackHighBitsFirst(to: usize, from: usize, first: u32, width: u32, count: u32): void {
  for (let index: u32 = 0; index < count; index++) {
    const bit = <u64>(first + index) * width;
    const pair = <u32>bswap<u16>(load<u16>(from + <usize>(bit >> 3)));
    store<u32>(to + (index << 2), (pair >> (16 - width - <u32>(bit & 7))) & ((1 << width) - 1));
  }
}

/**
 * Unpacks a page's `count` levels from number `first` on, by way of `scratch`, to a byte each. Says how many
 * are `highest`, or -1 if one is missing or higher.
 */
export function unpackLevels(
  levels: usize,
  first: u32,
  count: u32,
  highest: u32,
  scratch: usize,
  to: usize,
): i32 {
  if (highest === 0) {
    memory.fill(to, 0, count);
    return count;
  }
  const next = load<u32>(levels, LEVELS_NEXT);
  if (load<u32>(levels, LEVELS_ARE_BITS) !== 0) {
    unpackHighBitsFirst(scratch, next, first, load<u32>(levels, RUNS_BIT_WIDTH), count);
  } else {
    if (unpackRuns(levels, next, load<u32>(levels, LEVELS_END), scratch, count) < count) return DAMAGED;
    store<u32>(levels, next + load<u32>(levels, RUNS_READ), LEVELS_NEXT);
  }
  if (!indexesAreBelow(scratch, count, highest + 1)) return DAMAGED;
  let defined = 0;
  for (let index: u32 = 0; index < count; index++) {
    const level = load<u32>(scratch + (index << 2));
    store<u8>(to + index, level);
    defined += <i32>(level === highest);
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
