import { constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { KiB } from "../../memory/sizes.ts";
import { syncAndClose } from "./sync.ts";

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
