// The calling thread's half of a Parquet scan: sizes the tasks' buffers, and answers their requests for morsels, memory
// and remote bytes. A footer does not give the sizes of pages, so a scan that is refused memory turns to stripes at the
// row it has reached.

import type { Batch } from "../../../columns/batch.ts";
import type { Slice } from "../../../columns/selection.ts";
import { storageOf, storagesOf } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { ByteRange } from "../../../formats/file-bytes.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import {
  BUFFER_KINDS,
  bufferIndex,
  type LeafChunk,
  MAX_BUFFER_BYTES,
  SCRATCH_BYTES,
  type Shortage,
} from "../../../formats/parquet/cursor.ts";
import { leafBufferBytes, scratchBytes } from "../../../formats/parquet/group-decoder.ts";
import { assemblyBytes } from "../../../formats/parquet/nested-rows.ts";
import { BYTES } from "../../../kernels/layout/batch.ts";
import type { Outlook } from "../../../memory/claim.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Reservation } from "../../../memory/pool.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import { runPipeline } from "../../../runtime/driver.ts";
import { importLazily } from "../../../runtime/import-lazily.ts";
import type { Source, Target, TaskHandle } from "../../../runtime/pipeline.ts";
import type { Need } from "../../../runtime/task.ts";
import type { FileTail } from "../../../spill/file-io.ts";
import { FileSet, type SpillFile } from "../../../spill/spill-file.ts";
import type { OperatorContext } from "../../operator.ts";
import type { Prefetcher, Wanted } from "../prefetcher.ts";
import { type GroupRange, Morsels } from "./morsels.ts";
import type { RowGroup, ScanPlan } from "./plan.ts";
import { parquetReader, type ReadRequest, type ReadSpec, shaperOf } from "./read-task.ts";

/** The next row group's pages are likely to be a little larger than those that caused a shortage. */
const HEADROOM = 1 + 1 / 16;
/** The place in `CursorBuffers` of the scratch that all leaves share. */
const SCRATCH = 0;

interface ChunkNeeds {
  /** All that they depend on besides the chunk. */
  readonly reading: string;
  readonly scratch: number;
  /** In the order of `BUFFER_KINDS`. */
  readonly buffers: readonly number[];
}

/** Lasts for as long as a footer keeps the chunk. */
const knownNeeds = new WeakMap<Chunk, ChunkNeeds>();

function needsOf(leaf: LeafChunk, leafCount: number): ChunkNeeds {
  const { chunk, format, codes } = leaf;
  const reading = `${leafCount} ${format.storage} ${codes?.length}`;
  const known = knownNeeds.get(chunk);
  if (known?.reading === reading) return known;
  const wanted = leafBufferBytes(leaf, leafCount);
  const buffers = BUFFER_KINDS.map((kind) => wanted[kind]);
  const needs = { reading, scratch: scratchBytes(chunk), buffers };
  knownNeeds.set(chunk, needs);
  return needs;
}

/** The sizes of a task's buffers that serve every row group. Those that it can do without have 0. */
export class CursorSizes {
  readonly bytes: number[];
  readonly purposes: readonly string[];
  /** What the pages that outgrew these sizes are a sign of. */
  outlook: Outlook = { valueBytes: 0 };

  /** The most that passes through each in a row group. */
  readonly #chunkBytes: readonly number[];

  private constructor(bytes: number[], chunkBytes: readonly number[], purposes: readonly string[]) {
    this.bytes = bytes;
    this.#chunkBytes = chunkBytes;
    this.purposes = purposes;
  }

  static of({ label, formats, nestings, leaves, groups }: ScanPlan): CursorSizes {
    const purposes = [
      `a compressed page of ${label}`,
      ...formats.flatMap(({ name }) =>
        BUFFER_KINDS.map(() => `a page, dictionary or value of column "${name}" in ${label}`),
      ),
    ];
    const bytes = purposes.map((_, index) => (index === SCRATCH ? SCRATCH_BYTES : 0));
    const chunkBytes = purposes.map(() => 0);
    for (const [place, leafIn] of leaves.entries()) {
      const first = bufferIndex(place, BUFFER_KINDS[0]);
      for (const group of groups) {
        const leaf = leafIn(group.index);
        const needs = needsOf(leaf, leaves.length);
        chunkBytes[SCRATCH] = Math.max(chunkBytes[SCRATCH], leaf.chunk.end - leaf.chunk.start);
        chunkBytes[first] = Math.max(chunkBytes[first], leaf.chunk.uncompressedBytes);
        bytes[SCRATCH] = Math.max(bytes[SCRATCH], needs.scratch);
        for (let kind = 0; kind < needs.buffers.length; kind++)
          bytes[first + kind] = Math.max(bytes[first + kind], needs.buffers[kind]);
      }
    }
    bytes[SCRATCH] += total(nestings, (root) => (root ? assemblyBytes(root) : 0));
    return new CursorSizes(
      bytes.map((size) => size && blockSize(size)),
      chunkBytes,
      purposes,
    );
  }

