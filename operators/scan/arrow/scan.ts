// What the scans of Arrow files, objects and bytes have in common.

import { type Batch, maxBatchRows } from "../../../columns/batch.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import {
  type ArrayFormat,
  type ArrowSchema,
  formatsIn,
  isFlat,
  storageOfFormat,
} from "../../../formats/arrow/array-format.ts";
import { type ArrowColumn, mapSchema } from "../../../formats/arrow/arrow-types.ts";
import {
  BatchImport,
  type DictionaryUpdate,
  type ImportTarget,
  planDictionary,
} from "../../../formats/arrow/batch-import.ts";
import {
  type InputArray,
  importScratchBytes,
  layOutScratch,
  type PackedBody,
  type UnpackedBody,
  unpackBody,
} from "../../../formats/arrow/input-array.ts";
import { asInputError, DateHasTime } from "../../../formats/arrow/message.ts";
import { StagingFull } from "../../../formats/arrow/staging.ts";
import { I32 } from "../../../kernels/layout/batch.ts";
import { type Block, type Extent, splitExtent } from "../../../memory/free-list.ts";
import { blockSize } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Need } from "../../../runtime/task.ts";
import { ownTurn } from "../../../runtime/waiting.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import { fedBy, reserveBatch } from "../caller/input.ts";
import {
  ReadAgain,
  type ScanOperator,
  type ScanRequest,
  type SourceMemo,
  type TableSource,
} from "../source.ts";

/** Dictionaries are imported through the same scratch, however few rows a batch has. */
const LEAST_SCRATCH_ROWS = 1024;
/** A batch's worth each for the rows, for their children and for what those were made of. */
const STAGING_BATCHES = 3;
/** For the header and the padding of a staged array. */
const STAGING_BYTES_PER_ARRAY = 256;

export interface ImportSpec {
  readonly formats: readonly ArrayFormat[];
  readonly batchBytes: number;
  readonly rowLimit: number;
}

/** Work that yields for each block that it needs, so that a task can do it, and so can the calling thread. */
export type Reserving<Result = void> = Generator<Need, Result, Extent>;

function scratchRows({ formats, batchBytes }: ImportSpec): number {
  return Math.max(maxBatchRows(formats.map(storageOfFormat), batchBytes), LEAST_SCRATCH_ROWS);
}

function scratchBytes(spec: ImportSpec): number {
  return blockSize(importScratchBytes(scratchRows(spec)));
}

/** Of the one block that holds the scratch and, if any column needs it, the staging area. */
export function workspaceBytes(spec: ImportSpec): number {
  const all = spec.formats.flatMap(formatsIn);
  const staging = STAGING_BATCHES * spec.batchBytes + all.length * STAGING_BYTES_PER_ARRAY;
  return blockSize(scratchBytes(spec) + (all.every(isFlat) ? 0 : staging));
}

/** With room for one batch, and for dictionaries that are no larger. */
export function importBytes(spec: ImportSpec): number {
  const hasDictionaries = spec.formats.flatMap(formatsIn).some(({ kind }) => kind === "indices");
  return workspaceBytes(spec) + (1 + Number(hasDictionaries)) * blockSize(spec.batchBytes);
}

export function packedBodyNeed(bytes: number, moreBytes = 0): Need {
  const purpose = "a whole compressed record batch (smaller batches, or fewer columns, need less)";
  return { bytes: Math.max(bytes, 1), purpose, outlook: { valueBytes: 0, moreBytes } };
}

/** Makes batches of the rows of Arrow arrays, and keeps their dictionaries. */
export class Importer {
  /** Of those that are wanted. */
  rowsLeft: number;
  /** The rows of the next batch, once there are any. They may lie in the staging area. */
  pending: BatchImport | undefined;
  readonly #machine: Machine;
  readonly #release: (block: Extent) => void;
  readonly #dictionaries = new Map<number, Extent>();
  readonly #addresses = new Map<number, number>();
  readonly #usual: ImportTarget;
  #largeStaging: Extent | undefined;
  #likelyRows = Infinity;

