// Chooses the rows that make the next round of a merge.

import { searchRows } from "../batches/keys";
import { BATCH_COLUMN_COUNT, BATCH_ROWS } from "../layout/batch";
import {
  CANDIDATE_BATCH,
  CANDIDATE_CUT,
  CANDIDATE_END,
  CANDIDATE_HIGH,
  CANDIDATE_IS_FRONTIER,
  CANDIDATE_SAFE,
  CANDIDATE_SIZE,
  CANDIDATE_START,
  CANDIDATE_TRIAL,
  SAMPLE_BATCH,
  SAMPLE_COUNT,
  SAMPLE_ROW,
  SAMPLE_SIZE,
  UNREAD_END,
  UNREAD_LAST_BATCH,
  UNREAD_POSITION,
  UNREAD_SIZE,
} from "../layout/operators";
import { offsetsOf } from "../lib/batch";
import { endsEarlier } from "../lib/key-order";

/** Searching on for a fuller round is not worth its time. */
const FULL_ENOUGH = 0.75;
/** Halfway between full enough and too full, which leaves a guess the most room to be wrong. */
const AIM = 0.875;

// @inline
function field(candidate: usize, offset: u32): u32 {
  return load<u32>(candidate + offset);
}

function copyField(first: usize, end: usize, to: u32, from: u32): void {
  for (let at = first; at < end; at += CANDIDATE_SIZE) store<u32>(at + to, field(at, from));
}

/** Has each candidate's trial stop just before, or just after, the bound's `row`. */
function tryCut(
  first: usize,
  end: usize,
  keys: usize,
  keepsTiesTogether: bool,
  bound: usize,
  row: u32,
  inclusive: bool,
): void {
  const boundBatch = field(bound, CANDIDATE_BATCH);
  for (let at = first; at < end; at += CANDIDATE_SIZE) {
    const passEqual = keepsTiesTogether ? inclusive : at < bound;
    const low = field(at, CANDIDATE_CUT);
    const high = field(at, CANDIDATE_HIGH);
    const stop =
      at === bound
        ? row + <u32>inclusive
        : searchRows(keys, field(at, CANDIDATE_BATCH), low, high, boundBatch, row, passEqual);
    store<u32>(at, stop, CANDIDATE_TRIAL);
  }
}

/** Measures the round that ends at the field `stops`, and says how full it is. Above 1 is too full. */
function measure(first: usize, end: usize, stops: u32, mostRows: u32, rowBytes: f64, room: f64): f64 {
  let rows: u32 = 0;
  let stringBytes: u64 = 0;
  for (let at = first; at < end; at += CANDIDATE_SIZE) {
    const batch = <usize>field(at, CANDIDATE_BATCH);
    const start = field(at, CANDIDATE_START);
    const stop = field(at, stops);
    if (stop === start) continue;
    rows += stop - start;
    for (let column: u32 = 0; column < load<u32>(batch, BATCH_COLUMN_COUNT); column++) {
      const offsets = offsetsOf(batch, column);
      if (offsets !== batch)
        stringBytes += load<u32>(offsets + (stop << 2)) - load<u32>(offsets + (start << 2));
    }
  }
  return max(<f64>rows / <f64>mostRows, (ceil(<f64>rows * rowBytes) + <f64>stringBytes) / room);
}

/** The frontier that ends first, or 0 if every run is among the candidates in full. */
function nearestFrontier(first: usize, end: usize, keys: usize): usize {
  let nearest: usize = 0;
  for (let at = first; at < end; at += CANDIDATE_SIZE) {
    if (field(at, CANDIDATE_IS_FRONTIER) === 0) continue;
    if (nearest === 0) nearest = at;
    const batch = field(nearest, CANDIDATE_BATCH);
    const stop = field(nearest, CANDIDATE_END);
    if (endsEarlier(keys, field(at, CANDIDATE_BATCH), field(at, CANDIDATE_END), batch, stop)) nearest = at;
  }
  return nearest;
}

/** Has each candidate's safe rows reach as far as the nearest frontier, which it gives. */
function extendSafeRows(first: usize, end: usize, keys: usize, keepsTiesTogether: bool): usize {
  const frontier = nearestFrontier(first, end, keys);
  if (frontier !== 0) {
    copyField(first, end, CANDIDATE_CUT, CANDIDATE_SAFE);
    copyField(first, end, CANDIDATE_HIGH, CANDIDATE_END);
    tryCut(first, end, keys, keepsTiesTogether, frontier, field(frontier, CANDIDATE_END) - 1, true);
  }
  copyField(first, end, CANDIDATE_SAFE, frontier === 0 ? CANDIDATE_END : CANDIDATE_TRIAL);
  return frontier;
}

// @inline
function gapOf(candidate: usize): u32 {
  return field(candidate, CANDIDATE_HIGH) - field(candidate, CANDIDATE_CUT);
}

