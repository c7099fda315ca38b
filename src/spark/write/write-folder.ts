// A result as a folder of parts, which the cluster writes. The record of its keys goes in the metadata of the first
// column. Spark deletes before it overwrites, so a replacement is first run to a local checkpoint.

import { randomUUID } from "node:crypto";
import { extname, posix } from "node:path";
import { type DataType, isNested, type Member, type Schema } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import {
  decodeText,
  MOST_NAME_BYTES,
  NO_ROWS_FILE,
  NULL_NAME,
  recordKeys,
} from "../../../formats/hive/folder-names.ts";
import type { CsvOutputDialect } from "../../../formats/text/write/format-text.ts";
import {
  checkEntry,
  checkExisting,
  type FolderPlan,
  holdsData,
  type Partition,
} from "../../../io/existing-partitions.ts";
import { keyValue } from "../../../operators/scan/hive/add-keys.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { checkResultColumns } from "../../options/check.ts";
import {
  csvDialect,
  type OutputFormatName,
  parquetCompression,
  type WriteOptions,
} from "../../options/write-options.ts";
import { checkWriteOptions, codecOf, formatOf } from "../../write/destinations.ts";
import { checkKeys, formatOfPart } from "../../write/write-partitions.ts";
import { briefly, type SparkOperation } from "../client/operation.ts";
import type { CachedRows, SparkPlan, SparkRelation } from "../client/protocol.ts";
import {
  type Cluster,
  checkPath,
  escapeGlob,
  readFiles,
  readGlobs,
  splitPath,
  unlessMissing,
} from "../read/cluster.ts";
import { fail, project, refusalAtRow, select } from "../sources.ts";
import { cannotMatch, textLiteral } from "../types.ts";
import { csvCells, formulaPattern, jsonOf, parquetValue, textOf } from "./values.ts";

/** Without quotes, a reader passes over a row of such fields. */
const BLANK = String.raw`\A[\x00-\x09\x0b\x0c\x0e- ]+\z`;
const MODES = { append: 1, overwrite: 2, create: 3 };

/** Where and how to write, with the options checked. */
interface Target {
  readonly path: string;
  readonly format: Exclude<OutputFormatName, "arrow">;
  readonly keys: readonly string[];
  readonly existing: FolderPlan["existing"];
  readonly compression: string;
  readonly dialect: CsvOutputDialect;
}

interface Result {
  /** Its columns are `r0`, `r1` and so on, and its rows are in their order. */
  readonly relation: SparkRelation;
  readonly schema: Schema;
  /** Readies the caller's own data. */
  send(): Promise<void>;
}

/** The files' columns, and what Spark's writer is told. */
interface Parts {
  readonly format: string;
  readonly names: readonly string[];
  readonly values: readonly string[];
  readonly options: Readonly<Record<string, string>>;
}

export function targetOf(path: string, options: WriteOptions): Target {
  checkPath(path);
  const { partitionBy, existing = "error" } = options;
  const format = formatOf(path, extname(path) === "" ? { ...options, partitionBy: [] } : options);
  checkWriteOptions(path, { ...options, format, partitionBy: [] });
  const keys = [partitionBy ?? []].flat();
  if (partitionBy !== undefined) checkResultColumns("partitionBy", keys);
  else if (existing === "replacePartitions")
    throw new SpillwayError(
      "INVALID_QUERY",
      'The option { existing: "replacePartitions" } needs partitionBy.',
    );
  const codec = codecOf(format, path, options);
  if (format === "arrow") throw cannotMatch("a write of Arrow files", "Write Parquet, or write to a stream");
  if (codec === "zstd") throw cannotMatch("the compression of text with zstd", "Use gzip");
  if (options.bom) throw cannotMatch("the option bom", "Leave it out, or write to a stream");
  const compression = format === "parquet" ? parquetCompression(options) : (codec ?? "none");
  return {
    path,
    format,
    keys,
    existing,
    compression,
    dialect: csvDialect(options, format === "tsv" ? "\t" : ","),
  };
}

