import { maxBatchRows } from "../../../columns/batch-size.ts";
import type { Storage } from "../../../columns/storage.ts";
import { type ArrayFormat, formatsIn, isFlat, storageOfFormat } from "../../../formats/ipc/array-format.ts";
import type { ImportTarget } from "../../../formats/ipc/batch-import.ts";
import { importScratchBytes, layOutScratch } from "../../../formats/ipc/input-array.ts";
import type { Block } from "../../../memory/block.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";

/** Dictionaries are imported through the same scratch, however few rows a batch has. */
const LEAST_SCRATCH_ROWS = 1024;
/** A batch's worth each for the rows, for their children and for what those were made of. */
const STAGING_BATCHES = 3;
/** For the header and the padding of a staged array. */
const STAGING_BYTES_PER_ARRAY = 256;

function scratchRows(storages: readonly Storage[], { batchBytes }: Sizing): number {
  return Math.max(maxBatchRows(storages, batchBytes), LEAST_SCRATCH_ROWS);
}

function scratchBytes(formats: readonly ArrayFormat[], sizing: Sizing): number {
  return blockSize(importScratchBytes(scratchRows(formats.map(storageOfFormat), sizing)));
}

/** Of the one block that holds the scratch and, if any column needs it, the staging area. */
export function workspaceBytes(formats: readonly ArrayFormat[], sizing: Sizing): number {
  const all = formats.flatMap(formatsIn);
  const staging = STAGING_BATCHES * sizing.batchBytes + all.length * STAGING_BYTES_PER_ARRAY;
  return blockSize(scratchBytes(formats, sizing) + (all.every(isFlat) ? 0 : staging));
}

/** A running scan's scratch, staging area, dictionaries and unpacked body. */
export class ImportMemory {
  readonly #context: OperatorContext;
  readonly #workspace: Block;
  readonly #dictionaries = new Map<number, Block>();
  readonly #addresses = new Map<number, number>();
  readonly #usual: ImportTarget;
  #largeStaging: Block | undefined;
  #body: Block | undefined;

  constructor(context: OperatorContext, formats: readonly ArrayFormat[], workspace: Block, rowLimit: number) {
    const { sizing } = context;
    const storages = formats.map(storageOfFormat);
    const taken = scratchBytes(formats, sizing);
    this.#context = context;
    this.#workspace = workspace;
    this.#usual = {
      storages,
      dictionaries: this.#addresses,
      scratch: layOutScratch(workspace, scratchRows(storages, sizing)),
      staging: { address: workspace.address + taken, size: workspace.size - taken },
      maxRows: Math.max(Math.min(maxBatchRows(storages, sizing.batchBytes), rowLimit), 1),
      maxBytes: sizing.batchBytes,
    };
  }

  get target(): ImportTarget {
    return this.#largeStaging ? { ...this.#usual, staging: this.#largeStaging.extent } : this.#usual;
  }

  /** `bytes` is only as far as the last try got, so this takes more. */
  async growStaging(bytes: number): Promise<void> {
    const { reservation, sizing } = this.#context;
    this.shrinkStaging();
    const size = Math.ceil(1.25 * bytes) + STAGING_BATCHES * sizing.batchBytes;
    this.#largeStaging = await reservation.reserve(size, "decoding one row or dictionary of the input");
  }

  shrinkStaging(): void {
    this.#largeStaging?.release();
    this.#largeStaging = undefined;
  }

  /** Sets a dictionary, which `fill` writes. Only a delta needs the old one meanwhile. */
  async setDictionary(
    { id, isDelta, name, bytes }: DictionaryPlan,
    fill: (block: Block) => Promise<void>,
  ): Promise<void> {
    const old = this.#dictionaries.get(id);
    if (!isDelta) old?.release();
    const block = await this.#context.reservation.reserve(
      bytes,
      `the dictionary of column ${JSON.stringify(name)}`,
      { valueBytes: 0 },
    );
    await fill(block);
    old?.release();
    this.#dictionaries.set(id, block);
    this.#addresses.set(id, block.address);
    this.shrinkStaging();
  }

  dropDictionary(id: number): void {
    this.#dictionaries.get(id)?.release();
    this.#addresses.delete(id);
  }

  async reserveBody(bytes: number, purpose: string): Promise<Extent> {
    this.dropBody();
    this.#body = await this.#context.reservation.reserve(bytes, purpose, { valueBytes: 0 });
    return this.#body.extent;
  }

  dropBody(): void {
    this.#body?.release();
  }

  release(): void {
    this.dropBody();
    this.#workspace.release();
    this.shrinkStaging();
    for (const block of this.#dictionaries.values()) block.release();
  }
}

export interface DictionaryPlan {
  readonly id: number;
  readonly isDelta: boolean;
  /** Of a column that uses it. */
  readonly name: string;
  readonly bytes: number;
}
