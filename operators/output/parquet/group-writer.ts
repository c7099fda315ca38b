import { PhysicalType } from "../../../formats/parquet/enums.ts";
import type { Compression } from "../../../formats/parquet-write/compression.ts";
import type { DataPage } from "../../../formats/parquet-write/data-page.ts";
import {
  dictionarySize,
  encodeParquetDictionaries,
  fitDictionary,
  isSmallDictionary,
  startDictionary,
} from "../../../formats/parquet-write/dictionary.ts";
import { type Chunk, encodeRowGroup, MAGIC, pagesOf } from "../../../formats/parquet-write/footer.ts";
import type { Leaf } from "../../../formats/parquet-write/schema.ts";
import { encodeStatistics, uniteBounds } from "../../../formats/parquet-write/statistics.ts";
import type { Encoded } from "../../../formats/parquet-write/thrift.ts";
import { BOUNDS_SIZE } from "../../../kernels/layout/parquet-write.ts";
import { SNAPPY_TABLE_BYTES } from "../../../kernels/layout/snappy.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Block } from "../../../memory/block.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { total } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import type { Output } from "../output.ts";
import { GROUP, type Made } from "./page-task.ts";

/** The part of the writer's share that a group's dictionaries may take. */
const DICTIONARY_PART = 1 / 4;
/** A dictionary that did not pay is tried again in one of this many groups. */
const GROUPS_PER_TRY = 8;
/** With fewer, a codec does about as well on the plain values. */
const LEAST_USES_OF_AN_ENTRY = { fixed: 5, variable: 2 };

/** Pages as a group holds them: in a block, or else where their task made them. */
export interface Held {
  readonly morsel: number;
  readonly made: Made;
  block?: Block | undefined;
}

export interface Dictionaries {
  /** For each leaf; 0 for none. */
  readonly addresses: readonly number[];
  /** Unset if they lie in the minimum. */
  readonly block?: Block;
}

/** Gives a row group its dictionaries, and in the end writes those and its pages, column by column. */
export class GroupWriter {
  /** The footer's entries, in the order of the file. */
  readonly written: { readonly morsel: number; readonly rows: number; readonly entry: Encoded }[] = [];
  readonly #context: OperatorContext;
  readonly #output: Output;
  readonly #leaves: readonly Leaf[];
  readonly #compression: Compression;
  readonly #reserve: Extent;
  /** The leaves whose last dictionary did not pay. */
  readonly #unpaid = new Set<Leaf>();
  #groups = 0;

  /** @param reserve of the minimum: a compressor's table, and then room for small dictionaries */
  constructor(
    context: OperatorContext,
    output: Output,
    leaves: readonly Leaf[],
    compression: Compression,
    reserve: Extent,
  ) {
    this.#context = context;
    this.#output = output;
    this.#leaves = leaves;
    this.#compression = compression;
    this.#reserve = reserve;
  }

  get isToFile(): boolean {
    return this.#output.file !== undefined;
  }

  /** @param isOnly no other group is in memory, so this one may have the minimum */
  tryStartDictionaries(isOnly: boolean): Dictionaries | undefined {
    const { reservation, scope } = this.#context;
    const wants = this.#leaves.map(
      (leaf) =>
        leaf.format.physical !== PhysicalType.boolean &&
        (this.#groups % GROUPS_PER_TRY === 0 || !this.#unpaid.has(leaf)),
    );
    const wanting = total(wants, Number);
    const fitAll = (bytes: number) =>
      this.#leaves.map(({ format }, leaf) => fitDictionary(wants[leaf] ? bytes / wanting : 0, format.width));

    const small = new Arena(this.#reserve);
    small.take(SNAPPY_TABLE_BYTES);
    const large = fitAll(reservation.share * DICTIONARY_PART);
    const largeBytes = total(large, ({ room }) => room);
    const block = isOnly && largeBytes <= small.room ? undefined : reservation.tryReserve(largeBytes);
    if (!block && !isOnly) return undefined;
    this.#groups++;
    const arena = block ? new Arena(block) : small;
    const addresses = (block ? large : fitAll(small.room)).map(({ entryBytes, room }) => {
      const dictionary = room && arena.take(room);
      if (dictionary) startDictionary(scope.machine, dictionary, entryBytes);
      return dictionary;
    });
    return block ? { addresses, block } : { addresses };
  }

  /**
   * Writes a row group of each list of neighbouring pages.
   *
   * @param filledMemory later groups will be no longer
   */
  async write(
    runs: readonly (readonly Held[])[],
    { addresses, block }: Dictionaries,
    filledMemory: boolean,
  ): Promise<void> {
    const { scope } = this.#context;
    const compression = this.#compression;
    const isUsed = (leaf: number): boolean =>
      runs.some((run) => run.some(({ made }) => made.pages[leaf].some((page) => page.usesDictionary)));
    const dictionaries = await scope.run(encodeParquetDictionaries, {
      compressor: { compression, table: this.#reserve.address },
      dictionaries: addresses.map((address, leaf) => (isUsed(leaf) ? address : 0)),
    });
    for (const run of runs) {
      scope.signal.throwIfAborted();
      const rows = total(run, ({ made }) => made.rows);
      // Only with the room or the rows does a dictionary show what it is worth.
      const isTypical = runs.length === 1 && (rows >= GROUP.decent || (filledMemory && block !== undefined));
      const chunks = this.#leaves.map((leaf, index): Chunk => {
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
      // The magic comes with the first group, so that a failure before it leaves a stream untouched.
      const head = this.written.length === 0 ? [MAGIC] : [];
      const start = this.#output.position + total(head, ({ length }) => length);
      this.written.push({
        morsel: run[0].morsel,
        rows,
        entry: encodeRowGroup(chunks, compression, rows, start),
      });
      await this.#output.write([
        ...head,
        ...chunks.flatMap(pagesOf).map(({ address, size }) => ({ address, size })),
      ]);
    }
  }

  #hasPaid({ format }: Leaf, dictionary: number, pages: readonly DataPage[]): boolean {
    if (!pages.every((page) => page.usesDictionary)) return false;
    const size = dictionarySize(this.#context.scope.machine, dictionary);
    const leastUses = LEAST_USES_OF_AN_ENTRY[format.width > 0 ? "fixed" : "variable"];
    return isSmallDictionary(size) || size.count * leastUses <= total(pages, ({ values }) => values);
  }
}