function csvParts({ format, dialect }: Target, schema: Schema, values: readonly string[]): Parts {
  const formula = formulaPattern(dialect);
  const names = schema.map(({ name }) => (formula && new RegExp(formula).test(name) ? `'${name}` : name));
  const padded = names.find((name) => name !== name.trim());
  if (padded !== undefined && dialect.header)
    throw cannotMatch(
      `the name "${padded}" in a header, as it would not quote the spaces`,
      "Rename the column",
    );
  // A lone column's text must be quoted, or a reader may find a delimiter in it.
  const isLoneText = schema.length === 1 && (schema[0].type.kind === "string" || isNested(schema[0].type));
  const cells = csvCells(values, schema, dialect);
  if (schema.length > 1 && schema.some(({ type }) => type.kind === "string")) {
    const texts = schema.map(({ type }, place) =>
      type.kind === "string" ? `${values[place]} RLIKE ${textLiteral(BLANK)} OR ` : "",
    );
    const isBlank = values.map((value, place) => `(${texts[place]}${value} IS NULL)`).join(" AND ");
    const refusal = refusalAtRow(
      "a row of only white space in CSV, as it would not quote that",
      "Trim the text",
    );
    cells[0] = `IF(${isBlank} AND coalesce(${values.filter((_, place) => texts[place])}, NULL) IS NOT NULL, ${refusal}, ${cells[0]})`;
  }
  if (schema.length === 1)
    cells[0] = `coalesce(${cells[0]}, ${refusalAtRow("a null in a CSV file of one such column, as it writes no empty line", "Add a column, or fill the nulls")})`;
  const options = {
    sep: dialect.delimiter,
    header: String(dialect.header),
    escape: '"',
    lineSep: "\n",
    quoteAll: String(isLoneText),
    ignoreLeadingWhiteSpace: "false",
    ignoreTrailingWhiteSpace: "false",
    extension: format,
  };
  return { format: "csv", names, values: cells, options };
}

function partsOf(target: Target, schema: Schema, values: readonly string[]): Parts {
  const names = schema.map(({ name }) => name);
  if (target.format === "parquet")
    return {
      format: "parquet",
      names,
      values: schema.map((column, place) => parquetValue(values[place], column)),
      options: {},
    };
  if (target.format !== "ndjson") return csvParts(target, schema, values);
  const options = { ignoreNullFields: "false" };
  return {
    format: "json",
    names,
    values: schema.map(({ type }, place) => jsonOf(values[place], type)),
    options,
  };
}

/** Spark takes some text for null, and has no way to spell it otherwise. */
function folderValue({ format, path }: Target, { name, type }: Member, value: string): string {
  if (isNested(type) || /^[._]/.test(name) || new RegExp(ENCODED).test(name))
    throw cannotMatch(`partitions by "${name}", for its name or its type`, "Partition by another column");
  const text = textOf(value, type);
  if (type.kind !== "string") return text;
  const isMisread = `${text} IN ('', '${NULL_NAME}')${format === "parquet" ? "" : ` OR lower(${text}) = 'null'`}`;
  const bytes = `${Buffer.byteLength(name) + 1} + octet_length(${text}) + 2 * regexp_count(${text}, ${textLiteral(ENCODED)})`;
  const misread = refusalAtRow(
    `a value of "${name}" that is empty or spells null, as a folder's name`,
    "Replace those values",
  );
  const tooLong = fail(
    "OUTPUT_IO",
    `Could not write ${path}: a value of "${name}" is too long for a folder's name.`,
  );
  return `CASE WHEN ${isMisread} OR contains(${text}, chr(0)) THEN ${misread} WHEN ${bytes} > ${MOST_NAME_BYTES} THEN ${tooLong} ELSE ${text} END`;
}

async function run({ session }: Cluster, plan: SparkPlan, signal: AbortSignal): Promise<SparkOperation> {
  for await (const _ of session.execute(plan, signal));
  return session.operationOf(signal) as SparkOperation;
}

