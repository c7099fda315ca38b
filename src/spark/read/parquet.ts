// Our reader gives the columns and the estimates. Spark is told the type of each, for each kind of file.

import { isDeepStrictEqual } from "node:util";
import { matchInAnyCase } from "../../../columns/column-names.ts";
import { conversionBetween } from "../../../columns/conversions.ts";
import { exactTypeName, typeName } from "../../../columns/type-names.ts";
import { childrenOf, type DataType, isNested, type Member } from "../../../columns/types.ts";
import { changedWhileRead, messageOf } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { mapSchema } from "../../../formats/arrow/arrow-types.ts";
import type { FileFooter } from "../../../formats/parquet/file-footer.ts";
import { PhysicalType } from "../../../formats/parquet/metadata.ts";
import type { Leaf, SchemaColumn } from "../../../formats/parquet/schema.ts";
import { quoteName } from "../../../functions/spark-spelling.ts";
import { isMoment } from "../../../functions/types/exact-types.ts";
import { FROM_FLOAT16 } from "../../../kernels/layout/parquet.ts";
import { MiB, total } from "../../../memory/sizes.ts";
import { footersOf } from "../../../operators/scan/parquet/footer.ts";
import { parquetSource } from "../../../operators/scan/parquet/source.ts";
import {
  type GivenTypes,
  type InputFiles,
  labelOf,
  type SourceColumn,
  type SourceMemo,
  type SourceOpener,
} from "../../../operators/scan/source.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { SparkRelation } from "../client/protocol.ts";
import { schemaOf } from "../result.ts";
import { estimate, fail, project, select, unionOf } from "../sources.ts";
import { cannotMatch, cast, isCarriedAsTicks, sparkTypeName, ticksOf } from "../types.ts";
import {
  type Cluster,
  type ClusterFile,
  type FileSource,
  filesAt,
  pathsOf,
  readFiles,
  stampOf,
  storeOf,
} from "./cluster.ts";

/** We read dates in the Gregorian calendar, however old. */
const OPTIONS = { datetimeRebaseMode: "CORRECTED", int96RebaseMode: "CORRECTED" };
const SPARK_KEY = "org.apache.spark.";

/** Files whose columns are stored alike. */
interface Kind {
  readonly footer: FileFooter;
  /** Its footer, as it is stored. */
  readonly stored: Buffer;
  readonly writer: Writer;
  readonly files: ClusterFile[];
}

interface Writer {
  readonly isSpark: boolean;
  /** Spark then takes them for the Julian calendar, whatever it is told. */
  readonly hasOldDates: boolean;
  readonly hasOldInt96: boolean;
}

function writerOf({ metadata }: FileFooter): Writer {
  const version = metadata.get(`${SPARK_KEY}version`);
  const isOld = (since: string, flag: string): boolean =>
    version !== undefined && (version < since || metadata.has(SPARK_KEY + flag));
  return {
    isSpark: version !== undefined,
    hasOldDates: isOld("3.0.0", "legacyDateTime"),
    hasOldInt96: isOld("3.1.0", "legacyINT96"),
  };
}

/** What keeps Spark from reading it as we do. */
function problemWith({ type, layout, isAsAnnotated, path }: Leaf, { writer }: Kind): string | undefined {
  const isInt96 = layout.physicalType === PhysicalType.int96;
  if (isInt96 && !writer.isSpark) return "it drops the nanoseconds that INT96 may have";
  if (isInt96 ? writer.hasOldInt96 : isMoment(type) && writer.hasOldDates)
    return "it moves its old dates to another calendar";
  if (!isAsAnnotated || layout.conversion === FROM_FLOAT16) return `it does not know the type of ${path}`;
  return undefined;
}

/** A name that repeats has been given a number, under which Spark would find only nulls. */
function repeatsNames({ footer, stored }: Kind): boolean {
  const isMade = ({ name, type }: { name: string; type?: DataType }): boolean =>
    (/_\d+$/.test(name) && !stored.includes(name)) ||
    (type !== undefined && isNested(type) && childrenOf(type).some(isMade));
  return footer.columns.some(isMade);
}

