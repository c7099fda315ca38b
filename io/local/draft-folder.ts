// A partitioned write to a local folder. The result is built beside its target, and every kind of write ends in one
// swap of whole folders, so there is a single half-done state to recover from.

import { constants, type Stats } from "node:fs";
import { copyFile, type FileHandle, link, mkdir, open, readdir, rename, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { codeOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { caselessName, folderName, MOST_NAME_BYTES, NO_ROWS_FILE } from "../../formats/hive/folder-names.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import {
  checkEntry,
  checkExisting,
  type FolderPlan,
  holdsData,
  keptPartitions,
  notAFolder,
  type Partition,
  spellKeys,
} from "../existing-partitions.ts";
import type { DraftFolder, Output } from "../store.ts";
import {
  fileOutput,
  keepOwnership,
  outputIo,
  privateMode,
  putInPlace,
  syncAndClose,
  syncFolder,
  targetOf,
  unlessMissing,
} from "./output-file.ts";
import { clearAbandoned, Swap, swapFolderOf } from "./swap.ts";

/** The file system has no hard links, or none to another user's file. */
const CANNOT_LINK = ["EPERM", "EACCES", "ENOTSUP", "ENOSYS", "EMLINK", "EXDEV"];

function partName(number: number, extension: string): string {
  return `part-${number}${extension}`;
}

/** For a name that is not there yet. Where names ignore case, another value may have it even so. */
async function createKeyFolder(parent: string, name: string): Promise<string> {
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
async function takePlaceOf(old: Stats, path: string): Promise<void> {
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
async function carryOver(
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

/** In a fixed order. */
async function listPartitions(plan: FolderPlan, root: string, folder = ""): Promise<Partition[]> {
  const entries = await readdir(join(root, folder), { withFileTypes: true });
  const files: string[] = [];
  const below: Partition[][] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const { name } = entry;
    if (!checkEntry(plan, folder, name, entry.isDirectory() ? "folder" : entry.isFile() ? "file" : "other"))
      continue;
    if (entry.isFile()) files.push(name);
    else below.push(await listPartitions(plan, root, join(folder, name)));
  }
  return [...(files.length > 0 ? [{ folder, files }] : []), ...below.flat()];
}

/** To refuse before the query does its work. Another writer may be moving the folder, so this is not the last word. */
async function checkEarly(plan: FolderPlan, target: string): Promise<Partition[]> {
  await clearAbandoned(swapFolderOf(target));
  if ((await unlessMissing(stat(target)))?.isDirectory() === false) throw notAFolder(plan);
  const partitions = await listPartitions(plan, target).catch((error: unknown) =>
    codeOf(error) === "ENOENT" ? [] : Promise.reject(error),
  );
  checkExisting(plan, partitions);
  return partitions;
}

function checkLength({ path, keys }: FolderPlan, level: number, name: string): void {
  if (Buffer.byteLength(name) <= MOST_NAME_BYTES) return;
  const problem = `a value of "${keys[level].name}" makes a folder's name longer than ${MOST_NAME_BYTES} bytes`;
  const remedy = "Partition by a shorter column, such as the start of this one";
  throw new SpillwayError(
    "OUTPUT_IO",
    `Could not write ${path}: ${problem} (${name.slice(0, 40)}…). ${remedy}.`,
  );
}

/** Under the lock, adds to the result what stays of the target. Gives the step that swaps them, if one is needed. */
async function prepareSwap(
  signal: AbortSignal,
  plan: FolderPlan,
  target: string,
  swap: Swap,
): Promise<(() => Promise<void>) | undefined> {
  await swap.lock(signal);
  const found = await unlessMissing(stat(target));
  const old = found ? await listPartitions(plan, target) : [];
  checkExisting(plan, old);
  if (old.length > 0) {
    const added = await listPartitions(plan, swap.result);
    const kept = keptPartitions(plan, old, added);
    if (added.length === 0 && kept.some(holdsData)) return undefined;
    await carryOver(signal, { from: target, to: swap.result, old, kept, added, extension: plan.extension });
  }
  await (found ? takePlaceOf(found, swap.result) : syncFolder(swap.result));
  return () =>
    swap.replace(target, found !== undefined, async (setAside) => {
      if (isDeepStrictEqual(await listPartitions(plan, setAside), old)) return;
      const problem = `Could not write ${plan.path}: another program changed it meanwhile`;
      throw new SpillwayError("OUTPUT_IO", `${problem}, so it is left as it is. Write again.`);
    });
}

/** A temporary folder beside its target, whose place it takes in one swap. */
export async function draftFolder(scope: TaskScope, plan: FolderPlan): Promise<DraftFolder> {
  const { path } = plan;
  const io = outputIo(scope, path);
  const target = await io(() => targetOf(path));
  const keys = spellKeys(plan, await io(() => checkEarly(plan, target)));
  const swap = await io(() => Swap.in(swapFolderOf(target)));
  let handle: FileHandle | undefined;
  scope.defer(() => swap.end());
  scope.defer(() => handle?.close());
  await io(async () => {
    const old = await unlessMissing(stat(target));
    await swap.createResult(old && privateMode(old));
    // Already now, since what is made in it may inherit its group.
    if (old) await takePlaceOf(old, swap.result);
  });

  /** The folders that the open file lies in, from the outermost. */
  const entered: { name: string; path: string }[] = [];
  async function leaveTo(depth: number): Promise<void> {
    if (handle) await syncAndClose(handle);
    handle = undefined;
    for (const folder of entered.splice(depth).reverse()) await syncFolder(folder.path);
  }

  async function create(names: readonly string[], file: string): Promise<Output> {
    const innermost = (): string => entered.at(-1)?.path ?? swap.result;
    await leaveTo(
      Math.max(
        entered.findIndex(({ name }, level) => name !== names[level]),
        0,
      ),
    );
    for (const name of names.slice(entered.length)) {
      checkLength(plan, entered.length, name);
      entered.push({ name, path: await createKeyFolder(innermost(), name) });
    }
    handle = await open(join(innermost(), file), "wx");
    return fileOutput(scope, { descriptor: handle.fd, path: join(path, ...names) });
  }

  return {
    nextFile(values) {
      const names = values.map((value, level) => folderName(keys[level], value));
      return io(() => create(names, partName(0, plan.extension)));
    },
    noRowsFile: () => io(() => create([], NO_ROWS_FILE)),
    async commit() {
      await io(() => leaveTo(0));
      const replace = await io(() => prepareSwap(scope.signal, plan, target, swap));
      if (replace) await putInPlace(scope, path, replace);
    },
  };
}
