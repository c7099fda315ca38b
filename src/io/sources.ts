import { stat } from "node:fs/promises";
import { extname } from "node:path";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { unreadableFile } from "../../errors/unreadable-file.ts";
import { closeInput, openRegularFile, readRange } from "../../formats/input-file.ts";
import { holdErrors } from "../../operators/scan/caller/items.ts";
import { callerDataSource, oneShotOf } from "../../operators/scan/data-source.ts";
import { type GivenTypes, labelOf, type SourceOpener } from "../../operators/scan/source.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { checkChoice, checkObject, checkOptions, invalid, toPath, toType } from "../options/check.ts";
import type { CsvReadOptions } from "../options/csv-read-options.ts";
import { expandPaths } from "./expand-paths.ts";
import { INPUT_FORMATS, type InputFormat, type InputFormatName, type LoadReader } from "./input-formats.ts";

export interface ReadOptions extends CsvReadOptions {
  /** For a file, by default its extension tells, or else its first bytes. To `from`, it says "bytes". */
  readonly format?: InputFormatName;
  /** Types for some or all of the columns, such as `{ zip: "string" }`. The others are inferred. */
  readonly schema?: Readonly<Record<string, string>>;
}

export type Location = string | URL;

const FORMATS: Record<InputFormatName, InputFormat> = INPUT_FORMATS;
const FORMAT_NAMES = Object.keys(FORMATS) as InputFormatName[];
const COMMON_OPTIONS = ["format", "schema"];
const SIGNATURE_BYTES = 8;

function givenTypes({ schema = {} }: ReadOptions): GivenTypes {
  checkObject("schema", schema);
  return new Map(Object.entries(schema).map(([name, type]) => [name, toType(`The type of "${name}"`, type)]));
}

function checkReadOptions(method: string, options: ReadOptions): void {
  checkOptions(method, options, [
    ...COMMON_OPTIONS,
    ...FORMAT_NAMES.flatMap((name) => FORMATS[name].options),
  ]);
  checkChoice("format", options.format, FORMAT_NAMES);
}

function readerOf(name: InputFormatName, options: ReadOptions): LoadReader {
  checkOptions(`The ${name} format`, options, [...COMMON_OPTIONS, ...FORMATS[name].options]);
  return FORMATS[name].configure(options);
}

function formatByExtension(path: string): InputFormatName | undefined {
  const extension = extname(path.toLowerCase().replace(/\.gz$/, ""));
  return FORMAT_NAMES.find((name) => FORMATS[name].extensions.includes(extension));
}

async function formatByContent(path: string): Promise<InputFormatName> {
  let start: string;
  try {
    const file = await openRegularFile(path);
    start = (await readRange(file, 0, SIGNATURE_BYTES).finally(() => closeInput(file))).toString("latin1");
  } catch (cause) {
    throw unreadableFile(path, cause);
  }
  const found = FORMAT_NAMES.find((name) =>
    FORMATS[name].signatures.some((signature) => start.startsWith(signature)),
  );
  if (found) return found;
  const remedy = `Pass { format }, one of ${FORMAT_NAMES.join(", ")}.`;
  throw new SpillwayError("INVALID_INPUT", `Cannot read ${path}: its format is not known. ${remedy}`);
}

async function formatOf([first, ...others]: readonly string[]): Promise<InputFormatName> {
  const format = formatByExtension(first) ?? (await formatByContent(first));
  const odd = others.find((path) => (formatByExtension(path) ?? format) !== format);
  if (odd === undefined) return format;
  throw new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${odd} together with ${first}: their formats differ.`,
  );
}

/** Never rejects: whatever is wrong with the file, its reader says it better. */
async function tellSize({ onInput, signal }: TaskScope, paths: readonly string[]): Promise<void> {
  const first = onInput && (await stat(paths[0]).catch(() => undefined));
  if (first && !signal.aborted) onInput(first.size * paths.length);
}

export function fileSource(locations: Location | readonly Location[], options: ReadOptions): SourceOpener {
  const patterns = [locations].flat().map((location) => toPath("The argument of read()", location));
  if (patterns.length === 0) throw invalid("The argument of read()", "at least one path", locations);
  checkReadOptions("read()", options);
  const types = givenTypes(options);
  const { format } = options;
  const settings = structuredClone(options);
  // Where the format is already plain, a bad option shows at the call that has it.
  const expected = format ?? formatByExtension(patterns[0]);
  if (expected) readerOf(expected, settings);
  return {
    label: labelOf(patterns.map((label) => ({ label }))),
    async open(scope, memo) {
      const paths = await expandPaths(patterns);
      const sizeIsTold = tellSize(scope, paths);
      const load = readerOf(format ?? (await scope.track(() => formatOf(paths))), settings);
      const opened = await (await load({ paths }, types)).open(scope, memo);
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
