// Dictionary encoding of a whole column, as when a Parquet footer shows that all its pages use small dictionaries.

import { U8, U16 } from "../kernels/layout/batch.ts";
import { KiB, total } from "../memory/sizes.ts";

/** A column with more, or longer, values than this travels as strings. */
export const DICTIONARY_LIMITS = { entries: 1024, entryBytes: 64, totalBytes: 16 * KiB };

/**
 * All the values of a string column that has few, known before the query runs. They are in order, so the
 * codes sort, group and spill as the small integers they are, and become strings only in the output.
 */
export class Dictionary {
  readonly entries: readonly Uint8Array[];
  /** `U8` or `U16`. */
  readonly codeStorage: number;
  readonly longestEntry: number;

  /** @param distinct in any order, and within `DICTIONARY_LIMITS` */
  constructor(distinct: readonly Uint8Array[]) {
    this.entries = distinct.toSorted(Buffer.compare);
    this.codeStorage = distinct.length <= 2 ** 8 ? U8 : U16;
    this.longestEntry = Math.max(0, ...distinct.map((entry) => entry.length));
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
}
