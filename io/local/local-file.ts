// Local files that the calling thread has open. Each read is checked against the file's version before its bytes are
// used. The first of a query's many files stay open for it, so that each of those is opened once.

import { type BigIntStats, fstatSync, openSync, read, readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { changedWhileRead, unreadableFile } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { ByteRange } from "../../formats/file-bytes.ts";
import { PIECE_BYTES, type Pieces } from "../../formats/text/pieces.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { Pace } from "../../runtime/waiting.ts";
import type { LazyList } from "../compact-lists.ts";
import type { InputFile } from "../store.ts";
import type { TaskFile } from "../task-file.ts";
import {
  closeInput,
  type FileVersion,
  OPEN_FLAGS,
  startIfHeld,
  versionOf,
  versionsIn,
} from "./file-version.ts";

/** An append sets a file's time just before its size, and is given this long to do both. */
const APPEND_MS = 10;

/** Opening takes less time than a trip to another thread would, so it is done here, with turns for the event loop. */
const opening = new Pace();

function readAt(descriptor: number, to: Buffer, position: number): Promise<number> {
  return new Promise((resolve, reject) => {
    read(descriptor, to, 0, to.length, position, (error, bytes) => (error ? reject(error) : resolve(bytes)));
  });
}

/**
 * An open file, held to the version that its query first found, however often that opens it or starts again. A file
 * that is only appended to still holds that version, as its first `size` bytes.
 */
export class LocalFile implements InputFile {
  readonly path: string;
  /** -1 once it is closed. */
  descriptor: number;
  readonly version: FileVersion;
  /** Its first bytes: a few thousand, if it has them. */
  start: Buffer = Buffer.alloc(0);
  /** The status that it had when it was last found to hold its version. */
  #checked: BigIntStats | undefined;
  /** Reads that are under way. The descriptor must not become another file's before they end. */
  #reads: Promise<unknown> | undefined;

  private constructor(path: string, descriptor: number, version: FileVersion) {
    this.path = path;
    this.descriptor = descriptor;
    this.version = version;
  }

  /** The scope closes it at the latest. */
  static open(scope: TaskScope, path: string): Promise<LocalFile> {
    const known = versionsIn(scope);
    function openVersion(): LocalFile {
      let descriptor: number | undefined;
      try {
        descriptor = openSync(path, OPEN_FLAGS);
        const version = known.get(path) ?? versionOf(descriptor);
        known.hold(path, version);
        return new LocalFile(path, descriptor, version);
      } catch (cause) {
        if (descriptor !== undefined) closeInput(descriptor);
        throw cause instanceof SpillwayError ? cause : unreadableFile(path, cause);
      }
    }
    return scope.track(async () => {
      if (opening.owesTurn()) await opening.giveTurn();
      const file = openVersion();
      scope.defer(() => file.close());
      await file.checkVersion();
      return file;
    });
  }

  /** Of its version. */
  get size(): number {
    return this.version.size;
  }

  /** As of the last check. */
  get hasGrown(): boolean {
    return this.#checked !== undefined && this.#checked.size > this.size;
  }

  async measure(): Promise<number> {
    return this.size;
  }

  async *read({ start, end }: ByteRange): Pieces {
    if (this.start.length === this.size) {
      // The check of its version has read all of it.
      await this.checkVersion();
      if (!this.hasGrown) {
        yield this.start.subarray(start, end);
        return;
      }
    }
    for (let position = start; position < end; ) {
      // One byte more shows the end of a small file. A whole piece for each of many would keep V8 collecting.
      const likely = position <= this.size ? this.size + 1 - position : Infinity;
      const length = Math.min(end - position, this.hasGrown ? Infinity : likely, PIECE_BYTES);
      const piece = await this.#readRange(position, length).catch((cause: unknown) =>
        Promise.reject(unreadableFile(this.path, cause)),
      );
      await this.checkVersion();
      yield piece;
      if (piece.length < length) return;
      position += length;
    }
  }

  /** With what has been appended since its version. */
  stream(start: number): Pieces {
    return this.read({ start, end: Infinity });
  }

  async share(): Promise<TaskFile> {
    return { path: this.path, descriptor: this.descriptor };
  }

  async close(): Promise<void> {
    const { descriptor } = this;
    this.descriptor = -1;
    if (this.#reads) await this.#reads;
    if (descriptor >= 0) closeInput(descriptor);
  }

  /** Throws unless all that has been read so far was of its version. Call it after a read, and before its use. */
  async checkVersion(): Promise<void> {
    try {
      if (this.#holdsVersion()) return;
      await new Promise((resolve) => setTimeout(resolve, APPEND_MS));
      if (this.#holdsVersion()) return;
    } catch (cause) {
      throw unreadableFile(this.path, cause);
    }
    throw changedWhileRead(this.path);
  }

  /** Shorter than `length` only where the file ends, however little each call gives. */
  async #readRange(position: number, length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafeSlow(length);
    let done = 0;
    while (done < length) {
      const reading = readAt(this.descriptor, bytes.subarray(done), position + done);
      this.#reads = Promise.allSettled([this.#reads, reading]).then(() => undefined);
      const bytesRead = await reading;
      if (bytesRead === 0) break;
      done += bytesRead;
    }
    return bytes.subarray(0, done);
  }

  #holdsVersion(): boolean {
    // This runs for each chunk, and takes less time than a trip to another thread would.
    const now = fstatSync(this.descriptor, { bigint: true });
    if (now.ctimeNs === this.#checked?.ctimeNs && now.size === this.#checked.size) return true;
    const start = startIfHeld(this.descriptor, this.version, now);
    if (start === undefined) return false;
    this.start = start;
    this.#checked = now;
    return true;
  }
}

/** Kept files take a small part of what the process may open, for all queries together, and none where much is in use. */
const MOST_KEPT = 256;
const PART_OF_LIMIT = { kept: 1 / 16, inUse: 1 / 4 };
/** For a system that does not tell. */
const USUAL_LIMIT = 1024;

const byScope = new WeakMap<TaskScope, Map<string, number>>();
let keptCount = 0;
let knownLimit: number | undefined;

function descriptorLimit(): number {
  try {
    knownLimit ??= Number(/^Max open files +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1]);
  } catch {
    // It is not Linux, or there is no descriptor to ask with.
  }
  return knownLimit || USUAL_LIMIT;
}

/** The descriptors of the files that the scope keeps open, by path. Any other is left to its reader. */
export async function keepOpen(
  scope: TaskScope,
  paths: LazyList<string>,
): Promise<ReadonlyMap<string, number>> {
  const kept = byScope.get(scope) ?? new Map<string, number>();
  byScope.set(scope, kept);
  const limit = descriptorLimit();
  const room = Math.floor(Math.min(limit * PART_OF_LIMIT.kept, MOST_KEPT)) - keptCount;
  const [first, ...others] = [...new Set(paths.slice(0, Math.max(room, 0)))].filter(
    (path) => !kept.has(path),
  );
  if (first === undefined) return kept;

  async function tryKeep(path: string): Promise<boolean> {
    const handle = await open(path, OPEN_FLAGS);
    // A descriptor is the lowest number that is free.
    if (handle.fd >= limit * PART_OF_LIMIT.inUse) {
      await Promise.allSettled([handle.close()]);
      return false;
    }
    kept.set(path, handle.fd);
    scope.defer(() => handle.close());
    return true;
  }

  await scope.track(async () => {
    // Counted at once, so that queries which start together share the room.
    keptCount += 1 + others.length;
    scope.defer(() => {
      keptCount -= 1 + others.length;
    });
    // The first shows whether descriptors are scarce, before many are asked for at once.
    const isKept = await tryKeep(first).catch((cause: unknown) =>
      Promise.reject(unreadableFile(first, cause)),
    );
    if (isKept) await Promise.allSettled(others.map(tryKeep));
  });
  return kept;
}