  constructor(machine: Machine, spec: ImportSpec, workspace: Extent, release: (block: Extent) => void) {
    const storages = spec.formats.map(storageOfFormat);
    this.rowsLeft = spec.rowLimit;
    this.#machine = machine;
    this.#release = release;
    this.#usual = {
      storages,
      dictionaries: this.#addresses,
      scratch: layOutScratch(workspace, scratchRows(spec)),
      staging: splitExtent(workspace, scratchBytes(spec))[1],
      maxRows: maxBatchRows(storages, spec.batchBytes),
      maxBytes: spec.batchBytes,
    };
  }

  get target(): ImportTarget {
    const { staging, maxRows } = this.#usual;
    return {
      ...this.#usual,
      staging: this.#largeStaging ?? staging,
      maxRows: Math.max(Math.min(maxRows, this.rowsLeft), 1),
    };
  }

  /** Adds to the pending rows those from `start` on that fit, and says how many. */
  add(arrays: readonly InputArray[], start: number, end: number): Reserving<number> {
    return this.#withRoom(() => {
      const plan = this.pending ?? new BatchImport(this.#machine, this.target);
      const added = plan.add(arrays, start, Math.min(end, start + this.#likelyRows - plan.rows));
      this.pending = plan;
      return added;
    });
  }

  /** Makes a batch of the pending rows, and gives their number. */
  build(output: Extent): number {
    const plan = this.pending as BatchImport;
    this.pending = undefined;
    this.#likelyRows = plan.rowsLikelyToFit;
    this.rowsLeft -= plan.rows;
    plan.build(output);
    this.#shrinkStaging();
    return plan.rows;
  }

  /** No rows may be pending. Only a delta needs the old dictionary meanwhile. */
  *setDictionary(update: DictionaryUpdate): Reserving {
    const { id, isDelta, entries } = update;
    const plan = yield* this.#withRoom(() => planDictionary(this.#machine, this.target, update));
    if (!isDelta) this.dropDictionary(id);
    const purpose = `the dictionary of column ${JSON.stringify(entries[0].name)}`;
    const block = yield { bytes: plan.bytes, purpose, outlook: { valueBytes: 0 } };
    plan.build(block);
    this.dropDictionary(id);
    this.#dictionaries.set(id, block);
    this.#addresses.set(id, block.address);
    this.#shrinkStaging();
  }

  dropDictionary(id: number): void {
    const block = this.#dictionaries.get(id);
    if (block) this.#release(block);
    this.#dictionaries.delete(id);
    this.#addresses.delete(id);
  }

  *#withRoom<Result>(attempt: () => Result): Reserving<Result> {
    for (;;) {
      try {
        return attempt();
      } catch (thrown) {
        if (!(thrown instanceof StagingFull)) throw thrown;
        this.#shrinkStaging();
        // That is only as far as this try got.
        const bytes = Math.ceil(1.25 * thrown.bytes) + STAGING_BATCHES * this.#usual.maxBytes;
        this.#largeStaging = yield { bytes, purpose: "decoding one row or dictionary of the input" };
      }
    }
  }

  #shrinkStaging(): void {
    if (this.#largeStaging) this.#release(this.#largeStaging);
    this.#largeStaging = undefined;
  }
}

export interface ArrowRead {
  readonly columns: readonly ArrowColumn[];
  readonly request: ScanRequest;
  readonly datesHaveTimes: boolean;
  specFor(sizing: Sizing): ImportSpec;
}

export type ArrowProducer = Pick<ScanOperator, "minimumBytes" | "sourceBytes" | "produce" | "fractionRead">;

interface ArrowInput {
  readonly label: string;
  readonly schema: ArrowSchema;
  readonly memo: SourceMemo;
  readonly canBeReadAgain: boolean;
  /** Of all the columns, where that is known. */
  readonly bytes?: number;
  read(read: ArrowRead): ArrowProducer;
}

const DATES_HAVE_TIMES = "dates have times";

export function readable(column: ArrowColumn): Exclude<ArrowColumn, { unsupported: string }> {
  if ("type" in column) return column;
  throw new SpillwayError("INTERNAL", `A scan was asked for ${column.name}, but ${column.unsupported}.`);
}

function isDate64(format: ArrayFormat): boolean {
  return format.kind === "fixed" && format.width === 8 && format.storage === I32;
}

/** A date64 should be a whole day, and some writers put times there. The input is then read again, as timestamps. */
function failureOf({ label, memo, canBeReadAgain }: ArrowInput, thrown: unknown): unknown {
  if (!(thrown instanceof DateHasTime && canBeReadAgain)) return asInputError(label, thrown);
  memo.learned = DATES_HAVE_TIMES;
  return new ReadAgain(label);
}

