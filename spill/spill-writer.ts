import type { Selection } from "../columns/selection.ts";
import { endOfStream } from "../formats/arrow/framing.ts";
import type { Extent } from "../memory/free-list.ts";
import { total } from "../memory/sizes.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { append } from "./file-io.ts";
import type { FileSet } from "./file-set.ts";
import type { SpilledPage } from "./page-index.ts";
import type { SpillFile } from "./spill-file.ts";
import type { SpillFormat } from "./spill-format.ts";
import type { SpillCounters } from "./spill-space.ts";
import { writeSpillJob } from "./write-job.ts";
import type { Pages } from "./write-pages-job.ts";
import { writePagesJob } from "./write-pages-job.ts";
import { type Parts, type WrittenBatch, writePartsJob } from "./write-parts-job.ts";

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
