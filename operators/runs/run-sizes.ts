// The sizes of the chunks, windows and rounds of an operator on runs. They follow from the query's batch size and the
// widest row so far.

import { batchBytesFor, dictionaryBatchBytes, headerBytes, maxBatchRows } from "../../columns/batch.ts";
import { keyListBytes } from "../../columns/keys.ts";
import { sliceTableBytes } from "../../columns/selection.ts";
import { type Schema, type Storage, storagesOf, withoutCodes } from "../../columns/types.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import { CANDIDATE_SIZE, UNREAD_SIZE } from "../../kernels/layout/operators.ts";
import { blockSize, clamp, KiB, total } from "../../memory/sizes.ts";
import { windowBytesFor, workspaceBytesFor } from "../../spill/spill-format.ts";
import type { Sizing } from "../operator.ts";
import { cutoffBytes } from "./cutoff.ts";
import type { RunPlan } from "./runs.ts";

/** Smaller windows let more runs merge in one pass; larger ones cost less for each row. */
const WINDOWS_PER_BATCH = { least: 8, most: 12, bytesEach: 32 * KiB };
/** Two to merge, and one to read ahead. */
const LEAST_WINDOWS = 3;
/** A window holds at least this many rows besides their strings, however many columns there are. */
const LEAST_WINDOW_ROWS = 8;
/** A longer group key needs memory beyond the minimum. */
const USUAL_KEY_BYTES = 256;
/** Smaller batches are a sign that memory is too short for a table of strings. */
const LEAST_STRING_TABLE_BYTES = 128 * KiB;
const SLICE_LIMITS = { least: 16, most: 2048, batchBytesEach: 384 };

/** Two, so that a round need not stop where a batch of a run in memory ends. */
export const WINDOWS_PER_MEMORY_RUN = 2;

export function cutTableBytes(windows: number): number {
  return windows * CANDIDATE_SIZE;
}

/** Whichever runs a pass takes, it may have this many slices for each, besides those read ahead. */
export const SLICES_PER_RUN = WINDOWS_PER_MEMORY_RUN + 1;

export const PASS_SINK_BYTES = blockSize(0);

/** How large each thing is that an operator on runs keeps in memory. */
export class RunSizes {
  readonly inputStorages: readonly Storage[];
  readonly runStorages: readonly Storage[];
  readonly outputStorages: readonly Storage[];
  /** The most that a row grows when its codes become strings. */
  readonly decodedBytes: number;
  /** The most slices in a chunk or a round. */
  readonly maxSlices: number;
  /** The most that the strings of one row can take, going by the input so far. */
  widestStrings = 0;
  /** For each column of the input so far. */
  readonly longestValues: number[];

  readonly #inputSchema: Schema;
  readonly #plan: RunPlan;
  readonly #sizing: Sizing;

  constructor(inputSchema: Schema, plan: RunPlan, sizing: Sizing) {
    this.#inputSchema = inputSchema;
    this.#plan = plan;
    this.#sizing = sizing;
    this.inputStorages = storagesOf(inputSchema);
    this.longestValues = inputSchema.map(() => 0);
    this.runStorages = storagesOf(plan.runSchema);
    this.outputStorages = storagesOf(withoutCodes(plan.outputSchema));
    this.decodedBytes = total(plan.outputSchema, ({ dictionary }) => dictionary?.longestEntry ?? 0);
    const { least, most, batchBytesEach } = SLICE_LIMITS;
    this.maxSlices = clamp(Math.floor(sizing.batchBytes / batchBytesEach), least, most);
  }

