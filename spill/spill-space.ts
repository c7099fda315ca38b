// Where an engine spills: the folder, the quota on disk, and the errors of both. A file is unlinked as soon as it is
// open, so a process that dies leaves none behind.

import { accessSync, constants, mkdirSync, openSync, readdirSync, statfsSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { sep } from "node:path";
import { codeOf, formatBytes, messageOf, remedyForLimit } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";

/** A count in shared memory, so that jobs on any thread take from one quota at the moment that they write. */
export type ByteCounter = BigInt64Array;

export function createByteCounter(): ByteCounter {
  return new BigInt64Array(new SharedArrayBuffer(BigInt64Array.BYTES_PER_ELEMENT));
}

export function readCounter(counter: ByteCounter): number {
  return Number(Atomics.load(counter, 0));
}

/** Gives the count from before. */
export function addToCounter(counter: ByteCounter, bytes: number): number {
  return Number(Atomics.add(counter, 0, BigInt(bytes)));
}

/** A refusal leaves the count untouched, so it cannot cause another thread's. */
export function tryAddToCounter(counter: ByteCounter, bytes: number, limit: number): boolean {
  for (;;) {
    const before = Atomics.load(counter, 0);
    if (Number(before) + bytes > limit) return false;
    if (Atomics.compareExchange(counter, 0, before, before + BigInt(bytes)) === before) return true;
  }
}

/** Linux's numbers for tmpfs and ramfs. Spilling to those would take the memory that it is meant to free. */
const RAM_FILE_SYSTEMS = [0x01021994, 0x858458f6];
const TEMPORARY_ON_DISK = "/var/tmp";
const FILE_NAME = /^spillway-(\d+)-[0-9a-z]+\.spill$/;

/** For steps whose failure changes only what is done next. */
function succeeds(step: () => unknown): boolean {
  try {
    step();
    return true;
  } catch {
    return false;
  }
}

function isInRam(folder: string): boolean {
  try {
    return process.platform === "linux" && RAM_FILE_SYSTEMS.includes(statfsSync(folder).type);
  } catch {
    return false;
  }
}

export function defaultSpillFolder(): string {
  const usual = tmpdir();
  const diskIsBetter =
    isInRam(usual) &&
    !isInRam(TEMPORARY_ON_DISK) &&
    succeeds(() => accessSync(TEMPORARY_ON_DISK, constants.W_OK));
  return diskIsBetter ? TEMPORARY_ON_DISK : usual;
}

export function hasExited(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Removes the spill files of processes that died before they could. */
function sweepFolder(folder: string): void {
  for (const name of readdirSync(folder)) {
    const owner = FILE_NAME.exec(name)?.[1];
    if (owner !== undefined && hasExited(Number(owner))) succeeds(() => unlinkSync(folder + sep + name));
  }
}

export interface PrivateFile {
  readonly fd: number;
  /** Set only where an open file cannot be unlinked, and must be removed once it is closed. */
  readonly path: string | undefined;
}

/** Makes the folder too, though not its parents. */
export function createPrivateFile(folder: string): PrivateFile {
  succeeds(() => mkdirSync(folder, { mode: 0o700 }));
  // The open is exclusive, so the name need not be a secret. `join` would take `link/..` for the link's folder.
  const path = `${folder}${sep}spillway-${process.pid}-${Math.random().toString(36).slice(2)}.spill`;
  const fd = openSync(path, "wx+", 0o600);
  if (succeeds(() => unlinkSync(path))) return { fd, path: undefined };
  succeeds(() => sweepFolder(folder));
  return { fd, path };
}

export type SpillCompression = "auto" | "none" | "lz4" | "zstd";

export interface SpillSettings {
  /** Unset for the system's temporary folder. */
  readonly directory: string | undefined;
  readonly compression: SpillCompression;
  /** The most bytes on disk at one time; `Infinity` for no cap. */
  readonly limit: number;
  readonly validate: boolean;
}

export interface SpillCounters {
  /** The number of runs written. */
  spillCount: number;
  spilledRows: number;
  /** Every byte written. */
  spilledBytes: number;
}

/** An engine's spill files, and the disk that they take. */
export class SpillSpace {
  readonly settings: SpillSettings;
  /** The bytes in all the files. Jobs add to it as they write. */
  readonly diskCounter = createByteCounter();
  openFiles = 0;

  #folder: string | undefined;

  constructor(settings: SpillSettings) {
    this.settings = settings;
  }

  get bytesOnDisk(): number {
    return readCounter(this.diskCounter);
  }

  get folder(): string {
    this.#folder ??= this.settings.directory ?? defaultSpillFolder();
    return this.#folder;
  }
}

export function spillLimitError(folder: string, limit: number): SpillwayError {
  return new SpillwayError(
    "SPILL_LIMIT",
    `The spill files in ${folder} would pass spill.limit, which is ${formatBytes(limit)}. Raise that or ` +
      'memoryLimit, or set spill.compression to "zstd", which takes the least disk.',
  );
}

export function spillIoError(action: string, folder: string, cause: unknown): SpillwayError {
  const remedy =
    remedyForLimit(cause) ?? "Set spill.directory to a writable folder on a sound disk with free space";
  return new SpillwayError(
    "SPILL_IO",
    `Could not ${action} a spill file in ${folder} (${messageOf(cause)}). ${remedy}, or raise ` +
      "memoryLimit so that less is spilled.",
    { cause },
  );
}

export function spillCorruptError(folder: string, position: number, problem: string): SpillwayError {
  return new SpillwayError(
    "SPILL_CORRUPT",
    `A spill file in ${folder} is damaged at byte ${position}: ${problem}. Run the query again, and if ` +
      "this recurs, set spill.directory to a folder on another disk.",
  );
}
