// A data page's levels come before its values, but are needed alongside them.
import { LEVELS_ARE_BITS, LEVELS_END, LEVELS_NEXT, LEVELS_SIZE } from "../../kernels/layout/assembly.ts";
import { RUNS_BIT_WIDTH, STEP_VALUES } from "../../kernels/layout/runs.ts";
import { bitWidth } from "./bit-width.ts";
import type { Cursor } from "./cursor.ts";
import { Encoding, encodingName, PageType } from "./enums.ts";
import { bytesLeft, pinBytes, requireBytes, skipBytes, takeLength } from "./page-body.ts";
import type { PageHeader } from "./page-header.ts";
import { checkUnpacked, repeats, startRuns, takeRuns } from "./runs.ts";
import type { Levels } from "./schema.ts";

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

/** Those of a flat column are made into a bitmap. */
export function readValidity(cursor: Cursor, page: PageHeader, bitmap: number): void {
  const { machine, state } = cursor;
  const { encoding } = page.levels.definition;
  skipBytes(cursor, page.levels.repetition.bytes);
  const levelBytes = takeLevelBytes(cursor, page, "definition");
  const bytesAfter = bytesLeft(cursor) - levelBytes;
  startRuns(cursor, 1);
  if (encoding === Encoding.bitPacked || !repeats(cursor, 1, page.count)) {
    for (let row = 0; row < page.count; row += STEP_VALUES) {
      const count = Math.min(page.count - row, STEP_VALUES);
      unpackStep(cursor, encoding, count);
      machine.kernels.packLevels(bitmap + row / 8, cursor.workspace.unpacked, count);
    }
    state.levels = bitmap;
  }
  if (bytesLeft(cursor) < bytesAfter) throw cursor.damaged("a page has fewer levels than rows");
  skipBytes(cursor, bytesLeft(cursor) - bytesAfter);
}

/** Those of a nested column's leaf stay in the window as they are, until its queue unpacks them. */
export function pinLevels(cursor: Cursor, page: PageHeader): void {
  const { machine, format } = cursor;
  for (const [index, kind] of (["repetition", "definition"] as const).entries()) {
    const levels = cursor.pinnedLevels + index * LEVELS_SIZE;
    const bytes = takeLevelBytes(cursor, page, kind);
    const start = pinBytes(cursor, bytes);
    machine.kernels.fillBytes(levels, 0, LEVELS_SIZE);
    machine.setU32(levels + RUNS_BIT_WIDTH, bitWidth(format.highest[kind]));
    machine.setU32(levels + LEVELS_NEXT, start);
    machine.setU32(levels + LEVELS_END, start + bytes);
    machine.setU32(levels + LEVELS_ARE_BITS, Number(page.levels[kind].encoding === Encoding.bitPacked));
  }
}
