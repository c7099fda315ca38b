import { BYTES, U8, U16 } from "../kernels/layout/batch.ts";
import type { Extent } from "../memory/free-list.ts";
import { KiB, total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { BatchBuilder, batchBytesFor, OFFSET_BYTES } from "./batch.ts";
import type { Storage } from "./types.ts";

/** A column with more, or longer, values than this travels as strings. */
export const DICTIONARY_LIMITS = { entries: 1024, entryBytes: 64, totalBytes: 16 * KiB };

/**
 * All the values of a string column that has few, known before the query runs. They are in order, so the
 * codes sort, group and spill as the small integers they are, and become strings only in the output.
 */
export class Dictionary {
  readonly entries: readonly Uint8Array[];
  readonly codeStorage: Storage;
  readonly longestEntry: number;
  /** The size of block that `store` needs. */
  readonly batchBytes: number;

  /** @param distinct in any order, and within `DICTIONARY_LIMITS` */
  constructor(distinct: readonly Uint8Array[]) {
    this.entries = distinct.toSorted(Buffer.compare);
    this.codeStorage = distinct.length <= 2 ** 8 ? U8 : U16;
    this.longestEntry = Math.max(0, ...distinct.map((entry) => entry.length));
    this.batchBytes = batchBytesFor(
      [BYTES],
      distinct.length,
      total(distinct, (entry) => entry.length),
    );
  }

  /** Unset for none, or for more than the limits allow. Each has a character for each byte. */
  static ofEntries(distinct: Iterable<string>): Dictionary | undefined {
    const entries = [...distinct].sort();
    const { entries: most, totalBytes } = DICTIONARY_LIMITS;
    const fits = entries.length <= most && total(entries, ({ length }) => length) <= totalBytes;
    return fits && entries.length > 0
      ? new Dictionary(entries.map((entry) => Buffer.from(entry, "latin1")))
      : undefined;
  }

  /** With a character for each byte. */
  get latin1Entries(): string[] {
    return this.entries.map((entry) => String.fromCharCode(...entry));
  }

  /** Writes the entries as a batch of one string column, for kernels to read. */
  store(machine: Machine, block: Extent): void {
    const builder = new BatchBuilder(machine, block, 1);
    const offsets = builder.take((this.entries.length + 1) * OFFSET_BYTES);
    const values = builder.next;
    let length = 0;
    machine.setU32(offsets, 0);
    for (const [code, entry] of this.entries.entries()) {
      machine.bytes(values + length, entry.length).set(entry);
      length += entry.length;
      machine.setU32(offsets + (code + 1) * OFFSET_BYTES, length);
    }
    builder.take(length);
    builder.setColumn(0, { validity: 0, offsets, values });
    builder.finish(this.entries.length);
  }
}
