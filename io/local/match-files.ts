import { firstSteps, type Step } from "../glob.ts";
import type { Guard } from "../store.ts";
import { mayBeTableLog, tablesAbove } from "../table-formats.ts";
import { type Entry, folderAt, listFolder, parentOf, refuseLocalTable } from "./list-folders.ts";

/** Folders that are listed at once. Each takes a descriptor, and a thread of Node's four. */
const LISTED_AT_ONCE = 4;

interface Visit {
  readonly folder: Entry;
  readonly step: Step;
  /** The folders on the way to it that may be tables. */
  readonly suspects: readonly string[];
}

function byPreference(a: Pick<Entry, "links" | "path">, b: typeof a): number {
  return a.links - b.links || Number(a.path > b.path) - Number(a.path < b.path);
}

/** A search for the files that a pattern matches. Each is found once, by the path with the fewest links. */
class Search {
  /** By real path, the paths that reach files, and the links in those that have any. Equal paths share one string. */
  readonly #files = new Map<string, string>();
  readonly #links = new Map<string, number>();
  /** For each step, the real folders that it was tried on. This is what ends a circle of links. */
  readonly #visited = new Map<Step, Set<string>>();
  /** By the number of links on the way. */
  readonly #pending: Visit[][] = [[]];
  readonly #tablesToCheck = new Set<string>();
  readonly #guard: Guard | undefined;

  constructor(guard: Guard | undefined) {
    this.#guard = guard;
  }

  async run(root: Entry, steps: readonly Step[], signal: AbortSignal): Promise<string[]> {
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
          const listings = await Promise.all(some.map(({ folder }) => listFolder(folder)));
          for (const [index, entries] of listings.entries()) this.#visit(some[index], entries);
        }
      }
    }
    if (this.#files.size === 0) this.#tablesToCheck.add(root.path);
    for (const folder of this.#tablesToCheck) await refuseLocalTable(folder);
    return [...this.#files.values()].sort();
  }

  #isNew({ folder, step }: Visit): boolean {
    const folders = this.#visited.get(step) ?? new Set();
    this.#visited.set(step, folders);
    return folders.size < folders.add(folder.realPath).size;
  }

  #visit({ folder, step: first, suspects: above }: Visit, entries: readonly Entry[]): void {
    const isSuspect = entries.some(({ name, isFolder }) => isFolder && mayBeTableLog(name));
    const suspects = isSuspect ? [...above, folder.path] : above;
    // Any depth may be none, so the step after it applies here too.
    for (let step: Step | undefined = first; step; step = step.isAnyDepth ? step.next : undefined) {
      const below = step.isAnyDepth ? step : step.next;
      if (step.isParent && below)
        this.#pending[folder.links].push({ folder: parentOf(folder), step: below, suspects: above });
      for (const entry of entries) {
        if (entry.isFolder !== (below !== undefined) || !step.matches(entry)) continue;
        this.#pending[entry.links] ??= [];
        if (below === undefined) this.#add(entry, suspects);
        else this.#pending[entry.links].push({ folder: entry, step: below, suspects });
      }
    }
  }

  #add(file: Entry, suspects: readonly string[]): void {
    this.#guard?.(file);
    const path = this.#files.get(file.realPath);
    if (path === undefined || byPreference(file, { path, links: this.#links.get(path) ?? 0 }) < 0) {
      this.#files.set(file.realPath === file.path ? file.path : file.realPath, file.path);
      if (file.links > 0) this.#links.set(file.path, file.links);
    }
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