/** Spark would skip row groups by statistics that leave out NaN, and tell -0 from 0 in a dictionary. */
function unpushed(value: string, type: DataType): string {
  return type.kind === "float" ? `nanvl(${value}, ${value})` : value;
}

/** As `conformed` does for our own scans. */
function conform(value: string, from: DataType, { name, type: to }: Member, label: string): string {
  const conversion = conversionBetween(from, to, matchInAnyCase);
  const misfit = (what: string): string =>
    `Cannot read ${label}: column "${name}" ${what} that ${exactTypeName(to)} cannot hold. Give it another type in schema.`;
  if (conversion === undefined)
    throw new SpillwayError("INVALID_INPUT", misfit(`has a type, ${exactTypeName(from)},`));
  if (conversion.kind === "reshape")
    throw cannotMatch(
      `the column "${name}" of ${label} as ${typeName(to)}, since it is ${typeName(from)} there`,
    );
  const checked = (fits: string, result: string): string =>
    `IF(${value} IS NULL OR ${fits}, ${result}, ${fail("INVALID_INPUT", misfit("has a value"))})`;
  const converted = cast(value, to);
  if (conversion.kind === "to text") return checked(`is_valid_utf8(${converted})`, converted);
  if (conversion.kind === "integers" && "unit" in to) {
    if (!isCarriedAsTicks(to)) return value;
    const ticks = `try_multiply(${ticksOf(value, from)}, ${conversion.factor}L)`;
    return checked(`${ticks} IS NOT NULL`, ticks);
  }
  if (conversion.kind === "copy" || from.kind !== "int") return converted;
  // Spark casts a float to a decimal by its shortest digits, so it is taken apart first.
  if (to.kind === "float" && from.bits === 64) {
    const [high, low] = [
      `floor(${converted} / ${2 ** 32}D)`,
      `CAST(pmod(${converted}, ${2 ** 32}D) AS BIGINT)`,
    ];
    return checked(`CAST(${high} AS DECIMAL(20,0)) * ${2 ** 32}BD + ${low} = ${value}`, converted);
  }
  if (to.kind !== "int" || (to.bits > from.bits && (to.signed || !from.signed))) return converted;
  const top = 2n ** BigInt(to.bits - Number(to.signed));
  return checked(`${value} BETWEEN ${to.signed ? -top : 0}BD AND ${top - 1n}BD`, converted);
}

function rowsOf(
  kind: Kind,
  columns: readonly SourceColumn[],
  names: readonly string[],
  isOrderSeen: boolean,
  isSample: boolean,
): SparkRelation {
  const label = labelOf(pathsOf(kind.files));
  if (names.length > 0 && repeatsNames(kind)) throw cannotMatch(`${label}, in which a column's name repeats`);
  const own = kind.footer.columnsWith(() => "us");
  const places = matchInAnyCase(columns, own);
  const fields: string[] = [];
  const values = names.map((name) => {
    const index = columns.findIndex((column) => column.name === name);
    const wanted = columns[index] as Member;
    const column: SchemaColumn | undefined = own[places[index]];
    if (column === undefined || !("type" in column) || column.type.kind === "null")
      return cast("NULL", wanted.type);
    const { type, leaves } = column;
    const problem =
      name === "_metadata"
        ? "it keeps that name for itself"
        : leaves.map((leaf) => problemWith(leaf, kind)).find(Boolean);
    if (problem) throw cannotMatch(`the column "${name}" of ${label}, as ${problem}`);
    const isNarrowTime = type.kind === "time" && type.unit === "ms";
    let value = quoteName(column.name);
    fields.push(`${value} ${isNarrowTime ? "INT" : sparkTypeName(type)}`);
    if (isNarrowTime) value = cast(value, type);
    // Spark's schema has no unit, so the files that we have not seen may have a finer one.
    if (isSample && type.kind === "timestamp" && type.unit === "ms") {
      const problem = `Cannot read ${label}: the files have "${name}" in different units. Read them apart.`;
      value = `IF(unix_micros(${value}) % 1000 <> 0, ${fail("INVALID_INPUT", problem)}, ${value})`;
    }
    return conform(unpushed(value, type), type, wanted, label);
  });
  return project(readFiles("parquet", pathsOf(kind.files), OPTIONS, fields.join(", ") || "`no column` INT"), [
    ...values.map((value, place) => `${value} AS v${place}`),
    "_metadata.file_path AS uri",
    ...(isOrderSeen ? ["_metadata.row_index AS place"] : []),
  ]);
}

