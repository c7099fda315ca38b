// The local disk as a store: tells whether a path is a file, a folder or a glob. Searching and writing load on first
// use.

import type { Stats } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, dirname, sep } from "node:path";
import { isUnreachable, unreadableFile } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { NO_ROWS_FILE } from "../../formats/hive/folder-names.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { Guard } from "../access.ts";
import {
  type FoundFiles,
  GLOB_CHARACTERS,
  noDataIn,
  noMatchFor,
  oneFile,
  type PickData,
  type Store,
} from "../store.ts";
import { LocalFile } from "./local-file.ts";
import { pathIn, targetOf } from "./output-file.ts";
import { settleSwap, swapFolderOf } from "./swap.ts";

function unlessUnreachable<Found>(path: string, lookup: Promise<Found>): Promise<Found | undefined> {
  return lookup.catch((cause: unknown) =>
    isUnreachable(cause) ? undefined : Promise.reject(unreadableFile(path, cause)),
  );
}

function statOf(path: string): Promise<Stats | undefined> {
  return unlessUnreachable(path, stat(path));
}

/** The longest start of the pattern that is a real folder, whatever characters its name has, and the names after it. */
async function splitAtFolder(pattern: string): Promise<{ folder: string; rest: string[] }> {
  let folder = pattern;
  while (folder !== dirname(folder) && !(await statOf(folder))) folder = dirname(folder);
  const rest = folder === "." && !pattern.startsWith(`.${sep}`) ? pattern : pattern.slice(folder.length);
  return {
    folder,
    rest: rest
      .replaceAll(sep, "/")
      .split("/")
      .filter((name) => name !== "" && name !== "."),
  };
}

/** A folder that is being replaced, or whose writer was killed at that, is missing. Its content lies beside it. */
async function pastSwaps(pattern: string): Promise<string> {
  const { folder, rest } = await splitAtFolder(pattern);
  // A script may have made the missing folder anew.
  for (const depth of rest.length > 0 ? [1, 0] : [0]) {
    const path = rest.slice(0, depth).reduce(pathIn, folder);
    const target = await unlessUnreachable(path, targetOf(path));
    const aside = target && (await unlessUnreachable(path, settleSwap(swapFolderOf(target))));
    if (aside && aside.name === basename(target)) return rest.slice(depth).reduce(pathIn, aside.path);
  }
  return pattern;
}

/** The files below a folder that match. */
async function search(folder: string, pattern: string, scope: TaskScope, guard?: Guard): Promise<FoundFiles> {
  const { matchFiles } = await importLazily(() => import("./match-files.ts"));
  const before = await statOf(folder);
  return {
    paths: await matchFiles(scope, folder, pattern, guard),
    emptyResults: [],
    async confirm() {
      if ((await statOf(folder))?.ino === before?.ino) return;
      const problem = `Cannot read ${folder}: it changed while it was read`;
      throw new SpillwayError("INVALID_INPUT", `${problem}. Run the query again once it is written.`);
    },
  };
}

/** Unset if there is none. */
async function find(
  pattern: string,
  pick: PickData,
  scope: TaskScope,
  guard?: Guard,
): Promise<FoundFiles | undefined> {
  // A file that is really named "sales [2026].csv" is not a pattern.
  const stats = await statOf(pattern);
  if (stats && !stats.isDirectory()) return oneFile(pattern);
  if (stats === undefined) {
    if (!GLOB_CHARACTERS.test(pattern)) return undefined;
    const { folder, rest } = await splitAtFolder(pattern);
    const matches = await search(folder, rest.join("/"), scope, guard);
    return matches.paths.length > 0 ? matches : undefined;
  }
  const all = await search(pattern, "**", scope, guard);
  const paths = pick(all.paths);
  if (paths.length > 0) return { ...all, paths };
  const columns = pathIn(pattern, NO_ROWS_FILE);
  return (await statOf(columns)) && { ...all, paths, emptyResults: [columns] };
}

async function findFiles(
  pattern: string,
  pick: PickData,
  scope: TaskScope,
  guard?: Guard,
): Promise<FoundFiles> {
  const found =
    (await find(pattern, pick, scope, guard)) ?? (await find(await pastSwaps(pattern), pick, scope, guard));
  if (found) return found;
  if (await statOf(pattern)) throw noDataIn(pattern);
  if (GLOB_CHARACTERS.test(pattern)) throw noMatchFor(pattern);
  // Its reader says what is wrong with it.
  return oneFile(pattern);
}

export const localStore: Store = {
  isLocal: () => true,
  find: (scope, pattern, pick, guard) => scope.track(() => findFiles(pattern, pick, scope, guard)),
  open: (scope, path) => LocalFile.open(scope, path),
  create: async (context, path) =>
    (await importLazily(() => import("./draft-file.ts"))).draftFile(context, path),
  createFolder: async ({ scope }, plan) =>
    (await importLazily(() => import("./draft-folder.ts"))).draftFolder(scope, plan),
};
