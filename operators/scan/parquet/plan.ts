// Plans a Parquet scan from its footers: the row groups that may match, the columns that travel as dictionary codes,
// the unit of INT96 timestamps, and estimates. Chunks, statistics and small dictionaries are decoded only when needed.

import { fixedRowBytes } from "../../../columns/batch.ts";
import { valueRangeOf } from "../../../columns/conversions.ts";
import { DICTIONARY_LIMITS, Dictionary } from "../../../columns/dictionary.ts";
import type { TimeUnit } from "../../../columns/types.ts";
import { type Field, isNested, type Schema, storageOf, storagesOf } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { decodeFrom } from "../../../formats/file-bytes.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import type { LeafChunk, LeafFormat } from "../../../formats/parquet/cursor.ts";
import { PhysicalType, unreadable } from "../../../formats/parquet/metadata.ts";
import { leafCount } from "../../../formats/parquet/nested-rows.ts";
import type { Nesting } from "../../../formats/parquet/schema.ts";
import {
  entriesIn,
  readSmallDictionary,
  SMALL_DICTIONARY_BYTES,
} from "../../../formats/parquet/small-dictionaries.ts";
import { decodeFile, type InputFile } from "../../../io/store.ts";
import { bytesOfFile, holdingFiles } from "../../../io/task-file.ts";
import { BYTES, COUNT_SIZE } from "../../../kernels/layout/batch.ts";
import { INT96_TO_NANOSECONDS } from "../../../kernels/layout/parquet.ts";
import { total } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { forEachPaced, Pace } from "../../../runtime/waiting.ts";
import type { ScanRequest, SourceMemo } from "../source.ts";
import { ReadAgain } from "../source.ts";
import type { FileColumn, GroupPlace, JoinedFooter, ReadableColumn, StoredLeaf } from "./footer.ts";
import { mayMatch, type StatisticsOf } from "./skip-groups.ts";

const CHUNKS_AT_ONCE = 64;

interface Codes {
  readonly dictionary: Dictionary;
  /** For each row group, the code of each entry in its own dictionary. */
  readonly byGroup: ReadonlyMap<number, Uint16Array>;
}

function hasSmallDictionary({ isAllDictionary, dictionaryBytes }: Chunk): boolean {
  return isAllDictionary && dictionaryBytes <= SMALL_DICTIONARY_BYTES;
}

function mayHaveCodes({ type, layout, chunkOf }: StoredLeaf, groups: readonly number[]): boolean {
  return (
    (type.kind === "string" || type.kind === "binary") &&
    layout.physicalType === PhysicalType.byteArray &&
    groups.every((group) => hasSmallDictionary(chunkOf(group)))
  );
}

/** Ends with the first that is not small. Local ones take less time than a trip to a worker. */
async function readDictionaries(
  scope: TaskScope,
  pace: Pace,
  requests: readonly { file: GroupPlace["file"]; chunk: Chunk; isText: boolean }[],
): Promise<(string | false)[]> {
  const fetched = await Promise.all(
    requests.map(({ file, chunk, isText }) =>
      "remote" in file ? decodeFile(scope, file.remote, readSmallDictionary(chunk, isText)) : false,
    ),
  );
  // The columns of a scan get here together, so nothing may come between asking and reading.
  if (pace.owesTurn()) await pace.giveTurn();
  // A query that has stopped may have closed its files.
  scope.signal.throwIfAborted();
  return holdingFiles(() => {
    const found: (string | false)[] = [];
    for (const [at, { file, chunk, isText }] of requests.entries()) {
      found.push(
        "local" in file
          ? decodeFrom(bytesOfFile(scope.machine, file.local), readSmallDictionary(chunk, isText))
          : fetched[at],
      );
      if (found[at] === false) break;
    }
    return found;
  });
}

/** Those that their footers have not kept are read. Unset if one is not small. */
async function dictionariesOf(
  scope: TaskScope,
  pace: Pace,
  column: StoredLeaf,
  places: readonly GroupPlace[],
): Promise<string[] | undefined> {
  const notes = places.map(({ footer, index }) => footer.notesOf(index, column));
  const found = notes.map(({ dictionary }) => dictionary);
  const unknown = found.includes(false) ? [] : [...found.keys()].filter((at) => found[at] === undefined);
  const requests = unknown.map((at) => {
    const { footer, file, index } = places[at];
    return { file, chunk: footer.chunkOf(index, column), isText: column.type.kind === "string" };
  });
  const read = requests.length > 0 ? await readDictionaries(scope, pace, requests) : [];
  for (const [request, dictionary] of read.entries()) {
    const at = unknown[request];
    found[at] = dictionary;
    if (places[at].footer.takeRoom?.(dictionary ? dictionary.length : 0)) notes[at].dictionary = dictionary;
  }
  return found.every((dictionary) => typeof dictionary === "string") ? found : undefined;
}

