// Spark's readers of text guess types and mend rows in their own ways. So it reads only lines, which our SQL takes apart.

import type { CsvSettings } from "../../../formats/csv/settings.ts";
import type { SourceColumn, TableSource } from "../../../operators/scan/source.ts";
import { labelOf, readableFields } from "../../../operators/scan/source.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { SparkRelation } from "../client/protocol.ts";
import { estimate, project } from "../sources.ts";
import { cannotMatch, textLiteral } from "../types.ts";
import type { ClusterFile } from "./cluster.ts";
import { filesAt, pathsOf, readFiles } from "./cluster.ts";

/** Something is held here for each. */
const MOST_FILES = 2000;
const GUESSED_VALUE_BYTES = 12;

export function checkTextSettings({ encoding, footerRows }: CsvSettings): void {
  if (encoding !== undefined && encoding !== "utf-8")
    throw cannotMatch("the option encoding", "Convert the files to UTF-8");
  if (footerRows) throw cannotMatch("the option footerRows", "Take those lines out of the files");
}

/** Each once. */
export function textFilesAt(scope: TaskScope, paths: readonly string[]): ClusterFile[] {
  const files = [...new Map(filesAt(scope, paths).map((file) => [file.path, file])).values()];
  if (files.length > MOST_FILES)
    throw cannotMatch(
      `more than ${MOST_FILES} files of text at once`,
      "Read fewer, or write them as Parquet",
    );
  const packed = paths.find((path) => /\.(zstd?|bz2|lz4|snappy|deflate)$/i.test(path));
  if (packed) throw cannotMatch(`the compression of ${packed}`, "Use gzip");
  return files;
}

/** A file's lines are in order by `split` and then `place`. */
export function linesOf(files: readonly ClusterFile[]): SparkRelation {
  return project(readFiles("text", pathsOf(files)), [
    "value AS line",
    "_metadata.file_path AS uri",
    "_metadata.file_block_start AS split",
    "_metadata.file_block_start + _metadata.file_block_length >= _metadata.file_size AS isLast",
    "monotonically_increasing_id() AS place",
  ]);
}

export function matches(text: string, pattern: string): string {
  return `${text} RLIKE ${textLiteral(String.raw`\A(?:${pattern})\z`)}`;
}

/** For any character of ASCII, also within brackets. */
export function patternOf(mark: string): string {
  return Buffer.from(mark).toString("hex").replace(/../g, "\\x$&");
}

/** Whether it may have digits that the nearest float does not print. Java's are nearly always the fewest. */
export function mayLoseDigits(number: string): string {
  const digitsOf = (text: string): string =>
    `trim(BOTH '0' FROM regexp_replace(${text}, '[eE].*|[^0-9]', ''))`;
  return `NOT ${digitsOf(`STRING(try_cast(${number} AS DOUBLE))`)} <=> ${digitsOf(number)}`;
}

export function textEstimates(
  paths: readonly string[],
  columns: readonly SourceColumn[],
  estimatedRows: number,
): TableSource["scan"] {
  return async (request) =>
    estimate({
      detail: labelOf(paths),
      schema: readableFields(columns, request.columns),
      estimatedRows,
      estimatedBytes: estimatedRows * request.columns.length * GUESSED_VALUE_BYTES,
    });
}
