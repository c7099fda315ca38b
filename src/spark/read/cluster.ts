// This process never opens the cluster's files. All that it knows of them, it asks Spark.

import { posix } from "node:path";
import type { Row } from "../../../columns/to-rows.ts";
import { messageOf } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { ByteRange } from "../../../formats/file-bytes.ts";
import { isKeyFolder } from "../../../formats/hive/folder-names.ts";
import type { Pieces } from "../../../formats/text/pieces.ts";
import { fingerprint, isWebAddress } from "../../../io/addresses.ts";
import { expandChoices, firstSteps, leadsTo } from "../../../io/glob.ts";
import {
  type FoundFiles,
  GLOB_CHARACTERS,
  type InputFile,
  MOST_FILES,
  noDataIn,
  noMatchFor,
  oneFile,
  type PickData,
  type ReadableStore,
  tooManyFiles,
} from "../../../io/store.ts";
import { refuseTable, TABLE_LOGS, tablesAbove } from "../../../io/table-formats.ts";
import { MiB } from "../../../memory/sizes.ts";
import { arrowByteSource } from "../../../operators/scan/arrow/byte-source.ts";
import { labelOf, type TableSource } from "../../../operators/scan/source.ts";
import type { Attempts, TaskScope } from "../../../runtime/task-scope.ts";
import type { EngineCore } from "../../execution/engine-core.ts";
import { QueryRun } from "../../execution/query-run.ts";
import { collect, toRows } from "../../execution/results.ts";
import { sourceNode } from "../../logical/context.ts";
import type { SparkRelation } from "../client/protocol.ts";
import type { Session } from "../client/session.ts";
import { project, type SparkTable } from "../sources.ts";
import { cannotMatch } from "../types.ts";

export interface ClusterFile {
  /** As Hadoop spells it. */
  readonly path: string;
  /** As `_metadata.file_path` does. */
  readonly uri: string;
  readonly size: number;
  readonly modified: number;
}

