// Finds the objects that a key, a prefix or a glob names. A glob is listed a level at a time from its literal start,
// and all at once below `**` or many folders.

import pLimit from "p-limit";
import { isKeyFolder, NO_ROWS_FILE } from "../../formats/hive/folder-names.ts";
import type { Attempts, TaskScope } from "../../runtime/task-scope.ts";
import { Pace } from "../../runtime/waiting.ts";
import { parseS3Address, type S3Address } from "../addresses.ts";
import { type LazyList, NumberList, pathTableOf, StringTable } from "../compact-lists.ts";
import { firstSteps, type GlobStep, leadsTo } from "../glob.ts";
import { type ObjectVersion, versionOf } from "../remote/http-object.ts";
import { Tries } from "../remote/request.ts";
import type { FoundFiles, PickData } from "../store.ts";
import {
  GLOB_CHARACTERS,
  MOST_FILES,
  noDataIn,
  noMatchFor,
  oneFile,
  REQUESTS_AT_ONCE,
  tooManyFiles,
} from "../store.ts";
import { mayBeTableLog, refuseTable, tablesAbove } from "../table-formats.ts";
import type { ListingPage, S3Call, S3Client } from "./client.ts";

/** Where a wildcard matches more folders, one listing of all below them takes fewer requests than one of each. */
const MOST_FOLDERS_WALKED = 32;

/** What one run of a query has found. It is held to the first version of each object, and searches nothing twice. */
class Findings {
  readonly searches = new Map<string, LazyList<string>>();
  readonly inTurn = pLimit(REQUESTS_AT_ONCE);
  readonly paths: StringTable;
  readonly #versions = new StringTable();
  /** By the number of a path, that of its version plus one. */
  readonly #held = new NumberList();

  constructor(paths: StringTable) {
    this.paths = paths;
  }

