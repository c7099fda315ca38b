// Files are found, chosen and given their keys as for `Engine`. Only the reader of each format is Spark's.

import { posix } from "node:path";
import type { DataType } from "../../../columns/types.ts";
import { decimalText } from "../../../columns/value-text.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { isKeyFolder } from "../../../formats/hive/folder-names.ts";
import { isMoment } from "../../../functions/types/exact-types.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { expandChoices, firstSteps, leadsTo } from "../../../io/glob.ts";
import {
  type FoundFiles,
  GLOB_CHARACTERS,
  MOST_FILES,
  noDataIn,
  noMatchFor,
  type PickData,
  tooManyFiles,
} from "../../../io/store.ts";
import { refuseTable, TABLE_LOGS, tablesAbove } from "../../../io/table-formats.ts";
import { type FileListing, labelOf, type SourceOpener } from "../../../operators/scan/source.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { csvSettings } from "../../options/csv-read-options.ts";
import { fileSource, type Location, type ReadOptions, readerOf } from "../../read/sources.ts";
import { project, type SparkSource, type SparkTable, select } from "../sources.ts";
import { cannotMatch, carrierOf, cast, ofTicks, textLiteral } from "../types.ts";
import {
  type Cluster,
  type ClusterFile,
  checkPath,
  escapeGlob,
  type FileSource,
  filesAt,
  findingsOf,
  pathsOf,
  readFiles,
  splitPath,
} from "./cluster.ts";
import { csvOnCluster } from "./csv.ts";
import { ndjsonOnCluster } from "./ndjson.ts";
import { parquetOnCluster } from "./parquet.ts";
import { checkTextSettings } from "./text.ts";

export function clusterFiles(
  cluster: Cluster,
  locations: Location | readonly Location[],
  options: ReadOptions,
): SourceOpener {
  const opener = fileSource(cluster.local.storeSettings, locations, options, {
    find: (scope, patterns, pick) => findOnCluster(cluster, scope, patterns, pick),
    async startOf(scope, path, bytes) {
      const file = readFiles("binaryFile", pathsOf(filesAt(scope, [path])));
      const start = project(file, [`substring(content, 1, ${bytes}) AS start`]);
      return Buffer.from((await cluster.rows<{ start: Uint8Array }>(start, scope.signal))[0].start);
    },
    readerOf(format, settings) {
      // It checks the options.
      readerOf(format, settings);
      if (format === "arrow") throw cannotMatch("Arrow files", "Write them as Parquet");
      if (format === "parquet")
        return {
          load: async (files, types) => parquetOnCluster(cluster, files, types),
          ownColumns: undefined,
        };
      const text = csvSettings(settings, format === "tsv" ? "\t" : ",");
      checkTextSettings(text);
      return format === "ndjson" ? ndjsonOnCluster(cluster, text) : csvOnCluster(cluster, text);
    },
  });
  async function list(listing: TaskScope): Promise<FileListing> {
    const { choice, open } = await (opener as Required<SourceOpener>).list(listing);
    return {
      choice,
      async open(scope, memo): Promise<SparkSource> {
        const source = (await open(scope, memo)) as FileSource;
        return {
          ...source,
          version: undefined,
          table: (names, isOrderSeen) => tableOf(source, names, isOrderSeen),
        };
      },
    };
  }
  return {
    label: opener.label,
    isFiles: true,
    list,
    open: async (scope, memo) => (await list(scope)).open(scope, memo),
  };
}

function keyText(type: DataType, value: Uint8Array): string {
  const bytes = Buffer.from(value);
  if (type.kind === "string") return bytes.toString();
  if (carrierOf(type).kind === "binary") return bytes.toString("hex");
  if (type.kind === "float") {
    const number = type.bits === 32 ? bytes.readFloatLE() : bytes.readDoubleLE();
    return Object.is(number, -0) ? "-0.0" : String(number);
  }
  const stored = BigInt(`0x${bytes.reverse().toString("hex")}`);
  const whole = type.kind === "int" && !type.signed ? stored : BigInt.asIntN(8 * bytes.length, stored);
  return decimalText(whole, type.kind === "decimal" ? type.scale : 0);
}

function keyOfText(type: DataType, text: string): string {
  if (type.kind === "null") return "NULL";
  if (carrierOf(type).kind === "binary") return `unhex(${text})`;
  return isMoment(type) ? ofTicks(text, type) : cast(text, type);
}

