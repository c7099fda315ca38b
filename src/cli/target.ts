import { statSync } from "node:fs";
import { MAX_COLUMNS } from "../../columns/limits.ts";
import { checkChoice } from "../options/check.ts";
import { loadSql } from "../sql/sql-node.ts";
import { checkWriteOptions, type WriteOptions } from "../write/destinations.ts";
import {
  formatOfPath,
  isBinary,
  OUTPUT_FORMAT_NAMES,
  type OutputFormatName,
} from "../write/output-formats.ts";
import { type Flags, UsageError } from "./flags.ts";

/** What becomes of the query. */
export type Target =
  | { readonly kind: "plan" }
  /** The one value of EXPLAIN, as the lines that it is. */
  | { readonly kind: "explanation" }
  | { readonly kind: "table"; readonly maxRows: number }
  | { readonly kind: "stdout"; readonly options: WriteOptions }
  | { readonly kind: "file"; readonly options: WriteOptions; readonly path: string };

const STDOUT_PATHS = ["-", "/dev/stdout"];
const DESCRIPTOR = /^\/dev\/(?:stderr|fd\/\d+)$/;
const USUAL_MAX_ROWS = 40;
const WRITING_FLAGS = ["compression", "partition-by", "existing", "bom", "no-escape-formulas"] as const;

function writeOptions(flags: Flags, path: string | undefined, format: OutputFormatName): WriteOptions {
  const options = {
    format,
    compression: flags.compression as WriteOptions["compression"],
    partitionBy: flags["partition-by"]?.flatMap((names) => names.split(",").map((name) => name.trim())),
    existing: flags.existing as WriteOptions["existing"],
    bom: flags.bom,
    escapeFormulas: flags["no-escape-formulas"] ? false : undefined,
  };
  checkWriteOptions(path, options);
  return options;
}

function isPipeOrDevice(path: string): boolean {
  try {
    const stats = statSync(path);
    return !stats.isFile() && !stats.isDirectory();
  } catch {
    // The write will say what is wrong with it.
    return false;
  }
}

function formatOfFile(flags: Flags, path: string): OutputFormatName {
  const format = formatOfPath(path) ?? (flags["partition-by"] && "parquet");
  if (format) return format;
  if (DESCRIPTOR.test(path) || isPipeOrDevice(path)) return "csv";
  throw new UsageError(
    `Cannot tell the format of ${path}. Pass --format, one of ${OUTPUT_FORMAT_NAMES.join(", ")}.`,
  );
}

function resultTarget(flags: Flags, maxRows: number): Target {
  checkChoice("--format", flags.format, ["table", ...OUTPUT_FORMAT_NAMES]);
  const format = flags.format as OutputFormatName | "table" | undefined;
  const { isTTY } = process.stdout;
  const { output: path } = flags;
  if (path !== undefined && !STDOUT_PATHS.includes(path)) {
    if (format === "table") throw new UsageError("A table leaves out rows, so -o does not write one.");
    return { kind: "file", path, options: writeOptions(flags, path, format ?? formatOfFile(flags, path)) };
  }
  if (flags["partition-by"]) throw new UsageError("--partition-by writes a folder. Name it with -o FOLDER.");
  if (format === "table" || (format === undefined && isTTY)) {
    const idle = WRITING_FLAGS.find((name) => flags[name] !== undefined);
    if (idle) throw new UsageError(`A table takes no --${idle}. Use -o FILE, or --format.`);
    return { kind: "table", maxRows };
  }
  const options = writeOptions(flags, undefined, format ?? "csv");
  const isPacked = (flags.compression ?? "none") !== "none";
  if (format !== undefined && isTTY && (isBinary(format) || isPacked)) {
    const what = isBinary(format) ? `The ${format} format` : "Compressed text";
    throw new UsageError(`${what} is binary, and not for a terminal. Use -o FILE, or a pipe.`);
  }
  return { kind: "stdout", options };
}

export function chooseTarget(flags: Flags, maxRows = USUAL_MAX_ROWS): Target {
  if (flags.explain && flags.stats)
    throw new UsageError("--explain does not run the query, so there would be no --stats. Give one of them.");
  const target = resultTarget(flags, maxRows);
  return flags.explain ? { kind: "plan" } : target;
}

/** Unless the flags ask otherwise, EXPLAIN gives plain lines, and DESCRIBE and SUMMARIZE show every row. */
export async function targetFor(text: string, flags: Flags, target: Target): Promise<Target> {
  const isUsual = target.kind === "table" || (target.kind === "stdout" && flags.format === undefined);
  // Other queries load the parser later, beside the workers.
  if (!isUsual || !/\b(explain|describe|summarize)\b|^\s*desc\b/i.test(text)) return target;
  const { firstWordOf, SqlText } = await loadSql();
  const word = firstWordOf(new SqlText(text));
  if (word === "explain") return { kind: "explanation" };
  const showsAll = ["describe", "desc", "summarize"].includes(word) && flags["max-rows"] === undefined;
  return showsAll && target.kind === "table" ? { ...target, maxRows: MAX_COLUMNS } : target;
}
