import { mkdir, readdir, rename, rm, rmdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { SWAP_SUFFIX } from "../../formats/hive/folder-names.ts";
import { hasExited } from "../../spill/spill-space.ts";
import { ownerOf, syncFolder, temporaryPathBeside, unlessMissing } from "./output-file.ts";

// No call that Node has replaces a folder that holds files, so the old one steps aside first. That happens in a swap
// folder beside the target, which is both the writers' lock and the record that a kill leaves:
//
//   .out.spillway-swap/HOLDER/new       the result, until it is renamed to out
//   .out.spillway-swap/HOLDER/old/out   what was there, once it has stepped aside
//
// While both exist, the old one is the folder's content. A lock is broken by renaming HOLDER. Every later step of its
// holder then fails, so a writer that was wrongly given up on can lose nothing.

/** Leaves room in a name. Targets that begin alike then share a lock, which does no harm. */
const MOST_TARGET_CHARACTERS = 60;
/** For a holder that cannot be seen to have died: one on another machine, or from before a restart. */
const WRITERS_PATIENCE_MS = 30_000;
const READERS_PATIENCE_MS = 1000;
const PAUSE_MS = 10;

/** The locks that this process is at work in. */
const held = new Set<string>();

export function swapFolderOf(target: string): string {
  const name = basename(target).slice(0, MOST_TARGET_CHARACTERS).replaceAll("=", "-");
  return join(dirname(target), `.${name}${SWAP_SUFFIX}`);
}

async function firstIn(folder: string): Promise<string | undefined> {
  return (await unlessMissing(readdir(folder)))?.[0];
}

/** The name of the folder that has stepped aside, unless the new one has taken its place. */
async function nameSetAside(holder: string): Promise<string | undefined> {
  const name = await firstIn(join(holder, "old"));
  return name && (await unlessMissing(stat(join(holder, "new")))) && name;
}

async function ageOf(swap: string): Promise<number> {
  return Math.abs(Date.now() - ((await unlessMissing(stat(swap)))?.ctimeMs ?? Date.now()));
}

function stranded(target: string, old: string, cause: unknown): SpillwayError {
  const problem = `Could not write ${target} (${messageOf(cause)}). The earlier result is whole in ${old}`;
  return new SpillwayError("OUTPUT_IO", `${problem}, and a later read or write tries to put it back.`, {
    cause,
  });
}

function immovable(target: string, cause: unknown): unknown {
  if (codeOf(cause) !== "EBUSY" && codeOf(cause) !== "EXDEV") return cause;
  const problem = `Could not write ${target}: it cannot be renamed, as a mount point cannot (${messageOf(cause)})`;
  return new SpillwayError("OUTPUT_IO", `${problem}. Write to a new folder inside it.`, { cause });
}

/** One process's part in replacing a folder. */
export class Swap {
  /** Where the result is built, and where all is thrown away. */
  readonly #temporary: string;
  readonly #swap: string;
  readonly #name: string;
  #isLocked = false;
  #mayBeHalfDone = false;

  private constructor(swap: string, temporary: string) {
    this.#temporary = temporary;
    this.#swap = swap;
    this.#name = basename(temporary);
  }

  static async in(swap: string): Promise<Swap> {
    return new Swap(swap, await temporaryPathBeside(swap));
  }

  /** The folder that is to become the target. It moves when the lock is taken. */
  get result(): string {
    return join(this.#holder, "new");
  }

  get #holder(): string {
    return join(this.#isLocked ? this.#swap : this.#temporary, this.#name);
  }

  async createResult(mode: number | undefined): Promise<void> {
    for (const folder of [this.#temporary, this.#holder, join(this.#holder, "old")]) await mkdir(folder);
    await mkdir(this.result, { mode });
  }

  /** Waits for any other writer. */
  async lock(signal: AbortSignal): Promise<void> {
    held.add(this.#name);
    for (;;) {
      try {
        await rename(this.#temporary, this.#swap);
        this.#isLocked = true;
        return;
      } catch (error) {
        // Windows has no code of its own for a folder that is in the way.
        const isTaken = process.platform === "win32" && (await unlessMissing(stat(this.#swap)));
        if (!isTaken && codeOf(error) !== "ENOTEMPTY" && codeOf(error) !== "EEXIST") throw error;
      }
      if (!(await clearAbandoned(this.#swap))) await sleep(PAUSE_MS);
      signal.throwIfAborted();
    }
  }

  /** Says whether the lock was free, or has now been broken. */
  async takeOver(): Promise<boolean> {
    const holder = await firstIn(this.#swap);
    if (holder === undefined) {
      await Promise.allSettled([rmdir(this.#swap)]);
      return true;
    }
    const owner = ownerOf(holder);
    const isLocal = owner !== undefined && owner.host === ownerOf(this.#name)?.host;
    const isGone = isLocal && (owner.pid === process.pid ? !held.has(holder) : hasExited(owner.pid));
    if (!isGone && (await ageOf(this.#swap)) < WRITERS_PATIENCE_MS) return false;
    held.add(this.#name);
    const renamed = rename(join(this.#swap, holder), join(this.#swap, this.#name)).then(() => true);
    this.#isLocked = (await unlessMissing(renamed)) ?? false;
    this.#mayBeHalfDone = this.#isLocked;
    return this.#isLocked;
  }

  /** @param check is given the old folder once nobody can add to it, and may throw to keep it */
  async replace(target: string, hasOld: boolean, check: (old: string) => Promise<void>): Promise<void> {
    const old = join(this.#holder, "old", basename(target));
    if (hasOld) {
      for (const folder of [this.#holder, this.#swap, dirname(target)]) await syncFolder(folder);
      await rename(target, old).catch((cause: unknown) => Promise.reject(immovable(target, cause)));
    }
    try {
      if (hasOld) await check(old);
      await rename(this.result, target);
    } catch (cause) {
      this.#mayBeHalfDone = hasOld;
      if (hasOld)
        await unlessMissing(rename(old, target)).catch(() => Promise.reject(stranded(target, old, cause)));
      this.#mayBeHalfDone = false;
      throw cause;
    }
    // It is too late to fail, and a power cut would still leave one result or the other whole.
    await Promise.allSettled([syncFolder(dirname(target))]);
  }

  async #putBack(): Promise<void> {
    const name = await nameSetAside(this.#holder);
    if (name === undefined) return;
    const [old, target] = [join(this.#holder, "old", name), join(dirname(this.#swap), name)];
    await rename(old, target).catch((cause: unknown) => Promise.reject(stranded(target, old, cause)));
  }

  /** Undoes a swap that is half done, gives up the lock and removes what is left over. */
  async end(): Promise<void> {
    try {
      if (this.#isLocked) {
        if (this.#mayBeHalfDone) await this.#putBack();
        // Removing may take long, and so is done outside the lock where it can be.
        const removeInPlace = (): Promise<void> => rm(this.#holder, { recursive: true, force: true });
        await Promise.allSettled([rename(this.#holder, this.#temporary).catch(removeInPlace)]);
        await Promise.allSettled([rmdir(this.#swap)]);
      }
    } finally {
      held.delete(this.#name);
    }
    await Promise.allSettled([rm(this.#temporary, { recursive: true, force: true })]);
  }
}

/** Tidies up after a writer that was killed. Says whether the lock may now be free. */
export async function clearAbandoned(swapFolder: string): Promise<boolean> {
  if (!(await unlessMissing(stat(swapFolder)))) return true;
  const swap = await Swap.in(swapFolder);
  return swap.takeOver().finally(() => swap.end());
}

/** A folder that has stepped aside, and where its content is to be read. */
export interface SetAside {
  readonly name: string;
  readonly path: string;
}

async function setAsideIn(swap: string): Promise<SetAside | undefined> {
  const holder = await firstIn(swap);
  if (holder === undefined) return undefined;
  const name = await nameSetAside(join(swap, holder));
  // What another program has since written in its place is newer.
  if (name === undefined || (await firstIn(join(dirname(swap), name)))) return undefined;
  return { name, path: join(swap, holder, "old", name) };
}

/** For a reader: has a swap that is half done end or undone, and else says where the old folder lies. */
export async function settleSwap(swap: string): Promise<SetAside | undefined> {
  for (;;) {
    const aside = await setAsideIn(swap);
    if (aside === undefined) return undefined;
    // The reader may have no right to write here.
    const [cleared] = await Promise.allSettled([clearAbandoned(swap)]);
    if (cleared.status === "rejected" || (await ageOf(swap)) > READERS_PATIENCE_MS) return setAsideIn(swap);
    if (!cleared.value) await sleep(PAUSE_MS);
  }
}