/** Each row is joined to what is known of its file: its place among the others, and its keys. */
function tableOf(source: FileSource, names: readonly string[], isOrderSeen: boolean): SparkTable {
  const { files, pathColumns = [], keyed = { keys: [], numbers: [...files.keys()] } } = source;
  const own = names.filter((name) => !pathColumns.includes(name));
  const keys = keyed.keys.filter(({ name }) => names.includes(name));
  const rows = source.rows(own, isOrderSeen);
  const isOne = files.length === 1 && keyed.numbers.length === 1;
  const areDistinct = new Set(pathsOf(files)).size === keyed.numbers.length;
  if (keys.length === 0 && (isOne || (areDistinct && !isOrderSeen)))
    return { ...rows, values: own.map((_, place) => `v${place}`), isInOrder: isOne && rows.isInOrder };

  const facts = Array.from(keyed.numbers, (file, place) => {
    const values = keys.map((key) => key.valueAt(file));
    const texts = values.map((value, at) => (value ? keyText(keys[at].type, value) : null));
    return { uri: files[place].uri, texts, has: values.map((value) => value !== undefined) };
  });
  const shape = textLiteral("ARRAY<STRUCT<uri STRING, texts ARRAY<STRING>, has ARRAY<BOOLEAN>>>");
  const selected = keys.map(
    ({ type }, at) => `, ${keyOfText(type, `col.texts[${at}]`)} AS k${at}, col.has[${at}] AS h${at}`,
  );
  const known = `SELECT col.uri, pos${selected.join("")} FROM posexplode(from_json(${textLiteral(JSON.stringify(facts))}, ${shape}))`;
  return {
    relation: select(
      [rows.relation],
      (input) => `SELECT /*+ BROADCAST(known) */ * FROM ${input} JOIN (${known}) known USING (uri)`,
    ),
    values: names.map((name) => {
      const [key, column] = [keys.findIndex((found) => found.name === name), own.indexOf(name)];
      return key < 0 ? `v${column}` : column < 0 ? `k${key}` : `IF(h${key}, k${key}, v${column})`;
    }),
    order: isOrderSeen ? ["pos", ...rows.order] : [],
    isInOrder: isOne && rows.isInOrder,
  };
}

// Spark lists more files than a path or a glob may name, and our own rules choose among them.

/** Folders that are searched for a table's log, from the outermost. */
const MOST_SUSPECTS = 64;

/** Between braces, Hadoop drops a backslash. */
function inChoice(text: string): string {
  return text.replaceAll(/[*?[\]{},\\]/g, "?");
}

/** Hadoop's glob for all that this one matches, and more: each name keeps only its plain start and end. */
function widened(pattern: string): string {
  const names = pattern.split("/").filter(Boolean);
  const above = names.includes("**") ? names.slice(0, names.indexOf("**")) : names;
  return above
    .map(
      (name) =>
        `/${name
          .split(/[*?[{\\].*[*?\]}]|\\.|[*?[{]/s)
          .map(inChoice)
          .join("*")}`,
    )
    .join("");
}

function unseen(path: string): SpillwayError {
  return cannotMatch(
    `${path}, as it passes over empty files and names that begin with . or _, and finds no other there`,
    "Check the path, or rename the files",
  );
}

class Search {
  readonly #cluster: Cluster;
  readonly #scope: TaskScope;
  readonly #pick: PickData;

  constructor(cluster: Cluster, scope: TaskScope, pick: PickData) {
    this.#cluster = cluster;
    this.#scope = scope;
    this.#pick = pick;
  }

