// Some of the many files that a query reads stay open for it, so that each of those is opened once. They take only
// a small part of what the process may open, for all queries together, and none where much of that is in use.

import { readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { unreadableFile } from "../../errors/unreadable-file.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { OPEN_FLAGS } from "./file-version.ts";
import { closeInput } from "./local-file.ts";

const MOST_KEPT = 256;
const PART_OF_LIMIT = { kept: 1 / 16, inUse: 1 / 4 };
/** For a system that does not tell. */
const USUAL_LIMIT = 1024;

const byScope = new WeakMap<TaskScope, Map<string, number>>();
let keptCount = 0;
let knownLimit: number | undefined;

function descriptorLimit(): number {
  try {
    knownLimit ??= Number(/^Max open files +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1]);
  } catch {
    // It is not Linux, or there is no descriptor to ask with.
  }
  return knownLimit || USUAL_LIMIT;
}

/** The descriptors of the files that the scope keeps open, by path. Any other is left to its reader. */
export async function keepOpen(
  scope: TaskScope,
  paths: readonly string[],
): Promise<ReadonlyMap<string, number>> {
  const kept = byScope.get(scope) ?? new Map<string, number>();
  byScope.set(scope, kept);
  const limit = descriptorLimit();
  const room = Math.floor(Math.min(limit * PART_OF_LIMIT.kept, MOST_KEPT)) - keptCount;
  const [first, ...others] = [...new Set(paths.slice(0, Math.max(room, 0)))].filter(
    (path) => !kept.has(path),
  );
  if (first === undefined) return kept;

  async function tryKeep(path: string): Promise<boolean> {
    const handle = await open(path, OPEN_FLAGS);
    // A descriptor is the lowest number that is free.
    if (handle.fd >= limit * PART_OF_LIMIT.inUse) {
      await closeInput(handle);
      return false;
    }
    kept.set(path, handle.fd);
    scope.defer(() => closeInput(handle));
    return true;
  }

  await scope.track(async () => {
    // Counted at once, so that queries which start together share the room.
    keptCount += 1 + others.length;
    scope.defer(() => {
      keptCount -= 1 + others.length;
    });
    // The first shows whether descriptors are scarce, before many are asked for at once.
    const isKept = await tryKeep(first).catch((cause: unknown) =>
      Promise.reject(unreadableFile(first, cause)),
    );
    if (isKept) await Promise.allSettled(others.map(tryKeep));
  });
  return kept;
}
