// Reads the footers of Parquet files, and joins those of files that are alike.
//
// An engine caches them by the file's version, which includes the time of its last change. A file that changed within a
// tick of that clock could change again unseen, so its footer serves only the query that read it. Each pass over the
// files takes their footers from the cache, or reads again those that did not fit.

import type { DataType } from "../../../columns/types.ts";
import { changedWhileRead } from "../../../errors/messages.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import { type ChunkStatistics, FileFooter, readFooter } from "../../../formats/parquet/file-footer.ts";
import type { Int96Unit, Leaf, Nesting } from "../../../formats/parquet/schema.ts";
import {
  type FileVersion,
  type HeldVersions,
  haveSameStamps,
  versionsIn,
} from "../../../io/local/file-version.ts";
import { decodeFile, type InputFile, REQUESTS_AT_ONCE } from "../../../io/store.ts";
import type { TaskFile } from "../../../io/task-file.ts";
import { clamp, KiB, MiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { Pace } from "../../../runtime/waiting.ts";
import type { InputFiles } from "../source.ts";
import { readFooters } from "./planning-jobs.ts";

/** What the footer says of it in a row group is decoded when it is asked for. */
export interface StoredLeaf extends Leaf {
  chunkOf(group: number): Chunk;
  /** Only for a leaf that is a whole column. */
  statisticsOf(group: number): ChunkStatistics;
}

export interface ReadableColumn {
  readonly name: string;
  readonly type: DataType;
  readonly root: Nesting;
  readonly leaves: readonly StoredLeaf[];
}

export type FileColumn = ReadableColumn | { readonly name: string; readonly unsupported: string };

/** Where a row group lies. */
export interface GroupPlace {
  readonly footer: FileFooter;
  /** Tasks read a local file by themselves. Any other is fetched for them. */
  readonly file: { readonly local: TaskFile } | { readonly remote: InputFile };
  /** The file's number among all that its source reads. */
  readonly input: number;
  /** Among the file's row groups. */
  readonly index: number;
}

/** Of one file, or of several that are alike, whose row groups then follow one another. */
export interface JoinedFooter {
  readonly groupRows: readonly number[];
  readonly places: readonly GroupPlace[];
  readonly columns: readonly FileColumn[];
}

export function joinFooters(files: readonly Omit<GroupPlace, "index">[], int96Unit: Int96Unit): JoinedFooter {
  const places: GroupPlace[] = [];
  for (const { footer, file, input } of files)
    for (let index = 0; index < footer.groups.length; index++) places.push({ footer, file, input, index });
  const storedLeaf = (leaf: Leaf): StoredLeaf => ({
    ...leaf,
    chunkOf: (group) => places[group].footer.chunkOf(places[group].index, leaf),
    statisticsOf: (group) => places[group].footer.statisticsOf(places[group].index, leaf),
  });
  return {
    groupRows: places.map(({ footer, index }) => footer.groups[index].rows),
    places,
    columns: files[0].footer
      .columnsWith(int96Unit)
      .map((column) => ("leaves" in column ? { ...column, leaves: column.leaves.map(storedLeaf) } : column)),
  };
}

/** The cache lies outside the pool, so it is kept to a small part of the memory limit. */
const PART_OF_MEMORY = 1 / 8;
const BYTES = { least: MiB, most: 64 * MiB };
/** The rest is left for what is decoded of them. */
const PART_FOR_FOOTERS = 3 / 4;
const FILES_PER_JOB = 128;

/** A remote footer is guessed from its file's size, since a second request costs more than some spare bytes. */
const REMOTE_FOOTER = { partOfFile: 1 / 1024, least: 16 * KiB, most: MiB };

/** A footer, and the version or the stamp of the file that it is of. */
interface Versioned<Version = FileVersion | string> {
  readonly footer: FileFooter;
  readonly version: Version;
}

type FileAndFooter = Pick<GroupPlace, "file" | "footer">;

type Entry = Versioned & { run: symbol; bytes: number };

/** An engine's footers by path, from the least recently used on. */
class FooterCache {
  readonly #entries = new Map<string, Entry>();
  readonly #capacity: number;
  #bytes = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** One that may be of the file as it is now, or that is of the version which the query is held to. */
  get(
    path: string,
    version: FileVersion | undefined,
    { run }: HeldVersions,
  ): Versioned<FileVersion> | undefined {
    const entry = this.#entries.get(path);
    if (entry === undefined || typeof entry.version === "string") return undefined;
    const { footer, version: own } = entry;
    const mayDo =
      entry.run === run || (own.isSettled && (version === undefined || haveSameStamps(own, version)));
    return mayDo ? { footer, version: own } : undefined;
  }

  getRemote({ path, stamp }: InputFile, { run }: HeldVersions): FileFooter | undefined {
    const entry = this.#entries.get(path);
    if (entry === undefined || entry.version !== stamp) return undefined;
    entry.run = run;
    return entry.footer;
  }

  /** A query never drives out its own footers, or one of many files would find none on its next pass. */
  keep({ footer, version }: Versioned, inUse: HeldVersions): void {
    const old = this.#entries.get(footer.path);
    const entry = old?.footer === footer ? old : { footer, version, run: inUse.run, bytes: footer.heapBytes };
    if (old) this.#drop(old);
    const room = (entry === old ? 1 : PART_FOR_FOOTERS) * this.#capacity - entry.bytes;
    if (room < 0) return;
    while (this.#bytes > room) {
      const [oldest] = this.#entries.values();
      if (oldest.run === inUse.run || inUse.has(oldest.footer.path)) return;
      this.#drop(oldest);
    }
    this.#entries.set(footer.path, entry);
    this.#bytes += entry.bytes;
    footer.takeRoom = (bytes) => {
      if (this.#bytes + bytes > this.#capacity) return false;
      this.#bytes += bytes;
      entry.bytes += bytes;
      return true;
    };
  }

  #drop({ footer, bytes }: Entry): void {
    this.#entries.delete(footer.path);
    this.#bytes -= bytes;
    footer.takeRoom = undefined;
  }
}

/** An engine's calling thread has one machine. */
const caches = new WeakMap<Machine, FooterCache>();

export function openFooterCache(machine: Machine, memoryLimit: number): FooterCache {
  const cache = new FooterCache(clamp(memoryLimit * PART_OF_MEMORY, BYTES.least, BYTES.most));
  caches.set(machine, cache);
  return cache;
}

/**
 * The footer of each file, in the version that the query is held to from then on.
 *
 * @param descriptors of those that are open
 */
export async function* footersOf(
  scope: TaskScope,
  { store, paths }: InputFiles,
  descriptors: ReadonlyMap<string, number>,
): AsyncGenerator<FileAndFooter> {
  const cache = caches.get(scope.machine) ?? openFooterCache(scope.machine, 0);
  const [versions, pace] = [versionsIn(scope), new Pace(scope.signal)];
  let last: FileFooter | undefined;

  function local({ footer, version }: Versioned<FileVersion>): FileAndFooter {
    const { path } = footer;
    return { footer, file: { local: { path, version, descriptor: descriptors.get(path) } } };
  }

  /** Those of the first of these files, and at least one. */
  async function readLocal(some: readonly string[]): Promise<FileAndFooter[]> {
    const held = some.map((path) => versions.get(path));
    const cached = some.map((path, at) => cache.get(path, held[at], versions));
    const found = await scope.run(
      readFooters,
      some.map((path, at) => ({
        path,
        descriptor: descriptors.get(path),
        version: held[at],
        known: cached[at]?.version,
      })),
    );
    // The reads of many queries end in one turn of the event loop.
    await pace.giveTurn();
    const footers: FileAndFooter[] = [];
    for (const [at, stored] of found.entries()) {
      const [path, known] = [some[at], cached[at] as Versioned<FileVersion>];
      const now = (stored ?? known).version;
      const version = versions.get(path) ?? now;
      if (!haveSameStamps(version, now)) throw changedWhileRead(path);
      versions.hold(path, version);
      last = stored
        ? await FileFooter.parse(path, stored, { last, pace, signal: scope.signal })
        : known.footer;
      cache.keep({ footer: last, version }, versions);
      footers.push(local({ footer: last, version }));
    }
    return footers;
  }

  async function fetch(path: string): Promise<FileAndFooter> {
    const remote = await store.open(scope, path, false);
    let footer = cache.getRemote(remote, versions);
    if (footer === undefined) {
      const { partOfFile, least, most } = REMOTE_FOOTER;
      const size = await remote.measure(scope.signal);
      const stored = await decodeFile(
        scope,
        remote,
        readFooter(path, size, Math.ceil(clamp(size * partOfFile, least, most))),
      );
      footer = await FileFooter.parse(path, stored, { last, pace, signal: scope.signal });
    }
    last = footer;
    cache.keep({ footer, version: remote.stamp as string }, versions);
    return { footer, file: { remote } };
  }

  function readFrom(first: number): Promise<FileAndFooter[]> {
    const isLocal = store.isLocal(paths.at(first));
    const some = paths.slice(first, first + (isLocal ? FILES_PER_JOB : REQUESTS_AT_ONCE));
    const other = some.findIndex((path) => store.isLocal(path) !== isLocal);
    if (other > 0) some.length = other;
    return isLocal ? readLocal(some) : Promise.all(some.map(fetch));
  }

  for (let next = 0; next < paths.length; ) {
    const held = versions.get(paths.at(next));
    const atHand = held && cache.get(paths.at(next), held, versions);
    // One of several files was marked as used by the pass that found it.
    if (atHand && paths.length === 1) cache.keep(atHand, versions);
    for (const found of atHand ? [local(atHand)] : await readFrom(next)) {
      next++;
      yield found;
    }
    if (pace.owesTurn()) await pace.giveTurn();
  }
}