/** Gives the number of rows. */
export async function writeFolder(
  cluster: Cluster,
  scope: TaskScope,
  target: Target,
  { relation, schema, send }: Result,
): Promise<number> {
  const { path, existing } = target;
  const keys = target.keys.map((name) => {
    const place = schema.findIndex((column) => column.name === name);
    if (place >= 0) return { ...schema[place], place };
    const suggestion = suggestName(
      name,
      schema.map((column) => column.name),
    );
    throw new SpillwayError("INVALID_QUERY", `partitionBy: there is no column "${name}".${suggestion}`);
  });
  if (keys.length > 0) checkKeys(target.keys, schema);
  if (schema.length === 0) throw cannotMatch("a write of no columns");
  const places = [...schema.keys()].filter((place) => !keys.some((key) => key.place === place));
  const parts = partsOf(
    target,
    places.map((place) => schema[place]),
    places.map((place) => `r${place}`),
  );
  const values = [...parts.values, ...keys.map((key) => folderValue(target, key, `r${key.place}`))];

  const plan = { path, keys, existing, extension: `.${target.format}`, formatOf: formatOfPart, keyValue };
  const old = await oldPartitions(cluster, plan, scope.signal);
  checkSpellings(plan, old ?? []);
  await send();

  const numbered = keys.length > 0 ? ["monotonically_increasing_id() AS place"] : [];
  const rows = project(relation, [...values.map((value, at) => `${value} AS c${at}`), ...numbered]);
  async function write(input: SparkRelation, mode: number, signal: AbortSignal): Promise<number> {
    const order = [...keys.map((_, at) => `c${places.length + at}`), "place"];
    const sorted =
      keys.length > 0 ? select([input], (name) => `SELECT * FROM ${name} ORDER BY ${order}`) : input;
    const record = keys.length > 0 ? JSON.stringify(Object.fromEntries(recordKeys(keys))) : undefined;
    const expressions = [...parts.names, ...target.keys].map((name, at) => ({
      alias: {
        value: { expressionString: { expression: `c${at}` } },
        name: [name],
        metadata: at === 0 ? record : undefined,
      },
    }));
    const collectMetrics = {
      input: { project: { input: sorted, expressions } },
      name: randomUUID(),
      metrics: [{ expressionString: { expression: "count(1)" } }],
    };
    const partitionOverwriteMode = existing === "replacePartitions" ? "dynamic" : "static";
    const options = { ...parts.options, compression: target.compression, partitionOverwriteMode };
    const command = {
      write: {
        input: { common: { planId: 1 }, collectMetrics },
        format: parts.format,
        path,
        mode,
        keys: keys.map(({ name }) => name),
        options,
      },
    };
    return (await run(cluster, { command }, signal)).observed ?? 0;
  }

  if (old === undefined) return write(rows, existing === "error" ? MODES.create : MODES.append, scope.signal);
  if (!old.some(holdsData)) return write(rows, MODES.append, scope.signal);
  // Spark deletes the old files first, and may add the new ones in spite of an abort. So the query runs to its end before
  // that, and the cluster holds its rows.
  const checkpoint = { relation: rows, local: true, eager: true };
  const held = (await run(cluster, { command: { checkpoint } }, scope.signal)).held as CachedRows;
  try {
    let count = 0;
    const mode = existing === "append" ? MODES.append : MODES.overwrite;
    const publish = async (): Promise<void> => {
      count = await write({ cached: held.relation }, mode, new AbortController().signal);
    };
    // From here on an abort is too late.
    await scope.conclude(publish).catch((error: unknown) => scope.lastStep ?? Promise.reject(error));
    return count;
  } finally {
    await Promise.allSettled([run(cluster, { command: { release: held } }, briefly())]);
  }
}

// What a folder holds before a write. Spark deletes only whole folders, so all that is in one must be a result's.

/** How the hidden names begin that writers leave beside their data. */
const MARKERS = ["_SUCCESS", "_started_", "_committed_", NO_ROWS_FILE, ".DS_Store", ".part-", "._SUCCESS"];
/** A result without keys has its parts at the top, where a file of another name is somebody's own. */
const TOP_PART = /^part-([mr]-)?\d/;

/** What Spark percent-encodes in a folder's name. */
const ENCODED = String.raw`[\x01-\x1f"#%'*/:=?\\\x7f{\[\]^]`;
/** By the kind of key, those that no other spelling has the value of. */
const SPELLINGS: Partial<Record<DataType["kind"], RegExp>> = {
  bool: /^(true|false)$/,
  int: /^(0|-?[1-9]\d*)$/,
  date: /^\d{4}-\d\d-\d\d$/,
};

