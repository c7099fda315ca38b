import { fixedRowBytes } from "../../../columns/batch-size.ts";
import { storageOf, storagesOf } from "../../../columns/storage.ts";
import { type Field, isNested, type Schema } from "../../../columns/types.ts";
import { valueRangeOf } from "../../../columns/value-range.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import type { LeafChunk, LeafFormat } from "../../../formats/parquet/leaf-chunk.ts";
import type { Part } from "../../../formats/parquet/schema.ts";
import type { InputFile } from "../../../io/store.ts";
import { COUNT_SIZE } from "../../../kernels/layout/nested.ts";
import { BYTES } from "../../../kernels/layout/storage.ts";
import { total } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { forEachPaced } from "../../../runtime/turns.ts";
import type { ScanRequest } from "../source.ts";
import { findCodes } from "./codes.ts";
import type { FileColumn, Footer, ReadableColumn, StoredLeaf } from "./footer.ts";
import type { Int96Units } from "./int96-units.ts";
import { mayMatch, type StatisticsOf } from "./skip-groups.ts";

/** The footer does not tell how long a dictionary's strings are once repeated. */
const GUESSED_ENTRY_BYTES = 16;
/** A plain string has its length before it. */
const LENGTH_BYTES = 4;

/** One file, or several that are alike. */
export interface OpenFiles {
  readonly label: string;
  /** Of a lone file, which the calling thread keeps open. */
  readonly input: InputFile | undefined;
  readonly footer: Footer;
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
  readonly nestings: readonly (Part | undefined)[];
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
  { groupRows, columns }: Footer,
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

function firstRowsOf(groups: readonly number[], { groupRows }: Footer, rowLimit: number): RowGroup[] {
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