function widestGap(first: usize, end: usize): usize {
  let widest = first;
  for (let at = first; at < end; at += CANDIDATE_SIZE) if (gapOf(at) > gapOf(widest)) widest = at;
  return widest;
}

/**
 * Chooses the next round: the first rows in the merged order, as many as are safe and fit. The first key is
 * taken even if it is too large. Says whether the round would be larger if more of the runs were in memory.
 *
 * Candidates are in the order of their runs, and none is empty. With `keepsTiesTogether` all the rows of a key
 * go into one round; otherwise ties go by that order. A row takes `rowBytes` of `room`, besides its strings.
 */
export function cutRound(
  first: usize,
  count: u32,
  keys: usize,
  keepsTiesTogether: bool,
  mostRows: u32,
  rowBytes: f64,
  room: f64,
): bool {
  const end = first + count * CANDIDATE_SIZE;
  let highFill = measure(first, end, CANDIDATE_SAFE, mostRows, rowBytes, room);
  let frontier: usize = 0;
  // What is safe often makes several rounds, and a search of every candidate is most of the cost here.
  if (highFill < FULL_ENOUGH) {
    frontier = extendSafeRows(first, end, keys, keepsTiesTogether);
    highFill = measure(first, end, CANDIDATE_SAFE, mostRows, rowBytes, room);
  }
  copyField(first, end, CANDIDATE_CUT, CANDIDATE_START);
  copyField(first, end, CANDIDATE_HIGH, CANDIDATE_SAFE);
  if (highFill <= 1) {
    copyField(first, end, CANDIDATE_CUT, CANDIDATE_HIGH);
    return frontier !== 0 && highFill < FULL_ENOUGH;
  }

  // Closes in from both sides, guessing that the other candidates are spread as the widest one is.
  for (let attempt = 0, lowFill = 0.0; lowFill < FULL_ENOUGH; attempt++) {
    const bound = widestGap(first, end);
    // Every third guess halves the gap, which bounds the search where they are not.
    const fraction = attempt % 3 === 2 ? 0.5 : (AIM - lowFill) / (highFill - lowFill);
    const row = field(bound, CANDIDATE_CUT) + <u32>(<f64>gapOf(bound) * fraction);
    tryCut(first, end, keys, keepsTiesTogether, bound, row, true);
    const fill = measure(first, end, CANDIDATE_TRIAL, mostRows, rowBytes, room);
    copyField(first, end, fill <= 1 ? CANDIDATE_CUT : CANDIDATE_HIGH, CANDIDATE_TRIAL);
    if (fill <= 1) {
      lowFill = fill;
      continue;
    }
    if (fill < highFill) {
      highFill = fill;
      continue;
    }
    // The bound is the last key that is left, so the round must stop before it, or be that key alone.
    tryCut(first, end, keys, keepsTiesTogether, bound, row, false);
    highFill = measure(first, end, CANDIDATE_TRIAL, mostRows, rowBytes, room);
    if (highFill <= 1) {
      copyField(first, end, CANDIDATE_CUT, highFill > 0 ? CANDIDATE_TRIAL : CANDIDATE_HIGH);
      break;
    }
    copyField(first, end, CANDIDATE_HIGH, CANDIDATE_TRIAL);
  }
  return false;
}

/** The run with more on disk whose loaded rows end earliest, and so runs dry next; -1 if all are read. */
export function neediestRun(table: usize, count: u32, keys: usize): i32 {
  let best = -1;
  let bestBatch: usize = 0;
  for (let run: u32 = 0; run < count; run++) {
    const unread = table + run * UNREAD_SIZE;
    if (load<f64>(unread, UNREAD_POSITION) >= load<f64>(unread, UNREAD_END)) continue;
    const batch = <usize>load<u32>(unread, UNREAD_LAST_BATCH);
    if (batch === 0) return run;
    const rows = load<u32>(batch, BATCH_ROWS);
    if (best >= 0 && !endsEarlier(keys, batch, rows, bestBatch, load<u32>(bestBatch, BATCH_ROWS))) continue;
    best = run;
    bestBatch = batch;
  }
  return best;
}

/** Adds to each sample's count the rows of a sorted slice that have its keys. */
export function countEqualRows(
  samples: usize,
  count: u32,
  keys: usize,
  batch: usize,
  start: u32,
  end: u32,
): void {
  for (let at = samples; at < samples + count * SAMPLE_SIZE; at += SAMPLE_SIZE) {
    const bound = field(at, SAMPLE_BATCH);
    const row = field(at, SAMPLE_ROW);
    if (endsEarlier(keys, batch, end, bound, row + 1)) continue;
    const first = searchRows(keys, batch, start, end, bound, row, false);
    const equal = searchRows(keys, batch, first, end, bound, row, true) - first;
    store<u32>(at, field(at, SAMPLE_COUNT) + equal, SAMPLE_COUNT);
  }
}