export function parquetOnCluster(cluster: Cluster, input: InputFiles, types: GivenTypes): SourceOpener {
  const [paths, keys] = [[...input.paths], input.keys ?? []];
  const label = labelOf(paths);
  async function open(scope: TaskScope): Promise<FileSource> {
    const files = filesAt(scope, paths);
    const { ends, isSample } = await footersOnCluster(cluster, files, scope.signal);
    const byPath = new Map(paths.map((path, place) => [path, ends[place]]));
    const inputs = { ...input, store: storeOf((path) => byPath.get(path) as (typeof ends)[number]) };
    const opener = parquetSource(inputs, types);
    const memo: SourceMemo = {};
    let source = await opener.open(scope, memo);
    // The INT96 that Spark writes has no finer digits, and may have any year.
    if (memo.preferMicroseconds?.()) source = await opener.open(scope, memo);
    const { columns } = source;
    if (isSample && columns.some(({ name }) => keys.includes(name.toLowerCase())))
      throw cannotMatch(
        `so many files with a key both as a column and as a folder`,
        "Pass { hivePartitioning: false }",
      );

    const kinds: Kind[] = [];
    const seen = new Set<string>();
    let place = 0;
    for await (const { footer } of footersOf(scope, inputs, new Map())) {
      const [file, { bytes: stored }] = [files[place], ends[place++]];
      if (seen.size === seen.add(file.path).size) continue;
      const writer = writerOf(footer);
      const kind = kinds.find(
        (known) => known.footer.isLike(footer) && isDeepStrictEqual(known.writer, writer),
      );
      if (kind) kind.files.push(file);
      else kinds.push({ footer, stored, writer, files: [file] });
    }
    return {
      columns,
      files,
      scan: async (request) => estimate(await source.scan({ spreads: [], ...request, allowCodes: false })),
      rows: (names, isOrderSeen) => ({
        relation: unionOf(kinds.map((kind) => rowsOf(kind, columns, names, isOrderSeen, isSample))),
        order: isOrderSeen ? ["place"] : [],
        isInOrder: true,
      }),
    };
  }
  return { label, open };
}

// Spark's schema of a Parquet file leaves out units, zones, signs and our record of keys. So we read the footers ourselves.

/** Spark has no way to read only a file's end. It holds one of up to this size whole, and streams a larger one. */
const MOST_WHOLE_BYTES = 32 * MiB;
/** Beyond either, the first file stands for all. */
const MOST_READ = { files: 1000, bytes: 512 * MiB };
/** The footer's length, and the magic. */
const TAIL_BYTES = 8;
const FIRST_LINES = 16_384;

const keyOf = (file: ClusterFile): string => `footer ${stampOf(file)}`;
const isLarge = ({ size }: ClusterFile): boolean => size > MOST_WHOLE_BYTES;

/** It is read as text with a NUL after each line, whose last lines are its last bytes. */
async function endOfLarge(cluster: Cluster, file: ClusterFile, signal: AbortSignal): Promise<Buffer> {
  const input = project(readFiles("text", [file.path], { lineSep: "\0" }), [
    "CAST(value AS BINARY) AS line",
    "_metadata.file_block_start + _metadata.file_block_length AS split",
    "monotonically_increasing_id() AS place",
  ]);
  for (let limit = FIRST_LINES, wanted = 0; ; ) {
    const near = `split >= ${file.size - wanted - MOST_WHOLE_BYTES}L`;
    const last = select(
      [input],
      (name) => `SELECT line FROM ${name} WHERE ${near} ORDER BY split DESC, place DESC LIMIT ${limit}`,
    );
    const lines = await cluster.rows<{ line: Uint8Array }>(last, signal);
    const end = Buffer.concat(lines.reverse().flatMap(({ line }) => [Buffer.of(0), line])).subarray(1);
    const isParquet = end.toString("latin1", end.length - 4) === "PAR1";
    wanted = TAIL_BYTES + (isParquet ? end.readUInt32LE(end.length - TAIL_BYTES) : 0);
    if (end.length >= wanted || lines.length < limit || wanted > file.size) return end.subarray(-wanted);
    limit = Math.ceil((1.25 * limit * wanted) / end.length);
  }
}

