// Finds the `key=value` folders in files' paths, and gives each key a type: the one given, one that the files declare,
// or one inferred as for CSV.

import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { asNamed } from "../../../columns/column-names.ts";
import { commonType } from "../../../columns/conversions.ts";
import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { storageOf, widthOf } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { CsvSettings } from "../../../formats/csv/settings.ts";
import {
  decodeText,
  keyFoldersOf,
  NULL_NAME,
  type RecordedKey,
  recordedKeys,
} from "../../../formats/hive/folder-names.ts";
import { convertKey, inferKey } from "../../../formats/hive/infer-key.ts";
import { LazyList, StringTable } from "../../../io/compact-lists.ts";
import type { ReadableStore } from "../../../io/store.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { surveyInputs } from "../csv/survey.ts";
import type { KeyColumn } from "../source.ts";
import {
  type GivenTypes,
  type InputFiles,
  type KeyValue,
  labelOf,
  type SourceColumn,
  type SourceMemo,
  type SourceOpener,
  type TableSource,
} from "../source.ts";
import { openTextInputs } from "../text/inputs.ts";
import { isBlank, keyValue } from "./add-keys.ts";

const STRING: DataType = { kind: "string" };

/** Values are converted this many at a time, since each is an object until it is stored. */
const CONVERTED_AT_ONCE = 512;

interface KeyEvidence {
  readonly name: string;
  /** Each once, in the order of the files that take the key from their folders. */
  readonly spellings: LazyList<string>;
  /** Has those, and maybe more. */
  readonly table: StringTable;
  /** The first of those files. */
  pathWith(spelling: string): string;
  readonly given: DataType | undefined;
  readonly dateStyle: number | undefined;
  /** What files say of it: those that have it as a column, and those that recorded it. */
  readonly known: readonly DataType[];
  /** Those were not inferred themselves. */
  readonly areDeclared: boolean;
}

interface Typed {
  readonly type: DataType;
  valueFor(spelling: string): KeyValue;
}

function commonOf(types: readonly DataType[]): DataType {
  return types.reduce((a, b) => commonType(a, b) ?? STRING, { kind: "null" });
}

function spelt(type: DataType): Typed {
  return { type, valueFor: (spelling) => keyValue(spelling, type) ?? null };
}

/** As a column of CSV with these values, in any of the spellings that that may have. */
function inferValues({ spellings, table, dateStyle }: KeyEvidence): Typed {
  const filled = spellings.filter((spelling) => spelling !== NULL_NAME && !isBlank(spelling));
  const reading = inferKey(filled.map(decodeText), dateStyle);
  const { type } = reading;
  if (
    type.kind === "string" ||
    (type.kind === "null" && spellings.some((spelling) => spelling !== NULL_NAME))
  )
    return spelt(STRING);
  const width = widthOf(storageOf({ type }));
  /** For each spelling in the table, a byte that is 0 for null, and the value. */
  let values: Uint8Array | undefined;
  const placeOf = (spelling: string): number => table.numberOf(spelling) * (1 + width);
  function convert(): Uint8Array {
    const converted = new Uint8Array(table.size * (1 + width));
    for (let start = 0; start < filled.length; start += CONVERTED_AT_ONCE) {
      const some = filled.slice(start, start + CONVERTED_AT_ONCE);
      for (const [at, value] of convertKey(some.map(decodeText), reading).entries())
        if (value) converted.set([1, ...value], placeOf(some[at]));
    }
    return converted;
  }
  return {
    type,
    valueFor(spelling) {
      values ??= convert();
      const place = placeOf(spelling);
      return values[place] ? values.slice(place + 1, place + 1 + width) : null;
    },
  };
}

