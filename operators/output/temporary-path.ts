import { opendir, readlink, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { hasExited } from "../../spill/spill-folder.ts";

const TEMPORARY_NAME = /^\.spillway-([0-9a-f]+)-(\d+)-[0-9a-f-]{36}\.tmp$/;
/** A write to a crowded folder is not held up by a search of all of it. */
const ENTRIES_SEARCHED = 4096;

let knownHost: string | undefined;

/** Tells apart the machines and containers that may share a folder, since each has process ids of its own. */
async function hostTag(): Promise<string> {
  // Loaded only now, since it adds two milliseconds to the start of a process.
  const { createHash } = process.getBuiltinModule("node:crypto");
  knownHost ??= createHash("sha256")
    .update(`${hostname()} ${await readlink("/proc/self/ns/pid").catch(() => "")}`)
    .digest("hex")
    .slice(0, 12);
  return knownHost;
}

async function removeLeftovers(folder: string, host: string): Promise<void> {
  let searched = 0;
  for await (const { name } of await opendir(folder, { bufferSize: 512 })) {
    const [, itsHost, owner] = TEMPORARY_NAME.exec(name) ?? [];
    // Another user's leftovers stay.
    if (itsHost === host && hasExited(Number(owner)))
      await Promise.allSettled([rm(join(folder, name), { recursive: true, force: true })]);
    if (++searched === ENTRIES_SEARCHED) return;
  }
}

/** Where a result grows until it is whole. What killed processes left in that folder is removed first. */
export async function temporaryPathBeside(target: string): Promise<string> {
  const folder = dirname(target);
  const host = await hostTag();
  // A folder that cannot be listed may still be written to.
  await Promise.allSettled([removeLeftovers(folder, host)]);
  return join(
    folder,
    `.spillway-${host}-${process.pid}-${process.getBuiltinModule("node:crypto").randomUUID()}.tmp`,
  );
}
