// Makes row groups of pages and their dictionaries, and writes them.
//
// They go to the output in the order of their rows, since readers that split a file go by the order of its bytes. One
// that is finished before its turn waits in memory, or in a spill file if that memory is wanted.

import { PhysicalType } from "../../../formats/parquet/metadata.ts";
import type { DataPage } from "../../../formats/parquet/write/data-page.ts";
import {
  dictionarySize,
  encodeParquetDictionaries,
  fitDictionary,
  isSmallDictionary,
  startDictionary,
} from "../../../formats/parquet/write/dictionary.ts";
import {
  encodeRowGroup,
  encodeStatistics,
  MAGIC,
  pagesOf,
  uniteBounds,
  type WrittenChunk,
} from "../../../formats/parquet/write/footer.ts";
import type { Compression, Compressor } from "../../../formats/parquet/write/page.ts";
import type { WrittenLeaf } from "../../../formats/parquet/write/schema.ts";
import type { Encoded } from "../../../formats/parquet/write/thrift.ts";
import type { Output } from "../../../io/store.ts";
import { BOUNDS_SIZE } from "../../../kernels/layout/parquet.ts";
import type { Block, Extent } from "../../../memory/free-list.ts";
import { Arena, total } from "../../../memory/sizes.ts";
import { appendJob, readBackJob } from "../../../spill/file-io.ts";
import { FileSet, type SpillFile } from "../../../spill/spill-file.ts";
import type { OperatorContext } from "../../operator.ts";
import { GROUP, type MadePages } from "./page-task.ts";

interface FinishedGroup {
  /** Its first. */
  readonly morsel: number;
  readonly rows: number;
  readonly chunks: readonly WrittenChunk[];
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

/** The part of the writer's share that a group's dictionaries may take. */
const DICTIONARY_PART = 1 / 4;
/** A dictionary that did not pay is tried again in one of this many groups. */
const GROUPS_PER_TRY = 8;
/** With fewer, a codec does about as well on the plain values. */
const LEAST_USES_OF_AN_ENTRY = { fixed: 5, variable: 2 };

/** Pages as a group holds them: in a block, or else where their task made them. */
export interface HeldPages {
  readonly morsel: number;
  readonly made: MadePages;
  block?: Block | undefined;
  /** They have been written or spilled. */
  isGone?: boolean;
}

export interface Dictionaries {
  /** For each leaf; 0 for none. */
  readonly addresses: readonly number[];
  /** 0 if they lie in the minimum. */
  readonly growthBytes: number;
  release(): void;
}

/**
 * Cuts pages into the runs that can be one row group. A morsel that is still at work may have more rows, so those of the next
 * cannot follow it. Nor may a page of codes follow a PLAIN one: Spark would look the plain values up in the dictionary.
 */
export function runsOf(pages: readonly HeldPages[], firstAtWork: number): HeldPages[][] {
  const runs: HeldPages[][] = [];
  for (const held of pages.toSorted((a, b) => a.morsel - b.morsel)) {
    const last = runs.at(-1)?.at(-1);
    const follows =
      last !== undefined &&
      (held.morsel <= firstAtWork || held.morsel === last.morsel) &&
      held.made.pages.every(
        ([page], leaf) => !page.usesDictionary || last.made.pages[leaf].at(-1)?.usesDictionary,
      );
    if (follows) runs[runs.length - 1].push(held);
    else runs.push([held]);
  }
  return runs;
}

/** Gives a row group its dictionaries, and in the end makes column chunks of those and its pages. */
export class GroupMaker {
  readonly #context: OperatorContext;
  readonly #leaves: readonly WrittenLeaf[];
  readonly #compressor: Compressor;
  /** Of the minimum: room for small dictionaries. It is empty while a group has it. */
  #reserve: Extent;
  /** The leaves whose last dictionary did not pay. */
  readonly #unpaid = new Set<WrittenLeaf>();
  #groups = 0;

  constructor(
    context: OperatorContext,
    leaves: readonly WrittenLeaf[],
    compressor: Compressor,
    reserve: Extent,
  ) {
    this.#context = context;
    this.#leaves = leaves;
    this.#compressor = compressor;
    this.#reserve = reserve;
  }