function misfit({ name, spellings, pathWith }: KeyEvidence, type: DataType): never {
  const spelling = spellings.find((found) => keyValue(found, type) === undefined) ?? "";
  const path = pathWith(spelling);
  const problem = `its folder has ${JSON.stringify(decodeText(spelling))} for "${name}", which ${exactTypeName(type)} cannot hold`;
  throw new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: ${problem}. Give it another type in schema.`,
  );
}

/** The given type; else that which files declare, if it holds every value; else as for a column of text. */
function typeKey(evidence: KeyEvidence): Typed {
  const { given, known, areDeclared, spellings } = evidence;
  const declared = areDeclared && known.length > 0 ? commonOf(known) : undefined;
  const inferred = inferValues(evidence);
  const as = (type: DataType | undefined): Typed | undefined => {
    if (type && spellings.every((spelling) => keyValue(spelling, type) !== undefined)) return spelt(type);
    return isDeepStrictEqual(type, inferred.type) ? inferred : undefined;
  };
  if (given) {
    // What `schema()` shows has no unit or zone, so a type that was copied from there leaves those alone.
    const own = declared ?? inferred.type;
    return as(typeName(own) === exactTypeName(given) ? own : given) ?? misfit(evidence, given);
  }
  if (known.length === 0) return inferred;
  return as(declared) ?? as(commonOf([...known, inferred.type])) ?? as(STRING) ?? inferred;
}

/** For a key that was inferred as text: the first folder that made it so. */
function whyKeyIsText({ name, spellings, pathWith, dateStyle }: KeyEvidence): string | undefined {
  const filled = spellings.filter((spelling) => spelling !== NULL_NAME && !isBlank(spelling));
  const texts = filled.map(decodeText);
  if (texts.length === 0) return undefined;
  let [typed, text] = [0, texts.length];
  while (text - typed > 1) {
    const count = (typed + text) >>> 1;
    if (inferKey(new LazyList(count, texts.at), dateStyle).type.kind === "string") text = count;
    else typed = count;
  }
  const cause = `a folder of ${pathWith(filled.at(text - 1))} has ${JSON.stringify(texts.at(text - 1))}`;
  return `"${name}" is text because ${cause}. Give its type in schema, or leave that folder out.`;
}

/** Tells `files.watch` of each file's own columns. Files of text are one source, which does not say whose each is. */
export type OwnColumns = (scope: TaskScope, files: InputFiles) => Promise<void>;

/** The files are looked at together, since one with no header has the names of the others. */
export function ownColumnsOfCsv(settings: CsvSettings): OwnColumns {
  return async (scope, files) => {
    const { parts } = await surveyInputs(
      await openTextInputs(scope, files, settings.encoding),
      settings,
      new Map(),
    );
    for (const { input, names } of parts) files.watch?.(input.number, { columns: asNamed(names) });
  };
}

export function ownColumnsOfEach(openerOf: (path: string) => SourceOpener): OwnColumns {
  return async (scope, { paths, watch }) => {
    for (const [number, path] of paths.entries()) {
      const part = scope.openPart();
      watch?.(number, await openerOf(path).open(part, {}));
      await part.endPart();
    }
  };
}

export interface FormatReader {
  load(files: InputFiles, types: GivenTypes): Promise<SourceOpener>;
  /** Unset for a format whose files declare their types, and are watched as they are opened. */
  readonly ownColumns: OwnColumns | undefined;
}

/** Files of one format, whose paths give some of their columns. */
export interface HiveFiles {
  readonly store: ReadableStore;
  readonly paths: LazyList<string>;
  readonly types: GivenTypes;
  /** Whether `key=value` folders are columns. */
  readonly hasKeys: boolean;
  /** The name of a column for the whole path. */
  readonly filename: string | undefined;
  /** It may look into one of these files. */
  readerFor(scope: TaskScope, paths: LazyList<string>): Promise<FormatReader>;
  /** What `dateFormat` says of a key, in a format that has that option. */
  readonly dateStyleOf: ((key: string) => number | undefined) | undefined;
}

export interface Opened {
  readonly files: TableSource;
  readonly keys: readonly KeyColumn[];
}

interface Key {
  readonly name: string;
  readonly spellings: StringTable;
  /** For each file, the number of its spelling, or -1. */
  readonly codes: Int32Array;
}

/** What the caller and the open files say of a key. */
interface Found {
  readonly given: DataType | undefined;
  readonly own?: SourceColumn | undefined;
  readonly recorded: readonly RecordedKey[];
  readonly areDeclared: boolean;
}

const fold = (name: string): string => name.toLowerCase();

/** By their folded names. Of a key that a path has twice, the inner folder counts. */
function keysIn(paths: LazyList<string>): Map<string, Key> {
  const keys = new Map<string, Key>();
  let folder: string | undefined;
  for (const [file, path] of paths.entries()) {
    if (dirname(path) === folder) {
      for (const { codes } of keys.values()) codes[file] = codes[file - 1];
      continue;
    }
    folder = dirname(path);
    for (const { name, spelling } of keyFoldersOf(path)) {
      const key = keys.get(fold(name)) ?? {
        name,
        spellings: new StringTable(),
        codes: new Int32Array(paths.length).fill(-1),
      };
      keys.set(fold(name), key);
      key.codes[file] = key.spellings.add(spelling);
    }
  }
  return keys;
}

function columnFor(name: string, columns: readonly SourceColumn[]): SourceColumn | undefined {
  return (
    columns.find((column) => column.name === name) ??
    columns.find((column) => fold(column.name) === fold(name))
  );
}

/** Opens some of the files, and learns what they say of the keys. A key's type holds its value in every path. */
export class HiveReader {
  readonly #files: HiveFiles;
  readonly #keys: ReadonlyMap<string, Key>;

  constructor(files: HiveFiles) {
    this.#files = files;
    this.#keys = files.hasKeys ? keysIn(files.paths) : new Map();
  }

  /** With no file open. One that has a key as a column would excuse a folder that does not fit the given type. */
  keysByPaths(asText: ReadonlySet<string>): KeyColumn[] {
    const keys = [...this.#keys.values()].flatMap((key) => {
      const given = this.#givenFor(key) ?? (asText.has(key.name) ? STRING : undefined);
      const typed = (type?: DataType): KeyColumn | [] =>
        this.#columnOf(key, { given: type, recorded: [], areDeclared: false }) ?? [];
      try {
        return typed(given);
      } catch (error) {
        if (error instanceof SpillwayError) return typed();
        throw error;
      }
    });
    return [...keys, ...this.#filenameBeside(keys)];
  }

  async open(scope: TaskScope, memo: SourceMemo, numbers: Uint32Array): Promise<Opened> {
    const { store, paths: all, readerFor } = this.#files;
    const paths = numbers.length === all.length ? all : LazyList.of(numbers).map(all.at);
    const { load, ownColumns } = await readerFor(scope, paths);
    // For each key, the open files that lack it as a column. An empty file of text is never seen, and has no say.
    const lacking = new Map(
      [...this.#keys.keys()].map((key) => [key, new Uint8Array(paths.length).fill(ownColumns ? 0 : 1)]),
    );
    const records = new Map<string, readonly RecordedKey[]>();
    const watch: InputFiles["watch"] = (number, { columns, metadata }) => {
      for (const [key, lacks] of lacking)
        lacks[number] = Number(columns.every(({ name }) => fold(name) !== key));
      const recorded = recordedKeys(metadata);
      records.set(JSON.stringify(recorded), recorded);
    };
    const openAll = async (
      types: GivenTypes,
      own: SourceMemo,
      watcher?: typeof watch,
    ): Promise<TableSource> =>
      (await load({ store, paths, keys: [...this.#keys.keys()], watch: watcher }, types)).open(scope, own);

    // A reader refuses a type for a column that it lacks, and only opening it shows which keys it has.
    const types = new Map([...this.#files.types].filter(([name]) => !this.#keys.has(fold(name))));
    const isTrial = types.size < this.#files.types.size;
    let isWatching = true;
    const first = await openAll(types, isTrial ? {} : memo, (...file) => isWatching && watch(...file));
    isWatching = false;
    const hasOwn = first.columns.some(({ name }) => this.#keys.has(fold(name)));
    if (hasOwn) await ownColumns?.(scope, { store, paths, watch });

    const keys: KeyColumn[] = [];
    const retyped = new Map<string, DataType>();
    for (const [folded, key] of this.#keys) {
      const own = columnFor(key.name, first.columns);
      const codes = own ? new Int32Array(all.length).fill(-1) : key.codes;
      for (const [at, file] of own ? numbers.entries() : [])
        if (lacking.get(folded)?.[at]) codes[file] = key.codes[file];
      const recorded = [...records.values()].flat().filter(({ name }) => fold(name) === folded);
      const given = this.#givenFor(key);
      const column = this.#columnOf({ ...key, codes }, { own, given, recorded, areDeclared: !ownColumns });
      if (column) keys.push(column);
      const type = column?.type ?? given;
      if (own && type && (given || !isDeepStrictEqual(own, { name: own.name, type })))
        retyped.set(own.name, type);
    }
    const files = isTrial || retyped.size > 0 ? await openAll(new Map([...types, ...retyped]), memo) : first;
    return { files, keys: [...keys, ...this.#filenameBeside([...files.columns, ...keys])] };
  }

  #givenFor(key: Key): DataType | undefined {
    return [...this.#files.types].find(([name]) => fold(name) === fold(key.name))?.[1];
  }

  #filenameBeside(columns: readonly SourceColumn[]): KeyColumn[] {
    const { filename: name, paths } = this.#files;
    if (name === undefined) return [];
    const clash = columnFor(name, columns);
    if (clash) {
      const remedy = 'Give the new one another name, as in { filename: "source_file" }.';
      throw new SpillwayError(
        "INVALID_QUERY",
        `filename: ${labelOf(paths)} already has a column "${clash.name}". ${remedy}`,
      );
    }
    return [{ name, type: STRING, valueAt: (file) => Buffer.from(paths.at(file)), codeAt: (file) => file }];
  }

  /** Unset if no file takes the key from its path. */
  #columnOf(key: Key, { own, given, recorded, areDeclared }: Found): KeyColumn | undefined {
    const { codes } = key;
    const isTaken = new Uint8Array(key.spellings.size);
    for (const code of codes) if (code >= 0) isTaken[code] = 1;
    const spellings = key.spellings.strings.filter((_, code) => isTaken[code]);
    if (spellings.length === 0) return undefined;

    const name = own?.name ?? key.name;
    const known = [...(own && "type" in own ? [own] : []), ...recorded].map(({ type }) => type);
    const pathWith = (spelling: string): string =>
      this.#files.paths.at(codes.indexOf(key.spellings.numberOf(spelling)));
    const evidence = {
      name,
      spellings,
      table: key.spellings,
      pathWith,
      given,
      dateStyle: this.#files.dateStyleOf?.(name),
      known,
      areDeclared,
    };
    const { type, valueFor } = typeKey(evidence);
    const isInferredText = type.kind === "string" && given === undefined && known.length === 0;
    return {
      name,
      type,
      place: recorded.at(0)?.place,
      valueAt: (file) => (codes[file] < 0 ? undefined : valueFor(key.spellings.at(codes[file]))),
      codeAt: (file) => codes[file],
      whyText: () => (isInferredText ? whyKeyIsText(evidence) : undefined),
    };
  }
}
