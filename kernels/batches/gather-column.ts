// Copies one column of a selection into a batch, in one call: JavaScript between the steps would cost more
// than they do in a small batch. Both kernels give the bytes that the column takes from `at` on, and stop
// early if its part of fixed size is more than `room`. With a `dictionary`, codes come out as strings.

import { FILTERED, SCATTERED, UNMOVED, VALUES_MOVED } from "../layout/gather";
import { offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { endOfColumn, placeColumn } from "../lib/batch-writing";
import { copyAcrossSlices, copyStringsOfSlices, warmSources } from "../lib/gather/in-order";
import { expandCodes, gatherStrings } from "../lib/gather/strings";
import { copyBits, countSetBits, rebaseOffsets } from "./buffers";
import { gatherFiltered, gatherFixed, gatherValidity, loadSources } from "./gather";

/** Enters the column, and gives the bytes of all but its strings. */
function start(batch: usize, place: u32, at: usize, rows: u32, width: u32, hasNulls: bool): u32 {
  placeColumn(batch, place, at, rows, width, hasNulls);
  return <u32>(valuesOf(batch, place) - at) + rows * width;
}

/** Codes wait at the very end of the offsets that they will become. */
function targetOfFixed(batch: usize, place: u32, rows: u32, width: u32, dictionary: usize): usize {
  return dictionary === 0
    ? valuesOf(batch, place)
    : offsetsOf(batch, place) + ((rows + 1) << 2) - rows * width;
}

function finish(batch: usize, place: u32, rows: u32, width: u32, dictionary: usize): usize {
  if (dictionary === 0) return endOfColumn(batch, place, rows, width);
  const codes = targetOfFixed(batch, place, rows, width, dictionary);
  const validity = validityOf(batch, place);
  expandCodes(offsetsOf(batch, place), valuesOf(batch, place), codes, width, validity, rows, dictionary);
  return endOfColumn(batch, place, rows, 0);
}

/** The rows that `refs` name from `first` on, in one of the orders of layout/gather.ts. */
export function gatherPicked(
  batch: usize,
  place: u32,
  at: usize,
  room: u32,
  rows: u32,
  column: u32,
  width: u32,
  dictionary: usize,
  first: u32,
  refs: usize,
  order: u32,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  rowBits: u32,
): u32 {
  refs += first << 2;
  const mayHoldNulls = loadSources(sources, slices, sliceCount, column, width);
  if (order === SCATTERED) warmSources(sources, slices, sliceCount, width, rows);
  const hasNulls = mayHoldNulls && gatherValidity(at, sources, rowBits, refs, rows) > 0;
  const fixedBytes = start(batch, place, at, rows, dictionary === 0 ? width : 0, hasNulls);
  if (fixedBytes > room) return fixedBytes;

  const to = targetOfFixed(batch, place, rows, width, dictionary);
  if (width === 0) {
    if (order === UNMOVED) copyStringsOfSlices(offsetsOf(batch, place), to, sources, slices, first, rows);
    else gatherStrings(offsetsOf(batch, place), to, sources, rowBits, refs, rows);
  } else if (order === UNMOVED || order === VALUES_MOVED) {
    copyAcrossSlices(to, false, width, sources, slices, first, rows);
  } else if (order === FILTERED) {
    gatherFiltered(to, width, sources, refs, rows);
  } else {
    gatherFixed(to, width, sources, rowBits, refs, rows);
  }
  return <u32>(finish(batch, place, rows, width, dictionary) - at);
}

/** The rows of the batch `source` from `first` on. */
export function gatherRange(
  batch: usize,
  place: u32,
  at: usize,
  room: u32,
  rows: u32,
  column: u32,
  width: u32,
  dictionary: usize,
  first: u32,
  source: usize,
): u32 {
  const validity = validityOf(source, column);
  if (validity !== 0) copyBits(at, validity, first, rows);
  const hasNulls = validity !== 0 && countSetBits(at, rows) < rows;
  const fixedBytes = start(batch, place, at, rows, dictionary === 0 ? width : 0, hasNulls);
  if (fixedBytes > room) return fixedBytes;

  const to = targetOfFixed(batch, place, rows, width, dictionary);
  if (width === 0) {
    const offsets = offsetsOf(source, column) + (first << 2);
    const base = load<u32>(offsets);
    rebaseOffsets(offsetsOf(batch, place), offsets, rows);
    memory.copy(to, valuesOf(source, column) + base, load<u32>(offsets + (rows << 2)) - base);
  } else {
    memory.copy(to, valuesOf(source, column) + first * width, rows * width);
  }
  return <u32>(finish(batch, place, rows, width, dictionary) - at);
}

/** Moves a column's values into the order of `refs`, within their own slices, by way of `spare`. */
export function orderInPlace(
  spare: usize,
  rows: u32,
  column: u32,
  width: u32,
  refs: usize,
  slices: usize,
  sliceCount: u32,
  sources: usize,
  rowBits: u32,
): void {
  loadSources(sources, slices, sliceCount, column, width);
  warmSources(sources, slices, sliceCount, width, rows);
  gatherFixed(spare, width, sources, rowBits, refs, rows);
  copyAcrossSlices(spare, true, width, sources, slices, 0, rows);
}
