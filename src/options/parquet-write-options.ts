import type { Compression } from "../../formats/parquet/write/compression.ts";
import { checkChoice } from "./check.ts";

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
