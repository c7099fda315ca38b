// What `read` and `from` give: checks the options at the call, and finds the files and their format when a query runs.

import { stat } from "node:fs/promises";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Decoding } from "../../formats/file-bytes.ts";
import { keyFoldersOf } from "../../formats/hive/folder-names.ts";
import { isS3Address } from "../../io/addresses.ts";
import { LazyList, NumberList, pathTableOf } from "../../io/compact-lists.ts";
import {
  decodeFile,
  type FoundFiles,
  MOST_FILES,
  type PickData,
  REQUESTS_AT_ONCE,
  type Store,
  type StoreSettings,
  tooManyFiles,
} from "../../io/store.ts";
import { Stores } from "../../io/stores.ts";
import { holdErrors } from "../../operators/scan/caller/input.ts";
import { callerDataSource, oneShotOf } from "../../operators/scan/caller/source.ts";
import type { FormatReader, HiveFiles } from "../../operators/scan/hive/hive-source.ts";
import {
  type FileListing,
  type GivenTypes,
  labelOf,
  type SourceOpener,
} from "../../operators/scan/source.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import {
  checkChoice,
  checkObject,
  checkOptions,
  checkText,
  invalid,
  toLocation,
  toType,
} from "../options/check.ts";
import type { CsvReadOptions } from "../options/csv-read-options.ts";
import {
  dataFilesAmong,
  formatByExtension,
  INPUT_FORMAT_NAMES,
  INPUT_FORMATS,
  type InputFormat,
  type InputFormatName,
  type LoadReader,
} from "./input-formats.ts";

/** By their names in lower case. No message shows a value, which may be a secret. */
function toHeaders(given: unknown): Record<string, string> {
  const refuse = (problem: string): SpillwayError => new SpillwayError("INVALID_QUERY", `${problem}.`);
  if (typeof given !== "object" || given === null)
    throw refuse("headers must be an object of names and values");
  const { validateHeaderName, validateHeaderValue } = process.getBuiltinModule("node:http");
  const entries =
    Symbol.iterator in given ? [...(given as Iterable<[string, unknown]>)] : Object.entries(given);
  const checked = entries.map(([name, value], index) => {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw refuse(`Header ${index + 1} of headers has no value, or a character that HTTP does not allow`);
    }
    return [name.toLowerCase(), String(value)];
  });
  return Object.fromEntries(checked);
}

export interface ReadOptions extends CsvReadOptions {
  /** For a file, by default its extension tells, or else its first bytes. To `from`, it says "bytes". */
  readonly format?: InputFormatName;
  /**
   * Types for some or all of the columns, such as `{ zip: "string" }`. The others are inferred. Names match in any
   * case. No value is rounded, but for a fraction that is read as a float. A struct may gain a field, but not lose
   * one.
   */
  readonly schema?: Readonly<Record<string, string>>;
  /**
   * Whether the `key=value` folders in a file's path are columns. By default they are. A key is null for a file whose
   * path lacks it. Names and values are percent-decoded. `__HIVE_DEFAULT_PARTITION__` is null, and so are `NULL` and
   * an empty value, except in a key of text.
   */
  readonly hivePartitioning?: boolean;
  /**
   * `true` adds a column `filename` with the path of each row's file, and a string names that column. It comes last,
   * and must not have the name of another. In a web address, a fingerprint stands for the query and the password, and
   * differs from process to process.
   */
  readonly filename?: boolean | string;
  /** Sent to a web server, and never after a redirect to another origin. */
  readonly headers?: Readonly<Record<string, string>> | Iterable<readonly [string, string]>;
}

export type Location = string | URL;

/** How files are found and read. Another back end has its own way. */
interface FileAccess {
  find(scope: TaskScope, patterns: readonly string[], pick: PickData): Promise<FoundFiles>;
  startOf(scope: TaskScope, path: string, bytes: number): Promise<Buffer>;
  readerOf(name: InputFormatName, options: ReadOptions): FormatReader;
}

