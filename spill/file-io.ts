// Reads and writes of files by their descriptors, on any thread. A write to a spill file first takes its quota.

import { readSync, writeSync } from "node:fs";
import type { Extent } from "../memory/free-list.ts";
import { defineJob } from "../runtime/job.ts";
import {
  addToCounter,
  type ByteCounter,
  readCounter,
  spillCorruptError,
  spillIoError,
  spillLimitError,
  tryAddToCounter,
} from "./spill-space.ts";

/** One call's count must fit in 31 bits. */
const MAX_READ_BYTES = 2 ** 30;

/**
 * Fills `to` from `position` on, however little each call gives. Gives the bytes read, which are fewer only where
 * the file ends.
 *
 * @param explain makes the error for a call that fails
 */
export function readInto(
  descriptor: number,
  position: number,
  to: Uint8Array,
  explain: (cause: unknown) => Error,
): number {
  let done = 0;
  try {
    while (done < to.length) {
      const count = readSync(
        descriptor,
        to,
        done,
        Math.min(to.length - done, MAX_READ_BYTES),
        position + done,
      );
      if (count === 0) break;
      done += count;
    }
  } catch (cause) {
    throw explain(cause);
  }
  return done;
}

/** What it takes to append to a spill file on any thread. */
export interface FileTail {
  readonly fd: number;
  readonly folder: string;
  /** The quota that this file has taken, which is also where its next byte goes. */
  readonly fileCounter: ByteCounter;
  readonly diskCounter: ByteCounter;
  readonly limit: number;
}

/** Takes quota, and writes with one system call unless the system stops short. */
export function append(tail: FileTail, bytes: Uint8Array): void {
  write(tail, bytes, extend(tail, bytes.length));
}

/** For a file with one writer, whose room is used again. It takes quota for all up to the end of these bytes. */
export function writeAt(tail: FileTail, bytes: Uint8Array, position: number): void {
  extend(tail, Math.max(position + bytes.length - readCounter(tail.fileCounter), 0));
  write(tail, bytes, position);
}

/** Gives where the new room starts. */
function extend({ diskCounter, fileCounter, folder, limit }: FileTail, bytes: number): number {
  if (!tryAddToCounter(diskCounter, bytes, limit)) throw spillLimitError(folder, limit);
  return addToCounter(fileCounter, bytes);
}

function write({ fd, folder }: FileTail, bytes: Uint8Array, position: number): void {
  try {
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(fd, bytes, done, bytes.length - done, position + done);
    }
  } catch (cause) {
    throw spillIoError("write", folder, cause);
  }
}

export function readExactly(fd: number, folder: string, position: number, to: Uint8Array): void {
  const length = readInto(fd, position, to, (cause) => spillIoError("read", folder, cause));
  if (length < to.length) throw spillCorruptError(folder, position + length, "the file has been cut short");
}

/** These two are for bytes that are not batches. */
export const appendJob = defineJob(
  "append to spill",
  (machine, { tail, pieces }: { tail: FileTail; pieces: readonly Extent[] }) => {
    for (const { address, size } of pieces) append(tail, machine.bytes(address, size));
  },
);

export const readBackJob = defineJob(
  "read spill back",
  (machine, { tail, position, to }: { tail: FileTail; position: number; to: Extent }) =>
    readExactly(tail.fd, tail.folder, position, machine.bytes(to.address, to.size)),
);
