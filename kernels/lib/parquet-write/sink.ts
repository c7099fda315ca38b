import {
  CONVERT_COPY,
  CONVERT_TO_BIG_ENDIAN,
  CONVERT_TO_INTERVAL,
  CONVERT_TO_MILLISECONDS,
  FAULT_INTERVAL,
  FAULT_OVERFLOW,
  SINK_CONVERSION,
  SINK_DEFINITIONS,
  SINK_FAULT,
  SINK_LEVEL_COUNT,
  SINK_REPETITIONS,
  SINK_VALUE_BYTES,
  SINK_VALUE_COUNT,
  SINK_VALUES,
  SINK_WIDTH,
} from "../../layout/parquet-write";
import { I8, I16, I32, U8, U16 } from "../../layout/storage";
import { copyWithSlack } from "../bytes";
import { daysOfInterval, monthsOfInterval, nanosOfInterval } from "../intervals";

const MOST_SECONDS: i64 = i64.MAX_VALUE / 1000;
const NANOSECONDS_PER_MILLISECOND: i64 = 1_000_000;

// @inline
export function onlyCounts(sink: usize): bool {
  return load<u32>(sink, SINK_VALUES) === 0;
}

/** Adds to one of the sink's counts, and gives what it was. */
// @inline
export function advance(sink: usize, field: u32, by: u32): u32 {
  const before = load<u32>(sink + field);
  store<u32>(sink + field, before + by);
  return before;
}

/** Makes room for values, and gives its address. */
// @inline
export function takeValues(sink: usize, count: u32, bytes: u32): usize {
  advance(sink, SINK_VALUE_COUNT, count);
  return load<u32>(sink, SINK_VALUES) + advance(sink, SINK_VALUE_BYTES, bytes);
}

// @inline
export function addLevels(sink: usize, repetition: u32, definition: u32): void {
  const at = 2 * advance(sink, SINK_LEVEL_COUNT, 1);
  if (onlyCounts(sink)) return;
  const repetitions = load<u32>(sink, SINK_REPETITIONS);
  if (repetitions !== 0) store<u16>(repetitions + at, repetition);
  store<u16>(load<u32>(sink, SINK_DEFINITIONS) + at, definition);
}

// @inline
function loadInteger(from: usize, storage: u32): i64 {
  if (storage === I8) return load<i8>(from);
  if (storage === U8) return load<u8>(from);
  if (storage === I16) return load<i16>(from);
  if (storage === U16) return load<u16>(from);
  return storage === I32 ? <i64>load<i32>(from) : load<i64>(from);
}

/** Arrow's months, days and milliseconds, or all three with nanoseconds, as Parquet's three unsigned counts. */
function storeInterval(to: usize, from: usize, length: u32): bool {
  const months = <i32>monthsOfInterval(from, length);
  const days = <i32>daysOfInterval(from, length);
  const nanoseconds = nanosOfInterval(from, length);
  const milliseconds = <u32>(nanoseconds / NANOSECONDS_PER_MILLISECOND);
  store<i32>(to, months);
  store<i32>(to, days, 4);
  store<u32>(to, milliseconds, 8);
  return (months | days) >= 0 && <i64>milliseconds * NANOSECONDS_PER_MILLISECOND === nanoseconds;
}

// @inline
export function addValue(sink: usize, from: usize, length: u32, storage: u32): void {
  const width = load<u32>(sink, SINK_WIDTH);
  const to = takeValues(sink, 1, width !== 0 ? width : 4 + length);
  if (onlyCounts(sink)) return;
  const conversion = load<u32>(sink, SINK_CONVERSION);
  if (width === 0) {
    store<u32>(to, length);
    copyWithSlack(to + 4, from, length);
  } else if (conversion === CONVERT_COPY) {
    v128.store(to, v128.load(from));
  } else if (conversion === CONVERT_TO_BIG_ENDIAN) {
    for (let done: u32 = 0; done < width; done += 8) {
      store<u64>(to + done, bswap<u64>(load<u64>(from + width - 8 - done)));
    }
  } else if (conversion === CONVERT_TO_INTERVAL) {
    if (!storeInterval(to, from, length)) store<u32>(sink, FAULT_INTERVAL, SINK_FAULT);
  } else {
    let value = loadInteger(from, storage);
    let fits = true;
    if (conversion === CONVERT_TO_MILLISECONDS) {
      fits = value >= -MOST_SECONDS && value <= MOST_SECONDS;
      value *= 1000;
    }
    if (!fits || (width === 4 && value !== <i64>(<i32>value))) store<u32>(sink, FAULT_OVERFLOW, SINK_FAULT);
    store<i64>(to, value);
  }
}
