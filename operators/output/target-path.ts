import { lstat, realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { codeOf } from "../../errors/system-limits.ts";

const MISSING = ["ENOENT", "ENOTDIR", "ELOOP"];

/** Undefined only where nothing is there. After any other failure, what would be replaced is unknown. */
export function unlessMissing<Found>(lookup: Promise<Found>): Promise<Found | undefined> {
  return lookup.catch((error: unknown) =>
    MISSING.includes(codeOf(error) ?? "") ? undefined : Promise.reject(error),
  );
}

/** What a write to `path` replaces. A link is written through, unless it leads nowhere. */
export async function targetOf(path: string): Promise<string> {
  const plain = resolve(path);
  const isLink = (await unlessMissing(lstat(plain)))?.isSymbolicLink();
  // Some file systems cannot resolve any path, which matters only for a link.
  return (await (isLink ? unlessMissing(realpath(path)) : realpath(path).catch(() => undefined))) ?? plain;
}
