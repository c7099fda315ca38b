// Spill files: each holds many runs, an operator has a few, and an index finds a run's batches by row.

import { close, closeSync, rmSync } from "node:fs";
import { MiB, total } from "../memory/sizes.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { append, type FileTail, readExactly } from "./file-io.ts";
import {
  addToCounter,
  createByteCounter,
  createPrivateFile,
  type PrivateFile,
  readCounter,
  type SpillSpace,
  spillIoError,
} from "./spill-space.ts";

/** A file of runs, one after another. It lives on the calling thread; jobs get its `tail`. */
export class SpillFile {
  readonly tail: FileTail;
  /** The runs that are being written, or have not been released. */
  runs = 0;
  hasWriter = false;
  isBeingRead = false;

  readonly #space: SpillSpace;
  readonly #file: PrivateFile;

  constructor(space: SpillSpace) {
    const { folder, diskCounter, settings } = space;
    try {
      this.#file = createPrivateFile(folder);
    } catch (cause) {
      throw spillIoError("create", folder, cause);
    }
    this.#space = space;
    this.tail = {
      fd: this.#file.fd,
      folder,
      fileCounter: createByteCounter(),
      diskCounter,
      limit: settings.limit,
    };
    space.openFiles++;
  }

  get size(): number {
    return readCounter(this.tail.fileCounter);
  }

  /** No job may be using the file. Never rejects, since its contents are no longer wanted. */
  async close(): Promise<void> {
    const { fd, path } = this.#file;
    const { diskCounter, limit } = this.tail;
    try {
      // Freeing a large file takes tens of milliseconds, which only a quota makes it necessary to wait for.
      if (limit === Infinity && path === undefined)
        return new Promise((resolve) => close(fd, () => resolve()));
      closeSync(fd);
      if (path !== undefined) rmSync(path, { force: true });
    } catch {
      // The descriptor is gone even so, and a later sweep finds the file.
    } finally {
      addToCounter(diskCounter, -this.size);
      this.#space.openFiles--;
    }
  }
}

/** Past either count, a file is opened only for a writer that finds all its operator's files in use. */
const FILES_PER_OPERATOR = 8;
const FILES_PER_ENGINE = 16;
/** A smaller file is never left for its size. */
const LARGE_FILE_BYTES = 32 * MiB;

/**
 * The few files that hold one operator's runs. Disk comes back only when a whole file closes, so new runs
 * keep out of files that a merge is using up, and out of one that holds most of the data.
 */
export class FileSet {
  readonly #scope: TaskScope;
  readonly #space: SpillSpace;
  /** Oldest first. */
  readonly #files = new Set<SpillFile>();
  readonly #closing = new Set<Promise<void>>();

  constructor(scope: TaskScope, space: SpillSpace) {
    this.#scope = scope;
    this.#space = space;
    scope.defer(async () => {
      for (const file of this.#files) this.#close(file);
      await Promise.all(this.#closing);
    });
  }

  /** The file's tail is the caller's until it clears `hasWriter`. */
  startRun(): SpillFile {
    this.#scope.signal.throwIfAborted();
    const file = this.#reusableFile() ?? new SpillFile(this.#space);
    this.#files.add(file);
    file.hasWriter = true;
    file.runs++;
    return file;
  }

  releaseRun(file: SpillFile): void {
    file.runs--;
    // Once the query has stopped, jobs may still be reading, and the scope closes the file after them.
    if (file.runs === 0 && !this.#scope.signal.aborted) this.#close(file);
  }

  #reusableFile(): SpillFile | undefined {
    const idle = [...this.#files].filter((file) => !file.hasWriter);
    const large = Math.max(LARGE_FILE_BYTES, total(this.#files, (file) => file.size) / 2);
    const mayOpen = this.#files.size < FILES_PER_OPERATOR && this.#space.openFiles < FILES_PER_ENGINE;
    return (
      idle.findLast((file) => !file.isBeingRead && file.size < large) ?? (mayOpen ? undefined : idle.at(-1))
    );
  }

  #close(file: SpillFile): void {
    this.#files.delete(file);
    const closing = file.close().then(() => void this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}

/** One record batch of a run. */
export interface SpilledPage {
  readonly firstRow: number;
  readonly rows: number;
  readonly position: number;
  /** A block of this size holds it. */
  readonly bytes: number;
}

const FIELDS = 4;
const ENTRY_BYTES = FIELDS * Float64Array.BYTES_PER_ELEMENT;
const MOST_ON_HEAP = 1024;

/** Finds the batches of a run by the numbers of their rows. All but the last few entries are in a file. */
export class PageIndex {
  readonly #files: FileSet;
  #file: SpillFile | undefined;
  #start = 0;
  #written = 0;
  #last: SpilledPage[] = [];

  constructor(files: FileSet) {
    this.#files = files;
  }

  add(pages: readonly SpilledPage[]): void {
    this.#last = this.#last.concat(pages);
    if (this.#last.length < MOST_ON_HEAP) return;
    if (this.#file === undefined) {
      this.#file = this.#files.startRun();
      this.#start = this.#file.size;
    }
    const fields = this.#last.flatMap(({ firstRow, rows, position, bytes }) => [
      firstRow,
      rows,
      position,
      bytes,
    ]);
    append(this.#file.tail, new Uint8Array(Float64Array.from(fields).buffer));
    this.#written += this.#last.splice(0).length;
  }

  finish(): void {
    if (this.#file) this.#file.hasWriter = false;
  }

  release(): void {
    if (this.#file) this.#files.releaseRun(this.#file);
  }

  /** Up to `count` neighbours, of which one has that row. Their place is the same for all of their rows. */
  around(row: number, count: number): SpilledPage[] {
    let [low, high] = [0, Math.ceil((this.#written + this.#last.length) / count)];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.#read(middle * count, 1)[0].firstRow <= row) low = middle;
      else high = middle;
    }
    return this.#read(low * count, count);
  }

  #read(first: number, count: number): SpilledPage[] {
    const onDisk = Math.max(Math.min(count, this.#written - first), 0);
    const fields = new Float64Array(onDisk * FIELDS);
    const tail = onDisk > 0 ? this.#file?.tail : undefined;
    if (tail)
      readExactly(tail.fd, tail.folder, this.#start + first * ENTRY_BYTES, new Uint8Array(fields.buffer));
    const pages = Array.from({ length: onDisk }, (_, page) => {
      const [firstRow, rows, position, bytes] = fields.subarray(page * FIELDS);
      return { firstRow, rows, position, bytes };
    });
    const from = Math.max(first - this.#written, 0);
    return pages.concat(this.#last.slice(from, from + count - onDisk));
  }
}
