// Finds the local files that a glob matches, a level at a time, and lists only the folders that may hold one. Links are
// followed, and half-done swaps settled. A folder may have millions of entries, so all that is found is kept in compact
// lists.

import { opendir, readdir, realpath, stat } from "node:fs/promises";
import { dirname, relative, resolve } from "node:path";
import { codeOf, isUnreachable, messageOf, remedyForInput } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { SWAP_SUFFIX } from "../../formats/hive/folder-names.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { Pace } from "../../runtime/waiting.ts";
import type { Guard } from "../access.ts";
import { type LazyList, NumberList, pathTableOf, StringTable } from "../compact-lists.ts";
import { firstSteps, type GlobStep } from "../glob.ts";
import { MOST_FILES, tooManyFiles } from "../store.ts";
import { mayBeTableLog, refuseTable, tablesAbove } from "../table-formats.ts";
import { pathIn } from "./output-file.ts";
import { settleSwap } from "./swap.ts";

const NAMES_AT_ONCE = 1024;
const LEADS_NOWHERE = ["ENOENT", "ENOTDIR", "ELOOP"];

/** A file or folder, as one path reaches it. */
interface FolderEntry {
  readonly name: string;
  readonly path: string;
  /** The same by whichever links it is reached. */
  readonly realPath: string;
  /** How many links the path goes through. */
  readonly links: number;
  readonly isFolder: boolean;
}

function cannotList(folder: string, cause: unknown): SpillwayError {
  if (cause instanceof SpillwayError) return cause;
  const problem = `Could not list the files in ${folder} (${messageOf(cause)}).`;
  return new SpillwayError("INVALID_INPUT", `${problem} ${remedyForInput(cause)}.`, { cause });
}

async function folderAt(path: string): Promise<FolderEntry> {
  // Some file systems cannot resolve any path, and have no links either.
  const realPath = await realpath(path).catch(() => resolve(path));
  return { name: "", path, realPath, links: 0, isFolder: true };
}

/** What `..` names in it. Behind a link, that is the folder above the link's target. */
function parentOf(folder: FolderEntry): FolderEntry {
  return { ...folder, name: "..", path: pathIn(folder.path, ".."), realPath: dirname(folder.realPath) };
}

async function follow(link: FolderEntry): Promise<FolderEntry[]> {
  const links = link.links + 1;
  try {
    const [found, realPath] = [await stat(link.path), await realpath(link.path)];
    return found.isFile() || found.isDirectory()
      ? [{ ...link, realPath, links, isFolder: found.isDirectory() }]
      : [];
  } catch (error) {
    if (LEADS_NOWHERE.includes(codeOf(error) ?? "")) return [];
    if (codeOf(error) !== "EACCES") throw error;
    // It could be either, and is an error only to a pattern that wants it.
    return [true, false].map((isFolder) => ({ ...link, links, isFolder }));
  }
}

/** What a folder has of interest. */
interface FolderContent {
  /** Each after a letter for its kind: `f`ile, `d`irectory or `l`ink. */
  readonly names: StringTable;
  readonly swaps: readonly string[];
  readonly mayBeTable: boolean;
}

async function contentOf(folder: FolderEntry, wantsFile: (name: string) => boolean): Promise<FolderContent> {
  const content = { names: new StringTable(), swaps: [] as string[], mayBeTable: false };
  let files = 0;
  for await (const item of await opendir(folder.path, { bufferSize: NAMES_AT_ONCE })) {
    const { name } = item;
    if (item.isDirectory() || item.isSymbolicLink()) {
      content.names.add((item.isDirectory() ? "d" : "l") + name);
      content.mayBeTable ||= mayBeTableLog(name);
      if (name.endsWith(SWAP_SUFFIX)) content.swaps.push(name);
    } else if (item.isFile() && wantsFile(name)) {
      if (++files > MOST_FILES) throw tooManyFiles(folder.path);
      content.names.add(`f${name}`);
    }
  }
  return content;
}

function entryIn(folder: FolderEntry, name: string, isFolder: boolean, step = name): FolderEntry {
  const { path, realPath, links } = folder;
  return { name, path: pathIn(path, step), realPath: pathIn(realPath, step), links, isFolder };
}