  /** Takes note of the longest values in some more of the input. */
  widen(lengths: readonly number[]): void {
    for (const [column, length] of lengths.entries())
      this.longestValues[column] = Math.max(this.longestValues[column], length);
    this.widestStrings = total(this.#plan.copiedColumns, (column) => this.longestValues[column]);
  }

  /** What these would be after `widen`. */
  widenedTo(lengths: readonly number[]): RunSizes {
    const sizes = new RunSizes(this.#inputSchema, this.#plan, this.#sizing);
    sizes.widen(this.longestValues);
    sizes.widen(lengths);
    return sizes;
  }

  /** Of a run in memory, or of the output. */
  get batchBytes(): number {
    const outputRow = batchBytesFor(this.outputStorages, 1, this.widestStrings + this.decodedBytes);
    return Math.max(
      this.#sizing.batchBytes,
      batchBytesFor(this.runStorages, 1, this.widestStrings),
      outputRow,
    );
  }

  /** What a batch of a spilled run is read into. */
  get windowBytes(): number {
    const least = batchBytesFor(this.runStorages, LEAST_WINDOW_ROWS, this.widestStrings);
    const { batchBytes } = this.#sizing;
    const usual = clamp(
      WINDOWS_PER_BATCH.bytesEach,
      batchBytes / WINDOWS_PER_BATCH.most,
      batchBytes / WINDOWS_PER_BATCH.least,
    );
    return windowBytesFor(this.runStorages, Math.max(usual, least));
  }

  get workspaceBytes(): number {
    return workspaceBytesFor(this.runStorages, this.windowBytes);
  }

  /** For the long strings that its spills would otherwise repeat. */
  get stringTableBytes(): number {
    const { batchBytes } = this.#sizing;
    return this.runStorages.includes(BYTES) && batchBytes >= LEAST_STRING_TABLE_BYTES ? batchBytes : 0;
  }

  /** For the group keys of one row, under a quota. */
  get groupBytes(): number {
    const keys = this.#plan.quota?.groupKeys ?? [];
    const strings = total(keys, ({ column }) => Math.max(this.longestValues[column], USUAL_KEY_BYTES));
    const storages = keys.map(({ storage }) => storage);
    return headerBytes(this.runStorages.length) + batchBytesFor(storages, 1, strings);
  }

  /** The most runs that one merge can take, whatever the memory. */
  get mostRunsPerMerge(): number {
    return Math.floor(this.maxSlices / (SLICES_PER_RUN + 1));
  }

  get cutTableBytes(): number {
    return blockSize(cutTableBytes(this.maxSlices));
  }

  get unreadTableBytes(): number {
    return blockSize(this.mostRunsPerMerge * UNREAD_SIZE);
  }

  scratchBytes(rows: number): number {
    return sliceTableBytes(this.maxSlices) + this.#plan.jobs.scratchBytes(this.#plan.spec, rows);
  }

  roundRows(roundBytes: number): number {
    return maxBatchRows(this.outputStorages, Math.min(roundBytes, this.#sizing.batchBytes));
  }

  /** A round's batch and scratch. One key's rows, one from each slice, may be more than its usual number. */
  mergeTaskBytes(roundBytes: number): number {
    const rows = Math.max(this.roundRows(roundBytes), this.maxSlices);
    return blockSize(roundBytes) + blockSize(this.scratchBytes(rows));
  }

  /** A merge's tables, and what its first task works in before the target's parts. */
  mergeBytes(roundBytes: number): number {
    return this.unreadTableBytes + this.cutTableBytes + this.mergeTaskBytes(roundBytes);
  }

  /** The largest rounds with which a merge into a longer run fits, or else the smallest. */
  roundBytesWithin(bytes: number): number {
    let roundBytes = this.batchBytes;
    while (roundBytes > this.windowBytes && this.mergeBytes(roundBytes) + PASS_SINK_BYTES > bytes)
      roundBytes = Math.max(Math.floor(roundBytes / 2), this.windowBytes);
    return roundBytes;
  }

  get leastWindowsBytes(): number {
    return LEAST_WINDOWS * this.windowBytes;
  }

  /** Enough to merge the runs two at a time. */
  get sourceBytes(): number {
    return this.mergeBytes(this.batchBytes) + this.leastWindowsBytes;
  }

  /** What a task of the input works in: a cutoff, and the scratch for one batch, in which runs can also merge. */
  get taskBytes(): number {
    const { keys, quota } = this.#plan;
    const { batchBytes } = this.#sizing;
    const forCutoff = quota?.groupKeys.length === 0 ? cutoffBytes(this.inputStorages, keys, batchBytes) : 0;
    const forChunk = blockSize(this.scratchBytes(maxBatchRows(this.inputStorages, batchBytes)));
    const forPass = this.mergeBytes(this.roundBytesWithin(0)) + PASS_SINK_BYTES + this.leastWindowsBytes;
    return forCutoff + Math.max(forChunk, forPass);
  }

  /** What it holds throughout, which is enough to spill. */
  get minimumBytes(): number {
    const { quota } = this.#plan;
    const blocks = [
      ...(quota ? [keyListBytes(quota.groupKeys.length), this.groupBytes] : []),
      keyListBytes(this.#plan.keys.length),
      ...this.#plan.outputSchema.flatMap(({ dictionary }) =>
        dictionary ? dictionaryBatchBytes(dictionary) : [],
      ),
      this.workspaceBytes,
    ];
    return total(blocks, blockSize) + this.stringTableBytes;
  }
}
