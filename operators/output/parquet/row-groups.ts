import type { Compression } from "../../../formats/parquet-write/compression.ts";
import type { DataPage } from "../../../formats/parquet-write/data-page.ts";
import { fitDictionary, startDictionary } from "../../../formats/parquet-write/dictionary.ts";
import type { ColumnState } from "../../../formats/parquet-write/encode-jobs.ts";
import { encodeParquetDictionaries } from "../../../formats/parquet-write/encode-jobs.ts";
import { encodeRowGroup, MAGIC, pagesOf } from "../../../formats/parquet-write/footer.ts";
import type { Encoded } from "../../../formats/parquet-write/thrift.ts";
import { SNAPPY_TABLE_BYTES } from "../../../kernels/layout/snappy.ts";
import { Arena } from "../../../memory/arena.ts";
import type { Block } from "../../../memory/block.ts";
import { MiB, total } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import type { Output } from "../output.ts";
import type { ChunkBuilder } from "./chunk-builder.ts";

/** A row group ends with the pages that reach either. */
export const FULL_GROUP = { rows: 122_880, bytes: 128 * MiB };
/** Memory is asked back from other operators only for a group with fewer rows. */
const DECENT_ROWS = FULL_GROUP.rows / 4;
/** The part of the writer's share that dictionaries may take. */
const DICTIONARY_PART = 1 / 4;

interface GroupParts {
  readonly columns: readonly ColumnState[];
  /** For each column, those of its leaves. */
  readonly chunks: readonly (readonly ChunkBuilder[])[];
  readonly compression: Compression;
  /** Of the minimum: a compressor's table, and then room for small dictionaries. */
  readonly reserve: Block;
}

/** Holds the encoded pages of the open row group, since a column's must lie together in the file. */
export class RowGroups {
  /** The footer's entries for the groups that have been written. */
  readonly written: Encoded[] = [];
  readonly parts: GroupParts;
  writtenRows = 0;
  openRows = 0;

  readonly #context: OperatorContext;
  readonly #output: Output;
  readonly #chunks: readonly ChunkBuilder[];
  #dictionaries: Block | undefined;
  #pageBlocks: Block[] = [];

  constructor(context: OperatorContext, output: Output, parts: GroupParts) {
    this.#context = context;
    this.#output = output;
    this.parts = parts;
    this.#chunks = parts.chunks.flat();
  }

  /** Must come before pages are encoded, and gives the chunks their dictionaries. */
  open(): void {
    if (this.openRows > 0) return;
    const { reservation, scope } = this.#context;
    const wanting = total(this.#chunks, (chunk) => Number(chunk.wantsDictionary));
    const fitAll = (bytes: number) =>
      this.#chunks.map((chunk) =>
        fitDictionary(chunk.wantsDictionary ? bytes / wanting : 0, chunk.leaf.format.width),
      );

    const small = new Arena(this.parts.reserve);
    small.take(SNAPPY_TABLE_BYTES);
    const large = fitAll(reservation.share * DICTIONARY_PART);
    const largeBytes = total(large, ({ room }) => room);
    this.#dictionaries = largeBytes > small.room ? reservation.tryReserve(largeBytes) : undefined;
    const arena = this.#dictionaries ? new Arena(this.#dictionaries) : small;
    for (const [index, { entryBytes, room }] of (this.#dictionaries ? large : fitAll(small.room)).entries()) {
      const dictionary = room && arena.take(room);
      if (dictionary) startDictionary(scope.machine, dictionary, entryBytes);
      this.#chunks[index].start(dictionary);
    }
  }

  /** Adds a page to each chunk, as a copy. With no memory for that, the group ends here. */
  async add(rows: number, pages: readonly DataPage[]): Promise<void> {
    this.openRows += rows;
    const bytes = total(pages, ({ size }) => size);
    const heldBytes = total(this.#pageBlocks, ({ size }) => size);
    const isFull = this.openRows >= FULL_GROUP.rows || heldBytes + bytes >= FULL_GROUP.bytes;
    const kept = isFull ? undefined : this.#tryGrow(bytes);
    let address = kept?.address ?? 0;
    for (const [index, page] of pages.entries()) {
      if (kept) this.#context.scope.machine.kernels.copyBytes(address, page.address, page.size);
      this.#chunks[index].add(kept ? { ...page, address } : page);
      address += page.size;
    }
    if (kept) this.#pageBlocks.push(kept);
    else await this.flush();
  }

  /** Writes the open group, if there is one, and releases its memory. */
  async flush(): Promise<void> {
    if (this.openRows === 0) return;
    const { compression, reserve } = this.parts;
    const dictionaries = await this.#context.scope.run(encodeParquetDictionaries, {
      compressor: { compression, table: reserve.address },
      dictionaries: this.#chunks.map((chunk) => chunk.usedDictionary),
    });
    const isTypical = this.openRows >= DECENT_ROWS || this.#dictionaries !== undefined;
    const chunks = this.#chunks.map((chunk, index) => chunk.finish(dictionaries[index], isTypical));
    // The magic comes with the first group, so that a failure before it leaves a stream untouched.
    const head = this.written.length === 0 ? [MAGIC] : [];
    const start = this.#output.position + total(head, ({ length }) => length);
    this.written.push(encodeRowGroup(chunks, compression, this.openRows, start));
    await this.#output.write([
      ...head,
      ...chunks.flatMap(pagesOf).map(({ address, size }) => ({ address, size })),
    ]);
    this.writtenRows += this.openRows;
    this.openRows = 0;
    for (const block of this.#pageBlocks.splice(0)) block.release();
    this.#dictionaries?.release();
  }

  /** The writer needs little, so it claims a share only once it has been refused that little. */
  #tryGrow(bytes: number): Block | undefined {
    const { reservation } = this.#context;
    if (reservation.growthBytes + bytes > reservation.share) return undefined;
    const block = reservation.tryReserve(bytes);
    if (block || reservation.wantsShare || this.openRows >= DECENT_ROWS) return block;
    reservation.wantsShare = true;
    return reservation.tryReserve(bytes);
  }
}