function endsOfSmall(files: readonly ClusterFile[]): SparkRelation {
  const digits = [5, 6, 7, 8].map((back) => `hex(substring(content, -${back}, 1))`);
  const footer = `IF(substring(content, -4) = X'50415231', try_cast(conv(concat(${digits}), 16, 10) AS BIGINT), 0)`;
  const wanted = `CAST(least(length, ${TAIL_BYTES} + ${footer}) AS INT)`;
  return project(readFiles("binaryFile", pathsOf(files)), [
    "path",
    `substring(content, -${wanted}) AS bytes`,
  ]);
}

/** Spark reads every footer for this. Unset if it finds that they clash, or does not know a type. */
async function mergedSchema(
  cluster: Cluster,
  files: readonly ClusterFile[],
  signal: AbortSignal,
): Promise<unknown> {
  const input = readFiles("parquet", pathsOf(files), { mergeSchema: "true" });
  try {
    let columns: unknown;
    for await (const { data } of cluster.session.execute({ root: { limit: { input, limit: 0 } } }, signal))
      columns = mapSchema(schemaOf(data).schema, false);
    return columns;
  } catch (error) {
    if (/CANNOT_MERGE|PARQUET_TYPE/.test(messageOf(error))) return undefined;
    throw error;
  }
}

async function checkAlike(
  cluster: Cluster,
  files: readonly ClusterFile[],
  signal: AbortSignal,
): Promise<void> {
  const key = `alike ${files.map(stampOf)}`;
  if (cluster.recall(key)) return;
  const [first, all] = [
    await mergedSchema(cluster, [files[0]], signal),
    await mergedSchema(cluster, files, signal),
  ];
  if (all === undefined || !isDeepStrictEqual(first, all))
    throw cannotMatch(
      `the columns of ${labelOf(pathsOf(files))}, which differ or are of a type that it lacks`,
      "Read fewer files at a time",
    );
  cluster.keep(key, true);
}

/** For each file, the one that stands for it, with the end that has its footer. */
async function footersOnCluster(
  cluster: Cluster,
  files: readonly ClusterFile[],
  signal: AbortSignal,
): Promise<{ ends: { bytes: Buffer; size: number; stamp: string }[]; isSample: boolean }> {
  const isSample =
    files.length > 1 &&
    (files.length > MOST_READ.files || total(files, ({ size }) => size) > MOST_READ.bytes);
  if (isSample) await checkAlike(cluster, files, signal);
  const read = new Map((isSample ? [files[0]] : files).map((file) => [file.path, file]));
  const ends = new Map<string, Buffer>();
  const keep = (path: string, end: Uint8Array): void => {
    ends.set(path, Buffer.from(end));
    cluster.keep(keyOf(read.get(path) as ClusterFile), Buffer.from(end).toString("base64"));
  };
  for (const [path, file] of read) {
    const kept = cluster.recall<string>(keyOf(file));
    if (kept !== undefined) ends.set(path, Buffer.from(kept, "base64"));
    else if (isLarge(file)) keep(path, await endOfLarge(cluster, file, signal));
  }
  const left = [...read.values()].filter(({ path }) => !ends.has(path));
  if (left.length > 0) {
    for (const { path, bytes } of await cluster.rows<{ path: string; bytes: Uint8Array }>(
      endsOfSmall(left),
      signal,
    ))
      keep(path, bytes);
  }
  return {
    isSample,
    ends: files.map((own) => {
      const file = isSample ? files[0] : own;
      const bytes = ends.get(file.path);
      if (bytes === undefined) throw changedWhileRead(file.path);
      return { bytes, size: file.size, stamp: stampOf(file) };
    }),
  };
}