function sparkSpelling(text: string): string {
  return text.replaceAll(
    new RegExp(ENCODED, "g"),
    (found) => `%${Buffer.from(found).toString("hex").toUpperCase()}`,
  );
}

/** Spark lists no hidden name, but does tell whether a glob matches one. These match all but the markers. */
function otherHiddenNames(): string[] {
  const nextOf = new Map<string, Set<string>>();
  for (const marker of MARKERS) {
    for (let length = 1; length < marker.length; length++)
      nextOf.set(
        marker.slice(0, length),
        (nextOf.get(marker.slice(0, length)) ?? new Set()).add(marker[length]),
      );
  }
  return [...nextOf].flatMap(([start, next]) => [
    `${start}[!${[...next].join("")}]*`,
    ...(start === "." ? [] : [start]),
  ]);
}

/** Unlike a query, this names empty files too. */
async function filesOf(
  { session }: Cluster,
  root: SparkRelation,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const answer = session.analyze<{ inputFiles?: { files: string[] } }>(
    { inputFiles: { plan: { root } } },
    signal,
  );
  const found = await unlessMissing(answer);
  return found && (found.inputFiles?.files ?? []).map((uri) => splitPath(decodeURIComponent(uri))[1]);
}

/** Throws unless `existing` lets the result go there. Unset if there is no such folder. */
async function oldPartitions(
  cluster: Cluster,
  plan: FolderPlan,
  signal: AbortSignal,
): Promise<Partition[] | undefined> {
  const paths = await filesOf(cluster, readFiles("binaryFile", [plan.path]), signal);
  if (paths === undefined) return undefined;
  const [origin, root] = splitPath(plan.path);
  const folders = new Map<string, string[]>();
  let depth = 0;
  for (const path of paths) {
    if (path === root)
      throw new SpillwayError(
        "OUTPUT_IO",
        `Could not write ${plan.path}: Spark writes a folder of parts, and it is a file. Choose another path.`,
      );
    const names = path.slice(root.length + 1).split("/");
    const name = names.pop() as string;
    for (const [level, step] of names.entries())
      checkEntry(plan, names.slice(0, level).join("/"), step, "folder");
    const folder = names.join("/");
    checkEntry(plan, folder || (TOP_PART.test(name) ? "." : ""), name, "file");
    folders.set(folder, [...(folders.get(folder) ?? []), name]);
    depth = Math.max(depth, names.length);
  }
  const old = Array.from(folders, ([folder, files]) => ({ folder, files }));
  checkExisting(plan, old);

  const levels = Array.from({ length: depth + 2 }, (_, level) => "*/".repeat(level));
  const hidden = levels.map((above) => `${above}{${otherHiddenNames()},*._COPYING_}`);
  // Spark lists nothing that deep, so it is all hidden.
  if (old.some(holdsData)) hidden.push(`${"*/".repeat(levels.length)}*`);
  if (await filesOf(cluster, readGlobs("binaryFile", [`${origin}${escapeGlob(root)}/{${hidden}}`]), signal))
    checkEntry(plan, "", "a hidden file or folder", "other");
  return old;
}

/** Spark replaces or joins a partition only under its own spelling. */
function checkSpellings({ path, keys, existing }: FolderPlan, old: readonly Partition[]): void {
  const isSparks = ({ name, type }: Member, folder: string): boolean => {
    const spelling = folder.slice(name.length + 1);
    if (!folder.startsWith(`${name}=`)) return false;
    if (existing !== "replacePartitions" || spelling === NULL_NAME) return true;
    if (type.kind === "string") return spelling !== "" && spelling === sparkSpelling(decodeText(spelling));
    return SPELLINGS[type.kind]?.test(spelling) === true;
  };
  for (const { folder } of existing === "replace" ? [] : old.filter(holdsData)) {
    if (!keys.every((key, level) => isSparks(key, folder.split("/")[level])))
      throw cannotMatch(
        `the spelling of ${posix.join(path, folder)}`,
        'Pass { existing: "replace" }, or choose another folder',
      );
  }
}
