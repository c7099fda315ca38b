// Lists one local folder for a search, with links followed and half-done swaps settled.

import type { Dirent } from "node:fs";
import { opendir, readdir, realpath, stat } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { codeOf, isUnreachable, messageOf, remedyForInput } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { SWAP_SUFFIX } from "../../formats/hive/folder-names.ts";
import { MOST_FILES, tooManyFiles } from "../store.ts";
import { refuseTable } from "../table-formats.ts";
import { settleSwap } from "./swap.ts";

const NAMES_AT_ONCE = 1024;
const LEADS_NOWHERE = ["ENOENT", "ENOTDIR", "ELOOP"];

/** A file or folder, as one path reaches it. */
export interface FolderEntry {
  readonly name: string;
  readonly path: string;
  /** The same by whichever links it is reached. */
  readonly realPath: string;
  /** How many links the path goes through. */
  readonly links: number;
  readonly isFolder: boolean;
}

/** Unlike `join`, this leaves `link/..` for the system to resolve. */
export function pathIn(folder: string, name: string): string {
  if (folder === ".") return name;
  return folder.endsWith(sep) || folder.endsWith("/") ? folder + name : folder + sep + name;
}

export function cannotList(folder: string, cause: unknown): SpillwayError {
  if (cause instanceof SpillwayError) return cause;
  const problem = `Could not list the files in ${folder} (${messageOf(cause)}).`;
  return new SpillwayError("INVALID_INPUT", `${problem} ${remedyForInput(cause)}.`, { cause });
}

export async function folderAt(path: string): Promise<FolderEntry> {
  // Some file systems cannot resolve any path, and have no links either.
  const realPath = await realpath(path).catch(() => resolve(path));
  return { name: "", path, realPath, links: 0, isFolder: true };
}

/** What `..` names in it. Behind a link, that is the folder above the link's target. */
export function parentOf(folder: FolderEntry): FolderEntry {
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

/** Whether a file is wanted, by its name. Only those are held, since a folder may have millions. */
type Wants = (name: string) => boolean;

/** Files go by their names alone, which take a fraction of the memory. */
export interface Listed {
  readonly files: string[];
  /** Folders, and whatever links lead to. */
  readonly others: FolderEntry[];
}

async function namesIn(folder: FolderEntry, wants: Wants): Promise<{ files: string[]; rest: Dirent[] }> {
  const [files, rest]: [string[], Dirent[]] = [[], []];
  for await (const item of await opendir(folder.path, { bufferSize: NAMES_AT_ONCE })) {
    if (!item.isFile()) rest.push(item);
    else if (wants(item.name) && files.push(item.name) > MOST_FILES) throw tooManyFiles(folder.path);
  }
  return { files, rest };
}

async function entriesOf(folder: FolderEntry, wants: Wants): Promise<Listed> {
  const entryFor = (name: string, isFolder: boolean, step = name): FolderEntry => ({
    name,
    path: pathIn(folder.path, step),
    realPath: join(folder.realPath, step),
    links: folder.links,
    isFolder,
  });
  let found = await namesIn(folder, wants);
  const setAside = new Map<string, FolderEntry>();
  const swaps = found.rest.filter(({ name }) => name.endsWith(SWAP_SUFFIX));
  for (const { name } of swaps) {
    const aside = await settleSwap(join(folder.realPath, name));
    if (aside) setAside.set(aside.name, entryFor(aside.name, true, relative(folder.realPath, aside.path)));
  }
  if (swaps.length > 0) found = await namesIn(folder, wants);

  const entries = [...setAside.values()];
  for (const item of found.rest.filter(({ name }) => !setAside.has(name))) {
    const entry = entryFor(item.name, item.isDirectory());
    if (item.isSymbolicLink()) entries.push(...(await follow(entry)));
    else if (entry.isFolder) entries.push(entry);
  }
  return { files: found.files, others: entries };
}

/** Its files and folders, with links followed, and with a result that was being replaced where it belongs. */
export function listFolder(folder: FolderEntry, wants: Wants): Promise<Listed> {
  return entriesOf(folder, wants).catch((cause: unknown) => Promise.reject(cannotList(folder.path, cause)));
}

export function refuseLocalTable(folder: string): Promise<void> {
  return refuseTable(folder, async (name) => {
    const path = pathIn(folder, name);
    const unlessUnreachable = (cause: unknown): undefined | Promise<never> =>
      isUnreachable(cause) ? undefined : Promise.reject(cannotList(path, cause));
    if (!(await stat(path).catch(unlessUnreachable))?.isDirectory()) return undefined;
    return (await readdir(path).catch(unlessUnreachable)) ?? [];
  });
}
