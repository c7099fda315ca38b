// Parquet's mix of repeated and bit-packed runs, which holds levels, dictionary indexes and booleans. A flat
// column's levels become a bitmap, a million rows at a time; a nested column's are kept for its queue.

import { bitmapBytes } from "../../columns/batch.ts";
import {
  LEVELS_ARE_BITS,
  LEVELS_SIZE,
  RUNS_BIT_WIDTH,
  RUNS_IS_PACKED,
  RUNS_LEFT,
  RUNS_READ,
  RUNS_SIZE,
  RUNS_VALUE,
  STEP_VALUES,
} from "../../kernels/layout/parquet.ts";
import type { ColumnCursor } from "./cursor.ts";
import { bitWidth, Encoding, encodingName, PageType } from "./metadata.ts";
import {
  bytesInWindow,
  bytesLeft,
  extendSection,
  requireBytes,
  skipBytes,
  startSection,
  takeLength,
  viewSection,
} from "./page-body.ts";
import type { PageHeader } from "./page-header.ts";
import type { Levels } from "./schema.ts";

export function startRuns({ machine, runs }: ColumnCursor, bitWidth: number): void {
  machine.kernels.fillBytes(runs, 0, RUNS_SIZE);
  machine.setU32(runs + RUNS_BIT_WIDTH, bitWidth);
}

/** Plain booleans are one packed run with no header. */
export function startBits(cursor: ColumnCursor, count: number): void {
  startRuns(cursor, 1);
  cursor.machine.setU32(cursor.runs + RUNS_IS_PACKED, 1);
  cursor.machine.setU32(cursor.runs + RUNS_LEFT, count);
}

/** Unpacks at least one value and at most `count` into the scratch, and stays where it is. */
export function peekRuns(cursor: ColumnCursor, count: number): number {
  const { machine, state } = cursor;
  const { trialRuns, unpacked: to } = cursor.workspace;
  for (;;) {
    machine.kernels.copyBytes(trialRuns, cursor.runs, RUNS_SIZE);
    const unpacked = machine.kernels.unpackRuns(
      trialRuns,
      state.read,
      state.filled,
      to,
      Math.min(count, STEP_VALUES),
    );
    if (unpacked > 0) return unpacked;
    requireBytes(cursor, bytesInWindow(cursor) + 1);
  }
}

/** A kernel counts the bits that it passes in 32 bits. */
const MOST_SKIPPED = 2 ** 24;

export function skipRuns(cursor: ColumnCursor, count: number): void {
  const { machine, runs, state } = cursor;
  for (let left = count; left > 0; ) {
    const step = Math.min(left, MOST_SKIPPED);
    const skipped = machine.kernels.pickRuns(runs, state.read, state.filled, 0, step, 0, 0, 0);
    state.read += machine.getU32(runs + RUNS_READ);
    if (skipped < step) requireBytes(cursor, bytesInWindow(cursor) + 1);
    left -= skipped;
  }
}

/** Whether the next `count` values are one run of `value`. */
function repeats(cursor: ColumnCursor, value: number, count: number): boolean {
  const { machine } = cursor;
  const { trialRuns } = cursor.workspace;
  const left = peekRuns(cursor, 1) + machine.getU32(trialRuns + RUNS_LEFT);
  const isRepeated = machine.getU32(trialRuns + RUNS_IS_PACKED) === 0;
  return isRepeated && machine.getU32(trialRuns + RUNS_VALUE) === value && left >= count;
}

export function outOfRange(cursor: ColumnCursor): Error {
  return cursor.damaged("a level or a dictionary index is out of range");
}

/** Refuses the `count` values just unpacked unless each is below `limit`. */
export function checkUnpacked(cursor: ColumnCursor, count: number, limit: number): void {
  if (!cursor.machine.kernels.indexesAreBelow(cursor.workspace.unpacked, count, limit))
    throw outOfRange(cursor);
}

// A data page's levels come before its values, but are needed alongside them.

/** A flat column's bitmap has at most so many of a page's rows at a time. */
export const BITMAP_ROWS = 2 ** 20;
/** That of a run of one, with the longest header. */
const MOST_LEVEL_BYTES = 6;

function runsOf({ levelRuns }: ColumnCursor, kind: keyof Levels): number {
  return levelRuns + (kind === "definition" ? LEVELS_SIZE : 0);
}

/** Where the cursor's row is in its bitmap. */
export function bitOfRow({ state }: ColumnCursor): number {
  return state.pageRow % BITMAP_ROWS;
}

