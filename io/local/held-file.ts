// A thread that reads one of many files opens that itself, unless the query keeps it open, and closes it before it turns to
// anything else. So descriptors grow with threads alone, and a task that is never resumed leaves none behind.

import { closeSync, fstatSync, openSync, statSync } from "node:fs";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { unreadableFile } from "../../errors/unreadable-file.ts";
import { changedWhileRead } from "../store.ts";
import type { FileVersion } from "./file-version.ts";
import { OPEN_FLAGS, startIfHeld, versionOf } from "./file-version.ts";

/** The descriptor is set if the query keeps it open: see kept-files.ts. */
export interface FileName {
  readonly path: string;
  readonly descriptor?: number | undefined;
}

let held: { readonly name: FileName; readonly descriptor: number; checkedAt?: bigint } | undefined;

function close(): void {
  const last = held;
  held = undefined;
  try {
    if (last && last.name.descriptor === undefined) closeSync(last.descriptor);
  } catch {
    // What was read is sound, and the descriptor is gone even so.
  }
}

function hold(name: FileName): NonNullable<typeof held> {
  if (held?.name.path === name.path) return held;
  close();
  held = { name, descriptor: name.descriptor ?? openSync(name.path, OPEN_FLAGS) };
  return held;
}

function explained<Result>(path: string, call: () => Result): Result {
  try {
    return call();
  } catch (cause) {
    throw cause instanceof SpillwayError ? cause : unreadableFile(path, cause);
  }
}

/** The functions below may be called only within this. */
export function holdingFiles<Result>(work: () => Result): Result {
  try {
    return work();
  } finally {
    close();
  }
}

export function versionAt(name: FileName): FileVersion {
  return explained(name.path, () => versionOf(hold(name).descriptor));
}

/** Throws unless the file still holds the version after the read. */
export function readVersion(name: FileName, version: FileVersion, read: (descriptor: number) => void): void {
  explained(name.path, () => {
    const file = hold(name);
    try {
      read(file.descriptor);
    } finally {
      // A read that failed may have failed because of a change.
      check(file, version);
    }
  });
}

function check(file: NonNullable<typeof held>, version: FileVersion): void {
  const now = fstatSync(file.descriptor, { bigint: true });
  const { path, descriptor: kept } = file.name;
  // A file that has been replaced is refused whether or not it was kept open. Some file systems count no links.
  if (kept !== undefined && now.nlink === 0n && statSync(path, { bigint: true }).ino !== now.ino)
    throw changedWhileRead(path);
  const isAsItWas =
    now.ctimeNs === (file.checkedAt ?? version.changedAt) &&
    now.ino === version.inode &&
    now.size >= version.size;
  if (!isAsItWas && !startIfHeld(file.descriptor, version, now)) throw changedWhileRead(path);
  file.checkedAt = now.ctimeNs;
}
