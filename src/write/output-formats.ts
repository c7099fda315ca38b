// The formats that can be written: their extensions, their options, and how to load their writers.

import { extname, parse } from "node:path";
import type { Metadata, Schema } from "../../columns/types.ts";
import type { TextCodec } from "../../formats/text/write/compressors.ts";
import type { OutputDialect } from "../../formats/text/write/format-text.ts";
import type { FormatWriter } from "../../operators/output/sink.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import {
  CSV_WRITE_OPTIONS,
  csvDialect,
  type OutputFormatName,
  parquetCompression,
} from "../options/write-options.ts";

/** It throws for a column that its format cannot hold. */
export type LoadWriter = (schema: Schema, metadata?: Metadata) => Promise<FormatWriter>;

export interface OutputFormat {
  /** The first is that of a partition's files. */
  readonly extensions: readonly string[];
  /** Those beside the ones that every format takes. */
  readonly options: readonly string[];
  /** Throws for an option with a bad value. */
  configure(options: object): LoadWriter;
}

export function loadWriters(): Promise<typeof import("./writers.ts")> {
  return importLazily(() => import("./writers.ts"));
}

function loadTextWriter(dialect: OutputDialect): LoadWriter {
  return async (schema) => (await loadWriters()).textWriter(schema, dialect);
}

function delimitedFormat(extension: string, usualDelimiter: string): OutputFormat {
  return {
    extensions: [extension],
    options: [...CSV_WRITE_OPTIONS, "compression"],
    configure: (options) => loadTextWriter(csvDialect(options, usualDelimiter)),
  };
}

export const OUTPUT_FORMATS = {
  arrow: {
    extensions: [".arrow", ".feather", ".ipc"],
    options: [],
    configure: () => async (schema, metadata) =>
      (await importLazily(() => import("../../operators/output/arrow-writer.ts"))).arrowWriter(
        schema,
        metadata,
      ),
  },
  parquet: {
    extensions: [".parquet"],
    options: ["compression"],
    configure(options) {
      const compression = parquetCompression(options);
      return async (schema, metadata) => (await loadWriters()).parquetWriter(schema, compression, metadata);
    },
  },
  csv: delimitedFormat(".csv", ","),
  tsv: delimitedFormat(".tsv", "\t"),
  ndjson: {
    extensions: [".ndjson", ".jsonl"],
    options: ["compression"],
    configure: () => loadTextWriter("ndjson"),
  },
} satisfies Record<OutputFormatName, OutputFormat>;

export const OUTPUT_FORMAT_NAMES = Object.keys(OUTPUT_FORMATS) as OutputFormatName[];

export function isBinary(format: OutputFormatName): boolean {
  return format === "arrow" || format === "parquet";
}

export const CODEC_EXTENSIONS: Record<TextCodec, string> = { gzip: ".gz", zstd: ".zst" };
export const TEXT_CODECS = Object.keys(CODEC_EXTENSIONS) as TextCodec[];

export function codecOfPath(path: string): TextCodec | undefined {
  return TEXT_CODECS.find((codec) => extname(path).toLowerCase() === CODEC_EXTENSIONS[codec]);
}

export function formatOfPath(path: string): OutputFormatName | undefined {
  const extension = extname(codecOfPath(path) ? parse(path).name : path).toLowerCase();
  return OUTPUT_FORMAT_NAMES.find((name) => OUTPUT_FORMATS[name].extensions.includes(extension));
}
