// The calling thread's side of spilling. An operator has a `SpillStore`, which gives a `SpillWriter` for each run.

import type { Selection } from "../columns/selection.ts";
import type { Schema } from "../columns/types.ts";
import { endOfStream } from "../formats/arrow/message.ts";
import type { Extent } from "../memory/free-list.ts";
import { total } from "../memory/sizes.ts";
import { importLazily } from "../runtime/import-lazily.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { append } from "./file-io.ts";
import { ENCODED_STREAM_START } from "./messages.ts";
import { FileSet, type SpilledPage, type SpillFile } from "./spill-file.ts";
import { installCodec, type SpillFormat, spillFormatOf } from "./spill-format.ts";
import type { SpillCounters, SpillSpace } from "./spill-space.ts";
import {
  type Pages,
  type Parts,
  type WrittenBatch,
  writePagesJob,
  writePartsJob,
  writeSpillJob,
} from "./write-jobs.ts";

export interface SpilledRun {
  /** For error messages. */
  readonly folder: string;
  /** Tells which runs share a file. To read, use `startReading`. */
  readonly fd: number;
  /** The position of the first record batch. */
  readonly start: number;
  /** The position past the last record batch. */
  readonly end: number;
  readonly rows: number;
  /** Gives the file's descriptor. Later runs then go to other files, so that this one can close sooner. */
  startReading(): number;
  /** No job may be reading the run. Safe to repeat, and to leave to the end of the query. */
  release(): void;
}

interface WriterContext {
  readonly scope: TaskScope;
  readonly files: FileSet;
  readonly counters: SpillCounters;
  readonly format: SpillFormat;
  /** Loads what writing needs, and gives the messages that open a stream. */
  prepare(): Promise<Uint8Array>;
}

/** Writes one run as an Arrow IPC stream. Each call must resolve before the next, which is the back-pressure. */
export class SpillWriter {
  readonly #context: WriterContext;
  #file: SpillFile | undefined;
  #start = 0;
  #rows = 0;

  constructor(context: WriterContext) {
    this.#context = context;
  }

  /**
   * Gathers the rows into record batches that each read back into a window of `windowBytes`, which must hold
   * any one row. The selection's blocks and the workspace are free again once this resolves.
   */
  async write(selection: Selection, windowBytes: number, workspace: Extent): Promise<void> {
    const { scope, counters, format } = this.#context;
    const file = this.#file ?? (await this.#open());
    for (let from = 0; from < selection.rows; ) {
      const sizeBefore = file.size;
      from = await scope.run(writeSpillJob, {
        format,
        tail: file.tail,
        selection,
        from,
        windowBytes,
        workspace,
      });
      counters.spilledBytes += file.size - sizeBefore;
    }
    counters.spilledRows += selection.rows;
    this.#rows += selection.rows;
  }

  /** Like `write`, but no batch spans two parts, and each is listed so that it can be read alone. */
  async writeParts(parts: Parts, workspace: Extent): Promise<WrittenBatch[]> {
    const { scope, counters, format } = this.#context;
    const file = this.#file ?? (await this.#open());
    const sizeBefore = file.size;
    const batches = await scope.run(writePartsJob, { format, tail: file.tail, workspace, ...parts });
    counters.spilledBytes += file.size - sizeBefore;
    counters.spilledRows += parts.selection.rows;
    this.#rows += parts.selection.rows;
    return batches;
  }

  /** Like `write`, for batches that are to be read in any order. */
  async writePages(pages: Pages, workspace: Extent): Promise<SpilledPage[]> {
    const { scope, counters, format } = this.#context;
    const file = this.#file ?? (await this.#open());
    const sizeBefore = file.size;
    const written = await scope.run(writePagesJob, { format, tail: file.tail, workspace, ...pages });
    const rows = total(written, (page) => page.rows);
    counters.spilledBytes += file.size - sizeBefore;
    counters.spilledRows += rows;
    this.#rows += rows;
    return written;
  }

  async finish(): Promise<SpilledRun> {
    const { files, counters } = this.#context;
    const file = this.#file ?? (await this.#open());
    const end = file.size;
    this.#appendSmall(file, endOfStream());
    file.hasWriter = false;
    counters.spillCount++;
    let isReleased = false;
    return {
      folder: file.tail.folder,
      fd: file.tail.fd,
      start: this.#start,
      end,
      rows: this.#rows,
      startReading() {
        file.isBeingRead = true;
        return file.tail.fd;
      },
      release() {
        if (!isReleased) files.releaseRun(file);
        isReleased = true;
      },
    };
  }

  async #open(): Promise<SpillFile> {
    const { scope, files, prepare } = this.#context;
    const streamStart = await scope.track(prepare);
    const file = files.startRun();
    this.#appendSmall(file, streamStart);
    this.#start = file.size;
    this.#file = file;
    return file;
  }

  /** A job would take longer to send than these bytes do to write. */
  #appendSmall(file: SpillFile, bytes: Uint8Array): void {
    // After the query's end, the descriptor may belong to someone else.
    this.#context.scope.signal.throwIfAborted();
    append(file.tail, bytes);
    this.#context.counters.spilledBytes += bytes.length;
  }
}

/** One operator's spills of one schema. Until a run is written, it opens no file and loads no codec. */
export class SpillStore {
  readonly #scope: TaskScope;
  readonly #space: SpillSpace;
  readonly #counters: SpillCounters;
  readonly #schema: Schema;
  readonly #files: FileSet;
  /** May be set before the first run, to memory that is then the store's for as long as it has runs. */
  stringTable: Extent | undefined;
  #format: SpillFormat | undefined;
  #streamStart: Promise<Uint8Array> | undefined;

  /** @param files for an operator that has too many schemas to give each its own */
  constructor(
    scope: TaskScope,
    space: SpillSpace,
    counters: SpillCounters,
    schema: Schema,
    files = new FileSet(scope, space),
  ) {
    this.#scope = scope;
    this.#space = space;
    this.#counters = counters;
    this.#schema = schema;
    this.#files = files;
  }

  get format(): SpillFormat {
    this.#format ??= spillFormatOf(this.#space, this.#schema, this.stringTable?.address ?? 0);
    return this.#format;
  }

  /** For one run. Several writers may be open at once. */
  createWriter(): SpillWriter {
    return new SpillWriter({
      scope: this.#scope,
      files: this.#files,
      counters: this.#counters,
      format: this.format,
      prepare: () => {
        this.#streamStart ??= this.#prepare();
        return this.#streamStart;
      },
    });
  }

  async #prepare(): Promise<Uint8Array> {
    const { compression } = this.format;
    const table = this.stringTable;
    if (table) this.#scope.machine.kernels.clearStringTable(table.address, table.size);
    await installCodec(this.#scope, compression);
    if (compression !== "none") return Buffer.from(ENCODED_STREAM_START, "base64");
    // This brings in Arrow's metadata classes, which are slow to load.
    const { encodeStreamStart } = await importLazily(() => import("./natural-stream-start.ts"));
    return encodeStreamStart(this.#schema);
  }
}
