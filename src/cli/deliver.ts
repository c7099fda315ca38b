// Where the command's result goes: to a file, to standard output, or into a table on the screen.

import { fstatSync, statSync } from "node:fs";
import { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { MAX_COLUMNS } from "../../columns/types.ts";
import { unlessAborted } from "../../runtime/waiting.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import type { QueryStats } from "../execution/stats.ts";
import type { QueryNode } from "../logical/context.ts";
import { checkChoice } from "../options/check.ts";
import type { OutputFormatName, WriteOptions } from "../options/write-options.ts";
import { Query } from "../query.ts";
import { loadSql } from "../sql/sql-node.ts";
import { checkWriteOptions, write } from "../write/destinations.ts";
import { formatOfPath, isBinary, OUTPUT_FORMAT_NAMES } from "../write/output-formats.ts";
import { type Flags, UsageError } from "./flags.ts";
import type { ProgressBar } from "./progress-bar.ts";
import { printableLines, screenOf, writeStdout } from "./terminal.ts";

/** What becomes of the query. */
export type OutputTarget =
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

function resultTarget(flags: Flags, maxRows: number): OutputTarget {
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

export function chooseTarget(flags: Flags, maxRows = USUAL_MAX_ROWS): OutputTarget {
  if (flags.explain && flags.stats)
    throw new UsageError("--explain does not run the query, so there would be no --stats. Give one of them.");
  const target = resultTarget(flags, maxRows);
  return flags.explain ? { kind: "plan" } : target;
}

/** Unless the flags ask otherwise, EXPLAIN gives plain lines, and DESCRIBE and SUMMARIZE show every row. */
export async function targetFor(text: string, flags: Flags, target: OutputTarget): Promise<OutputTarget> {
  const isUsual = target.kind === "table" || (target.kind === "stdout" && flags.format === undefined);
  // Other queries load the parser later, beside the workers.
  if (!isUsual || !/\b(explain|describe|summarize)\b|^\s*desc\b/i.test(text)) return target;
  const { firstWordOf, SqlText } = await loadSql();
  const word = firstWordOf(new SqlText(text));
  if (word === "explain") return { kind: "explanation" };
  const showsAll = ["describe", "desc", "summarize"].includes(word) && flags["max-rows"] === undefined;
  return showsAll && target.kind === "table" ? { ...target, maxRows: MAX_COLUMNS } : target;
}

interface Delivery {
  readonly core: EngineCore;
  readonly node: QueryNode;
  readonly signal: AbortSignal;
  readonly bar: ProgressBar;
  relabel(text: string): string;
}

async function print({ bar, signal }: Delivery, text: string): Promise<void> {
  bar.end();
  await unlessAborted(signal, writeStdout(text));
}

function guardedStdout(bar: ProgressBar): Writable {
  const { stdout } = process;
  const kind = fstatSync(stdout.fd);
  // What goes into a pipe may come out on the terminal, where the bar would be in its way.
  const mayShow = stdout.isTTY || kind.isFIFO() || kind.isSocket();
  const decoder = new StringDecoder();
  return new Writable({
    write(chunk: Buffer, _, done) {
      if (mayShow) bar.end();
      stdout.write(stdout.isTTY ? printableLines(decoder.write(chunk)) : chunk, done);
    },
  });
}

/** Runs the query, and gives its figures unless it was only planned. */
export async function deliver(delivery: Delivery, target: OutputTarget): Promise<QueryStats | undefined> {
  const { core, node, signal, bar, relabel } = delivery;
  const options = { signal, onProgress: bar.onProgress };
  switch (target.kind) {
    case "file":
      return write(core, node, target.path, { ...options, ...target.options });
    case "stdout":
      return write(core, node, guardedStdout(bar), { ...options, ...target.options });
    case "plan":
      await print(delivery, `${printableLines(relabel(await new Query(core, node).explain(options)))}\n`);
      return undefined;
    case "explanation": {
      const rows = new Query<{ explain_value: string }>(core, node).rows(options);
      for await (const row of rows) await print(delivery, `${printableLines(relabel(row.explain_value))}\n`);
      return rows.stats;
    }
    case "table": {
      const { previewOf, renderTable } = await import("./table.ts");
      const room = { maxRows: target.maxRows, width: screenOf(process.stdout).width };
      const { preview, stats } = await previewOf(new QueryRun(core, node, options), room);
      await print(delivery, renderTable(preview, screenOf(process.stdout)));
      return stats;
    }
  }
}
