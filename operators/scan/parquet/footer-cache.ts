import type { FileVersion, HeldVersions } from "../../../formats/file-version.ts";
import { changedWhileRead, haveSameStamps, versionsIn } from "../../../formats/file-version.ts";
import { FileFooter } from "../../../formats/parquet/file-footer.ts";
import { readFooters } from "../../../formats/parquet/stored-footer.ts";
import { clamp, MiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { Pace } from "../../../runtime/turns.ts";

/** The cache lies outside the pool, so it is kept to a small part of the memory limit. */
const PART_OF_MEMORY = 1 / 8;
const BYTES = { least: MiB, most: 64 * MiB };
/** The rest is left for what is decoded of them. */
const PART_FOR_FOOTERS = 3 / 4;
const FILES_PER_JOB = 128;

/** An engine's footers by path, from the least recently used on. */
class FooterCache {
  readonly #entries = new Map<string, { readonly footer: FileFooter; readonly run: symbol; bytes: number }>();
  readonly #capacity: number;
  #bytes = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** One that may be of the file as it is now, or that is of the version which the query is held to. */
  get(path: string, version: FileVersion | undefined, { run }: HeldVersions): FileFooter | undefined {
    const entry = this.#entries.get(path);
    if (entry === undefined || entry.run === run) return entry?.footer;
    const { footer } = entry;
    const own = footer.file.version;
    return own.isSettled && (version === undefined || haveSameStamps(own, version)) ? footer : undefined;
  }

  /** A query never drives out its own footers, or one of many files would find none on its next pass. */
  keep(footer: FileFooter, inUse: HeldVersions): void {
    const old = this.#entries.get(footer.file.path);
    const entry = old?.footer === footer ? old : { footer, run: inUse.run, bytes: footer.heapBytes };
    if (old) this.#drop(old);
    const room = (entry === old ? 1 : PART_FOR_FOOTERS) * this.#capacity - entry.bytes;
    if (room < 0) return;
    while (this.#bytes > room) {
      const [oldest] = this.#entries.values();
      if (inUse.has(oldest.footer.file.path)) return;
      this.#drop(oldest);
    }
    this.#entries.set(footer.file.path, entry);
    this.#bytes += entry.bytes;
    footer.takeRoom = (bytes) => {
      if (this.#bytes + bytes > this.#capacity) return false;
      this.#bytes += bytes;
      entry.bytes += bytes;
      return true;
    };
  }

  #drop({ footer, bytes }: { footer: FileFooter; bytes: number }): void {
    this.#entries.delete(footer.file.path);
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
  paths: readonly string[],
  descriptors: ReadonlyMap<string, number>,
): AsyncGenerator<FileFooter> {
  const cache = caches.get(scope.machine) ?? openFooterCache(scope.machine, 0);
  const [versions, pace] = [versionsIn(scope), new Pace(scope.signal)];
  let last: FileFooter | undefined;

  /** Those of the first of these files, and at least one. */
  async function fetch(some: readonly string[]): Promise<FileFooter[]> {
    const held = some.map((path) => versions.get(path));
    const cached = some.map((path, at) => cache.get(path, held[at], versions));
    const found = await scope.run(
      readFooters,
      some.map((path, at) => ({
        path,
        descriptor: descriptors.get(path),
        version: held[at],
        known: cached[at]?.file.version,
      })),
    );
    // The reads of many queries end in one turn of the event loop.
    await pace.giveTurn();
    const footers: FileFooter[] = [];
    for (const [at, stored] of found.entries()) {
      const [path, known] = [some[at], cached[at] as FileFooter];
      const now = (stored ?? known.file).version;
      const version = versions.get(path) ?? now;
      if (!haveSameStamps(version, now)) throw changedWhileRead(path);
      versions.hold(path, version);
      last = stored
        ? await FileFooter.parse({ path, version }, stored, { last, pace, signal: scope.signal })
        : known;
      cache.keep(last, versions);
      footers.push(last);
    }
    return footers;
  }

  for (let next = 0; next < paths.length; ) {
    const held = versions.get(paths[next]);
    const atHand = held && cache.get(paths[next], held, versions);
    // One of several files was marked as used by the pass that found it.
    if (atHand && paths.length === 1) cache.keep(atHand, versions);
    for (const footer of atHand ? [atHand] : await fetch(paths.slice(next, next + FILES_PER_JOB))) {
      next++;
      yield footer;
    }
    if (pace.owesTurn()) await pace.giveTurn();
  }
}
