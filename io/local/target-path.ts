import { lstat, readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { codeOf } from "../../errors/system-limits.ts";

const MISSING = ["ENOENT", "ENOTDIR"];
const GOES_UP = /(^|[\\/])\.\.([\\/]|$)/;
/** Where `/dev/stdout` and `/dev/fd/3` lead. It looks like a link, but what it reads as need not be a path. */
const DESCRIPTOR_PATH = /^\/(?:dev|proc\/(\d+)(?:\/task\/\d+)?)\/fd\/(\d+)$/;

/** Undefined only where nothing is there. After any other failure, what would be replaced is unknown. */
export function unlessMissing<Found>(lookup: Promise<Found>): Promise<Found | undefined> {
  return lookup.catch((error: unknown) =>
    MISSING.includes(codeOf(error) ?? "") ? undefined : Promise.reject(error),
  );
}

/** Only the system knows where `link/..` is. Some file systems cannot resolve any path, which matters only then. */
function realFolder(folder: string): Promise<string> {
  return realpath(folder).catch((error: unknown) =>
    GOES_UP.test(folder) ? Promise.reject(error) : resolve(folder),
  );
}

/** Where the shell's `>` would write: at the end of all links, whether or not anything is there yet. */
export async function targetOf(path: string): Promise<string> {
  const folder = await realFolder(dirname(path));
  const entry = join(folder, basename(path));
  if (DESCRIPTOR_PATH.test(entry) || !(await unlessMissing(lstat(entry)))?.isSymbolicLink()) return entry;
  // The system refuses a loop, and a link that another user has planted in a shared folder.
  await unlessMissing(stat(entry));
  const next = await readlink(entry);
  return targetOf(isAbsolute(next) ? next : folder + sep + next);
}

/** What can be written to but not replaced: one of the process's descriptors, or else a path to open. */
export type Device = number | string;

/** Undefined for a regular file, a folder, or nothing. */
export async function deviceAt(path: string): Promise<Device | undefined> {
  const target = await targetOf(path);
  const [isOpen, owner = process.pid, descriptor] = DESCRIPTOR_PATH.exec(target) ?? [];
  if (isOpen) return Number(owner) === process.pid ? Number(descriptor) : target;
  const found = await unlessMissing(stat(target));
  return found === undefined || found.isFile() || found.isDirectory() ? undefined : target;
}
