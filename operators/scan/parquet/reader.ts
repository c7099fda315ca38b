import type { Batch } from "../../../columns/batch.ts";
import type { Slice } from "../../../columns/slices.ts";
import { storageOf, storagesOf } from "../../../columns/storage.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { ByteRange } from "../../../formats/file-bytes.ts";
import { MAX_BUFFER_BYTES } from "../../../formats/parquet/cursor.ts";
import { BYTES } from "../../../kernels/layout/storage.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Reservation } from "../../../memory/reservation.ts";
import { blockSize } from "../../../memory/sizes.ts";
import { runPipeline } from "../../../runtime/driver.ts";
import { importLazily } from "../../../runtime/import-lazily.ts";
import type { Source, Target, TaskHandle } from "../../../runtime/pipeline.ts";
import type { Need } from "../../../runtime/task.ts";
import type { OperatorContext } from "../../operator.ts";
import type { Prefetcher, Wanted } from "../prefetcher.ts";
import { shaperOf } from "./batch-shaper.ts";
import { type CursorSizes, HEADROOM } from "./cursor-sizes.ts";
import type { GroupRange } from "./morsel-page.ts";
import { Morsels } from "./morsels.ts";
import { PageSpills } from "./page-spills.ts";
import type { RowGroup, ScanPlan } from "./plan.ts";
import type { ReadRequest, ReadSpec } from "./read-task.ts";
import { parquetReader } from "./read-task.ts";

/** Reads the rest of a row group a few columns at a time. */
type Fallback = (rest: RowGroup, work: Extent) => AsyncIterator<Batch>;

export function mayFitInStripes({ schema }: ScanPlan, error: unknown): boolean {
  return schema.length > 1 && error instanceof SpillwayError && error.code === "MEMORY_LIMIT";
}

export function readerBytes(plan: ScanPlan, sizes: CursorSizes, batchBytes: number): number {
  return sizes.totalBytes + blockSize(shaperOf(plan, batchBytes).usualBytes);
}

/** Parquet files as the source of a pipeline. */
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
      bufferBytes: [...sizes.bytes],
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