  /** @param mustStart it cannot wait for memory, so small dictionaries will do, or none */
  tryStartDictionaries(mustStart: boolean): Dictionaries | undefined {
    const { reservation, scope } = this.#context;
    const wants = this.#leaves.map(
      (leaf) =>
        leaf.format.physical !== PhysicalType.boolean &&
        (this.#groups % GROUPS_PER_TRY === 0 || !this.#unpaid.has(leaf)),
    );
    const wanting = total(wants, Number);
    const fitAll = (bytes: number) =>
      this.#leaves.map(({ format }, leaf) => fitDictionary(wants[leaf] ? bytes / wanting : 0, format.width));

    const reserve = this.#reserve;
    const large = fitAll(reservation.share * DICTIONARY_PART);
    const largeBytes = total(large, ({ room }) => room);
    const needsBlock = largeBytes > reserve.size;
    const block = needsBlock ? reservation.tryReserve(largeBytes) : undefined;
    if (needsBlock && !block && !mustStart) return undefined;
    this.#groups++;
    if (!block) this.#reserve = { address: 0, size: 0 };
    const arena = new Arena(block ?? reserve);
    const addresses = (block ? large : fitAll(reserve.size)).map(({ entryBytes, room }) => {
      const dictionary = room && arena.take(room);
      if (dictionary) startDictionary(scope.machine, dictionary, entryBytes);
      return dictionary;
    });
    const release = (): void => {
      if (block) block.release();
      else if (reserve.size > 0) this.#reserve = reserve;
    };
    return { addresses, growthBytes: block?.size ?? 0, release };
  }

  /** @param filledMemory later groups will be no longer */
  async finish(
    runs: readonly (readonly HeldPages[])[],
    { addresses, growthBytes, release }: Dictionaries,
    filledMemory: boolean,
  ): Promise<FinishedGroup[]> {
    const { scope } = this.#context;
    const isUsed = (leaf: number): boolean =>
      runs.some((run) => run.some(({ made }) => made.pages[leaf].some((page) => page.usesDictionary)));
    const dictionaries = await scope.run(encodeParquetDictionaries, {
      compressor: this.#compressor,
      dictionaries: addresses.map((address, leaf) => (isUsed(leaf) ? address : 0)),
    });
    if (runs.length === 0) release();
    return runs.map((run) => {
      const rows = total(run, ({ made }) => made.rows);
      // Only with the room or the rows does a dictionary show what it is worth.
      const isTypical = rows >= GROUP.decent || (runs.length === 1 && filledMemory && growthBytes > 0);
      const chunks = this.#leaves.map((leaf, index): WrittenChunk => {
        const pages = run.flatMap(({ made, block: moved }) => {
          const shift = (moved ?? made).address - made.address;
          return made.pages[index].map((page) => ({ ...page, address: page.address + shift }));
        });
        const nulls = total(pages, ({ levels, values }) => levels - values);
        const bounds = run.map(({ made, block: moved }) => (moved ?? made).address + index * BOUNDS_SIZE);
        const statistics = encodeStatistics(
          scope.machine,
          leaf,
          uniteBounds(scope.machine, leaf, bounds),
          nulls,
        );
        if (isTypical && addresses[index]) {
          if (this.#hasPaid(leaf, addresses[index], pages)) this.#unpaid.delete(leaf);
          else this.#unpaid.add(leaf);
        }
        const dictionary = pages.some((page) => page.usesDictionary) ? dictionaries[index] : undefined;
        return { leaf, dictionary, pages, statistics };
      });
      const isLast = run === runs.at(-1);
      return {
        morsel: run[0].morsel,
        rows,
        chunks,
        heldBytes: total(run, ({ made }) => made.size) + (isLast ? growthBytes : 0),
        release() {
          for (const held of run) {
            held.block?.release();
            held.isGone = true;
          }
          if (isLast) release();
        },
      };
    });
  }

  #hasPaid({ format }: WrittenLeaf, dictionary: number, pages: readonly DataPage[]): boolean {
    if (!pages.every((page) => page.usesDictionary)) return false;
    const size = dictionarySize(this.#context.scope.machine, dictionary);
    const leastUses = LEAST_USES_OF_AN_ENTRY[format.width > 0 ? "fixed" : "variable"];
    return isSmallDictionary(size) || size.count * leastUses <= total(pages, ({ values }) => values);
  }
}
