// A page's values, be they plain or indexes into the dictionary. Nulls have none.

import { offsetAt } from "../../columns/batch.ts";
import type { Picks } from "../../columns/selection.ts";
import { widthOf } from "../../columns/storage.ts";
import { AS_IS } from "../../kernels/layout/parquet-conversions.ts";
import { RUNS_READ } from "../../kernels/layout/runs.ts";
import type { Cursor } from "./cursor.ts";
import { dictionaryValues } from "./dictionary-page.ts";
import { bytesInWindow, requireBytes } from "./page-body.ts";
import {
  nextPlainLength,
  passPlainStrings,
  peekPlainStrings,
  pickPlainValues,
  type StringSink,
  skipPlainValues,
  takePlainValues,
} from "./plain.ts";
import { checkUnpacked, outOfRange, peekRuns, skipRuns } from "./runs.ts";

function takeIndexedValues(cursor: Cursor, to: number, count: number, row = 0, picks?: Picks): number {
  const { machine, dictionary, format, runs, workspace, state } = cursor;
  // biome-ignore format: where the indexes are, what they point into, where the values go, and which
  const taken = machine.kernels.lookUpRuns(
    runs, state.read, state.filled, workspace.unpacked,
    dictionary, state.dictionaryEntries, widthOf(format.storage),
    to, count,
    row, picks?.refs ?? 0, picks?.count ?? 0,
  );
  if (taken < 0) throw outOfRange(cursor);
  state.read += machine.getU32(runs + RUNS_READ);
  if (taken < count) requireBytes(cursor, bytesInWindow(cursor) + 1);
  return taken;
}

/** Reads `count` values of fixed width. */
export function takeValues(cursor: Cursor, to: number, count: number): void {
  const width = widthOf(cursor.format.storage);
  const take = cursor.state.isIndexed ? takeIndexedValues : takePlainValues;
  for (let done = 0; done < count; ) done += take(cursor, to + done * width, count - done);
}

/** Whether the page's values can be read one here and one there. */
export function canPickValues({ state, format }: Cursor): boolean {
  return state.isIndexed !== 0 || format.conversion === AS_IS;
}

/** Moves past some of `count` values, the first of which is that of `row`, and says how many. Writes those picked. */
export function pickValues(cursor: Cursor, to: number, count: number, row: number, picks: Picks): number {
  return (cursor.state.isIndexed ? takeIndexedValues : pickPlainValues)(cursor, to, count, row, picks);
}

export function skipValues(cursor: Cursor, count: number): void {
  if (cursor.state.isIndexed) skipRuns(cursor, count);
  else skipPlainValues(cursor, count);
}

/** Appends up to `count` strings, and stays where it is. Gives 0 only if the first does not fit. */
export function peekStrings(cursor: Cursor, sink: StringSink, count: number): number {
  const { machine, dictionary, workspace, state } = cursor;
  if (!state.isIndexed) return peekPlainStrings(cursor, sink, count);
  const unpacked = peekRuns(cursor, count);
  checkUnpacked(cursor, unpacked, state.dictionaryEntries);
  return machine.kernels.appendDictionaryStrings(
    sink.offsets,
    sink.values,
    sink.room,
    dictionary,
    dictionaryValues(cursor),
    workspace.unpacked,
    unpacked,
  );
}

/** Moves past `count` strings that were peeked at, and are `bytes` long in all. */
export function passStrings(cursor: Cursor, count: number, bytes: number): void {
  if (cursor.state.isIndexed) skipRuns(cursor, count);
  else passPlainStrings(cursor, count, bytes);
}

export function nextStringLength(cursor: Cursor): number {
  const { machine, dictionary, state } = cursor;
  if (!state.isIndexed) return nextPlainLength(cursor);
  checkUnpacked(cursor, peekRuns(cursor, 1), state.dictionaryEntries);
  const index = machine.getU32(cursor.workspace.unpacked);
  return offsetAt(machine, dictionary, index + 1) - offsetAt(machine, dictionary, index);
}
