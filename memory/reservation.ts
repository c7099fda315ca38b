import { SpillwayError } from "../errors/spillway-error.ts";
import type { Admission } from "./admission.ts";
import type { Outlook } from "./claim.ts";
import { Block, type BlockOwner, type Extent, FreeList } from "./free-list.ts";
import { blockSize, total } from "./sizes.ts";

/**
 * One operator's memory: a minimum that is its own from admission on, and growth that the pool grants
 * while it has room and asks back through `shrink`.
 */
export class Reservation implements BlockOwner {
  readonly name: string;
  readonly admission: Admission;
  readonly minimumBytes: number;
  growthBytes = 0;
  peakBytes: number;
  /** Set while the operator can put any amount of memory to use. Only such operators hold a share. */
  wantsShare = false;
  /** Set by an operator whose growth is work done ahead, which a shrink cannot undo. */
  pinsGrowth = false;
  /** Gives back all the growth that can be given. Called at any time, outside the operator's iterator. */
  onShrink: (() => Promise<void>) | undefined;
  /** Moves growth that it cannot give back out of the way. Called once shrinking has not made room for a claim. */
  onCompact: (() => void) | undefined;

  readonly #minimum: FreeList;
  readonly #blocks = new Set<Block>();
  readonly #signal: AbortSignal | undefined;
  #isClosed = false;
  #borrowedBytes = 0;
  #shrinking: Promise<void> | undefined;

  /** @param signal aborted once nothing that the operator does can fail its query */
  constructor(name: string, admission: Admission, minimum: Extent, signal?: AbortSignal) {
    this.#signal = signal;
    this.name = name;
    this.admission = admission;
    this.minimumBytes = minimum.size;
    this.peakBytes = minimum.size;
    this.#minimum = new FreeList(minimum);
  }

  /** The growth that this operator can count on: an equal part of what is there to share. */
  get share(): number {
    return this.admission.pool.shareOf(this);
  }

  get growth(): Block[] {
    return [...this.#blocks].filter(({ fromMinimum }) => !fromMinimum);
  }

  /** A block out of the minimum. Never waits. */
  tryTake(bytes: number): Block | undefined {
    this.#assertOpen();
    const size = blockSize(bytes);
    const address = this.#minimum.take(size);
    return address === undefined ? undefined : this.#hold({ address, size }, true);
  }

  /** A block of growth. Never waits: an operator that is refused spills, or does with its minimum. */
  tryReserve(bytes: number): Block | undefined {
    this.#assertOpen();
    const extent = this.admission.pool.tryGrow(this, blockSize(bytes));
    return extent && this.#hold(extent, false);
  }

  /**
   * A block that the operator cannot do without. If the minimum has no room for it, as with an oversize
   * page or value, other holders are shrunk; the caller should first release what it can spare.
   *
   * @param purpose completes "For …, Sort needs 4 MiB" in the `MEMORY_LIMIT` error
   */
  async reserve(bytes: number, purpose: string, outlook?: Outlook): Promise<Block> {
    return this.tryTake(bytes) ?? this.reserveGrowth(bytes, purpose, outlook);
  }

  /** As `reserve`, for an operator that has other plans for all of its minimum. */
  reserveGrowth(bytes: number, purpose: string, outlook?: Outlook): Promise<Block> {
    return this.reserveFor(this.name, bytes, purpose, outlook);
  }

  /** The same, on behalf of another operator, which can still be shrunk meanwhile. */
  async reserveFor(name: string, bytes: number, purpose: string, outlook?: Outlook): Promise<Block> {
    const hold = (extent: Extent): Block => this.#hold(extent, false);
    const need = `For ${purpose}, ${name} needs`;
    const { pool } = this.admission;
    const size = blockSize(bytes);
    const free = size > pool.giantBytes ? undefined : this.tryReserve(size);
    const block = free ?? (await pool.claim(this, size, need, hold, outlook));
    if (this.#isClosed) block.release();
    this.#assertOpen();
    return block;
  }

  /** Makes blocks of the start of a block, one after another, and releases the rest of it. */
  carve(block: Block, sizes: readonly number[]): Block[] {
    let { address } = block;
    this.#drop(block);
    block.owner = undefined;
    const pieces = [...sizes, block.size - total(sizes, (size) => size)].map((size) => {
      address += size;
      return size > 0 ? this.#hold({ address: address - size, size }, block.fromMinimum) : undefined;
    });
    pieces.pop()?.release();
    return pieces.filter((piece) => piece !== undefined);
  }

  /** Exchanges growth whose contents are not wanted for as much at the pool's end, or as near to that as there is room. */
  moveToEnd(block: Block): Block {
    if (block.fromMinimum || !this.#blocks.has(block)) return block;
    block.release();
    return this.#hold(this.admission.pool.retakeAtEnd(block.size), false);
  }

  /** Takes over another operator's block, unless that is part of a minimum. */
  tryAdopt(block: Block): boolean {
    const giver = block.owner;
    this.#assertOpen();
    if (block.fromMinimum || !(giver instanceof Reservation)) return false;
    giver.#drop(block);
    block.owner = this;
    this.#add(block);
    return true;
  }

  /** Counts towards its peak what the operator uses of another's memory, as its tasks do; less, if negative. */
  countBorrowed(bytes: number): void {
    this.#borrowedBytes += bytes;
    this.#notePeak();
  }

  /** Never rejects: a failure to shrink is a failure of the holder's query, not of the one who asked. */
  shrink(): Promise<void> {
    this.#shrinking ??= Promise.resolve()
      .then(() => this.onShrink?.())
      .catch((error: unknown) => {
        if (!this.#isClosed && !this.#signal?.aborted) this.admission.fail(error);
      })
      .finally(() => {
        this.#shrinking = undefined;
      });
    return this.#shrinking;
  }

  forget(block: Block): void {
    this.#drop(block);
    if (block.fromMinimum) this.#minimum.give(block);
    this.admission.pool.released(block);
  }

  /** Releases everything. No job may still be working in its blocks. */
  close(): void {
    this.#isClosed = true;
    this.onShrink = undefined;
    for (const block of this.#blocks) block.release();
    this.admission.forget(this);
  }

  #assertOpen(): void {
    this.admission.assertOpen();
    if (this.#isClosed) throw new SpillwayError("INTERNAL", "An operator asked for memory after its end.");
  }

  #hold(extent: Extent, fromMinimum: boolean): Block {
    const block = new Block(extent, fromMinimum, this);
    this.#add(block);
    return block;
  }

  #add(block: Block): void {
    this.#blocks.add(block);
    if (block.fromMinimum) return;
    this.growthBytes += block.size;
    this.#notePeak();
    this.admission.notePeak();
  }

  #notePeak(): void {
    this.peakBytes = Math.max(this.peakBytes, this.minimumBytes + this.growthBytes + this.#borrowedBytes);
  }

  #drop(block: Block): void {
    this.#blocks.delete(block);
    if (!block.fromMinimum) this.growthBytes -= block.size;
  }
}
