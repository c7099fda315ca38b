// A write to one local file. The result grows in a temporary file, which is renamed once it is whole, or copied where
// the name cannot be replaced.

import { constants, type Stats } from "node:fs";
import { access, type FileHandle, open, rename, rm, stat } from "node:fs/promises";
import { dirname, sep } from "node:path";
import { codeOf, messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { KiB } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { defaultSpillFolder } from "../../spill/spill-space.ts";
import type { Draft, WriteContext } from "../store.ts";
import {
  cannotWrite,
  fileOutput,
  keepOwnership,
  outputIo,
  privateMode,
  putInPlace,
  syncAndClose,
  syncFolder,
  targetOf,
  temporaryPathBeside,
  unlessMissing,
} from "./output-file.ts";

const CHUNK_BYTES = 64 * KiB;

async function copyRange(from: FileHandle, to: FileHandle, start: number, end: number): Promise<void> {
  const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  for (let at = start; at < end; ) {
    const { bytesRead } = await from.read(chunk, 0, Math.min(chunk.length, end - at), at);
    if (bytesRead === 0) throw new Error("its temporary file was cut short");
    at += (await to.write(chunk, 0, bytesRead, at)).bytesWritten;
  }
}

async function copyOver(from: FileHandle, to: FileHandle, target: string): Promise<void> {
  const [{ size }, { size: oldSize }] = [await from.stat(), await to.stat()];
  // What needs more room goes first, so that a full disk leaves the old bytes.
  await copyRange(from, to, oldSize, size).catch(async (error: unknown) => {
    await to.truncate(oldSize);
    throw error;
  });
  try {
    await copyRange(from, to, 0, Math.min(oldSize, size));
    await to.truncate(size);
    await syncAndClose(to);
  } catch (cause) {
    const problem = `Could not write ${target} (${messageOf(cause)}), which had to be overwritten in place`;
    throw new SpillwayError("OUTPUT_IO", `${problem} and is now damaged. Write it again.`, { cause });
  }
}

/** Copies a whole result into a file that may be written to but not replaced. */
export async function overwrite(result: string, target: string): Promise<void> {
  const from = await open(result, constants.O_RDONLY | constants.O_NOFOLLOW);
  let to: FileHandle | undefined;
  try {
    // With O_CREAT, the system refuses a file that another user has planted in a shared folder.
    to = await open(target, constants.O_WRONLY | constants.O_CREAT);
    await copyOver(from, to, target);
  } finally {
    await Promise.allSettled([from.close(), to?.close()]);
  }
}

/** A temporary file, as a rule beside its target. Unless it takes that one's place, the end of the query removes it. */
interface Temporary {
  readonly path: string;
  readonly handle: FileHandle;
  readonly isBesideTarget: boolean;
}

/** The folder is read-only or sticky, or the file is mounted into it. Windows says the same of a file in use. */
const NAME_IS_FIXED = process.platform === "win32" ? [] : ["EACCES", "EPERM", "EROFS", "EBUSY"];

function isNameFixed(error: unknown): boolean {
  return NAME_IS_FIXED.includes(codeOf(error) ?? "");
}

async function fileToReplace(path: string, target: string): Promise<Stats | undefined> {
  const old = await unlessMissing(stat(target));
  if (path.endsWith("/") || path.endsWith(sep) || (old && !old.isFile())) {
    throw new SpillwayError(
      "OUTPUT_IO",
      `Could not write ${path}: it is not a regular file. Choose another path.`,
    );
  }
  // A rename would not ask whether the file is read-only.
  if (old) {
    await access(target, constants.W_OK).catch((cause: unknown) =>
      Promise.reject(cannotWrite(path, cause, "Make the file writable, or remove it first")),
    );
  }
  return old;
}

async function createBeside(
  scope: TaskScope,
  neighbour: string,
  mode?: number,
): Promise<Omit<Temporary, "isBesideTarget">> {
  const path = await temporaryPathBeside(neighbour);
  const handle = await open(path, "wx", mode);
  scope.defer(() => rm(path, { force: true }));
  scope.defer(() => handle.close());
  return { path, handle };
}

async function createTemporary(
  scope: TaskScope,
  target: string,
  old: Stats | undefined,
  spillFolder: string | undefined,
): Promise<Temporary> {
  try {
    return { isBesideTarget: true, ...(await createBeside(scope, target, old && privateMode(old))) };
  } catch (error) {
    if (old === undefined || !isNameFixed(error)) throw error;
    const elsewhere = await targetOf(`${spillFolder ?? defaultSpillFolder()}${sep}result`);
    return { isBesideTarget: false, ...(await createBeside(scope, elsewhere, privateMode(old))) };
  }
}

async function replace(draft: Temporary, target: string, hasOld: boolean): Promise<void> {
  if (!draft.isBesideTarget) return overwrite(draft.path, target);
  try {
    await rename(draft.path, target);
  } catch (error) {
    if (hasOld && isNameFixed(error)) return overwrite(draft.path, target);
    throw error;
  }
  // It is too late to fail, and a power cut would still leave one result or the other whole.
  await Promise.allSettled([syncFolder(dirname(target))]);
}

/** A file already at the path is replaced only once the result is whole. */
export async function draftFile({ scope, spillSpace }: WriteContext, path: string): Promise<Draft> {
  const io = outputIo(scope, path);
  const target = await io(() => targetOf(path));
  const old = await io(() => fileToReplace(path, target));
  const draft = await io(() => createTemporary(scope, target, old, spillSpace.settings.directory));
  const output = fileOutput(scope, { descriptor: draft.handle.fd, path });
  return {
    output,
    async commit() {
      // Rows that were written again after a rewind may have taken less room.
      await io(() => draft.handle.truncate(output.position));
      if (old && draft.isBesideTarget) await io(() => keepOwnership(draft.handle, old));
      await io(() => syncAndClose(draft.handle));
      await putInPlace(scope, path, () => replace(draft, target, old !== undefined));
    },
  };
}
