import { opendir, readFile, readlink, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { hasExited } from "../../spill/spill-folder.ts";

const TEMPORARY_NAME = /^\.spillway-([0-9a-f]+)-(\d+)-[0-9a-f-]{36}\.tmp$/;
/** A write to a crowded folder is not held up by a search of all of it. */
const ENTRIES_SEARCHED = 4096;

let hostTag: string | undefined;

/**
 * Tells apart the machines and containers that may share a folder, since each has process ids of its own. Machines
 * made from one image have the same name, and all have the same first namespace, so only the boot's id differs.
 */
async function describeHost(): Promise<string> {
  const ids = [readFile("/proc/sys/kernel/random/boot_id", "utf8"), readlink("/proc/self/ns/pid")];
  return [hostname(), ...(await Promise.all(ids.map((id) => id.catch(() => ""))))].join(" ");
}

/** The process that a temporary name belongs to. Unset for any other name. */
export function ownerOf(name: string): { host: string; pid: number } | undefined {
  const found = TEMPORARY_NAME.exec(name);
  return found ? { host: found[1], pid: Number(found[2]) } : undefined;
}

async function removeLeftovers(folder: string, host: string): Promise<void> {
  let searched = 0;
  for await (const { name } of await opendir(folder, { bufferSize: 512 })) {
    const owner = ownerOf(name);
    // Another user's leftovers stay.
    if (owner?.host === host && hasExited(owner.pid))
      await Promise.allSettled([rm(join(folder, name), { recursive: true, force: true })]);
    if (++searched === ENTRIES_SEARCHED) return;
  }
}

/** Where a result grows until it is whole. What killed processes left in that folder is removed first. */
export async function temporaryPathBeside(target: string): Promise<string> {
  // Loaded only now, since it adds two milliseconds to the start of a process.
  const { createHash, randomUUID } = process.getBuiltinModule("node:crypto");
  hostTag ??= createHash("sha256")
    .update(await describeHost())
    .digest("hex")
    .slice(0, 12);
  const folder = dirname(target);
  // A folder that cannot be listed may still be written to.
  await Promise.allSettled([removeLeftovers(folder, hostTag)]);
  return join(folder, `.spillway-${hostTag}-${process.pid}-${randomUUID()}.tmp`);
}
