import { DECODE_SLACK, RUNS_SIZE, STEP_VALUES } from "../../kernels/layout/runs.ts";
import type { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { FileBytes } from "../file-bytes.ts";

const UNPACKED_BYTES = 4 * STEP_VALUES + DECODE_SLACK;

export const BUFFER_KINDS = ["pages", "expansion", "queue"] as const;
export type BufferKind = (typeof BUFFER_KINDS)[number];

/** A job's scratch, and then each leaf's buffer of each kind, if it has one. */
export type CursorBuffers = readonly (Extent | undefined)[];

export function bufferIndex(leaf: number, kind: BufferKind): number {
  return 1 + leaf * BUFFER_KINDS.length + BUFFER_KINDS.indexOf(kind);
}

/** What a job's scratch takes besides compressed input and the shapes of nested columns. */
export const SCRATCH_BYTES = RUNS_SIZE + UNPACKED_BYTES;

/** A spill file of the job's own, for the long sections of compressed pages. */
export interface PageSpill {
  readonly size: () => number;
  readonly append: (bytes: Uint8Array) => void;
  readonly read: (to: Uint8Array, position: number) => void;
}

export interface GroupSetting {
  readonly file: FileBytes;
  readonly group: number;
  readonly buffers: CursorBuffers;
  readonly spill: PageSpill | undefined;
}

/** What the cursors of one job share. */
export class Workspace {
  readonly machine: Machine;
  readonly file: FileBytes;
  readonly group: number;
  readonly buffers: CursorBuffers;
  readonly spill: PageSpill | undefined;
  /** A copy of a cursor's place in its runs, for looking ahead. */
  readonly trialRuns: number;
  readonly unpacked: number;
  readonly input: Extent;

  constructor(machine: Machine, { file, group, buffers, spill }: GroupSetting, arena: Arena) {
    this.spill = spill;
    this.buffers = buffers;
    this.machine = machine;
    this.file = file;
    this.group = group;
    this.trialRuns = arena.take(RUNS_SIZE);
    this.unpacked = arena.take(UNPACKED_BYTES);
    this.input = arena.rest;
  }
}
