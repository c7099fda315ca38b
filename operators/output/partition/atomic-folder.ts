import { chmod, type FileHandle, mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { codeOf } from "../../../errors/system-limits.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { type OutputFile, outputIo, putInPlace } from "../output-file.ts";
import { targetOf } from "../target-path.ts";
import { temporaryPathBeside } from "../temporary-path.ts";

const PART_FILE = /^part-\d+\.[a-z.]+$/;

/** A temporary folder beside its target, with one file open at a time. */
interface AtomicFolder {
  /** Closes the file before it. No job may still be writing to that. */
  nextFile(subfolder: string, extension: string): Promise<OutputFile>;
  /** Puts the folder in the target's place. Without this, the end of the query removes it. */
  commit(): Promise<void>;
}

/** The first thing in a folder that a partitioned write would not have put there. */
async function foreignEntry(folder: string): Promise<string | undefined> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isFile() && PART_FILE.test(entry.name)) continue;
    const found = entry.isDirectory() && entry.name.includes("=") ? await foreignEntry(path) : path;
    if (found) return found;
  }
  return undefined;
}

/** Says whether the target exists. Only an earlier result may be replaced, never the user's other files. */
async function checkReplaceable(target: string): Promise<boolean> {
  let foreign: string | undefined;
  try {
    foreign = await foreignEntry(target);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return false;
    throw error;
  }
  if (foreign === undefined) return true;
  const problem = `Could not write ${target}: replacing it would remove ${foreign}`;
  throw new SpillwayError("OUTPUT_IO", `${problem}. Choose a new or empty folder.`);
}

/** Where names ignore case, two keys can share a folder, and the second takes the next number. */
async function createPart(folder: string, extension: string): Promise<FileHandle> {
  await mkdir(folder, { recursive: true });
  for (let part = 0; ; part++) {
    try {
      return await open(join(folder, `part-${part}${extension}`), "wx");
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}

/** No system call replaces a folder that holds files, so the old one steps aside first. */
async function replaceFolder(scope: TaskScope, temporary: string, target: string): Promise<void> {
  const old = `${temporary}.old`;
  await rename(target, old);
  try {
    await rename(temporary, target);
  } catch (cause) {
    await rename(old, target).catch(() => {
      const problem = `Could not write ${target} (${messageOf(cause)}). The earlier result is now in ${old}`;
      throw new SpillwayError("OUTPUT_IO", `${problem}: rename it to have it back.`, { cause });
    });
    throw cause;
  }
  // The result is in place, whatever becomes of this.
  scope.defer(() => rm(old, { recursive: true }));
}

export async function createAtomicFolder(scope: TaskScope, path: string): Promise<AtomicFolder> {
  const io = outputIo(scope, path);
  const target = await io(() => targetOf(path));
  const temporary = await io(() => temporaryPathBeside(target));
  let handle: FileHandle | undefined;
  await io(async () => {
    // A private folder stays private when it is replaced.
    const mode = (await checkReplaceable(target)) ? (await stat(target)).mode : undefined;
    await mkdir(temporary, { mode });
    scope.defer(() => rm(temporary, { recursive: true, force: true }));
    scope.defer(() => handle?.close());
    // The umask may have taken bits away. Some file systems have none to set.
    if (mode !== undefined) await Promise.allSettled([chmod(temporary, mode)]);
  });

  return {
    nextFile: (subfolder, extension) =>
      io(async () => {
        await handle?.close();
        handle = await createPart(join(temporary, subfolder), extension);
        return { descriptor: handle.fd, path: join(path, subfolder) };
      }),
    async commit() {
      await io(async () => handle?.close());
      const exists = await io(() => checkReplaceable(target));
      await putInPlace(scope, path, () =>
        exists ? replaceFolder(scope, temporary, target) : rename(temporary, target),
      );
    },
  };
}
