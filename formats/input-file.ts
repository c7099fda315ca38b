import { type FileHandle, open, stat } from "node:fs/promises";

export async function openRegularFile(path: string): Promise<FileHandle> {
  // Opening a pipe could wait for ever.
  if (!(await stat(path)).isFile()) throw new Error("it is not a regular file");
  return open(path, "r");
}

/** Shorter than `length` only where the file ends, however little each call gives. */
export async function readRange(handle: FileHandle, position: number, length: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(length);
  let done = 0;
  while (done < length) {
    const { bytesRead } = await handle.read(bytes, done, length - done, position + done);
    if (bytesRead === 0) break;
    done += bytesRead;
  }
  return bytes.subarray(0, done);
}

/** Never rejects: what was read is sound, and the descriptor is gone even so. */
export async function closeInput(handle: FileHandle): Promise<void> {
  await Promise.allSettled([handle.close()]);
}
