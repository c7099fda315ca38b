// Turns a column into the levels and PLAIN values of its Parquet leaves.

import {
  ABSENT,
  COUNT_SIZE,
  I8,
  I16,
  I32,
  KIND_LIST,
  KIND_NULL,
  KIND_STRUCT,
  NODE_SIZE,
  U8,
  U16,
  WIDTH_MASK,
} from "../layout/batch";
import {
  CONVERT_COPY,
  CONVERT_TO_BIG_ENDIAN,
  CONVERT_TO_INTERVAL,
  CONVERT_TO_MILLISECONDS,
  FAULT_INTERVAL,
  FAULT_NULL_IN_VARIANT,
  FAULT_NULL_KEY,
  FAULT_OVERFLOW,
  SINK_CONVERSION,
  SINK_DEFINITIONS,
  SINK_FAULT,
  SINK_IS_REQUIRED,
  SINK_LEVEL_COUNT,
  SINK_REPETITIONS,
  SINK_SIZE,
  SINK_VALUE_BYTES,
  SINK_VALUE_COUNT,
  SINK_VALUES,
  SINK_WIDTH,
} from "../layout/parquet";
import {
  firstChild,
  kindOf,
  lengthAt,
  nextSibling,
  offsetsOf,
  storageOf,
  validityOf,
  valuesOf,
} from "../lib/batch";
import { copyWithSlack, isValid } from "../lib/bytes";
import { daysOfInterval, monthsOfInterval, nanosOfInterval } from "../lib/calendar";

const MOST_SECONDS: i64 = i64.MAX_VALUE / 1000;
const NANOSECONDS_PER_MILLISECOND: i64 = 1_000_000;

// @inline
function onlyCounts(sink: usize): bool {
  return load<u32>(sink, SINK_VALUES) === 0;
}

/** Adds to one of the sink's counts, and gives what it was. */
// @inline
function advance(sink: usize, field: u32, by: u32): u32 {
  const before = load<u32>(sink + field);
  store<u32>(sink + field, before + by);
  return before;
}

/** Makes room for values, and gives its address. */
// @inline
function takeValues(sink: usize, count: u32, bytes: u32): usize {
  advance(sink, SINK_VALUE_COUNT, count);
  return load<u32>(sink, SINK_VALUES) + advance(sink, SINK_VALUE_BYTES, bytes);
}