/** Of what is kept from one run to the next, counted as JSON. */
const MOST_KEPT_BYTES = 16 * MiB;
const ORIGIN = /^[a-z][\w+.-]*:(?:\/\/[^/]*)?(?=\/|$)/i;
/** After a user's name, a colon that begins no port. */
const PASSWORD = /^[\w+.-]+:\/\/[^/@:[]*:(?!\d+\/)[^@]*@/;

/** Its scheme and host, if it has any, and the rest as Hadoop normalizes it, with no slash at the end. */
export function splitPath(path: string): [origin: string, rest: string] {
  const [origin = ""] = ORIGIN.exec(path) ?? [];
  return [origin, posix.normalize(`/${path.slice(origin.length)}`).replace(/\/$/, "")];
}

export function checkPath(path: string): void {
  if (isWebAddress(path))
    throw cannotMatch("a web address", "Copy the file to where the cluster can read it");
  // Errors and plans show paths, and so do Spark's logs.
  if (PASSWORD.test(path))
    throw cannotMatch("a path with a password in it", "Put that in the cluster's settings");
  // It would start from the server's folder, and Hadoop follows no link before a `..`.
  if (!(path.startsWith("/") || ORIGIN.test(path)) || path.split("/").includes(".."))
    throw cannotMatch(`the relative path ${path}`, "Give the whole path, as the cluster has it");
}

export function escapeGlob(text: string): string {
  return text.replaceAll(/[*?[\]{},\\]/g, "\\$&");
}

/** No folder is taken for a column. */
export function readGlobs(
  format: string,
  paths: readonly string[],
  options = {},
  schema?: string,
): SparkRelation {
  return {
    read: { dataSource: { format, paths, options: { recursiveFileLookup: "true", ...options }, schema } },
  };
}

/** Each path stands for itself. */
export function readFiles(
  format: string,
  paths: readonly string[],
  options: Readonly<Record<string, string>> = {},
  schema?: string,
): SparkRelation {
  return readGlobs(format, [...new Set(paths)].map(escapeGlob), options, schema);
}

export function pathsOf(files: readonly ClusterFile[]): string[] {
  return files.map(({ path }) => path);
}

export function stampOf({ uri, size, modified }: ClusterFile): string {
  return `${size} ${modified} ${uri}`;
}

export function unlessMissing<Found>(lookup: Promise<Found>): Promise<Found | undefined> {
  return lookup.catch((error: unknown) =>
    messageOf(error).includes("[PATH_NOT_FOUND]") ? undefined : Promise.reject(error),
  );
}

/** Files as one format's reader has them. */
export interface FileSource extends TableSource {
  readonly files: readonly ClusterFile[];
  /** The columns are `v0`, `v1` and so on, `uri` for the file, and those of the order within a file. */
  rows(names: readonly string[], isOrderSeen: boolean): Omit<SparkTable, "values">;
}

/** A file of which only these bytes are at hand. */
export function storeOf(
  fileAt: (path: string) => { bytes: Buffer; size: number; stamp?: string },
): ReadableStore {
  const open = async (_: TaskScope, path: string): Promise<InputFile> => {
    const { bytes, size, stamp } = fileAt(path);
    async function* read({ start, end }: ByteRange): Pieces {
      // They are its last ones.
      const missing = Math.min(Math.max(size - bytes.length - start, 0), end - start);
      if (missing > 0) yield Buffer.alloc(missing);
      yield bytes.subarray(...[start + missing, end].map((at) => Math.max(at - size + bytes.length, 0)));
    }
    return {
      path,
      size,
      stamp,
      read,
      measure: async () => size,
      stream: (start) => read({ start, end: size }),
      share: () => Promise.reject(new SpillwayError("INTERNAL", `${path} is read by Spark.`)),
      checkVersion: async () => {},
      close: async () => {},
    };
  };
  return { isLocal: () => false, open };
}

export class Cluster {
  readonly session: Session;
  /** Reads the caller's data, and Spark's answers. */
  readonly local: EngineCore;
  /** From the least recently used on. */
  readonly #kept = new Map<string, string>();
  #keptBytes = 0;

  constructor(session: Session, local: EngineCore) {
    this.session = session;
    this.local = local;
  }

  async rows<Found = Row>(root: SparkRelation, signal: AbortSignal): Promise<Found[]> {
    const pieces: Row[][] = [];
    for await (const { data } of this.session.execute({ root }, signal)) {
      const run = new QueryRun(this.local, sourceNode(arrowByteSource(data)), { signal });
      pieces.push((await collect(run, toRows({}))).items);
    }
    return pieces.flat() as Found[];
  }

  /**
   * The files at or below these paths, but for those that Spark passes over: empty ones, and names that begin with `.` or `_`.
   * Unset if one of the paths names nothing.
   */
  async list(
    paths: readonly string[],
    areGlobs: boolean,
    signal: AbortSignal,
  ): Promise<ClusterFile[] | undefined> {
    const listing = project((areGlobs ? readGlobs : readFiles)("binaryFile", paths), [
      "path",
      "_metadata.file_path AS uri",
      "length AS size",
      "unix_millis(modificationTime) AS modified",
    ]);
    return unlessMissing(this.rows<ClusterFile>(listing, signal));
  }

  /** Asks again only once one of the files has changed. */
  async study<Found>(
    question: string,
    files: readonly ClusterFile[],
    root: SparkRelation,
    signal: AbortSignal,
  ): Promise<Found[]> {
    const key = `${question} ${files.map(stampOf)}`;
    return this.recall<Found[]>(key) ?? this.keep(key, await this.rows<Found>(root, signal));
  }

  /** @param key has the stamps of the files that it was learned from */
  recall<Learned>(key: string): Learned | undefined {
    const print = fingerprint(key, 32);
    const text = this.#kept.get(print);
    if (text === undefined) return undefined;
    this.#kept.delete(print);
    this.#kept.set(print, text);
    return JSON.parse(text);
  }

  keep<Learned>(key: string, learned: Learned): Learned {
    const [print, text] = [fingerprint(key, 32), JSON.stringify(learned)];
    this.#keptBytes += text.length - (this.#kept.get(print)?.length ?? 0);
    this.#kept.set(print, text);
    for (const [oldest, { length }] of this.#kept) {
      if (this.#keptBytes <= MOST_KEPT_BYTES) break;
      this.#kept.delete(oldest);
      this.#keptBytes -= length;
    }
    return learned;
  }
}

// Spark lists more files than a path or a glob may name, and our own rules choose among them.

/** Folders that are searched for a table's log, from the outermost. */
const MOST_SUSPECTS = 64;

/** What one run of a query has found. It lists nothing twice. */
interface Findings {
  readonly listings: Map<string, ClusterFile[] | undefined>;
  /** By their paths as the query spells them. */
  readonly files: Map<string, ClusterFile>;
}

const byRun = new WeakMap<Attempts, Findings>();

function findingsOf({ attempts }: TaskScope): Findings {
  const findings = byRun.get(attempts) ?? { listings: new Map(), files: new Map() };
  byRun.set(attempts, findings);
  return findings;
}

/** For paths that this run has found. */
export function filesAt(scope: TaskScope, paths: readonly string[]): ClusterFile[] {
  const { files } = findingsOf(scope);
  return paths.map((path) => files.get(path) as ClusterFile);
}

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
      const paths = await this.#below(pattern, "**", listed, this.#pick);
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
    pick: PickData,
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

export async function findOnCluster(
  cluster: Cluster,
  scope: TaskScope,
  patterns: readonly string[],
  pick: PickData,
): Promise<FoundFiles> {
  for (const pattern of patterns) checkPath(pattern);
  const paths = await new Search(cluster, scope, pick).run(patterns);
  if (paths.length > MOST_FILES) throw tooManyFiles(labelOf(patterns));
  return { ...oneFile(patterns[0]), paths };
}
