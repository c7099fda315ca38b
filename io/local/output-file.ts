// What local writes share: writing by position, where a path leads, devices and pipes, syncing, ownership and temporary
// names.

import { constants, type Stats, write, writevSync } from "node:fs";
import {
  type FileHandle,
  lstat,
  open,
  opendir,
  readFile,
  readlink,
  realpath,
  rm,
  stat,
} from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { codeOf, messageOf, remedyForLimit } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { hasExited } from "../../spill/spill-space.ts";
import { bytesOfPiece, type Output, type OutputFile, type OutputPiece, sizeOf } from "../store.ts";

export function cannotWrite(
  path: string,
  cause: unknown,
  usualRemedy = "Check that its folder exists, may be written to and has room",
): SpillwayError {
  if (cause instanceof SpillwayError) return cause;
  const remedy = remedyForLimit(cause) ?? usualRemedy;
  return new SpillwayError("OUTPUT_IO", `Could not write ${path} (${messageOf(cause)}). ${remedy}.`, {
    cause,
  });
}

function naming<Result>(path: string, work: Promise<Result>): Promise<Result> {
  return work.catch((cause: unknown) => Promise.reject(cannotWrite(path, cause)));
}

/** Runs file operations of the calling thread as part of the query, and names the path if they fail. */
export function outputIo(
  scope: TaskScope,
  path: string,
): <Result>(work: () => Promise<Result>) => Promise<Result> {
  return (work) => scope.track(() => naming(path, work()));
}

/** As `outputIo`, for the operations that replace what was at the path. An abort does not undo them. */
export function putInPlace(scope: TaskScope, path: string, work: () => Promise<void>): Promise<void> {
  return scope.conclude(() => naming(path, work()));
}

function skipBytes(pieces: readonly Uint8Array[], bytes: number): Uint8Array[] {
  const rest: Uint8Array[] = [];
  let toSkip = bytes;
  for (const piece of pieces) {
    if (toSkip < piece.length) rest.push(toSkip > 0 ? piece.subarray(toSkip) : piece);
    toSkip -= piece.length;
  }
  return rest;
}

interface WriteRequest {
  readonly file: OutputFile;
  readonly position: number;
  readonly pieces: readonly OutputPiece[];
}

/** Writes the pieces one after another from `position`, however little each call takes. */
export const writeFileJob = defineJob("write file", (machine, { file, position, pieces }: WriteRequest) => {
  const views = pieces.map((piece) => bytesOfPiece(machine, piece));
  try {
    for (let at = position, rest = skipBytes(views, 0); rest.length > 0; ) {
      const written = writevSync(file.descriptor, rest, at);
      at += written;
      rest = skipBytes(rest, written);
    }
  } catch (cause) {
    throw cannotWrite(file.path, cause);
  }
});

export function fileOutput(scope: TaskScope, file: OutputFile): Output {
  const output = {
    file,
    position: 0,
    write(pieces: readonly OutputPiece[]): Promise<void> {
      const { position } = output;
      output.position += total(pieces, sizeOf);
      return scope.run(writeFileJob, { file, position, pieces });
    },
  };
  return output;
}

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

/** Unlike `join`, this leaves `link/..` for the system to resolve. */
export function pathIn(folder: string, name: string): string {
  if (folder === ".") return name;
  return folder.endsWith(sep) || folder.endsWith("/") ? folder + name : folder + sep + name;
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

/** The shell's flags, but for O_NONBLOCK: a call that waits for a reader cannot be aborted, and holds a thread. */
const FLAGS = constants.O_WRONLY | constants.O_TRUNC | constants.O_NOCTTY | constants.O_NONBLOCK;
const LONGEST_PAUSE_MS = 50;

/**
 * A stream to a FIFO, a device or an open descriptor. A descriptor is written to as it is, so a socket will do, and a
 * redirected file keeps what the process wrote before. It is left open.
 */
export function deviceStream(path: string, device: Device): Writable {
  let handle: FileHandle | undefined;

  async function whenReady<Result>(call: () => Promise<Result>, notYet: string | undefined): Promise<Result> {
    for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return await call();
      } catch (error) {
        if (notYet === undefined || codeOf(error) !== notYet || stream.destroyed) throw error;
      }
      await sleep(pause);
    }
  }

  async function openDevice(): Promise<void> {
    if (typeof device === "number") return;
    const noReader = (await stat(device)).isFIFO() ? "ENXIO" : undefined;
    handle = await whenReady(() => open(device, FLAGS), noReader);
  }

  async function send(chunk: Buffer): Promise<void> {
    for (let at = 0; at < chunk.length; ) {
      const call = (): Promise<{ bytesWritten: number }> =>
        handle ? handle.write(chunk, at) : promisify(write)(device as number, chunk, at);
      at += (await whenReady(call, "EAGAIN")).bytesWritten;
    }
  }

  function report(work: Promise<void> | undefined, done: (error?: Error) => void): void {
    Promise.resolve(work).then(
      () => done(),
      (cause: unknown) =>
        done(
          cannotWrite(
            path,
            cause,
            "Check that it may be written to, and that what reads it takes the whole result",
          ),
        ),
    );
  }

  const stream = new Writable({
    construct: (done) => report(openDevice(), done),
    write: (chunk: Buffer, _, done) => report(send(chunk), done),
    final: (done) => report(handle?.close(), done),
    destroy: (error, done) => report(handle?.close(), (failure) => done(error ?? failure)),
  });
  return stream;
}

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
