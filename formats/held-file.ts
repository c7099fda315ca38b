// A thread that reads one of many files opens that itself, and closes it before it turns to anything else. So
// descriptors grow with threads alone, and a task that is never resumed leaves none behind.

import { closeSync, fstatSync, openSync } from "node:fs";
import { SpillwayError } from "../errors/spillway-error.ts";
import { unreadableFile } from "../errors/unreadable-file.ts";
import type { FileVersion } from "./file-version.ts";
import { changedWhileRead, OPEN_FLAGS, startIfHeld, versionOf } from "./file-version.ts";

let held: { readonly path: string; readonly descriptor: number; checkedAt?: bigint } | undefined;

function close(): void {
  const last = held;
  held = undefined;
  try {
    if (last) closeSync(last.descriptor);
  } catch {
    // What was read is sound, and the descriptor is gone even so.
  }
}

function hold(path: string): NonNullable<typeof held> {
  if (held?.path === path) return held;
  close();
  held = { path, descriptor: openSync(path, OPEN_FLAGS) };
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

export function versionAt(path: string): FileVersion {
  return explained(path, () => versionOf(hold(path).descriptor));
}

/** Throws unless the file still holds the version after the read. */
export function readVersion(path: string, version: FileVersion, read: (descriptor: number) => void): void {
  explained(path, () => {
    const file = hold(path);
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
  const isAsItWas =
    now.ctimeNs === (file.checkedAt ?? version.changedAt) &&
    now.ino === version.inode &&
    now.size >= version.size;
  if (!isAsItWas && !startIfHeld(file.descriptor, version, now)) throw changedWhileRead(file.path);
  file.checkedAt = now.ctimeNs;
}
