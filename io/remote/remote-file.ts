// A file that tasks cannot read by themselves: a server's, or the caller's bytes.
//
// What is streamed of it is kept in a spill file until the run's last attempt ends. That only saves a second download,
// so it takes a part of the free disk at most, and is given up where there is none. A file whose server has no ranges
// must be kept whole.

import { statfsSync } from "node:fs";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { ByteRange } from "../../formats/file-bytes.ts";
import type { Pieces } from "../../formats/text/pieces.ts";
import { PIECE_BYTES } from "../../formats/text/pieces.ts";
import { KiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Attempts, TaskScope } from "../../runtime/task-scope.ts";
import { unlessAborted } from "../../runtime/waiting.ts";
import type { FileTail } from "../../spill/file-io.ts";
import { append } from "../../spill/file-io.ts";
import { SpillFile } from "../../spill/spill-file.ts";
import type { SpillSpace } from "../../spill/spill-space.ts";
import { readCounter } from "../../spill/spill-space.ts";
import { NumberList, pathTableOf, StringTable } from "../compact-lists.ts";
import type { InputFile, ReadableStore } from "../store.ts";
import type { StagedFile, StagedPage, TaskFile } from "../task-file.ts";
import { readPages } from "../task-file.ts";

/** A sample and most small files come with the first request. A download is kept in steps of this size, too. */
const FIRST_BYTES = 512 * KiB;
/** What is kept only to save time takes at most this part of the disk that is free, and of `spill.limit`. */
export const PART_OF_DISK = 1 / 4;
/** Downloads that wait for their reader to come back. Each holds a connection. */
const MOST_PAUSED = 16;

/** The most files that are kept as objects, of those that can be made again. */
const MOST_RECENT = 64;

/** One version of something that can be downloaded. The first download decides which. */
export interface RemoteObject {
  readonly path: string;
  /** Unset until something is known of it, and `Infinity` while its size is not. */
  readonly size: number | undefined;
  readonly hasRanges: boolean;
  /** Set if it tells this version from any other, of any object. */
  readonly stamp: string | undefined;
  /** A listing gave its version, so one that is made again for the path is the same. */
  readonly isListed?: boolean;
  /**
   * Where its size is unset, that is known by its first piece, which is then empty, or by its end.
   *
   * @param goesOn without ranges, it is not to stop at the range's end
   */
  download(range: ByteRange, signal: AbortSignal, goesOn?: boolean): Pieces;
}

/** Of some bytes in the spill file. */
type Place = readonly [at: number, size: number];

interface Download {
  readonly pieces: Pieces;
  readonly control: AbortController;
}

/** The remote files of one run of a query, and the disk that they share. */
class Downloads {
  /** Those with a download, under way or paused. */
  readonly connected: RemoteFile[] = [];
  /** From the one that has waited longest. */
  readonly paused = new Set<RemoteFile>();
  readonly machine: Machine;
  readonly #space: SpillSpace;
  readonly #unlisted = new Map<unknown, RemoteFile>();
  /** Of the listed files, which may be very many. The others are only their entries in `#pagesByPath`. */
  readonly #recent: RemoteFile[] = [];
  readonly #paths: StringTable;
  /** The number plus one, in `#pageLists`, of what has been kept of a file. */
  readonly #pagesByPath = new NumberList();
  /** As JSON, each page's place in the spill file and its size. */
  readonly #pageLists = new StringTable();
  #file: SpillFile | undefined;
  #spareBytes: number | undefined;

  constructor(scope: TaskScope, space: SpillSpace) {
    this.machine = scope.machine;
    this.#paths = pathTableOf(scope);
    this.#space = space;
    scope.attempts.defer(async () => {
      await Promise.all([...this.connected].map((file) => file.hangUp()));
      await this.#file?.close();
    });
  }

  get tail(): FileTail {
    this.#file ??= new SpillFile(this.#space);
    return this.#file.tail;
  }

  /** How much more may be kept that need not be. */
  get spareBytes(): number {
    try {
      if (this.#spareBytes === undefined) {
        const { bavail, bsize } = statfsSync(this.tail.folder);
        this.#spareBytes = PART_OF_DISK * Math.min(bavail * bsize, this.tail.limit);
      }
    } catch {
      // With no disk to write to, a second pass downloads again.
      this.#spareBytes = 0;
    }
    return this.#spareBytes - (this.#file?.size ?? 0);
  }

