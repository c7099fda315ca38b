// Row groups go to the output in the order of their rows, since readers that split a file go by the order of its
// bytes. One that is finished before its turn waits in memory, or in a spill file if that memory is wanted.

import type { Compression } from "../../../formats/parquet/write/compression.ts";
import { type Chunk, encodeRowGroup, MAGIC, pagesOf } from "../../../formats/parquet/write/footer.ts";
import type { Encoded } from "../../../formats/parquet/write/thrift.ts";
import type { Output } from "../../../io/output.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { total } from "../../../memory/sizes.ts";
import { appendJob, readBackJob } from "../../../spill/file-io.ts";
import { FileSet } from "../../../spill/file-set.ts";
import type { SpillFile } from "../../../spill/spill-file.ts";
import type { OperatorContext } from "../../operator.ts";

export interface FinishedGroup {
  /** Its first. */
  readonly morsel: number;
  readonly rows: number;
  readonly chunks: readonly Chunk[];
  /** What `release` gives back. */
  readonly heldBytes: number;
  release(): void;
  spilled?: { readonly file: SpillFile; readonly start: number; readonly end: number };
}

function piecesOf({ chunks }: FinishedGroup): Extent[] {
  return chunks.flatMap(pagesOf).map(({ address, size }) => ({ address, size }));
}

export class FinishedGroups {
  /** For the footer. */
  readonly written = { rows: 0, groups: [] as Encoded[] };
  readonly #context: OperatorContext;
  readonly #output: Output;
  readonly #compression: Compression;
  readonly #scratch: Extent;
  /** In order. */
  readonly #waiting: FinishedGroup[] = [];
  #files: FileSet | undefined;

  constructor(context: OperatorContext, output: Output, compression: Compression, scratch: Extent) {
    this.#context = context;
    this.#output = output;
    this.#compression = compression;
    this.#scratch = scratch;
  }

  get isToFile(): boolean {
    return this.#output.file !== undefined;
  }

  get nextMorsel(): number | undefined {
    return this.#waiting.at(0)?.morsel;
  }

  get heldBytes(): number {
    return total(this.#waiting, ({ spilled, heldBytes }) => (spilled ? 0 : heldBytes));
  }

  add(group: FinishedGroup): void {
    this.#waiting.splice(this.#waiting.findLastIndex(({ morsel }) => morsel <= group.morsel) + 1, 0, group);
  }

  async writeNext(): Promise<void> {
    const [group] = this.#waiting.splice(0, 1);
    const { written } = this;
    // The magic comes with the first group, so that a failure before it leaves a stream untouched.
    const head = written.groups.length === 0 ? [MAGIC] : [];
    const position = this.#output.position + total(head, ({ length }) => length);
    written.groups.push(encodeRowGroup(group.chunks, this.#compression, group.rows, position));
    written.rows += group.rows;
    if (!group.spilled) {
      await this.#output.write([...head, ...piecesOf(group)]);
      return group.release();
    }
    const { file, start, end } = group.spilled;
    file.isBeingRead = true;
    for (let at = start; at < end; at += this.#scratch.size) {
      const to = { address: this.#scratch.address, size: Math.min(this.#scratch.size, end - at) };
      await this.#context.scope.run(readBackJob, { tail: file.tail, position: at, to });
      await this.#output.write([...head.splice(0), to]);
    }
    this.#files?.releaseRun(file);
  }

  async spill(): Promise<void> {
    const { scope, spillSpace, spilled } = this.#context;
    for (const group of this.#waiting.filter((waiting) => !waiting.spilled)) {
      this.#files ??= new FileSet(scope, spillSpace);
      const file = this.#files.startRun();
      const start = file.size;
      await scope.run(appendJob, { tail: file.tail, pieces: piecesOf(group) });
      file.hasWriter = false;
      group.spilled = { file, start, end: file.size };
      group.release();
      spilled.spillCount++;
      spilled.spilledRows += group.rows;
      spilled.spilledBytes += file.size - start;
    }
  }
}
