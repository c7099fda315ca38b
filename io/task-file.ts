// Files as a task knows them: plain data, which any thread can turn into bytes for a decoder.

import { unreadableFile } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { FileBytes } from "../formats/file-bytes.ts";
import type { Machine } from "../runtime/machine.ts";
import type { FileTail } from "../spill/file-io.ts";
import { readExactly, readInto } from "../spill/file-io.ts";
import type { FileName, FileVersion } from "./local/file-version.ts";
import { readVersion } from "./local/file-version.ts";

/** Some bytes of a file that is not local. They lie in the pool if they have an address, and else in a spill file. */
export interface Page {
  readonly position: number;
  readonly size: number;
  readonly address: number | undefined;
  /** Its place in the spill file. */
  readonly at: number;
}

export interface StagedFile {
  readonly path: string;
  /** In the order of their positions. */
  readonly pages: readonly Page[];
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
function pageAt(pages: readonly Page[], position: number): number {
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
