// Spill files for the long sections of compressed pages: see formats/parquet/section.ts.
import type { PageSpill } from "../../../formats/parquet/workspace.ts";
import { readCounter } from "../../../spill/disk-quota.ts";
import { append, type FileTail, readExactly } from "../../../spill/file-io.ts";
import { FileSet } from "../../../spill/file-set.ts";
import type { SpillFile } from "../../../spill/spill-file.ts";
import type { OperatorContext } from "../../operator.ts";

/** A task's half. */
export function pageSpillOf(tail: FileTail): PageSpill {
  return {
    size: () => readCounter(tail.fileCounter),
    append: (bytes) => append(tail, bytes),
    read: (to, position) => readExactly(tail.fd, tail.folder, position, to),
  };
}

/** A task has a file to itself, and takes a new one for each row group, so the disk holds few pages at once. */
export class PageSpills {
  readonly #context: OperatorContext;
  readonly #files: FileSet;
  readonly #byTask = new Map<number, SpillFile>();

  constructor(context: OperatorContext) {
    this.#context = context;
    this.#files = new FileSet(context.scope, context.spillSpace);
  }

  renew(task: number): FileTail {
    this.#release(task);
    const file = this.#files.startRun();
    this.#byTask.set(task, file);
    return file.tail;
  }

  close(): void {
    for (const task of this.#byTask.keys()) this.#release(task);
  }

  #release(task: number): void {
    const file = this.#byTask.get(task);
    if (file === undefined) return;
    this.#byTask.delete(task);
    this.#context.spilled.spillCount++;
    this.#context.spilled.spilledBytes += file.size;
    this.#files.releaseRun(file);
  }
}