  versionOf(path: string): ObjectVersion | undefined {
    const held = this.#held.at(this.paths.numberOf(path));
    if (!held) return undefined;
    const [, size, tag] = /^(\S+) (.*)$/s.exec(this.#versions.at(held - 1)) ?? [];
    return { size: Number(size), tag: tag || undefined };
  }

  /** Gives the path's number. */
  hold(path: string, { size, tag = "" }: ObjectVersion): number {
    const number = this.paths.add(path);
    if (!this.#held.at(number)) this.#held.set(number, this.#versions.add(`${size} ${tag}`) + 1);
    return number;
  }
}

const byRun = new WeakMap<Attempts, Findings>();

export function findingsOf(scope: TaskScope): Findings {
  const findings = byRun.get(scope.attempts) ?? new Findings(pathTableOf(scope));
  byRun.set(scope.attempts, findings);
  return findings;
}

/** Unset if there is no such object, or it may not be read: S3 tells which only to those who may list. */
export function objectAt(client: S3Client, at: S3Address, tries: Tries): Promise<ObjectVersion | undefined> {
  // The answer to a HEAD would not say what is wrong.
  const call = { ...at, method: "GET", headers: { range: "bytes=0-0" }, accepts: [403, 404, 416] };
  return tries.repeat(async () => {
    const response = await client.send(call, tries);
    // Read to its end, the connection serves the next request.
    if (response.statusCode === 200) response.destroy();
    else if (!response.destroyed) for await (const _ of tries.bodyOf(response));
    if (response.statusCode === 416) return { size: 0, tag: undefined };
    return (response.statusCode ?? 0) < 300 ? versionOf(response) : undefined;
  });
}

/** A search for the objects below a folder that a pattern matches. Folders here are prefixes that end in a slash. */
class Search {
  readonly #client: S3Client;
  readonly #scope: TaskScope;
  readonly #pattern: string;
  readonly #bucket: string;
  readonly #findings: Findings;
  readonly #paths = new NumberList();
  /** Folders that may be tables. */
  readonly #suspects = new Set<string>();

  constructor(client: S3Client, scope: TaskScope, pattern: string) {
    this.#client = client;
    this.#scope = scope;
    this.#pattern = pattern;
    this.#bucket = parseS3Address(pattern).bucket;
    this.#findings = findingsOf(scope);
  }

  /** Sorted. */
  async run(root: string, pattern: string): Promise<LazyList<string>> {
    await Promise.all(firstSteps(pattern).map((step) => this.#visit(root, step)));
    const [numbers, table] = [this.#paths, this.#findings.paths];
    await numbers.sort(table.compare, new Pace(this.#scope.signal));
    const paths = numbers.map(table.at).filter((_, at) => at === 0 || numbers.at(at) !== numbers.at(at - 1));
    const matters = (folder: string): boolean => {
      const start = this.#pathOf(folder);
      return folder === root || paths.some((path) => path.startsWith(start));
    };
    const above =
      paths.length > 0 ? tablesAbove(`/${root}`).map((path) => `${path}/`.replace(/^\/+/, "")) : [];
    const folders = [...above, ...[...this.#suspects].filter(matters)];
    await Promise.all(
      folders.map((folder) => refuseTable(this.#pathOf(folder), (log) => this.#namesIn(`${folder}${log}/`))),
    );
    return paths;
  }

  #pathOf(key: string): string {
    return `s3://${this.#bucket}/${key}`;
  }

  /** Until `look` says that it has seen enough. */
  #list(
    key: string,
    options: Pick<S3Call, "query" | "accepts">,
    look: (page: ListingPage) => unknown,
  ): Promise<void> {
    const tries = new Tries(`Could not list the files of ${this.#pattern}`, this.#scope.signal);
    return this.#findings.inTurn(async () => {
      for await (const page of this.#client.list({ bucket: this.#bucket, key }, tries, options))
        if (look(page) === true) return;
    });
  }

  /** Its first few, or nothing if it has none or may not be listed. */
  async #namesIn(folder: string): Promise<string[] | undefined> {
    const keys: string[] = [];
    await this.#list(
      folder,
      { accepts: [403] },
      ({ objects }) => keys.push(...objects.map(({ key }) => key)) > 0,
    );
    return keys.length > 0 ? keys.map((key) => key.slice(folder.length)) : undefined;
  }

  #take(folder: string, step: GlobStep, { objects }: ListingPage): void {
    for (const object of objects) {
      const names = object.key.slice(folder.length).split("/");
      const log = names.slice(0, -1).findIndex(mayBeTableLog);
      if (log >= 0) this.#suspects.add([folder, ...names.slice(0, log).map((name) => `${name}/`)].join(""));
      // A key that ends in a slash only marks a folder.
      if (names.at(-1) === "") continue;
      const isMatch = leadsTo(step, names.filter(Boolean));
      if (isMatch) this.#paths.push(this.#findings.hold(this.#pathOf(object.key), object));
      if (this.#paths.length > MOST_FILES) throw tooManyFiles(this.#pattern);
    }
  }

  async #visit(folder: string, step: GlobStep): Promise<void> {
    const { name, next } = step;
    const [start] = name.split(/[*?[{\\]/);
    // A listing that begins with more than the folder does not show a table's log.
    if (start !== "" && !isKeyFolder(folder.split("/").at(-2) ?? "")) this.#suspects.add(folder);
    if (start === name && next) return this.#visit(`${folder}${name}/`, next);
    const below: string[] = [];
    if (!step.isAnyDepth) {
      await this.#list(folder + start, { query: { delimiter: "/" } }, (page) => {
        this.#take(folder, step, page);
        for (const prefix of page.prefixes) {
          const entry = { name: prefix.slice(folder.length, -1), isFolder: true };
          if (mayBeTableLog(entry.name)) this.#suspects.add(folder);
          if (next && step.matches(entry)) below.push(prefix);
        }
        return below.length > MOST_FOLDERS_WALKED;
      });
    }
    if (step.isAnyDepth || below.length > MOST_FOLDERS_WALKED)
      await this.#list(folder + start, {}, (page) => this.#take(folder, step, page));
    else if (next) await Promise.all(below.map((prefix) => this.#visit(prefix, next)));
  }
}

export function asFolder(key: string): string {
  return key === "" || key.endsWith("/") ? key : `${key}/`;
}

/** As on a disk, what is really named "sales [2026].csv" is not a pattern. */
export async function findObjects(
  client: S3Client,
  scope: TaskScope,
  pattern: string,
  pick: PickData,
): Promise<FoundFiles> {
  const { bucket, key } = parseS3Address(pattern);
  const findings = findingsOf(scope);
  const newTries = (): Tries => new Tries(`Cannot read ${pattern}`, scope.signal);
  const search = async (root: string, glob: string): Promise<LazyList<string>> => {
    const name = JSON.stringify([bucket, root, glob]);
    const paths = findings.searches.get(name) ?? (await new Search(client, scope, pattern).run(root, glob));
    findings.searches.set(name, paths);
    return paths;
  };

  const folder = asFolder(key);
  const object =
    findings.versionOf(pattern) ??
    (key === folder ? undefined : await findings.inTurn(() => objectAt(client, { bucket, key }, newTries())));
  if (object) findings.hold(pattern, object);
  // Some tools mark a folder with an empty object.
  if (object && object.size > 0) return oneFile(pattern);

  const wildcard = object ? -1 : key.search(GLOB_CHARACTERS);
  if (key !== folder && !key.includes("*")) {
    // One who may not list is told by the reader what is wrong with the key itself.
    const options = { query: { "max-keys": "1" }, accepts: [403] };
    const isFolder = await findings.inTurn(async () => {
      for await (const { objects } of client.list({ bucket, key: folder }, newTries(), options))
        if (objects.length > 0) return true;
      return false;
    });
    if (!isFolder && wildcard < 0) return oneFile(pattern);
    if (isFolder) return inFolder();
  }
  if (wildcard < 0 || key === folder) return object ? oneFile(pattern) : inFolder();
  const root = key.slice(0, key.lastIndexOf("/", wildcard) + 1);
  const paths = await search(root, key.slice(root.length));
  if (paths.length === 0) throw noMatchFor(pattern);
  return { paths, emptyResults: [] };

  async function inFolder(): Promise<FoundFiles> {
    const paths = pick(await search(folder, "**"));
    const emptyResults = paths.length > 0 ? [] : [...(await search(folder, NO_ROWS_FILE))];
    if (paths.length + emptyResults.length === 0) throw noDataIn(pattern);
    return { paths, emptyResults };
  }
}
