// Parquet's mix of repeated and bit-packed runs, which holds levels, dictionary indexes and booleans.
import {
  RUNS_BIT_WIDTH,
  RUNS_IS_PACKED,
  RUNS_LEFT,
  RUNS_READ,
  RUNS_SIZE,
  RUNS_VALUE,
  STEP_VALUES,
} from "../../kernels/layout/runs.ts";
import type { Cursor } from "./cursor.ts";
import { bytesInWindow, requireBytes } from "./page-body.ts";

export function startRuns({ machine, runs }: Cursor, bitWidth: number): void {
  machine.kernels.fillBytes(runs, 0, RUNS_SIZE);
  machine.setU32(runs + RUNS_BIT_WIDTH, bitWidth);
}

/** Plain booleans are one packed run with no header. */
export function startBits(cursor: Cursor, count: number): void {
  startRuns(cursor, 1);
  cursor.machine.setU32(cursor.runs + RUNS_IS_PACKED, 1);
  cursor.machine.setU32(cursor.runs + RUNS_LEFT, count);
}

/** Unpacks at least one value and at most `count` to `to`, and stays where it is. */
export function peekRuns(cursor: Cursor, count: number, to = cursor.workspace.unpacked): number {
  const { machine, state } = cursor;
  const { trialRuns } = cursor.workspace;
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

/** The same, but it moves past them. */
export function takeRuns(cursor: Cursor, count: number, to = cursor.workspace.unpacked): number {
  const { machine, runs } = cursor;
  const unpacked = peekRuns(cursor, count, to);
  machine.kernels.copyBytes(runs, cursor.workspace.trialRuns, RUNS_SIZE);
  cursor.state.read += machine.getU32(runs + RUNS_READ);
  return unpacked;
}

export function skipRuns(cursor: Cursor, count: number): void {
  for (let left = count; left > 0; ) left -= takeRuns(cursor, left);
}

/** Whether the next `count` values are one run of `value`. */
export function repeats(cursor: Cursor, value: number, count: number): boolean {
  const { machine } = cursor;
  const { trialRuns } = cursor.workspace;
  const left = peekRuns(cursor, 1) + machine.getU32(trialRuns + RUNS_LEFT);
  const isRepeated = machine.getU32(trialRuns + RUNS_IS_PACKED) === 0;
  return isRepeated && machine.getU32(trialRuns + RUNS_VALUE) === value && left >= count;
}

export function outOfRange(cursor: Cursor): Error {
  return cursor.damaged("a level or a dictionary index is out of range");
}

/** Refuses the `count` values just unpacked unless each is below `limit`. */
export function checkUnpacked(cursor: Cursor, count: number, limit: number): void {
  if (!cursor.machine.kernels.indexesAreBelow(cursor.workspace.unpacked, count, limit))
    throw outOfRange(cursor);
}
