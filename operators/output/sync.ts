import { type FileHandle, open } from "node:fs/promises";
import { ifAllowed } from "./if-allowed.ts";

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
