// Bytes on their way from or to a server. They lie in the pool while it has room, and else in a spill file. Each page has
// its place in that file from the start, so that a shrink can move them all and tell the tasks in one word.

import type { ByteRange } from "../../formats/file-bytes.ts";
import { type Block, FreeList } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { KiB } from "../../memory/sizes.ts";
import { writeAt } from "../../spill/file-io.ts";
import { FileSet, type SpillFile } from "../../spill/spill-file.ts";
import type { WriteContext } from "../store.ts";
import type { StagedFile, StagedPage } from "../task-file.ts";
import { copyBytes, readPages } from "../task-file.ts";
import { PART_OF_DISK } from "./remote-file.ts";

/** Small, so that no large gap is needed in the pool. */
const PAGE_BYTES = 256 * KiB;
const MOST_OF_POOL = 1 / 2;

interface HeldPage extends StagedPage {
  address: number | undefined;
  readonly block: Block | undefined;
}

/** Room for a range of a file. */
export interface Staged {
  readonly pages: readonly HeldPage[];
}

/** Resolves once no task reads a page in the pool any more. */
type OnEviction = (spill: StagedFile["spill"]) => Promise<void> | undefined;

export class Staging {
  readonly #onEviction: OnEviction | undefined;
  readonly #context: WriteContext;
  readonly #reservation: Reservation;
  readonly #files: FileSet;
  readonly #places = new FreeList({ address: 0, size: Number.MAX_SAFE_INTEGER });
  readonly #held = new Set<Staged>();
  #heldBytes = 0;
  #file: SpillFile | undefined;
  /** From then on it keeps out of the pool. */
  #wasShrunk = false;
  /** Its memory was wanted, and `spill.limit` left it nowhere to go. It gives that back as its bytes are used. */
  #isDraining = false;

  constructor(context: WriteContext, onEviction?: OnEviction) {
    const { scope, reservation, spillSpace } = context;
    this.#context = context;
    this.#onEviction = onEviction;
    this.#files = new FileSet(scope, spillSpace);
    this.#reservation = reservation.admission.openReservation(reservation.name);
    // V8 puts a function that is assigned to a property in the old generation, where it would keep the scan's files.
    this.#reservation.onShrink = this.#evict.bind(this);
  }

  get spill(): StagedFile["spill"] {
    return this.#file && { fd: this.#file.tail.fd, folder: this.#file.tail.folder };
  }

  /** For bytes that are needed. */
  take(range: ByteRange): Staged {
    const staged = this.#place(range);
    if (staged.pages.some(({ block }) => !block)) this.#open();
    return staged;
  }

  /** For bytes that only save time, and so are no reason to begin to use the disk. */
  tryTake(range: ByteRange): Staged | undefined {
    const room = this.#file ? PART_OF_DISK * this.#file.tail.limit - this.#heldBytes : this.#room;
    if (this.#isDraining || range.end - range.start > room) return undefined;
    const staged = this.#place(range);
    if (this.#file || staged.pages.every(({ block }) => block)) return staged;
    this.release(staged);
    return undefined;
  }

  write({ pages }: Staged, bytes: Uint8Array, position: number): void {
    const { scope, spilled } = this.#context;
    for (let done = 0; done < bytes.length; ) {
      const page = pages[Math.floor((position + done - pages[0].position) / PAGE_BYTES)];
      const offset = position + done - page.position;
      const part = bytes.subarray(done, done + page.size - offset);
      if (page.address !== undefined)
        copyBytes(part, scope.machine.bytes(page.address + offset, part.length));
      else {
        writeAt(this.#open().tail, part, page.at + offset);
        spilled.spilledBytes += part.length;
      }
      done += part.length;
    }
  }

  read({ pages }: Staged, to: Uint8Array, position: number): void {
    readPages(this.#context.scope.machine, { path: "a part", pages, spill: this.spill }, to, position);
  }

  /** As a task is told of them. */
  pagesOf({ pages }: Staged): StagedPage[] {
    return pages.map(({ position, size, address, at }) => ({ position, size, address, at }));
  }

  release(staged: Staged): void {
    if (!this.#held.delete(staged)) return;
    for (const { block, at, size } of staged.pages) {
      block?.release();
      this.#places.give({ address: at, size });
      this.#heldBytes -= size;
    }
  }

  close(): void {
    const { scope } = this.#context;
    this.#held.clear();
    this.#reservation.onShrink = undefined;
    // Once the query has stopped, tasks may still be reading.
    if (scope.signal.aborted) scope.defer(() => this.#reservation.close());
    else this.#reservation.close();
    if (this.#file) this.#files.releaseRun(this.#file);
    this.#file = undefined;
  }

  get #room(): number {
    const { share, growthBytes, admission } = this.#reservation;
    return this.#wasShrunk ? 0 : Math.min(share, admission.pool.capacity * MOST_OF_POOL) - growthBytes;
  }

  #place({ start, end }: ByteRange): Staged {
    const pages: HeldPage[] = [];
    for (let position = start; position < end; position += PAGE_BYTES) {
      const size = Math.min(end - position, PAGE_BYTES);
      const block = size <= this.#room ? this.#reservation.tryReserve(size) : undefined;
      pages.push({ position, size, block, address: block?.address, at: this.#places.take(size) as number });
    }
    const staged = { pages };
    this.#held.add(staged);
    this.#heldBytes += end - start;
    return staged;
  }

  #open(): SpillFile {
    if (this.#file === undefined) this.#context.spilled.spillCount++;
    this.#file ??= this.#files.startRun();
    return this.#file;
  }

  async #evict(): Promise<void> {
    const { scope, spillSpace } = this.#context;
    const moved: Block[] = [];
    if (scope.signal.aborted || this.#reservation.growthBytes === 0) return;
    this.#isDraining = this.#heldBytes > PART_OF_DISK * spillSpace.settings.limit;
    if (this.#isDraining) return;
    this.#wasShrunk = true;
    for (const staged of this.#held) {
      for (const page of staged.pages) {
        if (page.block === undefined || page.address === undefined) continue;
        page.address = undefined;
        this.write(staged, scope.machine.bytes(page.block.address, page.size), page.position);
        moved.push(page.block);
      }
    }
    await this.#onEviction?.(this.spill)?.catch(
      (error: unknown) => scope.signal.aborted || Promise.reject(error),
    );
    if (!scope.signal.aborted) for (const block of moved) block.release();
  }
}
