import type { Stats } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { ifAllowed } from "./sync.ts";

const STICKY = 0o1000;
const OWNER_BITS = 0o700;
/** All but set-user-id, which any write to a file takes off. */
const KEPT_BITS = 0o3777;
const UNCHANGED = -1;

/** The mode to create a replacement with: until it has the old group, it is open to no group. */
export function privateMode(old: Stats): number {
  return old.mode & OWNER_BITS;
}

/** Under another group, each user may do only what both the old group and everyone else could. */
function modeWithoutGroup(mode: number): number {
  const common = (mode >> 3) & mode & 0o7;
  return (mode & (STICKY | OWNER_BITS)) | (common << 3) | common;
}

/**
 * Gives a new file or folder the owner, group and mode of the one that it replaces, as far as the system allows. It
 * takes a handle, since whoever else may write to the folder could put a link at a path.
 */
export async function keepOwnership(made: FileHandle, old: Stats): Promise<void> {
  await ifAllowed(made.chown(UNCHANGED, old.gid));
  const { gid } = await made.stat();
  await ifAllowed(made.chmod(gid === old.gid ? old.mode & KEPT_BITS : modeWithoutGroup(old.mode)));
  // Last, since only the owner may change the others.
  await ifAllowed(made.chown(old.uid, UNCHANGED));
}
