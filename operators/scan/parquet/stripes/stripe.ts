import { batchBytesFor } from "../../../../columns/batch-size.ts";
import { type Storage, storagesOf } from "../../../../columns/storage.ts";
import { blockSize, total } from "../../../../memory/sizes.ts";
import { windowBytesFor, workspaceBytesFor } from "../../../../spill/spill-sizes.ts";
import type { Sizing } from "../../../operator.ts";
import { queueBytes } from "../../../queue.ts";
import { shaperOf } from "../batch-shaper.ts";
import type { CursorSizes } from "../cursor-sizes.ts";
import { narrowPlan, placesOf } from "../narrow-plan.ts";
import type { ScanPlan } from "../plan.ts";
import { readerBytes } from "../reader.ts";

/** A piece has room for strings this many times as long as expected, and some bytes more for each column. */
const STRING_HEADROOM = 2;
const SPARE_BYTES = 64;

/** Neighbouring columns that are read together. */
export interface Stripe {
  readonly plan: ScanPlan;
  /** They keep what one row group shows for the next. */
  readonly sizes: CursorSizes;
}

/** A stripe is spilled in pieces, and one piece of each stripe is in memory while they are zipped. */
export interface PieceSizes {
  readonly storages: readonly Storage[];
  /** A power of two, and the same for all stripes. */
  readonly rows: number;
  /** No piece is larger, unless it is one row. */
  readonly bytes: number;
  readonly windowBytes: number;
  readonly workspaceBytes: number;
}

/** Each takes at most `cursorBytes`, unless it is one column, and none has all of several columns. */
export function cutStripes(plan: ScanPlan, sizes: CursorSizes, cursorBytes: number): Stripe[] {
  const places = placesOf(plan);
  const most = Math.min(cursorBytes, sizes.leafBytes - 1);
  const cuts: number[][] = [];
  let room = 0;
  for (const [column, { leaves }] of places.entries()) {
    const bytes = sizes.part(...leaves).leafBytes;
    if (bytes > room) {
      cuts.push([]);
      room = most;
    }
    cuts[cuts.length - 1].push(column);
    room -= bytes;
  }
  return cuts.map((columns) => ({
    plan: narrowPlan(plan, columns, places),
    sizes: sizes.part(places[columns[0]].leaves[0], places[columns[columns.length - 1]].leaves[1]),
  }));
}

export function pieceRowsOf(whole: ScanPlan, batchBytes: number): number {
  return 2 ** Math.floor(Math.log2(shaperOf(whole, batchBytes).usualRows));
}

export function pieceSizesOf({ plan }: Stripe, rows: number, batchBytes: number): PieceSizes {
  const storages = storagesOf(plan.schema);
  const strings = total(plan.stringLengths, (length) => STRING_HEADROOM * length * rows + SPARE_BYTES);
  const bytes = batchBytesFor(storages, rows, Math.min(Math.ceil(strings), batchBytes));
  const windowBytes = windowBytesFor(storages, bytes);
  return { storages, rows, bytes, windowBytes, workspaceBytes: workspaceBytesFor(storages, windowBytes) };
}

export function stripeReadingBytes({ plan, sizes }: Stripe, sizing: Sizing): number {
  return readerBytes(plan, sizes, sizing.batchBytes) + queueBytes(sizing);
}

/** One stripe's cursors and the windows of all stripes take turns in the same memory. */
export function stripedMinimumBytes(whole: ScanPlan, stripes: readonly Stripe[], sizing: Sizing): number {
  const { batchBytes } = sizing;
  const rows = pieceRowsOf(whole, batchBytes);
  const pieces = stripes.map((stripe) => pieceSizesOf(stripe, rows, batchBytes));
  const cursors = Math.max(...stripes.map((stripe) => stripeReadingBytes(stripe, sizing)));
  const windows = total(pieces, ({ windowBytes }) => windowBytes);
  const workspace = Math.max(...pieces.map(({ workspaceBytes }) => workspaceBytes));
  const batch = Math.max(batchBytes, shaperOf(whole, batchBytes).usualBytes);
  return Math.max(cursors, windows + blockSize(batch)) + workspace;
}