  get totalBytes(): number {
    return total(this.bytes, (bytes) => bytes);
  }

  /** Where batches are large, the buffers share half as much, so that a page passes through them in fewer steps. */
  bytesBeside(batchBytes: number): number[] {
    const share = Math.floor(batchBytes / 2 / Math.ceil(this.bytes.length / BUFFER_KINDS.length));
    return this.bytes.map((bytes, index) => {
      const useful = Math.min(this.#chunkBytes[index], share);
      return useful > bytes ? blockSize(useful) : bytes;
    });
  }

  get largestPurpose(): string {
    return this.purposes[this.bytes.indexOf(this.bytes.reduce((a, b) => Math.max(a, b)))];
  }

  /** Without the scratch that all leaves share. */
  get leafBytes(): number {
    return this.totalBytes - this.bytes[SCRATCH];
  }

  /** For the leaves from `start` up to `end` alone. */
  part(start: number, end: number): CursorSizes {
    const [from, to] = [start, end].map((leaf) => bufferIndex(leaf, BUFFER_KINDS[0]));
    const kept = <Item>(items: readonly Item[]): Item[] => [items[SCRATCH], ...items.slice(from, to)];
    const part = new CursorSizes(kept(this.bytes), kept(this.#chunkBytes), kept(this.purposes));
    part.outlook = this.outlook;
    return part;
  }

  /** Gives what a task must reserve. */
  grow({ buffer, bytes, outlook }: Shortage): Need {
    this.outlook = outlook ?? { valueBytes: this.outlook.valueBytes };
    this.bytes[buffer] = Math.max(this.bytes[buffer], blockSize(bytes * HEADROOM));
    return { bytes: this.bytes[buffer], purpose: this.purposes[buffer], outlook: this.outlook };
  }
}

/** Spill files for the long sections of compressed pages. A task has one to itself, and takes a new one for each row group. */
class PageSpills {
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

/** Reads the rest of a row group a few columns at a time. */
type Fallback = (rest: RowGroup, work: Extent) => AsyncIterator<Batch>;

export function mayFitInStripes({ schema }: ScanPlan, error: unknown): boolean {
  return schema.length > 1 && error instanceof SpillwayError && error.code === "MEMORY_LIMIT";
}

export function readerBytes(plan: ScanPlan, sizes: CursorSizes, batchBytes: number): number {
  return (
    total(sizes.bytesBeside(batchBytes), (bytes) => bytes) + blockSize(shaperOf(plan, batchBytes).usualBytes)
  );
}

/** Parquet files as the source of a pipeline. The calling half of `parquetReader` in read-task.ts. */
export class ParquetReader implements Source {
  readonly code = parquetReader;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly morsels: number;
  readonly #context: OperatorContext;
  readonly #plan: ScanPlan;
  readonly #sizes: CursorSizes;
  readonly #spec: ReadSpec;
  readonly #morsels: Morsels;
  readonly #fallback: Fallback | undefined;
  #spills: PageSpills | undefined;
  #prefetcher: Prefetcher | undefined;
  /** Set once all the columns have not fitted at once. Only the first task reads so. */
  #striped: { batches?: AsyncIterator<Batch> | undefined; last?: Batch | undefined } | undefined;

  /** @param sizes they grow with what the pages show */
  constructor(plan: ScanPlan, sizes: CursorSizes, context: OperatorContext, fallback?: Fallback) {
    const { formats, nestings, schema, stringLengths } = plan;
    const { batchBytes, tasks } = context.sizing;
    this.#context = context;
    this.#plan = plan;
    this.#sizes = sizes;
    this.#morsels = new Morsels(plan, tasks);
    this.#fallback = fallback;
    this.reservation = context.reservation;
    this.workBytes = readerBytes(plan, sizes, batchBytes);
    this.morsels = this.#morsels.count;
    this.#spec = {
      formats,
      nestings,
      storages: storagesOf(schema),
      stringLengths,
      batchBytes,
      bufferBytes: sizes.bytesBeside(batchBytes),
      morsels: this.morsels,
      page: this.#morsels.pageFrom(0),
    };
  }

  get isUnrepeatable(): boolean {
    return this.#striped !== undefined;
  }

  async run(target: Target): Promise<void> {
    const { footer, groups } = this.#plan;
    if (groups.length > 0 && "remote" in footer.places[0].file) {
      const { Prefetcher } = await importLazily(() => import("../prefetcher.ts"));
      const morsels = this.#morsels;
      this.#prefetcher = new Prefetcher(this.#context, this, target, {
        count: morsels.count,
        wantedBy: (morsel) => this.#wantedBy(morsel),
        continues: (morsel) => morsels.continues(morsel),
      });
    }
    try {
      await runPipeline(this.#context, this, target);
    } finally {
      this.#spills?.close();
      this.#prefetcher?.close();
    }
  }

  spec(): ReadSpec {
    return this.#spec;
  }

  /** Tasks read the open file by position, so no row may be used once it has been written over. */
  async verify(): Promise<void> {
    await this.#plan.input?.checkVersion();
  }

  answer(request: ReadRequest, task: TaskHandle): unknown {
    if ("morsel" in request) return this.#morsels.pageFrom(request.morsel);
    if ("fetch" in request) return this.#prefetcher?.take(request.fetch, task);
    if ("inStripes" in request) return this.#nextInStripes(request.inStripes, request.work, task);
    if ("longRow" in request)
      return this.#reserve({ bytes: request.bytes, purpose: this.#describeRow(request.longRow) }, task);
    if ("spillFile" in request) {
      this.#spills ??= new PageSpills(this.#context);
      return this.#spills.renew(task.number);
    }
    if (request.largePage) {
      const bytes = blockSize(request.largePage.bytes * HEADROOM);
      return bytes <= MAX_BUFFER_BYTES ? task.tryLease(bytes) : undefined;
    }
    if (request.int96Misfit) throw this.#plan.int96Units.misfit(request.int96Misfit);
    return request.shortage && this.#reserve(this.#sizes.grow(request.shortage), task);
  }

  /** The chunks of a morsel's row groups, for the columns that are read. */
  #wantedBy(morsel: number): Wanted[] {
    const { footer, leaves } = this.#plan;
    const files: (Wanted & { ranges: ByteRange[] })[] = [];
    for (const { index } of this.#morsels.groupsOf(morsel)) {
      const { file, input } = footer.places[index];
      if ("remote" in file && input !== files.at(-1)?.input)
        files.push({ file: file.remote, input, ranges: [] });
      for (const leafIn of leaves) {
        const { start, reach } = leafIn(index).chunk;
        files.at(-1)?.ranges.push({ start, end: reach });
      }
    }
    return files;
  }

  async #reserve(need: Need, task: TaskHandle): Promise<Extent | undefined> {
    try {
      return this.#striped ? undefined : await task.reserve(this.reservation, need);
    } catch (error) {
      if (!this.#fallback || !mayFitInStripes(this.#plan, error)) throw error;
      this.#striped ??= {};
      return undefined;
    }
  }

  async #nextInStripes(
    { group, start, end }: GroupRange,
    work: Extent,
    task: TaskHandle,
  ): Promise<Slice | undefined> {
    const striped = this.#striped ?? {};
    return task.alone(async () => {
      striped.last?.block.release();
      striped.batches ??= this.#fallback?.({ index: group, rows: end, rowsDone: start }, work);
      striped.last = (await striped.batches?.next())?.value;
      if (striped.last === undefined) striped.batches = undefined;
      return striped.last && { batch: striped.last.block.address, start: 0, end: striped.last.rows };
    });
  }

  #describeRow(lengths: readonly number[]): string {
    const { schema, label } = this.#plan;
    const strings = schema.filter((field) => storageOf(field) === BYTES);
    const longest = strings[lengths.indexOf(Math.max(...lengths))];
    return `a row of ${label} with a long value in column "${longest?.name}"`;
  }
}
