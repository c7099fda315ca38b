import { type FileHandle, open } from "node:fs/promises";
import { codeOf } from "../../errors/system-limits.ts";

/** The process lacks the right, or the file system the notion. */
const NOT_ALLOWED = ["EPERM", "EACCES", "EINVAL", "ENOTSUP", "ENOSYS", "EISDIR"];

/** For a step that not every system offers. Any other failure is one of the disk, and is passed on. */
export function ifAllowed<Result>(step: Promise<Result>): Promise<Result | undefined> {
  return step.catch((error: unknown) =>
    NOT_ALLOWED.includes(codeOf(error) ?? "") ? undefined : Promise.reject(error),
  );
}

/** Waits until a file's bytes, or a folder's names, are on the disk. It is closed whatever happens. */
export async function syncAndClose(handle: FileHandle): Promise<void> {
  try {
    await ifAllowed(handle.sync());
  } finally {
    await handle.close();
  }
}

/** A new or renamed entry survives a power cut only after this. A folder that may not be listed cannot be synced. */
export async function syncFolder(path: string): Promise<void> {
  const handle = await ifAllowed(open(path, "r"));
  if (handle) await syncAndClose(handle);
}
