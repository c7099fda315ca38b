// Finds the local files that a glob matches, a level at a time, and lists only the folders that may hold one.

import { basename, dirname } from "node:path";
import type { Guard } from "../access.ts";
import { firstSteps, type GlobStep } from "../glob.ts";
import { MOST_FILES, tooManyFiles } from "../store.ts";
import { mayBeTableLog, tablesAbove } from "../table-formats.ts";
import {
  type FolderEntry,
  folderAt,
  type Listed,
  listFolder,
  parentOf,
  pathIn,
  refuseLocalTable,
} from "./list-folders.ts";

/** Folders that are listed at once. Each takes a descriptor, and a thread of Node's four. */
const LISTED_AT_ONCE = 4;

interface Visit {
  readonly folder: FolderEntry;
  readonly step: GlobStep;
  /** The folders on the way to it that may be tables. */
  readonly suspects: readonly string[];
}

/** Some files of one real folder. One that a link leads to has a path of its own. */
type Found = { readonly names: readonly string[]; readonly links: number } & (
  | { readonly folder: string }
  | { readonly path: string }
);

function pathOf(found: Found, name: string): string {
  // A string that is joined from an array is one object, where one from `+` is three.
  return "path" in found ? found.path : [pathIn(found.folder, ""), name].join("");
}

/** Of the ways to the files of one real folder, the best for each. */
function bestPaths(ways: readonly Found[]): string[] {
  if (ways.length === 1) return ways[0].names.map((name) => pathOf(ways[0], name));
  const best = new Map<string, Pick<FolderEntry, "links" | "path">>();
  for (const found of ways) {
    for (const name of found.names) {
      const [way, known] = [{ path: pathOf(found, name), links: found.links }, best.get(name)];
      if (known === undefined || byPreference(way, known) < 0) best.set(name, way);
    }
  }
  return Array.from(best.values(), ({ path }) => path);
}

/** Any depth may be none, so the step after it applies to a folder too. */
function stepsFrom(step: GlobStep | undefined): GlobStep[] {
  return step ? [step, ...stepsFrom(step.isAnyDepth ? step.next : undefined)] : [];
}

function wantsFile(first: GlobStep): (name: string) => boolean {
  const last = stepsFrom(first).find((step) => !step.isAnyDepth && step.next === undefined);
  return (name) => last?.matches({ name, isFolder: false }) === true;
}

function byPreference(a: Pick<FolderEntry, "links" | "path">, b: typeof a): number {
  return a.links - b.links || Number(a.path > b.path) - Number(a.path < b.path);
}

/** A search for the files that a pattern matches. Each is found once, by the path with the fewest links. */
class Search {
  /** By real folder, the files in it that match: their names, and the folder by which they were reached. */
  readonly #files = new Map<string, Found[]>();
  #count = 0;
  /** For each step, the real folders that it was tried on. This is what ends a circle of links. */
  readonly #visited = new Map<GlobStep, Set<string>>();
  /** By the number of links on the way. */
  readonly #pending: Visit[][] = [[]];
  readonly #tablesToCheck = new Set<string>();
  readonly #guard: Guard | undefined;

  constructor(guard: Guard | undefined) {
    this.#guard = guard;
  }

  async run(root: FolderEntry, steps: readonly GlobStep[], signal: AbortSignal): Promise<string[]> {
    this.#guard?.(root);
    for (const folder of tablesAbove(root.realPath)) await refuseLocalTable(folder);
    for (const step of steps) this.#pending[0].push({ folder: root, step, suspects: [] });
    for (const queue of this.#pending) {
      // Sorted a level at a time, so that the same link wins on every run.
      while (queue.length > 0) {
        const visits = queue
          .splice(0)
          .sort((a, b) => byPreference(a.folder, b.folder))
          .filter((visit) => this.#isNew(visit));
        for (let start = 0; start < visits.length; start += LISTED_AT_ONCE) {
          signal.throwIfAborted();
          const some = visits.slice(start, start + LISTED_AT_ONCE);
          for (const { folder } of some) this.#guard?.(folder);
          const listings = await Promise.all(
            some.map(({ folder, step }) => listFolder(folder, wantsFile(step))),
          );
          for (const [index, entries] of listings.entries()) this.#visit(some[index], entries);
          if (this.#count > MOST_FILES) throw tooManyFiles(root.path);
        }
      }
    }
    if (this.#files.size === 0) this.#tablesToCheck.add(root.path);
    for (const folder of this.#tablesToCheck) await refuseLocalTable(folder);
    return [...this.#files.values()].flatMap(bestPaths).sort();
  }

  #isNew({ folder, step }: Visit): boolean {
    const folders = this.#visited.get(step) ?? new Set();
    this.#visited.set(step, folders);
    return folders.size < folders.add(folder.realPath).size;
  }

  #visit({ folder, step: first, suspects: above }: Visit, { files, others: entries }: Listed): void {
    const isSuspect = entries.some(({ name, isFolder }) => isFolder && mayBeTableLog(name));
    const suspects = isSuspect ? [...above, folder.path] : above;
    if (files.length > 0)
      this.#add(folder.realPath, { names: files, links: folder.links, folder: folder.path }, suspects);
    for (const step of stepsFrom(first)) {
      const below = step.isAnyDepth ? step : step.next;
      if (step.isParent && below)
        this.#pending[folder.links].push({ folder: parentOf(folder), step: below, suspects: above });
      for (const entry of entries) {
        if (entry.isFolder !== (below !== undefined) || !step.matches(entry)) continue;
        this.#pending[entry.links] ??= [];
        const { realPath, path, links } = entry;
        if (below === undefined)
          this.#add(dirname(realPath), { names: [basename(realPath)], links, path }, suspects);
        else this.#pending[entry.links].push({ folder: entry, step: below, suspects });
      }
    }
  }

  #add(realFolder: string, found: Found, suspects: readonly string[]): void {
    for (const name of this.#guard ? found.names : [])
      this.#guard?.({ path: pathOf(found, name), realPath: pathIn(realFolder, name) });
    const ways = this.#files.get(realFolder) ?? [];
    this.#files.set(realFolder, ways);
    ways.push(found);
    this.#count += found.names.length;
    for (const folder of suspects) this.#tablesToCheck.add(folder);
  }
}

/** The files below `folder` that match, sorted. A folder that may hold one and cannot be listed is an error. */
export async function matchFiles(
  folder: string,
  pattern: string,
  signal: AbortSignal,
  guard?: Guard,
): Promise<string[]> {
  return new Search(guard).run(await folderAt(folder), firstSteps(pattern), signal);
}
