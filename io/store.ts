// The one interface to where files lie: a local disk, the caller's memory, a web server or S3.

import { changedWhileRead } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { ByteRange, Decoding } from "../formats/file-bytes.ts";
import type { Pieces } from "../formats/text/pieces.ts";
import type { Extent } from "../memory/free-list.ts";
import type { Reservation } from "../memory/pool.ts";
import type { Machine } from "../runtime/machine.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import type { SpillCounters, SpillSpace } from "../spill/spill-space.ts";
import type { Access, Guard } from "./access.ts";
import { LazyList } from "./compact-lists.ts";
import type { FolderPlan } from "./existing-partitions.ts";
import type { S3Options } from "./s3/options.ts";
import type { TaskFile } from "./task-file.ts";

/** Bytes in the pool, or a few on the heap. */
export type OutputPiece = Extent | Uint8Array;

/** An open file as a worker knows it. The path is the one that the user gave. */
export interface OutputFile {
  readonly descriptor: number;
  readonly path: string;
}

/** One file or stream that a result goes to. */
export interface Output {
  /** How many bytes it has been given. */
  position: number;
  /** Set if a task may write to it directly, in room that has been added to `position`. */
  readonly file?: OutputFile;
  /**
   * Appends the pieces, which must stay as they are until it resolves. It may be called again before that,
   * and the bytes keep the order of the calls. Awaiting it is the back-pressure.
   */
  write(pieces: readonly OutputPiece[]): Promise<void>;
}

export function sizeOf(piece: OutputPiece): number {
  return "address" in piece ? piece.size : piece.length;
}

/** A view, not a copy. */
export function bytesOfPiece(machine: Machine, piece: OutputPiece): Uint8Array {
  return "address" in piece ? machine.bytes(piece.address, piece.size) : piece;
}

/** An open file, held to the version that its query first found. Other bytes are `INVALID_INPUT`. */
export interface InputFile {
  readonly path: string;
  /** `Infinity` while a server has not told it. */
  readonly size: number;
  /** Gives the size, for which it may have to read to the end. */
  measure(signal: AbortSignal): Promise<number>;
  /** Only these bytes, which the file must have. */
  read(range: ByteRange, signal: AbortSignal): Pieces;
  /** All from `start` on, for a reader that goes in order and may come back. */
  stream(start: number, signal: AbortSignal): Pieces;
  /** All of it, as any thread can read it. */
  share(signal: AbortSignal): Promise<TaskFile>;
  /** For one that tasks read by themselves: rejects unless all that they have read was of its version. */
  checkVersion(): Promise<void>;
  /** Never rejects. The scope that opened it does this at the latest. */
  close(): Promise<void>;
  /** Of one that is not local: two files with the same stamp have the same bytes. */
  readonly stamp?: string;
}

/** What a path, a folder or a glob names. */
export interface FoundFiles {
  readonly paths: LazyList<string>;
  /** For each partitioned result with no rows, the Arrow file that has its columns. */
  readonly emptyResults: string[];
  /** Throws if a folder that was searched has been swapped since, as its files may then be of two results. */
  confirm?(): Promise<void>;
}

/** Of all the files below a folder, those that hold its rows. */
export type PickData = (paths: LazyList<string>) => LazyList<string>;

/** What a writer's operator lends to its file. */
export interface WriteContext {
  readonly scope: TaskScope;
  readonly reservation: Reservation;
  readonly spillSpace: SpillSpace;
  readonly spilled: SpillCounters;
}

/** A file that nobody sees until it is committed. Without that, the end of the query removes it. */
export interface Draft {
  readonly output: Output;
  commit(): Promise<void>;
}

/** The same for a partitioned result, which has one file open at a time. */
export interface DraftFolder {
  /** For the keys' next values, in any order that keeps equal ones together. No job may still be writing to the last file. */
  nextFile(values: readonly (string | null)[]): Promise<Output>;
  /** For a result with no partition. */
  noRowsFile(): Promise<Output>;
  commit(): Promise<void>;
}

export interface StoreSettings {
  readonly spillSpace: SpillSpace;
  readonly s3: S3Options;
  /** For web servers, by their names in lower case. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** Set for what SQL text names. */
  readonly access?: Access | undefined;
}

export interface ReadableStore {
  /** Whether any thread can open the path by itself. */
  isLocal(path: string): boolean;
  /** @param isStreamed it will be read from its start */
  open(scope: TaskScope, path: string, isStreamed: boolean): Promise<InputFile>;
}

export interface Store extends ReadableStore {
  /** Sorted. A pattern that matches nothing is an error, and a plain path is left to its reader. */
  find(scope: TaskScope, pattern: string, pick: PickData, guard?: Guard): Promise<FoundFiles>;
  create(context: WriteContext, path: string): Promise<Draft>;
  createFolder(context: WriteContext, plan: FolderPlan): Promise<DraftFolder>;
}

/** Requests that one scan has under way at a time. It takes about this many to hide a server's latency. */
export const REQUESTS_AT_ONCE = 32;

/** A query holds a path and a few numbers for each of its files outside the pool: see compact-lists.ts. */
export const MOST_FILES = 1_000_000;

export function tooManyFiles(label: string): SpillwayError {
  const problem = `Cannot read ${label}: that is more than ${MOST_FILES} files`;
  return new SpillwayError("INVALID_INPUT", `${problem}. Read them in parts, by a narrower path or glob.`);
}

export function oneFile(path: string): FoundFiles {
  return { paths: LazyList.of([path]), emptyResults: [] };
}

export const GLOB_CHARACTERS = /[*?[{]/;

export function noMatchFor(pattern: string): SpillwayError {
  return new SpillwayError("INVALID_INPUT", `No file matches ${pattern}.`);
}

export function noDataIn(folder: string): SpillwayError {
  const remedy = "Names that begin with . or _ are passed over";
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${folder}: the folder holds no data files. ${remedy}.`,
  );
}

/** Gives a decoder the ranges that it asks for. They lie on the heap, so this is for footers and the like. */
export function decodeFile<Result>(
  scope: TaskScope,
  file: InputFile,
  decoding: Decoding<Result>,
): Promise<Result> {
  return scope.track(async () => {
    let step = decoding.next();
    while (!step.done) {
      const bytes = Buffer.allocUnsafe(step.value.end - step.value.start);
      let filled = 0;
      for await (const piece of file.read(step.value, scope.signal)) filled += piece.copy(bytes, filled);
      if (filled < bytes.length) throw changedWhileRead(file.path);
      step = decoding.next(bytes);
    }
    return step.value;
  });
}
