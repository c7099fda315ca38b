import { SpillwayError } from "../../errors/spillway-error.ts";
import { unreadableFile } from "../../errors/unreadable-file.ts";
import type { FileVersion } from "../file-version.ts";
import { type FileName, readVersion } from "../held-file.ts";
import { readInto } from "../read-into.ts";

/** A lone file, which the calling thread checks, or one of many, which is checked with each read: see held-file.ts. */
export type ParquetFile =
  { readonly path: string; readonly descriptor: number } | (FileName & { readonly version: FileVersion });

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
export function readAt(file: ParquetFile, to: Uint8Array, position: number): void {
  const { path } = file;
  const read = (descriptor: number): void => {
    if (readInto(descriptor, position, to, (cause) => unreadableFile(path, cause)) < to.length)
      throw unreadable(path, "it became shorter while the query ran. Run the query again");
  };
  if ("version" in file) readVersion(file, file.version, read);
  else read(file.descriptor);
}
