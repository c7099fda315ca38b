// A task's half of a Parquet scan: decodes each morsel into batches, with a cursor for each column. The columns of a
// filter come first, and the others only for rows that pass. reader.ts answers its requests.

import { batchBytesFor, fixedRowBytes, maxBatchRows } from "../../../columns/batch.ts";
import type { Slice } from "../../../columns/selection.ts";
import { type Storage, storagesOf } from "../../../columns/types.ts";
import {
  type CursorBuffers,
  Interrupted,
  type Interruption,
  type LeafFormat,
  type PageSpill,
} from "../../../formats/parquet/cursor.ts";
import { type BatchShape, type DecodedRows, GroupDecoder } from "../../../formats/parquet/group-decoder.ts";
import { PhysicalType } from "../../../formats/parquet/metadata.ts";
import type { Nesting } from "../../../formats/parquet/schema.ts";
import { bytesOfFile, holdingFiles, type StagedFile } from "../../../io/task-file.ts";
import { DECODE_SLACK } from "../../../kernels/layout/parquet.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { Arena, clamp, total } from "../../../memory/sizes.ts";
import type { Consumer, MaybeWork, PartCode, PartContext, SourceTask, Work } from "../../../runtime/task.ts";
import { append, type FileTail, readExactly } from "../../../spill/file-io.ts";
import { readCounter } from "../../../spill/spill-space.ts";
import { RowFilter } from "../../compute/row-filter.ts";
import { FetchedFiles, type FetchRequest } from "../fetched-files.ts";
import { type GroupRange, holdsMorsel, type MorselPage, rangesOf, type StoredRange } from "./morsels.ts";
import type { ScanPlan } from "./plan.ts";

/** Room beyond the expected length of strings, so that few batches end early: a factor, and bytes a column. */
const HEADROOM = 1 + 1 / 16;
const SPARE_BYTES = 256;
/** An estimate falls to no less than this part at a time, since long strings tend to come again. */
const FASTEST_DECAY = 1 / 4;

const sum = (numbers: readonly number[]): number => total(numbers, (number) => number);

/** Chooses the rows of the next batches and the room for their strings, from the lengths seen so far. */
class BatchShaper {
  /** No batch is larger, unless it is one row. */
  readonly usualBytes: number;
  readonly #storages: readonly Storage[];
  readonly #maxRows: number;
  #lengths: readonly number[];