// @inline
function addLevels(sink: usize, repetition: u32, definition: u32): void {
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
function addValue(sink: usize, from: usize, length: u32, storage: u32): void {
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

// Shreds a nested value into the sinks of its leaves. `repetition` is the level that its first leaf values
// get, `definition` counts the levels known to be there, and `depth` the lists and maps that it lies in.

/** The sink of `later`, given that of `node`. */
// @inline
function sinkOf(later: usize, node: usize, sink: usize): usize {
  return sink + ((later - node) / NODE_SIZE) * SINK_SIZE;
}

/** A null, or an empty list, leaves a mark in every leaf below it. */
function shredNothing(node: usize, sink: usize, repetition: u32, definition: u32): void {
  for (const end = nextSibling(node); node < end; node += NODE_SIZE) {
    if (kindOf(node) < <u32>KIND_LIST) addLevels(sink, repetition, definition);
    sink += SINK_SIZE;
  }
}

function shredElement(
  node: usize,
  sink: usize,
  at: usize,
  repetition: u32,
  definition: u32,
  depth: u32,
): usize {
  const required = load<u32>(sink, SINK_IS_REQUIRED);
  if (load<u8>(at) !== ABSENT)
    return shredValue(node, sink, at + 1, repetition, definition + 1 - required, depth);
  // A required group is written as one of nulls, which means the same in a variant.
  if (required !== 0 && kindOf(node) < <u32>KIND_LIST) store<u32>(sink, FAULT_NULL_IN_VARIANT, SINK_FAULT);
  shredNothing(node, sink, repetition, definition);
  return at + 1;
}

/** Neither an entry nor its key is optional, so they add no level. */
function shredEntry(
  entry: usize,
  sink: usize,
  at: usize,
  repetition: u32,
  definition: u32,
  depth: u32,
): usize {
  const key = firstChild(entry);
  if (load<u8>(at, 1) === ABSENT) {
    let leaf = key;
    while (kindOf(leaf) >= <u32>KIND_LIST) leaf = firstChild(leaf);
    store<u32>(sinkOf(leaf, entry, sink), FAULT_NULL_KEY, SINK_FAULT);
    at += 2;
  } else {
    at = shredValue(key, sink + SINK_SIZE, at + 2, repetition, definition, depth);
  }
  const value = nextSibling(key);
  return shredElement(value, sinkOf(value, entry, sink), at, repetition, definition, depth);
}

/** Returns the address after the value. */
function shredValue(
  node: usize,
  sink: usize,
  at: usize,
  repetition: u32,
  definition: u32,
  depth: u32,
): usize {
  const kind = kindOf(node);
  if (kind < <u32>KIND_LIST) {
    let length = storageOf(node) & WIDTH_MASK;
    if (length === 0) {
      length = load<u32>(at);
      at += COUNT_SIZE;
    }
    addLevels(sink, repetition, definition);
    addValue(sink, at, length, storageOf(node));
    return at + length;
  }
  if (kind === KIND_STRUCT) {
    for (let child = firstChild(node); child < nextSibling(node); child = nextSibling(child)) {
      at = shredElement(child, sinkOf(child, node, sink), at, repetition, definition, depth);
    }
    return at;
  }
  let left = load<u32>(at);
  at += COUNT_SIZE;
  if (left === 0) shredNothing(node, sink, repetition, definition);
  for (; left > 0; left--) {
    at =
      kind === KIND_LIST
        ? shredElement(firstChild(node), sink + SINK_SIZE, at, repetition, definition + 1, depth + 1)
        : shredEntry(firstChild(node), sink + SINK_SIZE, at, repetition, definition + 1, depth + 1);
    repetition = depth + 1;
  }
  return at;
}

function addDefinitions(sink: usize, validity: usize, start: u32, rows: u32): void {
  const to = load<u32>(sink, SINK_DEFINITIONS) + 2 * advance(sink, SINK_LEVEL_COUNT, rows);
  if (validity === 0) {
    for (let row: u32 = 0; row < rows; row += 8) v128.store(to + 2 * row, i16x8.splat(1));
  } else {
    for (let row: u32 = 0; row < rows; row++) store<u16>(to + 2 * row, <u32>isValid(validity, start + row));
  }
}

function copyStrings(to: usize, values: usize, offsets: usize, rows: u32): void {
  for (const end = offsets + 4 * rows; offsets < end; offsets += 4) {
    const length = lengthAt(offsets);
    store<u32>(to, length);
    copyWithSlack(to + 4, values + load<u32>(offsets), length);
    to += 4 + length;
  }
}

function shredFlat(storage: u32, sink: usize, batch: usize, column: u32, start: u32, rows: u32): void {
  const validity = validityOf(batch, column);
  const offsets = offsetsOf(batch, column);
  const values = valuesOf(batch, column);
  const storedWidth = storage & WIDTH_MASK;
  const width = load<u32>(sink, SINK_WIDTH);
  const first = offsets + 4 * start;
  const mostBytes = width !== 0 ? rows * width : 4 * rows + load<u32>(first + 4 * rows) - load<u32>(first);
  if (onlyCounts(sink)) {
    advance(sink, SINK_LEVEL_COUNT, rows);
    takeValues(sink, rows, mostBytes);
    return;
  }
  addDefinitions(sink, validity, start, rows);
  if (validity === 0 && width === storedWidth && load<u32>(sink, SINK_CONVERSION) === CONVERT_COPY) {
    const to = takeValues(sink, rows, mostBytes);
    if (width === 0) copyStrings(to, values, first, rows);
    else memory.copy(to, values + start * width, mostBytes);
    return;
  }
  for (let row = start; row < start + rows; row++) {
    if (!isValid(validity, row)) continue;
    const offset = offsets + 4 * row;
    if (storedWidth !== 0) addValue(sink, values + row * storedWidth, storedWidth, storage);
    else addValue(sink, values + load<u32>(offset), lengthAt(offset), storage);
  }
}

/**
 * Adds some rows of a batch's column to the sinks of its type tree. Sinks that only count learn how much
 * that would be at most.
 */
export function parquetShred(
  tree: usize,
  sinks: usize,
  batch: usize,
  column: u32,
  start: u32,
  rows: u32,
): void {
  const kind = kindOf(tree);
  if (kind !== KIND_NULL && kind < <u32>KIND_LIST) {
    shredFlat(storageOf(tree), sinks, batch, column, start, rows);
    return;
  }
  const validity = validityOf(batch, column);
  const offsets = offsetsOf(batch, column);
  const values = valuesOf(batch, column);
  for (let row = start; row < start + rows; row++) {
    if (kind === KIND_NULL || !isValid(validity, row)) shredNothing(tree, sinks, 0, 0);
    else shredValue(tree, sinks, values + load<u32>(offsets + 4 * row), 0, 1, 0);
  }
}