async function* entriesOf(
  folder: FolderEntry,
  names: StringTable,
  setAside: ReadonlyMap<string, FolderEntry>,
): AsyncIterable<FolderEntry> {
  const refuse = (cause: unknown): Promise<never> => Promise.reject(cannotList(folder.path, cause));
  yield* setAside.values();
  for (const marked of names.strings) {
    const [kind, name] = [marked[0], marked.slice(1)];
    if (kind !== "f" && setAside.has(name)) continue;
    if (kind === "l") yield* await follow(entryIn(folder, name, false)).catch(refuse);
    else yield entryIn(folder, name, kind === "d");
  }
  names.free();
}

/** Its files and folders, with links followed, and with a result that was being replaced where it belongs. */
async function listFolder(
  folder: FolderEntry,
  wantsFile: (name: string) => boolean,
): Promise<{ entries: AsyncIterable<FolderEntry>; mayBeTable: boolean }> {
  const refuse = (cause: unknown): Promise<never> => Promise.reject(cannotList(folder.path, cause));
  const first = await contentOf(folder, wantsFile).catch(refuse);
  const setAside = new Map<string, FolderEntry>();
  for (const name of first.swaps) {
    const aside = await settleSwap(pathIn(folder.realPath, name)).catch(refuse);
    if (aside)
      setAside.set(aside.name, entryIn(folder, aside.name, true, relative(folder.realPath, aside.path)));
  }
  const { names, mayBeTable } =
    first.swaps.length > 0 ? await contentOf(folder, wantsFile).catch(refuse) : first;
  return { entries: entriesOf(folder, names, setAside), mayBeTable };
}

function refuseLocalTable(folder: string): Promise<void> {
  return refuseTable(folder, async (name) => {
    const path = pathIn(folder, name);
    const unlessUnreachable = (cause: unknown): undefined | Promise<never> =>
      isUnreachable(cause) ? undefined : Promise.reject(cannotList(path, cause));
    if (!(await stat(path).catch(unlessUnreachable))?.isDirectory()) return undefined;
    return (await readdir(path).catch(unlessUnreachable)) ?? [];
  });
}

/** Folders that are listed at once. Each takes a descriptor, and a thread of Node's four. */
const LISTED_AT_ONCE = 4;

const NO_SUSPECTS: readonly string[] = [];

interface Visit {
  readonly folder: FolderEntry;
  readonly step: GlobStep;
  /** The folders on the way to it that may be tables. */
  readonly suspects: readonly string[];
}

/** Folders that wait to be listed, and are reached through the same number of links. */
class Visits {
  readonly #links: number;
  readonly #folders = new StringTable();
  /** Three for each visit: its path and its real path in `#folders`, and its place in `#shared`. */
  readonly #numbers = new NumberList();
  readonly #shared: Omit<Visit, "folder">[] = [];

  constructor(links: number) {
    this.#links = links;
  }

  add({ folder, step, suspects }: Visit): void {
    const known = this.#shared.findLastIndex((other) => other.step === step && other.suspects === suspects);
    this.#numbers.push(this.#folders.add(folder.path));
    this.#numbers.push(this.#folders.add(folder.realPath));
    this.#numbers.push(known < 0 ? this.#shared.push({ step, suspects }) - 1 : known);
  }

