import { SpillwayError } from "../../errors/spillway-error.ts";
import { type AnyWritable, isWritable } from "../../operators/output/caller-stream.ts";
import { gzipWriter } from "../../operators/output/gzip-writer.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import type { QueryStats } from "../execution/stats.ts";
import { checkChoice, checkObject, toPath } from "../options/check.ts";
import type { CsvWriteOptions } from "../options/csv-write-options.ts";
import type { ParquetWriteOptions } from "../options/parquet-write-options.ts";
import { isPartitioned, PARTITION_OPTIONS, type PartitionOptions } from "../options/partition-options.ts";
import { checkRunOptions, type RunOptions } from "../options/run-options.ts";
import type { PlanNode } from "../plan/nodes.ts";
import {
  formatOfPath,
  GZIP_EXTENSION,
  isBinary,
  type LoadWriter,
  OUTPUT_FORMAT_NAMES,
  OUTPUT_FORMATS,
  type OutputFormat,
  type OutputFormatName,
} from "./output-formats.ts";
import type { Location } from "./sources.ts";
import { writePartitions } from "./write-partitions.ts";
import { writeToFile } from "./write-to-file.ts";
import { writeToStream } from "./write-to-stream.ts";

export interface WriteOptions extends RunOptions, PartitionOptions, CsvWriteOptions, ParquetWriteOptions {
  /** By default the path's extension tells. A stream needs one, and partitions are Parquet without. */
  readonly format?: OutputFormatName;
  /** Whether a stream is ended after the result. By default it is. */
  readonly end?: boolean;
}

const FORMATS: Record<OutputFormatName, OutputFormat> = OUTPUT_FORMATS;

function formatOf(path: string | undefined, options: WriteOptions): OutputFormatName {
  checkChoice("format", options.format, OUTPUT_FORMAT_NAMES);
  const format = options.format ?? formatOfPath(path ?? "");
  if (format) return format;
  if (options.partitionBy !== undefined) return "parquet";
  const remedy = `Pass { format }, one of ${OUTPUT_FORMAT_NAMES.join(", ")}.`;
  throw new SpillwayError(
    "INVALID_QUERY",
    `Cannot tell which format to write to ${path ?? "a stream"}. ${remedy}`,
  );
}

function writerOf(format: OutputFormatName, options: WriteOptions, own: readonly string[]): LoadWriter {
  checkRunOptions(`For ${format}, write`, options, ["format", ...own, ...FORMATS[format].options]);
  return FORMATS[format].configure(options);
}

function gzipped(format: OutputFormatName, load: LoadWriter): LoadWriter {
  if (isBinary(format)) {
    throw new SpillwayError(
      "INVALID_QUERY",
      `Only text is written as .gz: no reader would open such a ${format} file.`,
    );
  }
  return async (schema) => gzipWriter(await load(schema));
}

async function writeToPath(
  core: EngineCore,
  node: PlanNode,
  path: string,
  options: WriteOptions,
): Promise<QueryStats> {
  const format = formatOf(path, options);
  const isGzipped = GZIP_EXTENSION.test(path);
  const plain = writerOf(format, options, PARTITION_OPTIONS);
  const load = isGzipped ? gzipped(format, plain) : plain;
  if (!isPartitioned(options)) return writeToFile(core, node, { path, load }, options);
  const extension = FORMATS[format].extensions[0] + (isGzipped ? ".gz" : "");
  return writePartitions(core, node, { path, extension, load }, options);
}

export function write(
  core: EngineCore,
  node: PlanNode,
  target: Location | AnyWritable,
  options: WriteOptions,
): Promise<QueryStats> {
  checkObject("The options of write()", options);
  if (!isWritable(target))
    return writeToPath(core, node, toPath("The destination of write()", target), options);
  checkChoice("end", options.end, [true, false]);
  return writeToStream({
    writable: target,
    load: writerOf(formatOf(undefined, options), options, ["end"]),
    end: options.end ?? true,
    signal: options.signal,
    newRun: (signal) => new QueryRun(core, node, { signal, onProgress: options.onProgress }),
  });
}