/**
 * One dictionary for the whole column, if its row groups keep all their values in few and small entries.
 *
 * @param given one that is known to have all of them
 */
async function findCodes(
  scope: TaskScope,
  { places }: JoinedFooter,
  column: StoredLeaf,
  groups: readonly number[],
  given?: Dictionary,
): Promise<Codes | undefined> {
  if (!mayHaveCodes(column, groups)) return undefined;
  const pace = new Pace(scope.signal);
  // Entries are numbered as they are met, and renumbered once their order is known.
  const numbers = new Map<string, number>();
  const byGroup = new Map<number, Uint16Array>();
  const numberOf = (entry: string): number => numbers.get(entry) ?? numbers.set(entry, numbers.size).size - 1;
  for (let first = 0; first < groups.length; first += CHUNKS_AT_ONCE) {
    const some = groups.slice(first, first + CHUNKS_AT_ONCE);
    const dictionaries = await dictionariesOf(
      scope,
      pace,
      column,
      some.map((group) => places[group]),
    );
    if (dictionaries === undefined) return undefined;
    const numbered = new Map<string, Uint16Array>();
    for (const [at, dictionary] of dictionaries.entries()) {
      const entries = numbered.get(dictionary) ?? new Uint16Array(entriesIn(dictionary).map(numberOf));
      if (numbers.size > DICTIONARY_LIMITS.entries) return undefined;
      numbered.set(dictionary, entries);
      byGroup.set(some[at], entries);
    }
    await pace.giveTurnIfOwed();
  }

  const dictionary = given ?? Dictionary.ofEntries(numbers.keys());
  if (dictionary === undefined) return undefined;
  const codeOf = new Uint16Array(numbers.size);
  for (const [code, entry] of dictionary.latin1Entries.entries()) {
    const number = numbers.get(entry);
    if (number !== undefined) codeOf[number] = code;
  }
  for (const entries of new Set(byGroup.values()))
    for (let at = 0; at < entries.length; at++) entries[at] = codeOf[entries[at]];
  return { dictionary, byGroup };
}

/** Each leaf that changes its unit costs the query an attempt, so after this many they all change. */
const MOST_CHANGES = { toMicroseconds: 8, toNanoseconds: 4 };

/** Leaves go by their paths in lower case, since files may differ in that. */
interface Learned {
  prefersMicroseconds: boolean;
  readonly beyondNanoseconds: Set<string>;
  readonly finerThanMicroseconds: Set<string>;
}

/**
 * No unit holds every INT96 timestamp. They are read as nanoseconds, or as microseconds for a query that needs the
 * range, until a leaf shows a value that only the other unit holds.
 */
export class Int96Units {
  readonly #path: string;
  readonly #memo: SourceMemo;
  readonly #learned: Learned;

  constructor(path: string, memo: SourceMemo) {
    memo.learned ??= {
      prefersMicroseconds: false,
      beyondNanoseconds: new Set(),
      finerThanMicroseconds: new Set(),
    } satisfies Learned;
    this.#path = path;
    this.#memo = memo;
    this.#learned = memo.learned as Learned;
  }

  /** Asked only for a leaf that is INT96. */
  readonly unitOf = (leaf: string): TimeUnit => {
    const learned = this.#learned;
    this.#memo.preferMicroseconds ??= () => {
      const isNew = !learned.prefersMicroseconds;
      learned.prefersMicroseconds = true;
      return isNew;
    };
    if (this.#needsMicroseconds(leaf)) return "us";
    const finer = learned.finerThanMicroseconds;
    const needsNanoseconds = finer.has(leaf.toLowerCase()) || finer.size >= MOST_CHANGES.toNanoseconds;
    return learned.prefersMicroseconds && !needsNanoseconds ? "us" : "ns";
  };