  /** By their paths, so that the same link wins on every run. */
  async sorted(pace: Pace): Promise<LazyList<Visit>> {
    const [folders, numbers, starts] = [this.#folders, this.#numbers, new NumberList()];
    for (let start = 0; start < numbers.length; start += 3) starts.push(start);
    await starts.sort((a, b) => folders.compare(numbers.at(a), numbers.at(b)), pace);
    return starts.map((start) => {
      const [path, realPath] = [start, start + 1].map((at) => folders.at(numbers.at(at)));
      const folder = { name: "", path, realPath, links: this.#links, isFolder: true };
      return { folder, ...this.#shared[numbers.at(start + 2)] };
    });
  }

  free(): void {
    this.#folders.free();
    this.#numbers.free();
  }
}

/** Any depth may be none, so the step after it applies to a folder too. */
function stepsFrom(step: GlobStep | undefined): GlobStep[] {
  return step ? [step, ...stepsFrom(step.isAnyDepth ? step.next : undefined)] : [];
}

function wantsFile(first: GlobStep): (name: string) => boolean {
  const last = stepsFrom(first).find((step) => !step.isAnyDepth && step.next === undefined);
  return (name) => last?.matches({ name, isFolder: false }) === true;
}

/** A search for the files that a pattern matches. Each is found once, by the first of its paths with the fewest links. */
class Search {
  readonly #paths: StringTable;
  readonly #guard: Guard | undefined;
  readonly #pace: Pace;
  /** The real paths of the files that match. */
  readonly #files = new StringTable();
  /** For each of those, its best path so far, and the links on that. */
  readonly #best = { paths: new NumberList(), links: new NumberList() };
  /** For each step, the real folders that it was tried on. This is what ends a circle of links. */
  readonly #visited = new Map<GlobStep, StringTable>();
  /** By the number of links on the way. */
  readonly #pending: (Visits | undefined)[] = [];
  readonly #tablesToCheck = new Set<string>();

  constructor(scope: TaskScope, guard: Guard | undefined) {
    this.#paths = pathTableOf(scope);
    this.#guard = guard;
    this.#pace = new Pace(scope.signal);
  }

  async run(root: FolderEntry, steps: readonly GlobStep[], signal: AbortSignal): Promise<LazyList<string>> {
    this.#guard?.(root);
    for (const folder of tablesAbove(root.realPath)) await refuseLocalTable(folder);
    for (const step of steps) this.#queue({ folder: root, step, suspects: NO_SUSPECTS });
    for (let links = 0; links < this.#pending.length; links++) {
      for (let level = this.#pending[links]; level; level = this.#pending[links]) {
        this.#pending[links] = undefined;
        const visits = (await level.sorted(this.#pace)).filter((visit) => this.#isNew(visit));
        for (let start = 0; start < visits.length; start += LISTED_AT_ONCE) {
          signal.throwIfAborted();
          await this.#visit(visits.slice(start, start + LISTED_AT_ONCE));
          if (this.#files.size > MOST_FILES) throw tooManyFiles(root.path);
        }
        level.free();
      }
    }
    if (this.#files.size === 0) this.#tablesToCheck.add(root.path);
    for (const folder of this.#tablesToCheck) await refuseLocalTable(folder);
    for (const spent of [this.#files, this.#best.links, ...this.#visited.values()]) spent.free();
    await this.#best.paths.sort(this.#paths.compare, this.#pace);
    return this.#best.paths.map(this.#paths.at);
  }

  #queue(visit: Visit): void {
    const { links } = visit.folder;
    this.#pending[links] ??= new Visits(links);
    this.#pending[links].add(visit);
  }

  #isNew({ folder, step }: Visit): boolean {
    const folders = this.#visited.get(step) ?? new StringTable();
    this.#visited.set(step, folders);
    return folders.size === folders.add(folder.realPath);
  }

  async #visit(visits: readonly Visit[]): Promise<void> {
    for (const { folder } of visits) this.#guard?.(folder);
    const listings = await Promise.all(visits.map(({ folder, step }) => listFolder(folder, wantsFile(step))));
    for (const [index, { folder, step: first, suspects: above }] of visits.entries()) {
      const { entries, mayBeTable } = listings[index];
      const suspects = mayBeTable ? [...above, folder.path] : above;
      const steps = stepsFrom(first);
      for (const { isParent, next } of steps)
        if (isParent && next) this.#queue({ folder: parentOf(folder), step: next, suspects: above });
      for await (const entry of entries) {
        for (const step of steps) {
          const below = step.isAnyDepth ? step : step.next;
          if (entry.isFolder !== (below !== undefined) || !step.matches(entry)) continue;
          if (below) this.#queue({ folder: entry, step: below, suspects });
          else this.#add(entry, suspects);
        }
        if (this.#pace.owesTurn()) await this.#pace.giveTurn();
      }
    }
  }

  #add(file: FolderEntry, suspects: readonly string[]): void {
    this.#guard?.(file);
    for (const folder of suspects) this.#tablesToCheck.add(folder);
    const { paths, links } = this.#best;
    const [number, path] = [this.#files.add(file.realPath), this.#paths.add(file.path)];
    const isKnown = number < paths.length;
    if (isKnown && (file.links - links.at(number) || this.#paths.compare(path, paths.at(number))) >= 0)
      return;
    paths.set(number, path);
    links.set(number, file.links);
  }
}

/** The files below `folder` that match, sorted. A folder that may hold one and cannot be listed is an error. */
export async function matchFiles(
  scope: TaskScope,
  folder: string,
  pattern: string,
  guard?: Guard,
): Promise<LazyList<string>> {
  return new Search(scope, guard).run(await folderAt(folder), firstSteps(pattern), scope.signal);
}
