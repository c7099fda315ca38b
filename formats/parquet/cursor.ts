// A reader's place in one column chunk, and the buffers that it works in. A footer does not give the sizes of pages,
// so a cursor that finds a buffer too small throws `Interrupted` with the size that it needs.

import type { ValueRange } from "../../columns/conversions.ts";
import { MAX_VALUE_BYTES, type Storage } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { STREAM_SLACK } from "../../kernels/layout/codecs.ts";
import { DECODE_SLACK, LEVELS_SIZE, RUNS_SIZE, STEP_VALUES } from "../../kernels/layout/parquet.ts";
import type { Outlook } from "../../memory/claim.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { FileBytes } from "../file-bytes.ts";
import type { Chunk } from "./chunk.ts";
import type { ValueLayout } from "./leaf-types.ts";
import { damaged, unreadable } from "./metadata.ts";
import type { Levels } from "./schema.ts";

/** What a job must know of a leaf. */
export interface LeafFormat extends ValueLayout {
  readonly name: string;
  readonly storage: Storage;
  readonly highest: Levels;
  readonly isNested: boolean;
  /** A flat column that may have nulls. */
  readonly isOptional: boolean;
  readonly isText: boolean;
  readonly range: ValueRange | undefined;
}

export interface LeafChunk {
  readonly format: LeafFormat;
  readonly chunk: Chunk;
  /** For a column that travels as codes: the code of each entry in the chunk's dictionary. */
  readonly codes: Uint16Array | undefined;
}

/** The size that one of a task's buffers must have for the job to go on. */
export interface Shortage {
  readonly buffer: number;
  readonly bytes: number;
  readonly outlook?: Outlook | undefined;
}

/** Why a job cannot go on until the scan has made a change. */
export interface Interruption {
  readonly shortage?: Shortage;
  /** One for which a spill file will do as well. */
  readonly largePage?: Shortage;
  /** A leaf with an INT96 timestamp that its unit cannot hold. */
  readonly int96Misfit?: LeafFormat;
}

/** Unwinds a job. Its cursors cannot be resumed afterwards. */
export class Interrupted extends Error {
  readonly interruption: Interruption;

  constructor(interruption: Interruption) {
    super("A Parquet job cannot go on as it was planned.");
    this.interruption = interruption;
  }
}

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
export class CursorWorkspace {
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

/** Enough for the longest value to be decoded, with its page. */
export const MAX_BUFFER_BYTES = 3 * MAX_VALUE_BYTES;

// The rows of a repeated leaf's pages and chunks are its slots: see kernels/layout/parquet.ts.
const START = {
  /** Where in the file the next page's header is. */
  nextPage: 0,
  /** The chunk's rows in the pages that have been reached. */
  rowsReached: 0,
  pageRows: 0,
  pageRow: 0,
  /** 1 if the page holds indexes into the dictionary, 0 if it holds plain values. */
  isIndexed: 0,
  /** The page's encoding, if its values are expanded to plain ones; else 0. */
  expandedFrom: 0,
  /** The address of a bitmap of the page's rows that are not null, or 0 if that is all of them. */
  levels: 0,
  /** The page's row at which that bitmap ends. */
  levelsEnd: 0,
  dictionaryEntries: 0,
  dictionaryBytes: 0,

  // The page's body, of which a window is held uncompressed.
  codec: 0,
  bodyBytes: 0,
  /** The part of the body that is still in the file, and its size once uncompressed. */
  input: 0,
  inputEnd: 0,
  pendingBytes: 0,
  /** Addresses: the window's start, its next byte, and the end of what it holds. */
  window: 0,
  read: 0,
  filled: 0,
  /** From where the body lies unbroken up to `filled`. What is before the window is pinned, and never moves. */
  history: 0,
  /** Where the window first started, and a streamed page's decoder has its state. */
  decoder: 0,
};

const EXPANDED_START = {
  /** Addresses in the window of plain values. */
  read: 0,
  filled: 0,
  /** How far it is through the page's split values, or through the lengths that are unpacked. */
  next: 0,
  count: 0,
};

/** A part of a page that is read alongside what follows it: see `startSection`. */
export interface Section {
  readonly place: "window" | "file" | "spill";
  /** Addresses, or positions in a file. */
  next: number;
  end: number;
}

type SectionKind = "repetition" | "definition" | "prefixes" | "suffixes" | "streams";

const NONE: Section = { place: "window", next: 0, end: 0 };

/** What a leaf's buffer for pages takes besides its dictionary, levels and window. */
export const CURSOR_BYTES = RUNS_SIZE + 2 * LEVELS_SIZE + STREAM_SLACK;

/** A place in a column chunk. Its buffer for pages holds what kernels keep, then the dictionary, the page's levels, and the window. */
export class ColumnCursor {
  readonly machine: Machine;
  readonly workspace: CursorWorkspace;
  readonly format: LeafFormat;
  readonly chunk: Chunk;
  readonly codes: Uint16Array | undefined;
  readonly state = { ...START };
  readonly expanded = { ...EXPANDED_START };
  readonly sections: Record<SectionKind, Section> = {
    repetition: NONE,
    definition: NONE,
    prefixes: NONE,
    suffixes: NONE,
    streams: NONE,
  };
  readonly runs: number;
  /** Its place in the runs of the section of repetition levels, and then in those of definition levels. */
  readonly levelRuns: number;
  readonly dictionary: number;
  readonly windowEnd: number;
  readonly #leaf: number;

