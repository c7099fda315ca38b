// This process never opens the cluster's files. All that it knows of them, it asks Spark.

import { posix } from "node:path";
import type { Row } from "../../../columns/to-rows.ts";
import { messageOf } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { ByteRange } from "../../../formats/file-bytes.ts";
import type { Pieces } from "../../../formats/text/pieces.ts";
import { fingerprint, isWebAddress } from "../../../io/addresses.ts";
import type { InputFile, ReadableStore } from "../../../io/store.ts";
import { MiB } from "../../../memory/sizes.ts";
import { arrowByteSource } from "../../../operators/scan/arrow/byte-source.ts";
import type { TableSource } from "../../../operators/scan/source.ts";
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

/** What one run of a query has found. It lists nothing twice. */
interface Findings {
  readonly listings: Map<string, ClusterFile[] | undefined>;
  /** By their paths as the query spells them. */
  readonly files: Map<string, ClusterFile>;
}

const byRun = new WeakMap<Attempts, Findings>();

export function findingsOf({ attempts }: TaskScope): Findings {
  const findings = byRun.get(attempts) ?? { listings: new Map(), files: new Map() };
  byRun.set(attempts, findings);
  return findings;
}

/** For paths that this run has found. */
export function filesAt(scope: TaskScope, paths: readonly string[]): ClusterFile[] {
  const { files } = findingsOf(scope);
  return paths.map((path) => files.get(path) as ClusterFile);
}
