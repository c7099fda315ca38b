// Files as a task knows them: plain data, which any thread can turn into bytes for a decoder.

import { fstatSync, openSync, statSync } from "node:fs";
import { changedWhileRead, unreadableFile } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { FileBytes } from "../formats/file-bytes.ts";
import type { Machine } from "../runtime/machine.ts";
import type { FileTail } from "../spill/file-io.ts";
import { readExactly, readInto } from "../spill/file-io.ts";
import type { FileVersion } from "./local/file-version.ts";
import { closeInput, OPEN_FLAGS, startIfHeld, versionOf } from "./local/file-version.ts";

/** Some bytes of a file that is not local. They lie in the pool if they have an address, and else in a spill file. */
export interface StagedPage {
  readonly position: number;
  readonly size: number;
  readonly address: number | undefined;
  /** Its place in the spill file. */
  readonly at: number;
}

export interface StagedFile {
  readonly path: string;
  /** In the order of their positions. */
  readonly pages: readonly StagedPage[];
  readonly spill: Pick<FileTail, "fd" | "folder"> | undefined;
}

/** A lone local file, which the calling thread checks; one of many, which is checked with each read; or a copy. */
export type TaskFile =
  | { readonly path: string; readonly descriptor: number }
  | (FileName & { readonly version: FileVersion })
  | StagedFile;

function cutShort(path: string): SpillwayError {
  const problem = `Cannot read ${path}: it became shorter while the query ran`;
  return new SpillwayError("INVALID_INPUT", `${problem}. Run the query again.`);
}

/** The last that starts at or before the position. */
function pageAt(pages: readonly StagedPage[], position: number): number {
  let [low, high] = [0, pages.length];
  while (high - low > 1) {
    const middle = (low + high) >>> 1;
    if (pages[middle].position <= position) low = middle;
    else high = middle;
  }
  return low;
}

export function readPages(
  machine: Machine,
  { path, pages, spill }: StagedFile,
  to: Uint8Array,
  position: number,
): void {
  for (let done = 0, index = pageAt(pages, position); done < to.length; index++) {
    const page = pages.at(index);
    const offset = position + done - (page?.position ?? Infinity);
    if (!page || offset < 0 || offset >= page.size)
      throw new SpillwayError("INTERNAL", `Byte ${position + done} of ${path} was needed, and not fetched.`);
    const part = to.subarray(done, done + page.size - offset);
    if (page.address !== undefined) copyBytes(machine.bytes(page.address + offset, part.length), part);
    else if (spill) readExactly(spill.fd, spill.folder, page.at + offset, part);
    done += part.length;
  }
}

/** As `set`, which goes a byte at a time where either side is shared memory. */
export function copyBytes(from: Uint8Array, to: Uint8Array): void {
  if (from.length > 0) Buffer.from(to.buffer, to.byteOffset, from.length).fill(from);
}

/** One of many local files may be read only within `holdingFiles`. */
export function bytesOfFile(machine: Machine, file: TaskFile): FileBytes {
  const { path } = file;
  if ("pages" in file) return { path, read: (to, position) => readPages(machine, file, to, position) };
  const fill = (descriptor: number, to: Uint8Array, position: number): void => {
    if (readInto(descriptor, position, to, (cause) => unreadableFile(path, cause)) < to.length)
      throw cutShort(path);
  };
  if (!("version" in file)) return { path, read: (to, position) => fill(file.descriptor, to, position) };
  return {
    path,
    read: (to, position) => readVersion(file, file.version, (descriptor) => fill(descriptor, to, position)),
  };
}

// A thread that reads one of many files opens that itself, unless the query keeps it open, and closes it before it turns to
// anything else. So descriptors grow with threads alone, and a task that is never resumed leaves none behind.

/** The descriptor is set if the query keeps it open: see `keepOpen`. */
export interface FileName {
  readonly path: string;
  readonly descriptor?: number | undefined;
}

let held: { readonly name: FileName; readonly descriptor: number; checkedAt?: bigint } | undefined;

function close(): void {
  if (held && held.name.descriptor === undefined) closeInput(held.descriptor);
  held = undefined;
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
function readVersion(name: FileName, version: FileVersion, read: (descriptor: number) => void): void {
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
