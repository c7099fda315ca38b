// The formats that can be read: their extensions, signatures, options and readers.

import { basename, extname } from "node:path";
import { byName } from "../../columns/column-names.ts";
import { withoutQuery } from "../../io/addresses.ts";
import { LazyList } from "../../io/compact-lists.ts";
import { asBytes, callerChunks } from "../../operators/scan/caller/input.ts";
import { combineSources } from "../../operators/scan/combine/combine-sources.ts";
import type { OwnColumns } from "../../operators/scan/hive/hive-source.ts";
import { parquetSource } from "../../operators/scan/parquet/source.ts";
import type { GivenTypes, InputFiles, SourceOpener } from "../../operators/scan/source.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { SpillSpace } from "../../spill/spill-space.ts";
import { CSV_READ_OPTIONS, type CsvReadOptions, csvSettings } from "../options/csv-read-options.ts";

/** Files in the order that they are read, or what was handed to `engine.from`. */
type Input = InputFiles | { readonly data: unknown; readonly spillSpace: SpillSpace };

/** Every reader but Parquet's is loaded on first use. */
export type LoadReader = (input: Input, types: GivenTypes) => Promise<SourceOpener>;

export interface InputFormat {
  readonly extensions: readonly string[];
  /** What such a file begins with, a character for each byte. */
  readonly signature?: RegExp;
  /** Those beside `format` and `schema`. */
  readonly options: readonly string[];
  /** Throws for an option with a bad value. */
  configure(options: object): LoadReader;
  /** For a format whose files cannot be watched one by one. */
  ownColumns?(options: object): OwnColumns;
  /** For a format that takes `dateFormat`: what that says of a column. */
  dateStyleOf?(options: object): (name: string) => number | undefined;
}

function loadTextReaders(): Promise<typeof import("./text-readers.ts")> {
  return importLazily(() => import("./text-readers.ts"));
}

function delimitedText(extensions: readonly string[], usualDelimiter: string): InputFormat {
  return {
    extensions,
    options: CSV_READ_OPTIONS,
    configure(options) {
      const settings = csvSettings(options, usualDelimiter);
      return async (input, types) => (await loadTextReaders()).csvSource(input, types, settings);
    },
    ownColumns: (options) => async (scope, files) =>
      (await loadTextReaders()).ownColumnsOfCsv(csvSettings(options, usualDelimiter))(scope, files),
    dateStyleOf(options) {
      const { dateStyle, dateStyles } = csvSettings(options, usualDelimiter);
      return (name) => byName(dateStyles, [name])[0] ?? dateStyle;
    },
  };
}

// Spelt out, since `keyof` would draw the readers, and the engine behind them, into the published types.
export type InputFormatName = "parquet" | "arrow" | "csv" | "tsv" | "ndjson";

export const INPUT_FORMATS = {
  parquet: {
    extensions: [".parquet", ".parq", ".pq"],
    signature: /^PAR[1E]/,
    options: [],
    configure: () => async (input, types) => {
      if (!("data" in input)) return parquetSource(input, types);
      const { data, spillSpace } = input;
      const content = asBytes(data) ?? ((scope: TaskScope) => callerChunks(scope, data));
      const { memoryStore } = await importLazily(() => import("../../io/remote/remote-file.ts"));
      const store = memoryStore(spillSpace, data, content);
      return parquetSource({ store, paths: LazyList.of(["the bytes given to engine.from"]) }, types);
    },
  },
  arrow: {
    extensions: [".arrow", ".arrows", ".feather", ".ipc"],
    signature: /^(?:ARROW1|\xff{4})/,
    options: [],
    configure: () => async (input, types) => {
      if ("data" in input) {
        const { arrowByteSource } = await importLazily(
          () => import("../../operators/scan/arrow/byte-source.ts"),
        );
        return combineSources(LazyList.of([arrowByteSource(input.data)]), types);
      }
      const { arrowFileSource } = await importLazily(
        () => import("../../operators/scan/arrow/file-source.ts"),
      );
      return combineSources(
        input.paths.map((path) => arrowFileSource(input.store, path)),
        types,
        input.watch,
      );
    },
  },
  csv: delimitedText([".csv", ".txt"], ","),
  tsv: delimitedText([".tsv", ".tab"], "\t"),
  ndjson: {
    extensions: [".ndjson", ".jsonl", ".json"],
    // An object, an array of them or an empty one, after any byte-order mark. UTF-16 has a NUL beside each of these characters.
    signature:
      /^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(?:(?:\[[\s\0]*)?\{[\s\0]*["}]|\[[\s\0]*\][\s\0]*$)/,
    options: ["encoding", "skipRows", "footerRows", "comment", "onBadRow"],
    configure(options: CsvReadOptions) {
      const settings = csvSettings(options, ",");
      return async (input, types) => (await loadTextReaders()).ndjsonSource(input, types, settings);
    },
    ownColumns: (options) => async (scope, files) => {
      const { ndjsonSource, ownColumnsOfEach } = await loadTextReaders();
      const settings = csvSettings(options, ",");
      return ownColumnsOfEach((path) =>
        ndjsonSource({ store: files.store, paths: LazyList.of([path]) }, new Map(), settings),
      )(scope, files);
    },
  },
} satisfies Record<InputFormatName, InputFormat>;

export const INPUT_FORMAT_NAMES = Object.keys(INPUT_FORMATS) as InputFormatName[];

const DOCUMENT =
  /^(readme|licen[cs]e|notice|changelog|copying|makefile)(\.(txt|md|rst))?$|\.(md|rst|pdf|html?)$/i;
/** Data that cannot be read, or only by its content. To pass over it would be to miss rows. */
const OTHER_DATA = /\.(gz|zst|bz2|xz|lz4|lzo|snappy|deflate|br|orc|avro)$/i;

export function formatByExtension(path: string): InputFormatName | undefined {
  const extension = extname(
    withoutQuery(path)
      .toLowerCase()
      .replace(/\.(gz|zst)$/, ""),
  );
  return INPUT_FORMAT_NAMES.find((name) => INPUT_FORMATS[name].extensions.includes(extension));
}

function isDelimited(format: InputFormatName | undefined): boolean {
  return format === "csv" || format === "tsv";
}

/**
 * Of all the files in a folder, those that hold its rows. With a format, those of other formats do not. They have a
 * format's extension, or none. A README or a licence is not one, nor is `.txt` beside anything but CSV or TSV.
 */
export function dataFilesAmong(
  paths: LazyList<string>,
  format: InputFormatName | undefined,
): LazyList<string> {
  const files = paths.filter((path) => !DOCUMENT.test(basename(path)));
  const isNote = (path: string): boolean => /\.txt$/i.test(path);
  const isKnown = (path: string): boolean => {
    const own = formatByExtension(path);
    return (
      own !== undefined &&
      (format === undefined || own === format || (isDelimited(own) && isDelimited(format)))
    );
  };
  // Where no extension tells, as in a folder of logs, the format or the content does.
  if (!files.some(isKnown)) return files;
  const takesNotes =
    !files.some(isNote) || files.every((path) => isDelimited(formatByExtension(path)) || !isKnown(path));
  const mayBeData = (path: string): boolean =>
    extname(path) === "" || (OTHER_DATA.test(path) && formatByExtension(path) === undefined);
  return files.filter((path) => (isKnown(path) && (takesNotes || !isNote(path))) || mayBeData(path));
}
