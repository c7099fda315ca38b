import { maxBatchRows } from "../../../columns/batch-size.ts";
import { type ArrayFormat, formatsIn, isFlat, storageOfFormat } from "../../../formats/arrow/array-format.ts";
import { BatchImport, type ImportTarget } from "../../../formats/arrow/batch-import.ts";
import { type DictionaryUpdate, planDictionary } from "../../../formats/arrow/import-dictionary.ts";
import { type InputArray, importScratchBytes, layOutScratch } from "../../../formats/arrow/input-array.ts";
import { StagingFull } from "../../../formats/arrow/staging.ts";
import { type Extent, splitExtent } from "../../../memory/free-list.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Need } from "../../../runtime/task.ts";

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
