import { KIND_LIST, KIND_NULL } from "../layout/nested";
import {
  CONVERT_COPY,
  SINK_CONVERSION,
  SINK_DEFINITIONS,
  SINK_LEVEL_COUNT,
  SINK_WIDTH,
} from "../layout/parquet-write";
import { WIDTH_MASK } from "../layout/storage";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { copyWithSlack } from "../lib/bytes";
import { shredNothing, shredValue } from "../lib/parquet-write/nested";
import { addValue, advance, onlyCounts, takeValues } from "../lib/parquet-write/sink";
import { kindOf, storageOf } from "../lib/type-tree";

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
