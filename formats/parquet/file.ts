import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { readInto } from "../read-into.ts";

export interface ParquetFile {
  readonly path: string;
  readonly descriptor: number;
}

export function unreadable(path: string, problem: string, cause?: unknown): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: ${problem}.`,
    cause ? { cause } : undefined,
  );
}

export function damaged(path: string, problem: string): SpillwayError {
  return unreadable(path, `${problem}. The file is damaged: write or fetch it again`);
}

/** Fills `to` from `position` on. */
export function readAt({ path, descriptor }: ParquetFile, to: Uint8Array, position: number): void {
  const length = readInto(descriptor, position, to, (cause) => unreadable(path, messageOf(cause), cause));
  if (length < to.length)
    throw unreadable(path, "it became shorter while the query ran. Run the query again");
}