  mayChange({ physicalType, name }: LeafFormat): boolean {
    return physicalType === PhysicalType.int96 && !this.#needsMicroseconds(name);
  }

  /** Gives what the scan must throw for a value that the leaf's unit cannot hold. */
  misfit({ name, conversion }: LeafFormat): SpillwayError {
    const { beyondNanoseconds, finerThanMicroseconds } = this.#learned;
    if (conversion === INT96_TO_NANOSECONDS) beyondNanoseconds.add(name.toLowerCase());
    else if (!this.#needsMicroseconds(name)) finerThanMicroseconds.add(name.toLowerCase());
    else {
      return unreadable(
        this.#path,
        `in column "${name}", INT96 timestamps lie outside the years 1677 to 2262, so do not fit nanoseconds, and ` +
          "are not all exact in microseconds. Write them in a coarser unit, or leave the column out with select()",
      );
    }
    return new ReadAgain(this.#path);
  }

  #needsMicroseconds(leaf: string): boolean {
    const beyond = this.#learned.beyondNanoseconds;
    return beyond.has(leaf.toLowerCase()) || beyond.size >= MOST_CHANGES.toMicroseconds;
  }
}

/** The footer does not tell how long a dictionary's strings are once repeated. */
const GUESSED_ENTRY_BYTES = 16;
/** A plain string has its length before it. */
const LENGTH_BYTES = 4;

/** One file, or several that are alike. */
export interface OpenFiles {
  readonly label: string;
  /** Of a lone file, which the calling thread keeps open. */
  readonly input: InputFile | undefined;
  readonly footer: JoinedFooter;
  readonly int96Units: Int96Units;
}

export interface RowGroup {
  readonly index: number;
  /** Those that are wanted. */
  readonly rows: number;
  /** How many of those have been handed on already. */
  readonly rowsDone?: number;
}

export interface ScanPlan extends OpenFiles {
  readonly schema: Schema;
  /** The shape of each column that is nested. */
  readonly nestings: readonly (Nesting | undefined)[];
  /** Of the leaves of each column in turn. */
  readonly formats: readonly LeafFormat[];
  /** For each of those leaves, its part of the row group with this index. */
  readonly leaves: readonly ((group: number) => LeafChunk)[];
  readonly groups: readonly RowGroup[];
  /** The estimated mean length in each column that travels as strings. */
  readonly stringLengths: readonly number[];
  readonly estimatedBytes: number;
  /** How many row groups the conditions rule out. */
  readonly skippedGroups: number;
}

function readable(column: FileColumn): ReadableColumn {
  if (!("type" in column)) {
    throw new SpillwayError("INTERNAL", `A plan scans the unsupported column "${column.name}".`);
  }
  return column;
}

async function matchingGroups(
  { groupRows, columns }: JoinedFooter,
  { columns: requested, conditions = [] }: ScanRequest,
  signal: AbortSignal,
): Promise<number[]> {
  if (conditions.length === 0) return [...groupRows.keys()];
  const byName = new Map(requested.map((index) => [columns[index].name, columns[index]]));
  const matching: number[] = [];
  await forEachPaced(groupRows.keys(), signal, (group) => {
    const statisticsOf: StatisticsOf = (name) => {
      const column = byName.get(name);
      if (column === undefined || !("type" in column) || isNested(column.type)) return undefined;
      return { type: column.type, ...column.leaves[0].statisticsOf(group) };
    };
    if (mayMatch(conditions, statisticsOf)) matching.push(group);
  });
  return matching;
}

function firstRowsOf(groups: readonly number[], { groupRows }: JoinedFooter, rowLimit: number): RowGroup[] {
  const wanted: RowGroup[] = [];
  let left = rowLimit;
  for (const index of groups) {
    if (left <= 0) break;
    wanted.push({ index, rows: Math.min(groupRows[index], left) });
    left -= groupRows[index];
  }
  return wanted;
}

function valueBytesIn({ layout }: StoredLeaf, { rows, uncompressedBytes, dictionaryBytes }: Chunk): number {
  if (layout.width > 0) return rows * layout.width;
  return Math.max(
    uncompressedBytes - LENGTH_BYTES * rows,
    dictionaryBytes > 0 ? GUESSED_ENTRY_BYTES * rows : 0,
  );
}

function valueBytesOf({ type, leaves }: ReadableColumn, groups: readonly number[]): number {
  const slotBytes = isNested(type) ? COUNT_SIZE : 0;
  return total(leaves, (leaf) =>
    total(groups.map(leaf.chunkOf), (chunk) => valueBytesIn(leaf, chunk) + chunk.rows * slotBytes),
  );
}

function formatOf(field: Field, { path, type, layout, highest }: StoredLeaf): LeafFormat {
  const nested = isNested(field.type);
  return {
    ...layout,
    name: path,
    storage: storageOf(nested ? { type } : field),
    highest,
    isNested: nested,
    isOptional: !nested && highest.definition > 0,
    isText: type.kind === "string",
    range: valueRangeOf(type),
  };
}

export async function planScan(scope: TaskScope, opened: OpenFiles, request: ScanRequest): Promise<ScanPlan> {
  const { footer } = opened;
  const matching = await matchingGroups(footer, request, scope.signal);
  const groups = firstRowsOf(matching, footer, request.rowLimit);
  const indexes = groups.map(({ index }) => index);
  const columns = request.columns.map((index) => readable(footer.columns[index]));
  const stored = columns.flatMap((column, index) => column.leaves.map((leaf) => ({ leaf, column: index })));
  const codes = await Promise.all(
    columns.map(({ type, leaves }, index) => {
      const given = request.dictionaries?.[index];
      const mayCode = given !== undefined || (request.allowCodes && !isNested(type));
      return mayCode ? findCodes(scope, footer, leaves[0], indexes, given) : undefined;
    }),
  );

  const schema = columns.map(({ name, type }, index): Field => {
    const dictionary = codes[index]?.dictionary;
    return dictionary ? { name, type, dictionary } : { name, type };
  });
  const nestings = columns.map(({ type, root }) => (isNested(type) ? root : undefined));
  const formats = stored.map(({ leaf, column }) => formatOf(schema[column], leaf));
  const leaves = stored.map(
    ({ leaf, column }, place) =>
      (group: number): LeafChunk => ({
        format: formats[place],
        chunk: leaf.chunkOf(group),
        codes: codes[column]?.byGroup.get(group),
      }),
  );

  const storages = storagesOf(schema);
  const storedRows = total(groups, ({ index }) => footer.groupRows[index]);
  const stringLengths = columns
    .filter((_, index) => storages[index] === BYTES)
    .map((column) => valueBytesOf(column, indexes) / Math.max(storedRows, 1));
  const rowBytes = fixedRowBytes(storages) + total(stringLengths, (length) => length);
  const estimatedBytes = Math.ceil(total(groups, ({ rows }) => rows) * rowBytes);
  const skippedGroups = footer.groupRows.length - matching.length;
  return {
    ...opened,
    schema,
    nestings,
    formats,
    leaves,
    groups,
    stringLengths,
    estimatedBytes,
    skippedGroups,
  };
}

/** Where a column's entries start and end in the lists of a plan that have more or fewer than one a column. */
interface ColumnPlace {
  readonly leaves: readonly [start: number, end: number];
  readonly strings: readonly [start: number, end: number];
}

export function placesOf({ schema, nestings }: ScanPlan): ColumnPlace[] {
  let [leaf, string] = [0, 0];
  return schema.map((field, column) => {
    const root = nestings[column];
    const [firstLeaf, firstString] = [leaf, string];
    leaf += root ? leafCount(root) : 1;
    string += Number(storageOf(field) === BYTES);
    return { leaves: [firstLeaf, leaf], strings: [firstString, string] };
  });
}

/** The same rows with only these columns. */
export function narrowPlan(plan: ScanPlan, columns: readonly number[], places = placesOf(plan)): ScanPlan {
  const kept = <Item>(items: readonly Item[], list: keyof ColumnPlace): Item[] =>
    columns.flatMap((column) => items.slice(...places[column][list]));
  const schema = columns.map((column) => plan.schema[column]);
  const stringLengths = kept(plan.stringLengths, "strings");
  const rowBytes = fixedRowBytes(schema.map(storageOf)) + total(stringLengths, (length) => length);
  return {
    ...plan,
    schema,
    nestings: columns.map((column) => plan.nestings[column]),
    formats: kept(plan.formats, "leaves"),
    leaves: kept(plan.leaves, "leaves"),
    stringLengths,
    estimatedBytes: Math.ceil(total(plan.groups, ({ rows }) => rows) * rowBytes),
  };
}