const FORMATS: Record<InputFormatName, InputFormat> = INPUT_FORMATS;
const COMMON_OPTIONS = ["format", "schema"];
const SIGNATURE_BYTES = 256;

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

export function readerOf(name: InputFormatName, options: ReadOptions): LoadReader {
  checkOptions(`The ${name} format`, options, [...COMMON_OPTIONS, ...FORMATS[name].options]);
  return FORMATS[name].configure(options);
}

function ownAccess(store: Stores): FileAccess {
  return {
    find: (scope, patterns, pick) => findAll(scope, store, patterns, pick),
    async startOf(scope, path, bytes) {
      const file = await store.open(scope, path, false);
      const size = await file.measure(scope.signal);
      function* firstBytes(): Decoding<Buffer> {
        return yield { start: 0, end: Math.min(bytes, size) };
      }
      return decodeFile(scope, file, firstBytes()).finally(() => file.close());
    },
    readerOf: (name, options) => ({
      load: readerOf(name, options),
      ownColumns: FORMATS[name].ownColumns?.(options),
    }),
  };
}

async function formatByContent(scope: TaskScope, access: FileAccess, path: string): Promise<InputFormatName> {
  const start = (await access.startOf(scope, path, SIGNATURE_BYTES)).toString("latin1");
  const found = INPUT_FORMAT_NAMES.find((name) => FORMATS[name].signature?.test(start));
  if (found) return found;
  const remedy = `Pass { format }, one of ${INPUT_FORMAT_NAMES.join(", ")}.`;
  throw new SpillwayError("INVALID_INPUT", `Cannot read ${path}: its format is not known. ${remedy}`);
}

