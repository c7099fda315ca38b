import { constants, type Stats } from "node:fs";
import { copyFile, link, mkdir, open, readdir, rename, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../errors/system-limits.ts";
import { caselessName } from "../../formats/hive/folder-names.ts";
import type { Partition } from "../existing-partitions.ts";
import { keepOwnership } from "./ownership.ts";
import { syncAndClose } from "./sync.ts";

/** The file system has no hard links, or none to another user's file. */
const CANNOT_LINK = ["EPERM", "EACCES", "ENOTSUP", "ENOSYS", "EMLINK", "EXDEV"];

export function partName(number: number, extension: string): string {
  return `part-${number}${extension}`;
}

/** For a name that is not there yet. Where names ignore case, another value may have it even so. */
export async function createKeyFolder(parent: string, name: string): Promise<string> {
  try {
    await mkdir(join(parent, name));
    return join(parent, name);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    await mkdir(join(parent, caselessName(name)), { recursive: true });
    return join(parent, caselessName(name));
  }
}

/** Gives a file or folder the ownership of the one that it stands for, and syncs it. */
export async function takePlaceOf(old: Stats, path: string): Promise<void> {
  const handle = await open(path, "r");
  await keepOwnership(handle, old).finally(() => syncAndClose(handle));
}

async function linkOrCopy(from: string, to: string): Promise<void> {
  try {
    await link(from, to);
  } catch (error) {
    if (!CANNOT_LINK.includes(codeOf(error) ?? "")) throw error;
    await copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    await takePlaceOf(await stat(from), to);
  }
}

function withAncestors(folder: string): string[] {
  return folder === "" || folder === "." ? [] : [...withAncestors(dirname(folder)), folder];
}

/** Numbers the new parts of a folder after the old ones, which keep their names. */
async function makeWay(folder: string, old: readonly string[], extension: string): Promise<void> {
  const present = await readdir(folder);
  const numberOf = (name: string): number => Number(/^part-(\d{1,15})\./.exec(name)?.[1] ?? -1);
  if (!old.some((name) => numberOf(name) >= 0)) return;
  let last = [...old, ...present].reduce((most, name) => Math.max(most, numberOf(name)), 0);
  for (const name of present.filter((found) => numberOf(found) >= 0))
    await rename(join(folder, name), join(folder, partName(++last, extension)));
}

interface Carrying {
  readonly from: string;
  readonly to: string;
  /** The old partitions, those of them that stay, and those that `to` already has. */
  readonly old: readonly Partition[];
  readonly kept: readonly Partition[];
  readonly added: readonly Partition[];
  readonly extension: string;
}

/**
 * Links the partitions that stay into the new folder, so that every kind of write ends in the same swap. A folder that
 * is in both keeps its ownership.
 */
export async function carryOver(
  signal: AbortSignal,
  { from, to, old, kept, added, extension }: Carrying,
): Promise<void> {
  const foldersOf = (partitions: readonly Partition[]): string[] =>
    partitions.flatMap(({ folder }) => withAncestors(folder));
  const places = new Map(foldersOf(added).map((folder) => [folder, join(to, folder)]));
  const placeOf = (folder: string): string => places.get(folder) ?? to;
  for (const { folder, files } of kept) {
    signal.throwIfAborted();
    for (const step of withAncestors(folder))
      if (!places.has(step)) places.set(step, await createKeyFolder(placeOf(dirname(step)), basename(step)));
    await makeWay(placeOf(folder), files, extension);
    for (const name of files) await linkOrCopy(join(from, folder, name), join(placeOf(folder), name));
  }
  for (const folder of [...new Set(foldersOf(old))].reverse()) {
    signal.throwIfAborted();
    if (places.has(folder)) await takePlaceOf(await stat(join(from, folder)), placeOf(folder));
  }
}