  fileFor(identity: unknown, make: () => RemoteObject): RemoteFile {
    const known = this.#unlisted.get(identity) ?? this.#recent.find(({ path }) => path === identity);
    if (known) return known;
    const object = make();
    const list = object.isListed ? this.#pagesByPath.at(this.#paths.numberOf(object.path)) : 0;
    const file = new RemoteFile(object, this, list ? JSON.parse(this.#pageLists.at(list - 1)) : []);
    if (!object.isListed) this.#unlisted.set(identity, file);
    else if (this.#recent.push(file) > MOST_RECENT) this.#forgetOne();
    return file;
  }

  /** A reader that still has it can go on. At worst, some bytes are then downloaded twice. */
  #forgetOne(): void {
    const oldest = this.#recent.findIndex((file) => !this.connected.includes(file));
    const [{ path, places }] = this.#recent.splice(oldest, 1);
    if (places.length > 0)
      this.#pagesByPath.set(this.#paths.add(path), this.#pageLists.add(JSON.stringify(places)) + 1);
  }

  disconnect(file: RemoteFile): void {
    const index = this.connected.indexOf(file);
    if (index >= 0) this.connected.splice(index, 1);
  }

  pause(file: RemoteFile): void {
    this.paused.add(file);
    if (this.paused.size > MOST_PAUSED) void this.paused.values().next().value?.hangUp();
  }
}

let stampsEver = 0;

class RemoteFile implements InputFile {
  readonly #object: RemoteObject;
  readonly #downloads: Downloads;
  readonly #ownStamp = stampsEver++;
  /** Its start, as far as it has been kept. */
  readonly #pages: StagedPage[] = [];
  #keptBytes = 0;
  /** The disk has refused more of it. */
  #isRefused = false;
  #download: Download | undefined;
  #step: Promise<void> | undefined;

  constructor(object: RemoteObject, downloads: Downloads, places: readonly Place[]) {
    this.#object = object;
    this.#downloads = downloads;
    for (const [at, size] of places) this.#addPage(at, size);
  }

  get places(): Place[] {
    return this.#pages.map(({ at, size }) => [at, size]);
  }

  get path(): string {
    return this.#object.path;
  }

  get size(): number {
    return this.#object.size ?? Infinity;
  }

  get stamp(): string {
    return this.#object.stamp ?? String(this.#ownStamp);
  }

  /** Learns its version, with the request that gets its first bytes if those are wanted. */
  async open(isStreamed: boolean, signal: AbortSignal): Promise<void> {
    if (isStreamed && this.#keptBytes === 0 && this.size > 0 && (await this.#tryKeepMore(signal))) return;
    while (this.#object.size === undefined) {
      await this.#takeStep(signal, async () => {
        const { pieces } = this.#connect(1);
        await pieces.next();
        // Read to its end, the connection serves the next request.
        if (!this.#object.hasRanges) return;
        for await (const _ of pieces);
        this.#download = undefined;
      });
    }
  }

  async measure(signal: AbortSignal): Promise<number> {
    if (this.size === Infinity) await this.#keepUpTo(Infinity, signal);
    return this.size;
  }

  async *read(range: ByteRange, signal: AbortSignal): Pieces {
    if (range.start === range.end) return;
    if (!this.#object.hasRanges) await this.#keepUpTo(range.end, signal);
    yield* range.end <= this.#keptBytes ? this.#kept(range) : this.#object.download(range, signal);
  }

  async *stream(start: number, signal: AbortSignal): Pieces {
    for (let position = start; position < this.size; ) {
      const end = this.#keptBytes;
      if (position < end) {
        yield* this.#kept({ start: position, end });
        position = end;
      } else if (!(await this.#tryKeepMore(signal))) {
        return yield* this.#object.download({ start: position, end: Infinity }, signal);
      }
    }
  }

  async share(signal: AbortSignal): Promise<TaskFile> {
    await this.#keepUpTo(Infinity, signal);
    return this.#copy;
  }

  /** Each download has checked its own bytes. */
  async checkVersion(): Promise<void> {}

  /** What has been kept stays until the query ends. */
  async close(): Promise<void> {}

  /** Never rejects. */
  async hangUp(): Promise<void> {
    const download = this.#download;
    this.#download = undefined;
    this.#downloads.paused.delete(this);
    download?.control.abort();
    await Promise.allSettled([this.#step, download?.pieces.return()]);
    if (!this.#step && !this.#download) this.#downloads.disconnect(this);
  }

  get #copy(): StagedFile {
    const { fd, folder } = this.#downloads.tail;
    return { path: this.path, pages: this.#pages, spill: { fd, folder } };
  }

  *#kept({ start, end }: ByteRange): Generator<Buffer, void> {
    const room = Buffer.allocUnsafe(Math.min(end - start, PIECE_BYTES));
    for (let position = start; position < end; position += room.length) {
      const piece = room.subarray(0, end - position);
      readPages(this.#downloads.machine, this.#copy, piece, position);
      yield piece;
    }
  }

  #connect(end: number): Download {
    const control = new AbortController();
    const pieces = this.#object.download({ start: this.#keptBytes, end }, control.signal, true);
    this.#download ??= { pieces, control };
    return this.#download;
  }

  /** The download is the file's and not a reader's, so one reader may leave it and the next go on with it. */
  #takeStep(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    signal.throwIfAborted();
    this.#downloads.paused.delete(this);
    if (!this.#downloads.connected.includes(this)) this.#downloads.connected.push(this);
    this.#step ??= work()
      .catch((error: unknown) => {
        this.#download?.control.abort();
        this.#download = undefined;
        throw error;
      })
      .finally(() => {
        this.#step = undefined;
        if (this.#download) this.#downloads.pause(this);
        else this.#downloads.disconnect(this);
      });
    return unlessAborted(signal, this.#step);
  }

  #keepMore(signal: AbortSignal): Promise<void> {
    return this.#takeStep(signal, async () => {
      const [start, enough] = [this.#keptBytes, this.#keptBytes + FIRST_BYTES];
      const { pieces } = this.#connect(start === 0 ? FIRST_BYTES : Infinity);
      // The first request, and the last, are read to their ends.
      while (this.#keptBytes <= enough || this.#keptBytes === this.size) {
        const { done, value } = await pieces.next();
        if (done) this.#download = undefined;
        if (done) return;
        if (value.length > 0) this.#keep(value);
      }
    });
  }

  #keep(bytes: Buffer): void {
    const { tail } = this.#downloads;
    const at = readCounter(tail.fileCounter);
    append(tail, bytes);
    this.#addPage(at, bytes.length);
  }

  #addPage(at: number, bytes: number): void {
    const last = this.#pages.at(-1);
    const grown = last && last.at + last.size === at ? this.#pages.pop() : undefined;
    const { position = this.#keptBytes, size = 0 } = grown ?? {};
    this.#pages.push({ position, size: size + bytes, address: undefined, at: at - size });
    this.#keptBytes += bytes;
  }

  async #keepUpTo(end: number, signal: AbortSignal): Promise<void> {
    while (this.#keptBytes < Math.min(end, this.size)) await this.#keepMore(signal);
  }

  /** Says whether there was room. Of a file that is known not to fit, only the start is kept. */
  async #tryKeepMore(signal: AbortSignal): Promise<boolean> {
    const isRestKnown = this.#keptBytes > 0 && this.size < Infinity;
    const wanted = isRestKnown ? this.size - this.#keptBytes : FIRST_BYTES;
    try {
      this.#isRefused ||= wanted > this.#downloads.spareBytes;
      if (!this.#isRefused) await this.#keepMore(signal);
    } catch (error) {
      if (!(error instanceof SpillwayError && error.code.startsWith("SPILL"))) throw error;
      this.#isRefused = true;
    }
    if (this.#isRefused && !this.#step) await this.hangUp();
    return !this.#isRefused;
  }
}

const byRun = new WeakMap<Attempts, Downloads>();

/**
 * The run's one file for an object, however many sources and attempts name that.
 *
 * @param identity is the same for all of those
 */
export function remoteFile(
  scope: TaskScope,
  space: SpillSpace,
  identity: unknown,
  make: () => RemoteObject,
): InputFile & Pick<RemoteFile, "open"> {
  const downloads = byRun.get(scope.attempts) ?? new Downloads(scope, space);
  byRun.set(scope.attempts, downloads);
  return downloads.fileFor(identity, make);
}

/**
 * The caller's bytes as one file. Workers cannot see the heap, so they are staged as a server's would be. Chunks are
 * as a server without ranges.
 *
 * @param identity is the same for every attempt at a query
 */
export function memoryStore(
  spillSpace: SpillSpace,
  identity: unknown,
  content: Uint8Array | ((scope: TaskScope) => AsyncIterable<Uint8Array>),
): ReadableStore {
  const bufferOf = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
    Buffer.from(buffer, byteOffset, length);
  function objectOf(scope: TaskScope, path: string): RemoteObject {
    const hasRanges = typeof content !== "function";
    const object = {
      path,
      size: hasRanges ? content.length : Infinity,
      hasRanges,
      stamp: undefined,
      async *download({ start, end }: ByteRange): Pieces {
        if (hasRanges) return yield bufferOf(content).subarray(start, end);
        let size = 0;
        for await (const chunk of content(scope)) {
          size += chunk.length;
          yield bufferOf(chunk);
        }
        object.size = size;
      },
    };
    return object;
  }
  return {
    isLocal: () => false,
    open: async (scope, path) => remoteFile(scope, spillSpace, identity, () => objectOf(scope, path)),
  };
}