async function formatOf(
  scope: TaskScope,
  access: FileAccess,
  paths: LazyList<string>,
): Promise<InputFormatName> {
  const first = paths.find((path) => formatByExtension(path)) ?? paths.at(0);
  const format = formatByExtension(first) ?? (await formatByContent(scope, access, first));
  const odd = paths.find((path) => (formatByExtension(path) ?? format) !== format);
  if (odd === undefined) return format;
  throw new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${odd} together with ${first}: their formats differ. Choose the files of one with a glob.`,
  );
}

/** Never rejects: whatever is wrong with the file, its reader says it better. */
async function tellSize(
  { onInput, signal }: TaskScope,
  store: Store,
  paths: LazyList<string>,
): Promise<void> {
  // A server is slow enough to answer that workers had better start meanwhile.
  if (!store.isLocal(paths.at(0))) return onInput?.(Infinity);
  const first = onInput && (await stat(paths.at(0)).catch(() => undefined));
  if (first && !signal.aborted) onInput(first.size * paths.length);
}

function filenameColumn(given: unknown): string | undefined {
  if (typeof given === "boolean") return given ? "filename" : undefined;
  if (typeof given !== "string" || given === "")
    throw invalid("filename", "true, false or a name for the column", given);
  checkText("filename", given);
  return given;
}

async function listingOf(files: HiveFiles): Promise<FileListing> {
  const { store, paths, types, hasKeys, filename, readerFor } = files;
  if (
    filename === undefined &&
    !(hasKeys && paths.some((path) => path.includes("=") && keyFoldersOf(path).length > 0))
  ) {
    return {
      async open(scope, memo) {
        const { load } = await readerFor(scope, paths);
        return (await load({ store, paths }, types)).open(scope, memo);
      },
    };
  }
  const { KeyedFiles } = await importLazily(() => import("../../operators/scan/hive/file-choice.ts"));
  const keyed = new KeyedFiles(files);
  return { choice: paths.length > 1 ? keyed : undefined, open: (scope, memo) => keyed.open(scope, memo) };
}

/** The files that a list of paths, folders and globs names, in its order. */
async function findAll(
  scope: TaskScope,
  store: Stores,
  patterns: readonly string[],
  pick: PickData,
): Promise<FoundFiles> {
  const guard = await store.admit(patterns);
  const [table, numbers] = [pathTableOf(scope), new NumberList()];
  const emptyResults: string[] = [];
  const confirms: (() => Promise<void>)[] = [];
  let paths = LazyList.of<string>([]);
  for (let done = 0; done < patterns.length; ) {
    const some = patterns.slice(done, done + REQUESTS_AT_ONCE);
    for (const found of await Promise.all(some.map((pattern) => store.find(scope, pattern, pick, guard)))) {
      if (numbers.length + found.paths.length + patterns.length - ++done > MOST_FILES)
        throw tooManyFiles(labelOf(patterns));
      for (const path of patterns.length > 1 ? found.paths : []) numbers.push(table.add(path));
      paths = patterns.length > 1 ? numbers.map(table.at) : found.paths;
      emptyResults.push(...found.emptyResults);
      if (found.confirm) confirms.push(found.confirm);
    }
  }
  if (guard) {
    // These pass no guard: a result's columns may be a link, and a listed key may have `..` in it.
    await store.admit(emptyResults);
    await store.admit(paths.filter(isS3Address));
  }
  return {
    paths,
    emptyResults,
    async confirm() {
      for (const confirm of confirms) await confirm();
    },
  };
}

export function fileSource(
  where: StoreSettings,
  locations: Location | readonly Location[],
  given: ReadOptions,
  elsewhere?: FileAccess,
): SourceOpener {
  checkReadOptions("read()", given, ["hivePartitioning", "filename", "headers"]);
  const { hivePartitioning = true, filename: named = false, headers, ...options } = given;
  checkChoice("hivePartitioning", hivePartitioning, [true, false]);
  const filename = filenameColumn(named);
  const store = new Stores({ ...where, headers: headers === undefined ? undefined : toHeaders(headers) });
  const access = elsewhere ?? ownAccess(store);
  const patterns = [locations]
    .flat()
    .map((location) => store.pathOf(toLocation("The argument of read()", location)));
  if (patterns.length === 0) throw invalid("The argument of read()", "at least one path", locations);
  const types = givenTypes(options);
  const { format } = options;
  // A function cannot be cloned, nor can a key that is a symbol.
  const { onBadRow: _, ...plain } = options;
  const settings = { ...options, ...structuredClone(plain) };
  // Where the format is already plain, a bad option shows at the call that has it.
  const expected = format ?? formatByExtension(patterns[0]);
  if (expected) readerOf(expected, settings);

  async function list(listing: TaskScope): Promise<FileListing> {
    const found = await access.find(listing, patterns, (paths) => dataFilesAmong(paths, format));
    const hasRows = found.paths.length > 0;
    const paths = hasRows ? found.paths : LazyList.of(found.emptyResults);
    async function readerFor(scope: TaskScope, some: LazyList<string>): Promise<FormatReader> {
      if (!elsewhere) await tellSize(scope, store, some);
      if (!hasRows) return access.readerOf("arrow", {});
      const name = format ?? (await formatOf(scope, access, some));
      return access.readerOf(name, settings);
    }
    const likely = format ?? formatByExtension(paths.find(formatByExtension) ?? "");
    const dateStyleOf = likely && FORMATS[likely].dateStyleOf?.(settings);
    const { choice, open } = await listingOf({
      store,
      paths,
      types,
      hasKeys: hivePartitioning,
      filename,
      readerFor,
      dateStyleOf,
    });
    return {
      choice,
      async open(scope, memo) {
        const opened = await open(scope, memo);
        if (found.confirm) await scope.track(found.confirm);
        return opened;
      },
    };
  }

  return {
    label: labelOf(patterns),
    isFiles: true,
    isColumnar: expected === "parquet" || expected === "arrow",
    tellSize: (scope) => tellSize(scope, store, LazyList.of(patterns)),
    list,
    open: async (scope, memo) => (await list(scope)).open(scope, memo),
  };
}

export function dataSource(
  { spillSpace }: Pick<StoreSettings, "spillSpace">,
  data: unknown,
  options: ReadOptions,
): SourceOpener {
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
    open: async (scope, memo) => (await load({ data, spillSpace }, types)).open(scope, memo),
  };
}
