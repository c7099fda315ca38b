import { SpillwayError } from "../../errors/spillway-error.ts";

/** Bytes that do not decode. Whoever reads the text before them knows their line. */
export class UndecodableText extends Error {}

/** @param problem whole sentences, the first without its capital */
export function errorAtLine(label: string, line: number, problem: string): SpillwayError {
  return new SpillwayError("INVALID_INPUT", `Cannot read ${label}, line ${line}: ${problem}`);
}

/** A row that is ragged, malformed, or does not fit `schema`. */
export interface BadRow {
  readonly file: string;
  /** Where it begins, from 1. */
  readonly line: number;
  /** Without its line end. That of a very long row is cut short. */
  readonly text: string;
  readonly reason: string;
}

export type OnBadRow = "error" | "skip" | ((row: BadRow) => unknown);

export const SKIP_REMEDY = 'To leave such rows out, pass { onBadRow: "skip" }.';
