// The options of `write`, and their checks.

import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Compression } from "../../formats/parquet/write/page.ts";
import type { CsvOutputDialect } from "../../formats/text/write/format-text.ts";
import { checkChoice, invalid } from "./check.ts";
import type { RunOptions } from "./run-options.ts";

// Spelt out, since `keyof` would draw the writers, and the engine behind them, into the published types.
export type OutputFormatName = "arrow" | "parquet" | "csv" | "tsv" | "ndjson";

export interface WriteOptions extends RunOptions, PartitionOptions, CsvWriteOptions, ParquetWriteOptions {
  /** By default the path's extension tells. A stream needs one, and partitions are Parquet without. */
  readonly format?: OutputFormatName;
  /** Whether a stream is ended after the result. By default it is. The process's own streams never are. */
  readonly end?: boolean;
}

/** For CSV and TSV. */
export interface CsvWriteOptions {
  /**
   * One ASCII character. By default a comma, or a tab for TSV. It may not be a letter, a digit, a line break or one of
   * `" + - . : \`.
   */
  readonly delimiter?: string;
  /** Whether the first line names the columns. By default it does. */
  readonly header?: boolean;
  /**
   * By default, text that a spreadsheet would run as a formula gets a leading apostrophe, which `read` takes off again.
   * `true` gives one to all text that begins with `=`, `+`, `-`, `@`, a tab or a carriage return, and `false` to none.
   *
   * A spreadsheet would run text that, behind any apostrophes and white space, begins with `=`, or begins with `+`,
   * `-` or `@` and holds `|` or a name followed by `(`. So `+1 (555) 010-2000` and `@ann` stay as they are.
   */
  readonly escapeFormulas?: boolean;
  /** Begins with a byte-order mark, without which Excel does not take the file for UTF-8. Off by default. */
  readonly bom?: boolean;
}

export const CSV_WRITE_OPTIONS = ["delimiter", "header", "escapeFormulas", "bom"];

/** Numbers, times and binary values are never quoted, so the delimiter is none of their characters. */
const DELIMITER = /^(?![A-Za-z\d"+\-.:\\\r\n])\p{ASCII}$/u;

export function csvDialect(options: CsvWriteOptions, usualDelimiter: string): CsvOutputDialect {
  const { delimiter = usualDelimiter, header = true, escapeFormulas, bom = false } = options;
  if (typeof delimiter !== "string" || !DELIMITER.test(delimiter)) {
    const expected = 'one ASCII character other than a letter, a digit, a line break or one of " + - . : \\';
    throw invalid("delimiter", expected, delimiter);
  }
  checkChoice("header", header, [true, false]);
  checkChoice("escapeFormulas", escapeFormulas, [true, false]);
  checkChoice("bom", bom, [true, false]);
  return { delimiter, header, escapeFormulas, bom };
}

export interface ParquetWriteOptions {
  /**
   * How the pages of a Parquet file are compressed, by default with `"snappy"`. Text is compressed as a whole, with
   * `"gzip"` or `"zstd"`, by default if its path ends in `.gz` or `.zst`.
   */
  readonly compression?: Compression;
}

export function parquetCompression({ compression = "snappy" }: ParquetWriteOptions): Compression {
  checkChoice("compression", compression, ["snappy", "zstd", "gzip", "none"]);
  return compression;
}

export interface PartitionOptions {
  /**
   * Makes the path a folder, with a `key=value/` folder below it for each value of these columns. They must be
   * sortable. A folder's name may have 255 bytes, and a longer one is `OUTPUT_IO`.
   */
  readonly partitionBy?: string | readonly string[];
  /**
   * With `partitionBy`, what to do if the folder holds data: fail, which is the default; `"replace"` all its
   * partitions; `"replacePartitions"` that get rows; or `"append"`. Partitions match however their values are spelt:
   * `month=01` is the number 1. Of several writers, each checks this again as it commits. If another program adds a
   * file during the commit, the write fails with `OUTPUT_IO` and the folder stays as it is.
   */
  readonly existing?: "error" | "replace" | "replacePartitions" | "append";
}

export const PARTITION_OPTIONS = ["partitionBy", "existing"];

/** Throws for an option with a bad value. */
export function isPartitioned({ partitionBy, existing }: PartitionOptions): boolean {
  checkChoice("existing", existing, ["error", "replace", "replacePartitions", "append"]);
  if (partitionBy === undefined && existing !== undefined)
    throw new SpillwayError(
      "INVALID_QUERY",
      "The option existing needs partitionBy: a single file is always replaced.",
    );
  return partitionBy !== undefined;
}
