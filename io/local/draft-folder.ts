import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { codeOf } from "../../errors/system-limits.ts";
import { NO_ROWS_FILE } from "../../formats/hive/file-names.ts";
import { folderName, MOST_NAME_BYTES } from "../../formats/hive/folder-names.ts";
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
import type { Output } from "../output.ts";
import type { DraftFolder } from "../store.ts";
import { carryOver, createKeyFolder, partName, takePlaceOf } from "./carry-over.ts";
import { fileOutput, outputIo, putInPlace } from "./output-file.ts";
import { privateMode } from "./ownership.ts";
import { clearAbandoned, Swap, swapFolderOf } from "./swap.ts";
import { syncAndClose, syncFolder } from "./sync.ts";
import { targetOf, unlessMissing } from "./target-path.ts";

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