/** Moves past the length of one kind of levels, where they have one, and gives the bytes that they take. */
function takeLevelBytes(cursor: ColumnCursor, page: PageHeader, kind: keyof Levels): number {
  const { encoding, bytes } = page.levels[kind];
  const highest = cursor.format.highest[kind];
  if (page.type === PageType.dataV2 || highest === 0) return bytes;
  if (encoding === Encoding.bitPacked) return Math.ceil((page.count * bitWidth(highest)) / 8);
  if (encoding !== Encoding.rle) throw cursor.damaged(`levels have the encoding ${encodingName(encoding)}`);
  return takeLength(cursor);
}

/** For levels that were kept, once the cursor is at the bitmap's end. */
export function refillBitmap(cursor: ColumnCursor): void {
  const { machine, state, workspace } = cursor;
  const rows = Math.min(state.pageRows - state.pageRow, BITMAP_ROWS);
  for (let row = 0; row < rows; row += STEP_VALUES) {
    const count = Math.min(rows - row, STEP_VALUES);
    unpackLevels(cursor, "definition", count);
    machine.kernels.packLevels(state.levels + row / 8, workspace.unpacked, count);
  }
  state.levelsEnd = state.pageRow + rows;
}

/** For runs of levels that all fit the bitmap, which need not be kept. */
function fillBitmap(cursor: ColumnCursor): void {
  const { machine, runs, state } = cursor;
  const { levels, pageRows } = state;
  machine.kernels.fillBytes(levels, 0xff, bitmapBytes(pageRows));
  for (let row = 0; row < pageRows; ) {
    row = machine.kernels.markNullRuns(runs, state.read, state.filled, levels, row, pageRows);
    if (row < 0) throw outOfRange(cursor);
    state.read += machine.getU32(runs + RUNS_READ);
    if (row < pageRows) requireBytes(cursor, bytesInWindow(cursor) + 1);
  }
}

/** Those of a flat column are made into a bitmap. */
export function readValidity(cursor: ColumnCursor, page: PageHeader, bitmap: number): void {
  const { state } = cursor;
  const isInRuns = page.levels.definition.encoding === Encoding.rle;
  skipBytes(cursor, page.levels.repetition.bytes);
  const levelBytes = takeLevelBytes(cursor, page, "definition");
  const bytesAfter = bytesLeft(cursor) - levelBytes;
  startRuns(cursor, 1);
  if (!isInRuns || !repeats(cursor, 1, page.count)) {
    state.levels = bitmap;
    if (isInRuns && page.count <= BITMAP_ROWS) fillBitmap(cursor);
    else {
      keepLevels(cursor, page, "definition", levelBytes);
      refillBitmap(cursor);
    }
  }
  if (bytesLeft(cursor) < bytesAfter) throw cursor.damaged("a page has fewer levels than rows");
  skipBytes(cursor, bytesLeft(cursor) - bytesAfter);
}

function keepLevels(cursor: ColumnCursor, page: PageHeader, kind: keyof Levels, bytes: number): void {
  const { machine, sections } = cursor;
  const runs = runsOf(cursor, kind);
  if (bytes > bytesLeft(cursor)) throw cursor.damaged("a page ends before its values do");
  sections[kind] = startSection(cursor, bytes);
  extendSection(cursor, sections[kind], bytes);
  machine.kernels.fillBytes(runs, 0, LEVELS_SIZE);
  machine.setU32(runs + RUNS_BIT_WIDTH, bitWidth(cursor.format.highest[kind]));
  machine.setU32(runs + LEVELS_ARE_BITS, Number(page.levels[kind].encoding === Encoding.bitPacked));
}

/** Those of a nested column's leaf stay as they are, until its queue unpacks them. */
export function keepNestedLevels(cursor: ColumnCursor, page: PageHeader): void {
  for (const kind of ["repetition", "definition"] as const)
    keepLevels(cursor, page, kind, takeLevelBytes(cursor, page, kind));
}

/** Unpacks the next of the levels that were kept, at most a step of them, into the scratch. */
export function unpackLevels(cursor: ColumnCursor, kind: keyof Levels, count: number): void {
  const { machine, format, workspace } = cursor;
  const section = cursor.sections[kind];
  const runs = runsOf(cursor, kind);
  const { address, size } = viewSection(cursor, section, MOST_LEVEL_BYTES * count);
  if (
    !machine.kernels.unpackLevels(
      runs,
      address,
      address + size,
      workspace.unpacked,
      count,
      format.highest[kind],
    )
  )
    throw cursor.damaged("a level is missing or out of range");
  section.next += machine.getU32(runs + RUNS_READ);
}