  async run(patterns: readonly string[]): Promise<string[]> {
    // Plain files, however many, take one listing.
    const [origin] = splitPath(patterns[0]);
    const areAlike = patterns.length > 1 && patterns.every((path) => splitPath(path)[0] === origin);
    const listed = (areAlike && (await this.#list(patterns, false))) || [];
    const known = new Map(listed.map((file) => [splitPath(file.path)[1], file]));
    const found: string[][] = [];
    for (const pattern of patterns) {
      const file = known.get(splitPath(pattern)[1]);
      found.push(file ? [this.#hold(pattern, file)] : await this.#find(pattern));
    }
    return found.flat();
  }

  async #list(paths: readonly string[], areGlobs: boolean): Promise<ClusterFile[] | undefined> {
    const { listings } = findingsOf(this.#scope);
    const key = JSON.stringify([paths, areGlobs]);
    if (!listings.has(key)) listings.set(key, await this.#cluster.list(paths, areGlobs, this.#scope.signal));
    return listings.get(key);
  }

  #hold(path: string, file: ClusterFile): string {
    if (posix.basename(file.path).includes(":") && file.path.startsWith("file:"))
      throw cannotMatch(`${path}, as Hadoop opens no file with a colon in its name`, "Rename it");
    findingsOf(this.#scope).files.set(path, file);
    return path;
  }

  /** As on a disk, what is really named "sales [2026].csv" is not a pattern. */
  async #find(pattern: string): Promise<string[]> {
    const listed = await this.#list([pattern], false);
    if (listed?.length === 0) throw unseen(pattern);
    if (listed && splitPath(listed[0].path)[1] === splitPath(pattern)[1])
      return [this.#hold(pattern, listed[0])];
    if (listed) {
      const paths = await this.#below(pattern, "**", listed, (all) => [...this.#pick(LazyList.of(all))]);
      if (paths.length === 0) throw noDataIn(pattern);
      return paths;
    }
    if (!GLOB_CHARACTERS.test(pattern))
      throw new SpillwayError(
        "INVALID_INPUT",
        `Cannot read ${pattern}: the cluster has no such file or folder.`,
      );

    const names = pattern.split("/");
    let depth = names.findIndex((name) => GLOB_CHARACTERS.test(name));
    while (depth < names.length - 1 && !names[depth].includes("*")) {
      if (
        GLOB_CHARACTERS.test(names[depth]) &&
        !(await this.#list([names.slice(0, depth + 1).join("/")], false))
      )
        break;
      depth++;
    }
    const [folder, glob] = [`${names.slice(0, depth).join("/")}/`, names.slice(depth).join("/")];
    const choices = expandChoices(glob);
    if (choices.some((choice) => /^[._]/.test(posix.basename(choice)))) throw unseen(pattern);
    const [origin, root] = splitPath(folder);
    const wide = [...new Set(choices.map((choice) => widened(choice).slice(1)))];
    const rest = wide.includes("") ? "" : `{${wide}}`;
    const all = await this.#list([`${origin}${escapeGlob(root)}/${rest}`], true);
    const paths = await this.#below(folder, glob, all ?? [], (matches) => [...matches]);
    if (paths.length === 0) throw noMatchFor(pattern);
    return paths;
  }

  async #below(
    folder: string,
    glob: string,
    listed: readonly ClusterFile[],
    pick: (paths: string[]) => string[],
  ): Promise<string[]> {
    const [origin, root] = splitPath(folder);
    const steps = firstSteps(glob);
    const matches = new Map<string, ClusterFile>();
    const suspects = new Set([...tablesAbove(root), root]);
    for (const file of listed) {
      const names = splitPath(file.path)[1]
        .slice(root.length + 1)
        .split("/");
      if (!steps.some((step) => leadsTo(step, names))) continue;
      matches.set(`${folder.replace(/\/$/, "")}/${names.join("/")}`, file);
      for (let depth = 1; depth < names.length && suspects.size < MOST_SUSPECTS; depth++)
        if (!isKeyFolder(names[depth - 1])) suspects.add([root, ...names.slice(0, depth)].join("/"));
    }
    if (matches.size > 0) await this.#refuseTables(origin, [...suspects]);
    return pick([...matches.keys()].sort()).map((path) => this.#hold(path, matches.get(path) as ClusterFile));
  }

  async #refuseTables(origin: string, folders: readonly string[]): Promise<void> {
    const logs = folders.flatMap((folder) => TABLE_LOGS.map((log) => inChoice(`${folder}/${log}`.slice(1))));
    const paths = ((await this.#list([`${origin}/{${logs}}`], true)) ?? []).map(
      ({ path }) => splitPath(path)[1],
    );
    for (const folder of folders) {
      await refuseTable(origin + folder, async (log) => {
        const inside = paths.filter((path) => path.startsWith(`${folder}/${log}/`));
        return inside.length > 0 ? inside.map((path) => posix.basename(path)) : undefined;
      });
    }
  }
}

async function findOnCluster(
  cluster: Cluster,
  scope: TaskScope,
  patterns: readonly string[],
  pick: PickData,
): Promise<FoundFiles> {
  for (const pattern of patterns) checkPath(pattern);
  const paths = await new Search(cluster, scope, pick).run(patterns);
  if (paths.length > MOST_FILES) throw tooManyFiles(labelOf(patterns));
  return { paths: LazyList.of(paths), emptyResults: [] };
}