function arrowScan(input: ArrowInput, columns: readonly ArrowColumn[], request: ScanRequest): ScanOperator {
  const { label, memo, bytes } = input;
  const fields = request.columns.map((column) => readable(columns[column]));
  const formats = fields.map(({ format }) => format);
  const reading = input.read({
    columns,
    request,
    datesHaveTimes: memo.learned === DATES_HAVE_TIMES,
    specFor: ({ batchBytes }) => ({ formats, batchBytes, rowLimit: request.rowLimit }),
  });
  return {
    ...reading,
    name: "Scan",
    detail: label,
    schema: fields.map(({ name, type }) => ({ name, type })),
    inputs: [],
    estimatedBytes: bytes && Math.ceil((bytes * fields.length) / Math.max(columns.length, 1)),
    isProvisional: input.canBeReadAgain && formats.flatMap(formatsIn).some(isDate64),
    produce: (...run) =>
      reading.produce(...run).catch((thrown: unknown) => Promise.reject(failureOf(input, thrown))),
  };
}

export function arrowSource(input: ArrowInput): TableSource {
  try {
    const columns = mapSchema(input.schema, input.memo.learned === DATES_HAVE_TIMES);
    return { columns, scan: async (request) => arrowScan(input, columns, request) };
  } catch (thrown) {
    throw asInputError(input.label, thrown);
  }
}

// Importing on the calling thread, for input that only it can see.

interface Unpacking {
  readonly label: string;
  readonly packed: PackedBody;
  /** Its address. */
  readonly body: number;
  readonly output: Extent;
}

export const unpackArrowBody = defineJob(
  "unpackArrowBody",
  (machine, { label, packed, body, output }: Unpacking): UnpackedBody => {
    try {
      return unpackBody(machine, packed, body, output);
    } catch (thrown) {
      throw asInputError(label, thrown);
    }
  },
);

export class InPlaceImport {
  readonly context: OperatorContext;
  readonly importer: Importer;

  constructor(context: OperatorContext, importer: Importer) {
    this.context = context;
    this.importer = importer;
  }

  setDictionary(update: DictionaryUpdate): Promise<void> {
    return this.#reserving(this.importer.setDictionary(update));
  }

  /** Cuts one record batch into pool batches. */
  async *batchesOf(arrays: readonly InputArray[], rows: number): AsyncIterable<Batch> {
    const { context, importer } = this;
    for (let row = 0; row < rows; ) {
      row += await this.#reserving(importer.add(arrays, row, rows));
      const block = await reserveBatch(context, importer.pending?.bytes ?? 0);
      yield { block, rows: await this.#inTurn(() => importer.build(block)) };
    }
  }

  async #reserving<Result>(work: Reserving<Result>): Promise<Result> {
    const { scope, reservation } = this.context;
    scope.signal.throwIfAborted();
    let step = work.next();
    while (!step.done) {
      const { bytes, purpose, outlook } = step.value;
      const block = await reservation.reserve(bytes, purpose, outlook);
      step = await this.#inTurn(() => work.next(block));
    }
    return step.value;
  }

  /** Lets the event loop turn first, and makes sure that the query still owns its blocks. */
  #inTurn<Result>(work: () => Result): Promise<Result> {
    return this.context.scope.track(() => ownTurn().then(work));
  }
}

/** @param inputBlocks how many blocks of the minimum the input itself passes through */
export function readInPlace(
  { specFor }: ArrowRead,
  inputBlocks: number,
  batchesOf: (inPlace: InPlaceImport) => AsyncIterable<Batch>,
): ArrowProducer {
  return {
    minimumBytes: (sizing) => importBytes(specFor(sizing)) + inputBlocks * blockSize(sizing.batchBytes),
    ...fedBy(async function* (context) {
      const spec = specFor(context.sizing);
      const workspace = await context.reservation.reserve(workspaceBytes(spec), "converting the input");
      // It gives back the very blocks that it was given.
      const importer = new Importer(context.scope.machine, spec, workspace, (block) =>
        (block as Block).release(),
      );
      for await (const batch of batchesOf(new InPlaceImport(context, importer))) {
        yield batch;
        if (importer.rowsLeft <= 0) return;
      }
    }),
  };
}
