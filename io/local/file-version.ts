// A query may open a file many times: for its sample, for each pass, in each attempt. All those opens are held to one
// version: the inode, size and times, and a checksum of the ends, by which an append is told from a rewrite.

import { type BigIntStats, closeSync, constants, fstatSync } from "node:fs";
import { zlib } from "../../formats/codecs/zlib.ts";
import { KiB } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { readInto } from "../../spill/file-io.ts";
import { pathTableOf, type StringTable, withRoom } from "../compact-lists.ts";

/** Without the second, opening a pipe could wait for ever. */
export const OPEN_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK;

/** This much of each end tells a file that was appended to from one that was written anew. */
const END_BYTES = 4 * KiB;

/** Longer than a tick of the clock that stamps files: one that shows fractions of a second, and one that does not. */
const TICK_MS = { fine: 100, coarse: 2100 };

/** A file as a query first found it. */
export interface FileVersion {
  readonly inode: bigint;
  readonly size: number;
  readonly modifiedAt: bigint;
  /** No program can set this time back. */
  readonly changedAt: bigint;
  readonly checksumOfEnds: number;
  /** It was over a tick old, so any later write shows in its times. Only then may it stand for the content. */
  readonly isSettled: boolean;
}

/** Four stamps, and one word with the checksum, `isSettled` and a bit that says that it is held. */
const VERSION_WORDS = 5;

/** The versions that one run of a query is held to, by path. */
export class HeldVersions {
  /** Stands for the run, and keeps nothing of it alive. */
  readonly run = Symbol();
  readonly #paths: StringTable;
  #words = new BigInt64Array(0);

  constructor(paths: StringTable) {
    this.#paths = paths;
  }

  has(path: string): boolean {
    return this.get(path) !== undefined;
  }

  get(path: string): FileVersion | undefined {
    const [words, at] = [this.#words, this.#paths.numberOf(path) * VERSION_WORDS];
    const rest = Number(words[at + 4] ?? 0);
    if (rest === 0) return undefined;
    return {
      inode: words[at],
      size: Number(words[at + 1]),
      modifiedAt: words[at + 2],
      changedAt: words[at + 3],
      checksumOfEnds: Math.floor(rest / 4),
      isSettled: (rest & 2) !== 0,
    };
  }

  /** The first that is found of a path stands. */
  hold(path: string, { inode, size, modifiedAt, changedAt, checksumOfEnds, isSettled }: FileVersion): void {
    const at = this.#paths.add(path) * VERSION_WORDS;
    // Room for all the files that were listed, at once.
    this.#words = withRoom(this.#words, this.#paths.size * VERSION_WORDS);
    const rest = BigInt(4 * checksumOfEnds + 2 * Number(isSettled) + 1);
    if (this.#words[at + 4] === 0n) this.#words.set([inode, BigInt(size), modifiedAt, changedAt, rest], at);
  }
}

const versions = new WeakMap<object, HeldVersions>();

export function versionsIn(scope: TaskScope): HeldVersions {
  const known = versions.get(scope.attempts) ?? new HeldVersions(pathTableOf(scope));
  versions.set(scope.attempts, known);
  return known;
}

export function closeInput(descriptor: number): void {
  try {
    closeSync(descriptor);
  } catch {
    // What was read is sound, and the descriptor is gone even so.
  }
}

/** Of the first `size` bytes. A small file is all start. */
function endsOf(descriptor: number, size: number): { start: Buffer; checksum: number } {
  const ends = Buffer.allocUnsafe(Math.min(size, 2 * END_BYTES));
  const read = (position: number, to: Buffer): Buffer =>
    to.subarray(
      0,
      readInto(descriptor, position, to, (cause) => cause as Error),
    );
  const start = read(0, size > ends.length ? ends.subarray(0, END_BYTES) : ends);
  const end = read(size - ends.length + start.length, ends.subarray(start.length));
  return { start, checksum: zlib().crc32(ends.subarray(0, start.length + end.length)) };
}

/** A time may lie centuries away, and stamps are only compared. */
function asWord(stamp: bigint): bigint {
  return BigInt.asIntN(64, stamp);
}

export function versionOf(descriptor: number): FileVersion {
  const now = Date.now();
  const status = fstatSync(descriptor, { bigint: true });
  if (!status.isFile()) throw new Error("it is not a regular file");
  const { ino, size, mtimeNs, ctimeNs, ctimeMs } = status;
  return {
    inode: asWord(ino),
    size: Number(size),
    modifiedAt: asWord(mtimeNs),
    changedAt: asWord(ctimeNs),
    checksumOfEnds: endsOf(descriptor, Number(size)).checksum,
    isSettled: now - Number(ctimeMs) > (ctimeNs % 1_000_000_000n === 0n ? TICK_MS.coarse : TICK_MS.fine),
  };
}

export function haveSameStamps(a: FileVersion, b: FileVersion): boolean {
  return (
    a.inode === b.inode &&
    a.size === b.size &&
    a.modifiedAt === b.modifiedAt &&
    a.changedAt === b.changedAt &&
    a.checksumOfEnds === b.checksumOfEnds
  );
}

/** The first bytes of a file that has this status, if it still holds the version. */
export function startIfHeld(descriptor: number, version: FileVersion, now: BigIntStats): Buffer | undefined {
  const isUntouched = Number(now.size) === version.size && asWord(now.mtimeNs) === version.modifiedAt;
  if (asWord(now.ino) !== version.inode || !(isUntouched || now.size > version.size)) return undefined;
  const { start, checksum } = endsOf(descriptor, version.size);
  return checksum === version.checksumOfEnds ? start : undefined;
}
