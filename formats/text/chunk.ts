// A chunk is some whole rows of text in the pool: what a parser of any text format is given, and what it gives back.

import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";

/** Text that has been read. */
export interface Filled {
  readonly length: number;
  /** What comes after it: more, nothing, more that has not arrived yet, or a failure. */
  readonly next: "more" | "end" | "late" | "failure";
}

/** What a job that parses text is given. */
export interface TextChunk {
  /** Names the input in errors. */
  readonly label: string;
  /** Whole rows of valid UTF-8. The last of an input may lack its line end. `TEXT_SLACK` bytes after it are the job's. */
  readonly text: Extent;
  /** The number of its first line, from 1. */
  readonly line: number;
  readonly scratch: Extent;
  /** For one batch. */
  readonly output: Extent;
  /** No row after this many may be looked at. */
  readonly maxRows: number;
}

/** One that a scan has cut. */
export interface ScannedChunk extends TextChunk {
  /** Of its first byte in the input's text. */
  readonly position: number;
  /** Whether it begins the input's rows, and whether it ends them. */
  readonly isFirst: boolean;
  readonly isLast: boolean;
}

export type ChunkPlace = Pick<ScannedChunk, "label" | "text" | "line" | "position">;

export const TEXT_SLACK = 64;

export interface ParsedChunk {
  readonly rows: number;
  /** How much of the text was used, up to the end of a row. The rest is parsed next. */
  readonly bytes: number;
  /** With no rows: the size of the output that the next row needs. */
  readonly neededBytes?: number;
  /** What is wrong with the next row. */
  readonly fault?: unknown;
  /** The chunk does not fit the inferred columns, and the input can be read again. It has no rows then. */
  readonly isContradicted?: boolean;
}

export const LINE_FEED = 10;
export const RETURN = 13;

export function isLineEnd(byte: number): boolean {
  return byte === LINE_FEED || byte === RETURN;
}

export function lineAt(
  machine: Machine,
  { text, line }: Pick<TextChunk, "text" | "line">,
  address: number,
): number {
  return line + machine.kernels.countLineEnds(text.address, address - text.address);
}