  constructor(workspace: CursorWorkspace, leaf: number, { format, chunk, codes }: LeafChunk) {
    this.machine = workspace.machine;
    this.workspace = workspace;
    this.#leaf = leaf;
    this.format = format;
    this.chunk = chunk;
    this.codes = codes;
    const buffer = this.require("pages", CURSOR_BYTES);
    const arena = new Arena(buffer);
    this.runs = arena.take(RUNS_SIZE);
    this.levelRuns = arena.take(2 * LEVELS_SIZE);
    this.dictionary = arena.next;
    this.windowEnd = buffer.address + buffer.size - STREAM_SLACK;
  }

  /** One of the leaf's buffers, which must have at least `bytes`. */
  require(kind: BufferKind, bytes: number): Extent {
    const buffer = this.workspace.buffers[bufferIndex(this.#leaf, kind)];
    if (buffer === undefined || buffer.size < bytes) throw this.shortage(kind, bytes);
    return buffer;
  }

  shortage(kind: BufferKind | "scratch", bytes: number, outlook?: Outlook): Error {
    if (bytes > MAX_BUFFER_BYTES) return this.tooLarge();
    return new Interrupted({
      shortage: { buffer: kind === "scratch" ? 0 : bufferIndex(this.#leaf, kind), bytes, outlook },
    });
  }

  /** Asks for a buffer in which the window, starting where it does, can be `bytes` long. */
  outgrown(bytes: number, outlook: Outlook): Error {
    return this.shortage("pages", CURSOR_BYTES + this.state.window - this.dictionary + bytes, outlook);
  }

  /** Asks for a buffer that holds the page whole, or else for a spill file. */
  largePage(): Error {
    const { decoder, bodyBytes } = this.state;
    const bytes = CURSOR_BYTES + decoder - this.dictionary + bodyBytes;
    return new Interrupted({ largePage: { buffer: bufferIndex(this.#leaf, "pages"), bytes } });
  }

  tooLarge(): SpillwayError {
    const limit = formatBytes(MAX_VALUE_BYTES);
    return this.unreadable(
      `a value or page is over the limit of ${limit}. Leave the column out with select()`,
    );
  }

  unreadable(problem: string): SpillwayError {
    return unreadable(this.workspace.file.path, `${this.#place}, ${problem}`);
  }

  damaged(problem: string): SpillwayError {
    return damaged(this.workspace.file.path, `${this.#place}, ${problem}`);
  }

  get #place(): string {
    return `in column "${this.format.name}" of row group ${this.workspace.group}`;
  }
}