  constructor(storages: readonly Storage[], stringLengths: readonly number[], batchBytes: number) {
    this.#storages = storages;
    this.#maxRows = maxBatchRows(this.#storages, batchBytes);
    this.#lengths = stringLengths;
    const most =
      stringLengths.length > 0 ? batchBytes : Math.min(batchBytes, this.#emptyBytes(this.#maxRows));
    this.usualBytes = Math.max(most, this.#emptyBytes(1));
  }

  bytesFor({ rows, stringRoom }: BatchShape): number {
    return this.#emptyBytes(rows) + sum(stringRoom);
  }

  get usualRows(): number {
    const lengths = this.#lengths;
    const rowBytes = fixedRowBytes(this.#storages) + HEADROOM * sum(lengths);
    const room = this.usualBytes - this.#emptyBytes(0) - lengths.length * SPARE_BYTES;
    return rowBytes > 0 ? clamp(Math.floor(room / rowBytes), 1, this.#maxRows) : this.#maxRows;
  }

  /** A shape that cuts `rowsLeft` rows into equal batches. */
  shape(rowsLeft: number): BatchShape {
    const rows = Math.ceil(rowsLeft / Math.ceil(rowsLeft / this.usualRows));
    const wanted = this.#lengths.map((length) => HEADROOM * length * rows + SPARE_BYTES);
    const granted = Math.min((this.usualBytes - this.#emptyBytes(rows)) / sum(wanted), 1);
    return { rows, stringRoom: wanted.map((bytes) => Math.floor(bytes * granted)) };
  }

  /** Whether a batch of this shape can begin with strings of these lengths. */
  static admits({ stringRoom }: BatchShape, lengths: readonly number[]): boolean {
    return lengths.every((length, column) => length <= stringRoom[column]);
  }

  learn({ rows: decoded, stringBytes, nextLengths }: DecodedRows): void {
    const rows = decoded + (nextLengths ? 1 : 0);
    if (rows === 0) return;
    this.#lengths = this.#lengths.map((length, column) => {
      // A string too long for any usual batch gets one of its own, and says nothing about the others.
      const next = nextLengths && nextLengths[column] < this.usualBytes ? nextLengths[column] : 0;
      const seen = stringBytes[column] < this.usualBytes ? stringBytes[column] : 0;
      return Math.max((seen + next) / rows, length * FASTEST_DECAY);
    });
  }

  #emptyBytes(rows: number): number {
    return batchBytesFor(this.#storages, rows, this.#lengths.length * DECODE_SLACK);
  }
}

export function shaperOf({ schema, stringLengths }: ScanPlan, batchBytes: number): BatchShaper {
  return new BatchShaper(storagesOf(schema), stringLengths, batchBytes);
}

/** For the long sections of compressed pages: see formats/parquet/levels.ts. */
function pageSpillOf(tail: FileTail): PageSpill {
  return {
    size: () => readCounter(tail.fileCounter),
    append: (bytes) => append(tail, bytes),
    read: (to, position) => readExactly(tail.fd, tail.folder, position, to),
  };
}

export interface ReadSpec {
  readonly formats: readonly LeafFormat[];
  readonly nestings: readonly (Nesting | undefined)[];
  readonly storages: readonly Storage[];
  readonly stringLengths: readonly number[];
  readonly batchBytes: number;
  /** See `CursorBuffers`. */
  readonly bufferBytes: readonly number[];
  readonly morsels: number;
  readonly page: MorselPage;
}

export type ReadRequest =
  | { readonly morsel: number }
  | FetchRequest
  | Interruption
  | { readonly spillFile: true }
  | { readonly longRow: readonly number[]; readonly bytes: number }
  | { readonly inStripes: GroupRange; readonly work: Extent };

class ReadTask implements SourceTask {
  readonly #context: PartContext;
  readonly #spec: ReadSpec;
  readonly #next: Consumer;
  readonly #shaper: BatchShaper;
  readonly #output: Extent;
  readonly #usualBuffers: CursorBuffers;
  readonly #buffers: (Extent | undefined)[];
  #page: MorselPage;
  readonly #fetched: FetchedFiles;
  /** The filter has left nothing of the latest batch, if there was one. */
  #droppedAll = true;

  constructor(context: PartContext, spec: ReadSpec, next: Consumer) {
    const work = new Arena(context.work);
    this.#context = context;
    this.#spec = spec;
    this.#next = next;
    this.#shaper = new BatchShaper(spec.storages, spec.stringLengths, spec.batchBytes);
    this.#usualBuffers = spec.bufferBytes.map((size) =>
      size > 0 ? { address: work.take(size), size } : undefined,
    );
    this.#buffers = [...this.#usualBuffers];
    this.#output = work.rest;
    this.#page = spec.page;
    this.#fetched = new FetchedFiles(context);
  }

  *run(): Work {
    const work = this.#readMorsels();
    for (let step = holdingFiles(() => work.next()); !step.done; ) {
      const reply = yield step.value;
      step = holdingFiles(() => work.next(reply));
    }
  }

  receive(spill: StagedFile["spill"]): MaybeWork {
    return this.#fetched.receive(spill);
  }

  *#readMorsels(): Work {
    const context = this.#context;
    while (yield* context.claimMorsel(this.#spec.morsels)) {
      const { morsel } = context;
      if (!holdsMorsel(this.#page, morsel)) this.#page = yield* context.ask<MorselPage>({ morsel });
      if (this.#page.files[0] === undefined) yield* this.#fetched.fetch(morsel);
      for (const range of rangesOf(this.#page, morsel, this.#spec.formats)) {
        context.input = range.input;
        const start = yield* this.#read(range);
        if (start < range.end) yield* this.#readInStripes({ group: range.group, start, end: range.end });
      }
    }
  }

  /** Reads all columns side by side for as long as they fit, and gives the row that it got to. */
  *#read(range: StoredRange): Work<number> {
    const { index: group, start, end, leaves } = range;
    const file = range.file
      ? bytesOfFile(this.#context.machine, range.file)
      : this.#fetched.bytesOf(range.input);
    const [context, shaper] = [this.#context, this.#shaper];
    const { nestings } = this.#spec;
    let decoder: GroupDecoder | undefined;
    let lengths: readonly number[] | undefined;
    let spill: PageSpill | undefined;
    let row = start;
    // A row that is passed over could not show that the unit of an INT96 column is wrong.
    const mayFilter = leaves.every(({ format }) => format.physicalType !== PhysicalType.int96);
    // Strings are not decoded until a row passes, and that batch is then begun again.
    let omitsStrings = this.#droppedAll && this.#spec.stringLengths.length > 0;
    while (row < end) {
      yield* context.checkpoint();
      let shape = shaper.shape(end - row);
      if (lengths && !BatchShaper.admits(shape, lengths)) shape = { rows: 1, stringRoom: lengths };
      const bytes = shaper.bytesFor(shape);
      const block =
        bytes <= this.#output.size
          ? this.#output
          : yield* this.#request({ longRow: shape.stringRoom, bytes });
      if (block === undefined) return row;
      const offered = this.#next.filter;
      const filter = mayFilter && offered instanceof RowFilter ? offered : undefined;
      if (omitsStrings && (filter?.testsStrings ?? true)) [omitsStrings, decoder] = [false, undefined];
      const batch = block.address;
      let decoded: DecodedRows | Interruption;
      let passed = 0;
      try {
        const buffers = this.#buffers;
        decoder ??= new GroupDecoder(context.machine, {
          file,
          group,
          nestings,
          leaves,
          buffers,
          spill,
          startRow: row,
          omitsStrings,
        });
        decoded = decoder.begin(block, shape);
        passed = filter && decoded.rows > 0 ? yield* filter.test(batch, decoded.rows, decoder) : decoded.rows;
        if (passed > 0 && !filter) decoder.addAllColumns();
        else if (passed > 0 && !omitsStrings) filter?.finish(batch, decoder);
      } catch (thrown) {
        if (!(thrown instanceof Interrupted)) throw thrown;
        decoded = thrown.interruption;
      }
      if (omitsStrings && passed > 0) [omitsStrings, decoder] = [false, undefined];
      else if ("rows" in decoded) {
        if (!omitsStrings) shaper.learn(decoded);
        lengths = decoded.nextLengths;
        row += decoded.rows;
        this.#droppedAll = passed === 0;
        context.countSkipped(decoded.rows - passed);
        if (passed > 0) yield* this.#next.push(batch, passed, filter !== undefined);
      }
      if (block !== this.#output) context.release(block);
      if ("rows" in decoded) continue;
      decoder = undefined;
      if (yield* this.#enlarge(decoded)) continue;
      if (!decoded.largePage) return row;
      spill = pageSpillOf(yield* context.ask<FileTail>({ spillFile: true }));
    }
    return row;
  }

  /** Gives nothing if there is no such block, but the columns may fit a few at a time. */
  #request(request: ReadRequest): Work<Extent | undefined> {
    return this.#context.wait(request);
  }

  *#enlarge(interruption: Interruption): Work<boolean> {
    const buffer = (interruption.shortage ?? interruption.largePage)?.buffer ?? 0;
    this.#restore(buffer);
    const larger = yield* this.#request(interruption);
    if (larger) this.#buffers[buffer] = larger;
    return larger !== undefined;
  }

  #restore(buffer: number): void {
    const held = this.#buffers[buffer];
    if (held && held !== this.#usualBuffers[buffer]) this.#context.release(held);
    this.#buffers[buffer] = this.#usualBuffers[buffer];
  }

  /** The calling thread does that, in this task's memory. */
  *#readInStripes(range: GroupRange): Work {
    const context = this.#context;
    const fetch = (): Work<Slice | undefined> => context.wait({ inStripes: range, work: context.work });
    for (const buffer of this.#buffers.keys()) this.#restore(buffer);
    for (let slice = yield* fetch(); slice; slice = yield* fetch())
      yield* this.#next.push(slice.batch, slice.end);
  }
}

/** The task half. Its calling half is `ParquetReader` in reader.ts. */
export const parquetReader: PartCode<ReadSpec> = {
  name: "read Parquet",
  open: (context, spec, next) => new ReadTask(context, spec, next),
};
