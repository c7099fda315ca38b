import { stat } from "node:fs/promises";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { unreadableFile } from "../../errors/unreadable-file.ts";
import { keyFoldersOf } from "../../formats/hive/folder-names.ts";
import { closeInput, openRegularFile, readRange } from "../../formats/input-file.ts";
import { holdErrors } from "../../operators/scan/caller/items.ts";
import { callerDataSource, oneShotOf } from "../../operators/scan/data-source.ts";
import type { HiveFiles } from "../../operators/scan/hive/hive-source.ts";
import {
  type GivenTypes,
  labelOf,
  type Source,
  type SourceMemo,
  type SourceOpener,
} from "../../operators/scan/source.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { checkChoice, checkObject, checkOptions, invalid, toPath, toType } from "../options/check.ts";
import type { CsvReadOptions } from "../options/csv-read-options.ts";
import { formatByExtension, INPUT_FORMAT_NAMES } from "./data-files.ts";
import { expandPaths } from "./expand-paths.ts";
import { INPUT_FORMATS, type InputFormat, type InputFormatName, type LoadReader } from "./input-formats.ts";

export interface ReadOptions extends CsvReadOptions {
  /** For a file, by default its extension tells, or else its first bytes. To `from`, it says "bytes". */
  readonly format?: InputFormatName;
  /** Types for some or all of the columns, such as `{ zip: "string" }`. The others are inferred. */
  readonly schema?: Readonly<Record<string, string>>;
  /** Whether the `key=value` folders in a file's path are columns. By default they are. */
  readonly hivePartitioning?: boolean;
}

export type Location = string | URL;

const FORMATS: Record<InputFormatName, InputFormat> = INPUT_FORMATS;
const COMMON_OPTIONS = ["format", "schema"];
const SIGNATURE_BYTES = 8;

function givenTypes({ schema = {} }: ReadOptions): GivenTypes {
  checkObject("schema", schema);
  return new Map(Object.entries(schema).map(([name, type]) => [name, toType(`The type of "${name}"`, type)]));
}

function checkReadOptions(method: string, options: ReadOptions, own: readonly string[] = []): void {
  checkOptions(method, options, [
    ...own,
    ...COMMON_OPTIONS,
    ...INPUT_FORMAT_NAMES.flatMap((name) => FORMATS[name].options),
  ]);
  checkChoice("format", options.format, INPUT_FORMAT_NAMES);
}

function readerOf(name: InputFormatName, options: ReadOptions): LoadReader {
  checkOptions(`The ${name} format`, options, [...COMMON_OPTIONS, ...FORMATS[name].options]);
  return FORMATS[name].configure(options);
}

async function formatByContent(path: string): Promise<InputFormatName> {
  let start: string;
  try {
    const file = await openRegularFile(path);
    start = (await readRange(file, 0, SIGNATURE_BYTES).finally(() => closeInput(file))).toString("latin1");
  } catch (cause) {
    throw unreadableFile(path, cause);
  }
  const found = INPUT_FORMAT_NAMES.find((name) =>
    FORMATS[name].signatures.some((signature) => start.startsWith(signature)),
  );
  if (found) return found;
  const remedy = `Pass { format }, one of ${INPUT_FORMAT_NAMES.join(", ")}.`;
  throw new SpillwayError("INVALID_INPUT", `Cannot read ${path}: its format is not known. ${remedy}`);
}

async function formatOf(paths: readonly string[]): Promise<InputFormatName> {
  const first = paths.find((path) => formatByExtension(path)) ?? paths[0];
  const format = formatByExtension(first) ?? (await formatByContent(first));
  const odd = paths.find((path) => (formatByExtension(path) ?? format) !== format);
  if (odd === undefined) return format;
  throw new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${odd} together with ${first}: their formats differ. Choose the files of one with a glob.`,
  );
}

/** Never rejects: whatever is wrong with the file, its reader says it better. */
async function tellSize({ onInput, signal }: TaskScope, paths: readonly string[]): Promise<void> {
  const first = onInput && (await stat(paths[0]).catch(() => undefined));
  if (first && !signal.aborted) onInput(first.size * paths.length);
}

async function openFiles(
  files: HiveFiles,
  hivePartitioning: boolean,
  scope: TaskScope,
  memo: SourceMemo,
): Promise<Source> {
  const { paths, types, load } = files;
  if (!hivePartitioning || paths.every((path) => keyFoldersOf(path).length === 0))
    return (await load({ paths }, types)).open(scope, memo);
  const { openHiveFiles } = await importLazily(() => import("../../operators/scan/hive/hive-source.ts"));
  return openHiveFiles(files, scope, memo);
}

export function fileSource(locations: Location | readonly Location[], given: ReadOptions): SourceOpener {
  checkReadOptions("read()", given, ["hivePartitioning"]);
  const { hivePartitioning = true, ...options } = given;
  checkChoice("hivePartitioning", hivePartitioning, [true, false]);
  const patterns = [locations].flat().map((location) => toPath("The argument of read()", location));
  if (patterns.length === 0) throw invalid("The argument of read()", "at least one path", locations);
  const types = givenTypes(options);
  const { format } = options;
  const settings = structuredClone(options);
  // Where the format is already plain, a bad option shows at the call that has it.
  const expected = format ?? formatByExtension(patterns[0]);
  if (expected) readerOf(expected, settings);
  return {
    label: labelOf(patterns),
    isFiles: true,
    tellSize: (scope) => tellSize(scope, patterns),
    async open(scope, memo) {
      const found = await scope.track(() => expandPaths(patterns, format, scope.signal));
      const hasRows = found.paths.length > 0;
      const paths = hasRows ? found.paths : found.emptyResults;
      const sizeIsTold = tellSize(scope, paths);
      const name = hasRows ? (format ?? (await scope.track(() => formatOf(paths)))) : "arrow";
      const load = readerOf(name, hasRows ? settings : {});
      const ownColumns = FORMATS[name].ownColumns?.(settings);
      const dateStyleOf = FORMATS[name].dateStyleOf?.(settings);
      const files = { paths, types, load, ownColumns, dateStyleOf };
      const opened = await openFiles(files, hivePartitioning, scope, memo);
      await scope.track(found.confirm);
      await sizeIsTold;
      return opened;
    },
  };
}

export function dataSource(data: unknown, options: ReadOptions): SourceOpener {
  checkReadOptions("from()", options);
  const types = givenTypes(options);
  holdErrors(data);
  if (options.format === undefined) {
    checkOptions("Without a format, from()", options, COMMON_OPTIONS);
    return callerDataSource(data, types);
  }
  const load = readerOf(options.format, options);
  return {
    label: "a stream of bytes",
    oneShot: oneShotOf(data),
    open: async (scope, memo) => (await load({ data }, types)).open(scope, memo),
  };
}
