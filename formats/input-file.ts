import { type BigIntStats, constants, fstatSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { SpillwayError } from "../errors/spillway-error.ts";
import { unreadableFile } from "../errors/unreadable-file.ts";
import { KiB } from "../memory/sizes.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { zlib } from "./codecs/node-zlib.ts";

/** This much of each end tells a file that was appended to from one that was written anew. */
const END_BYTES = 4 * KiB;

/** An append sets a file's time just before its size, and is given this long to do both. */
const APPEND_MS = 10;

/** A file as a query first found it. */
interface FileVersion {
  readonly inode: bigint;
  readonly size: number;
  readonly modifiedAt: bigint;
  /** Set by its first check. */
  checksumOfEnds?: number;
}

/** For each run of a query, by path. */
const versions = new WeakMap<object, Map<string, FileVersion>>();

export async function openRegularFile(path: string): Promise<FileHandle> {
  // Without the flag, opening a pipe could wait for ever.
  const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    if (fstatSync(handle.fd).isFile()) return handle;
    throw new Error("it is not a regular file");
  } catch (thrown) {
    await closeInput(handle);
    throw thrown;
  }
}

/** Shorter than `length` only where the file ends, however little each call gives. */
export async function readRange(handle: FileHandle, position: number, length: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(length);
  let done = 0;
  while (done < length) {
    const { bytesRead } = await handle.read(bytes, done, length - done, position + done);
    if (bytesRead === 0) break;
    done += bytesRead;
  }
  return bytes.subarray(0, done);
}

/** Never rejects: what was read is sound, and the descriptor is gone even so. */
export async function closeInput(handle: FileHandle): Promise<void> {
  await Promise.allSettled([handle.close()]);
}

/** Of the first `size` bytes. A small file is all start. */
async function endsOf(handle: FileHandle, size: number): Promise<{ start: Buffer; checksum: number }> {
  const length = size > 2 * END_BYTES ? END_BYTES : size;
  const start = await readRange(handle, 0, length);
  const end = await readRange(handle, size - length, length === size ? 0 : length);
  return { start, checksum: zlib().crc32(Buffer.concat([start, end])) };
}

/**
 * An open file, held to the version that its query first found, however often that opens it or starts again. A file
 * that is only appended to still holds that version, as its first `size` bytes.
 */
export class InputFile {
  readonly path: string;
  readonly handle: FileHandle;
  /** Its first bytes: a few thousand, if it has them. */
  start: Buffer = Buffer.alloc(0);
  readonly #version: FileVersion;
  /** The status that it had when it was last found to hold its version. */
  #checked: BigIntStats | undefined;

  private constructor(path: string, handle: FileHandle, version: FileVersion) {
    this.path = path;
    this.handle = handle;
    this.#version = version;
  }

  /** The scope closes it at the latest. */
  static open(scope: TaskScope, path: string): Promise<InputFile> {
    const known = versions.get(scope.runKey) ?? new Map<string, FileVersion>();
    versions.set(scope.runKey, known);
    const openVersion = async (): Promise<InputFile> => {
      const handle = await openRegularFile(path);
      scope.defer(() => handle.close());
      const { ino, size, mtimeNs } = fstatSync(handle.fd, { bigint: true });
      const version = known.get(path) ?? { inode: ino, size: Number(size), modifiedAt: mtimeNs };
      known.set(path, version);
      return new InputFile(path, handle, version);
    };
    return scope.track(async () => {
      const file = await openVersion().catch((cause: unknown) => Promise.reject(unreadableFile(path, cause)));
      await file.checkVersion();
      return file;
    });
  }

  /** Of its version. */
  get size(): number {
    return this.#version.size;
  }

  /** As of the last check. */
  get hasGrown(): boolean {
    return this.#checked !== undefined && this.#checked.size > this.size;
  }

  /** Throws unless all that has been read so far was of its version. Call it after a read, and before its use. */
  async checkVersion(): Promise<void> {
    try {
      if (await this.#holdsVersion()) return;
      await new Promise((resolve) => setTimeout(resolve, APPEND_MS));
      if (await this.#holdsVersion()) return;
    } catch (cause) {
      throw unreadableFile(this.path, cause);
    }
    throw new SpillwayError(
      "INVALID_INPUT",
      `Cannot read ${this.path}: it changed while it was read. Run the query again once it is written.`,
    );
  }

  async #holdsVersion(): Promise<boolean> {
    const [version, checked] = [this.#version, this.#checked];
    // This runs for each chunk, and takes less time than a trip to another thread would.
    const now = fstatSync(this.handle.fd, { bigint: true });
    if (now.ctimeNs === checked?.ctimeNs && now.size === checked.size) return true;
    const isUntouched = Number(now.size) === version.size && now.mtimeNs === version.modifiedAt;
    if (now.ino !== version.inode || !(isUntouched || now.size > version.size)) return false;
    const { start, checksum } = await endsOf(this.handle, version.size);
    version.checksumOfEnds ??= checksum;
    if (checksum !== version.checksumOfEnds) return false;
    this.start = start;
    this.#checked = now;
    return true;
  }
}
