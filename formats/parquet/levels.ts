// A data page's levels come before its values, but are needed alongside them.
import { LEVELS_ARE_BITS, LEVELS_SIZE } from "../../kernels/layout/assembly.ts";
import { RUNS_BIT_WIDTH, RUNS_READ, STEP_VALUES } from "../../kernels/layout/runs.ts";
import { bitWidth } from "./bit-width.ts";
import type { Cursor } from "./cursor.ts";
import { Encoding, encodingName, PageType } from "./enums.ts";
import { bytesLeft, requireBytes, skipBytes, takeLength } from "./page-body.ts";
import type { PageHeader } from "./page-header.ts";
import { checkUnpacked, repeats, startRuns, takeRuns } from "./runs.ts";
import type { Levels } from "./schema.ts";
import { extendSection, startSection, viewSection } from "./section.ts";

/** A flat column's bitmap has at most so many of a page's rows at a time. */
export const BITMAP_ROWS = 2 ** 20;
/** That of a run of one, with the longest header. */
const MOST_LEVEL_BYTES = 6;

function runsOf({ levelRuns }: Cursor, kind: keyof Levels): number {
  return levelRuns + (kind === "definition" ? LEVELS_SIZE : 0);
}

/** Where the cursor's row is in its bitmap. */
export function bitOfRow({ state }: Cursor): number {
  return state.pageRow % BITMAP_ROWS;
}

/** Moves past the length of one kind of levels, where they have one, and gives the bytes that they take. */
function takeLevelBytes(cursor: Cursor, page: PageHeader, kind: keyof Levels): number {
  const { encoding, bytes } = page.levels[kind];
  const highest = cursor.format.highest[kind];
  if (page.type === PageType.dataV2 || highest === 0) return bytes;
  if (encoding === Encoding.bitPacked) return Math.ceil((page.count * bitWidth(highest)) / 8);
  if (encoding !== Encoding.rle) throw cursor.damaged(`levels have the encoding ${encodingName(encoding)}`);
  return takeLength(cursor);
}

function unpackStep(cursor: Cursor, encoding: number, count: number): void {
  const { machine, state } = cursor;
  const { unpacked } = cursor.workspace;
  if (encoding === Encoding.bitPacked) {
    requireBytes(cursor, Math.ceil(count / 8));
    machine.kernels.unpackHighBitsFirst(unpacked, state.read, 0, 1, count);
    state.read += Math.ceil(count / 8);
  } else {
    for (let done = 0; done < count; ) done += takeRuns(cursor, count - done, unpacked + 4 * done);
    checkUnpacked(cursor, count, 2);
  }
}

function fillBitmap({ machine, state, workspace }: Cursor, unpack: (count: number) => void): void {
  const rows = Math.min(state.pageRows - state.pageRow, BITMAP_ROWS);
  for (let row = 0; row < rows; row += STEP_VALUES) {
    const count = Math.min(rows - row, STEP_VALUES);
    unpack(count);
    machine.kernels.packLevels(state.levels + row / 8, workspace.unpacked, count);
  }
  state.levelsEnd = state.pageRow + rows;
}

/** For a page with more rows than a bitmap, once the cursor is at the bitmap's end. */
export function refillBitmap(cursor: Cursor): void {
  fillBitmap(cursor, (count) => unpackLevels(cursor, "definition", count));
}

/** Those of a flat column are made into a bitmap. */
export function readValidity(cursor: Cursor, page: PageHeader, bitmap: number): void {
  const { state } = cursor;
  const { encoding } = page.levels.definition;
  skipBytes(cursor, page.levels.repetition.bytes);
  const levelBytes = takeLevelBytes(cursor, page, "definition");
  const bytesAfter = bytesLeft(cursor) - levelBytes;
  startRuns(cursor, 1);
  if (encoding === Encoding.bitPacked || !repeats(cursor, 1, page.count)) {
    state.levels = bitmap;
    if (page.count <= BITMAP_ROWS) fillBitmap(cursor, (count) => unpackStep(cursor, encoding, count));
    else {
      keepLevels(cursor, page, "definition", levelBytes);
      state.levelsEnd = 0;
    }
  }
  if (bytesLeft(cursor) < bytesAfter) throw cursor.damaged("a page has fewer levels than rows");
  skipBytes(cursor, bytesLeft(cursor) - bytesAfter);
}

function keepLevels(cursor: Cursor, page: PageHeader, kind: keyof Levels, bytes: number): void {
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
export function keepNestedLevels(cursor: Cursor, page: PageHeader): void {
  for (const kind of ["repetition", "definition"] as const)
    keepLevels(cursor, page, kind, takeLevelBytes(cursor, page, kind));
}

/** Unpacks the next of the levels that were kept, at most a step of them, into the scratch. */
export function unpackLevels(cursor: Cursor, kind: keyof Levels, count: number): void {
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
