// The engine's memory, in three levels: the `Pool`, an `Admission` for each running query, and a `Reservation` for
// each of its operators.
//
// A query is admitted once its minimum is free, as one contiguous region. That is what one thread needs for its
// neediest pipeline, and what the operators that wait above that need in order to spill. So an admitted query
// finishes, unless one value or page is too large. All else is growth, which the pool grants while it has room and
// asks back through `shrink`, from the largest holder in whichever query.

import { formatBytes } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { type AdmissionRequest, type Minimums, minimumOf, type Outlook } from "./claim.ts";
import { ClaimQueue, limitTooSmall } from "./claim-queue.ts";
import { Block, type BlockOwner, type Extent, FreeList } from "./free-list.ts";
import { blockSize, total } from "./sizes.ts";

const PINNED_PART = 1 / 8;
const HUGE_PART = 1 / 12;

/**
 * Hands out the engine's memory. A reservation is real addresses, not a count, so the limit cannot be
 * passed by miscounting. It runs on the calling thread alone and needs no locks.
 */
export class Pool {
  readonly start: number;
  readonly capacity: number;
  readonly admissions = new Set<Admission>();
  admittedEver = 0;
  reservedBytes = 0;
  peakBytes = 0;
  /** Lets tests poison what was freed. */
  onRelease: ((extent: Extent) => void) | undefined;

  readonly #free: FreeList;
  readonly #claims: ClaimQueue = new ClaimQueue(this);

  constructor(extent: Extent) {
    this.start = extent.address;
    this.capacity = extent.size;
    this.#free = new FreeList(extent);
  }

  get queuedQueries(): number {
    return this.#claims.queuedQueries;
  }

  get reservations(): Reservation[] {
    return [...this.admissions].flatMap((admission) => admission.reservations);
  }

  /** Waits until the query's minimum is free. */
  async admit(request: AdmissionRequest): Promise<Admission> {
    const size = minimumOf(request.minimums);
    if (size > this.capacity) {
      throw limitTooSmall(`The query (${request.label}) needs ${formatBytes(size)} to run`, request, 0);
    }
    const need = `The query (${request.label}) needs`;
    return this.#claims.wait({ size, request, need }, (region, { reduced }) => {
      const admission = new Admission(this, request, region, reduced);
      this.admittedEver++;
      this.admissions.add(admission);
      if (this.admissions.size > 1) for (const each of this.admissions) each.hadCompany = true;
      return admission;
    });
  }

  /** Waits for memory that a running operator cannot do without. */
  claim(
    holder: Reservation,
    size: number,
    need: string,
    hold: (extent: Extent) => Block,
    outlook?: Outlook,
  ): Promise<Block> {
    return this.#claims.wait({ size, request: holder.admission.request, holder, need, outlook }, hold);
  }

  tryGrow(holder: Reservation, size: number): Extent | undefined {
    // What is being reclaimed for a claim must not be taken again before the claim gets it.
    if (this.#claims.isReclaiming) return undefined;
    const extent = this.take(size);
    if (extent === undefined) this.#rebalance(holder, size);
    return extent;
  }

  /** Operators ask for this with every batch, so it builds no list. */
  shareOf(holder: Reservation): number {
    let sharers = 1;
    let shared = this.capacity;
    for (const { region, reservations } of this.admissions) {
      shared -= region.size;
      for (const other of reservations) {
        if (other === holder) continue;
        if (other.wantsShare) sharers++;
        else shared -= other.growthBytes;
      }
    }
    return Math.floor(shared / sharers);
  }

  /** How much more may be done ahead of consumers that could stall, since no shrink can take that back. */
  get roomToPin(): number {
    let pinned = 0;
    for (const { reservations } of this.admissions) {
      for (const holder of reservations) if (holder.pinsGrowth) pinned += holder.growthBytes;
    }
    return this.capacity * PINNED_PART - pinned;
  }

  /** A larger block is for one huge row. It is never taken ahead or copied, since two may not fit. */
  get hugeBytes(): number {
    return this.capacity * HUGE_PART;
  }

  /**
   * Huge blocks lie at the pool's end. Among the small ones, which come and go as threads happen to run, they would leave
   * no gap for the next. So one waits until small blocks have left its place. Beside other queries it takes any gap, since
   * a query that is crowded out starts again alone.
   */
  isHugePlaceTaken(size: number): boolean {
    if (this.admissions.size > 1) return false;
    const blocks = this.reservations.flatMap(({ growth }) => growth);
    const takenByHuge = total(blocks, (block) => (block.size > this.hugeBytes ? block.size : 0));
    const place = this.start + this.capacity - takenByHuge - size;
    return blocks.some((block) => block.size <= this.hugeBytes && block.address + block.size > place);
  }

  take(size: number, isFromEnd = false): Extent | undefined {
    const address = isFromEnd ? this.#free.takeLast(size) : this.#free.take(size);
    if (address === undefined) return undefined;
    this.reservedBytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.reservedBytes);
    return { address, size };
  }

  /** For a size that has just been given back. */
  retakeAtEnd(size: number): Extent {
    this.reservedBytes += size;
    return { address: this.#free.takeLast(size) as number, size };
  }

  released(block: Block): void {
    this.onRelease?.(block);
    if (!block.fromMinimum) this.#give(block);
  }

  leave(admission: Admission): void {
    this.admissions.delete(admission);
    this.#give(admission.region);
    this.#claims.retry();
  }

  #give(extent: Extent): void {
    this.#free.give(extent);
    this.reservedBytes -= extent.size;
  }

  /** A holder refused below its share has the largest holder above that share shrink. */
  #rebalance(refused: Reservation, size: number): void {
    if (!refused.wantsShare) return;
    const share = this.shareOf(refused);
    if (refused.growthBytes + size > share) return;
    const above = this.reservations.filter((other) => other.onShrink && other.growthBytes > share);
    void above.sort((a, b) => b.growthBytes - a.growthBytes)[0]?.shrink();
  }
}

/** A running query's place in the pool: one contiguous region, cut into its operators' minimums. */
export class Admission {
  readonly pool: Pool;
  readonly request: AdmissionRequest;
  readonly region: Extent;
  /** Those of the request's minimums come first, in their order. */
  readonly reservations: Reservation[] = [];
  /** How many queries the pool had admitted before it. */
  readonly number: number;
  /** It runs in its reduced minimums. */
  readonly isReduced: boolean;
  peakBytes: number;
  /** When it began to wait for its caller's code, by `performance.now()`, which nobody can set. Unset while it works. */
  idleSince: number | undefined;
  /** It has kept claims waiting while it waited for its caller. */
  hasStalled = false;
  /** Another query has run beside it. */
  hadCompany = false;
  /** It was refused a block that it might have had in an empty pool. */
  wasCrowdedOut = false;
  #open = true;

  constructor(pool: Pool, request: AdmissionRequest, region: Extent, reduced?: Minimums) {
    this.pool = pool;
    this.request = request;
    this.region = region;
    this.number = pool.admittedEver;
    this.isReduced = reduced !== undefined;
    this.peakBytes = region.size;
    let { address } = region;
    for (const { name, bytes } of reduced ?? request.minimums) {
      this.openReservation(name, { address, size: blockSize(bytes) });
      address += blockSize(bytes);
    }
  }

  /** @param minimum a part of the region that nothing else is using */
  openReservation(
    name: string,
    minimum: Extent = { address: 0, size: 0 },
    signal?: AbortSignal,
  ): Reservation {
    this.assertOpen();
    const reservation = new Reservation(name, this, minimum, signal);
    this.reservations.push(reservation);
    return reservation;
  }

  forget(reservation: Reservation): void {
    const index = this.reservations.lastIndexOf(reservation);
    if (index >= 0) this.reservations.splice(index, 1);
  }

  get heldBytes(): number {
    return this.region.size + total(this.reservations, (reservation) => reservation.growthBytes);
  }

  /** See `Pool.roomToPin`. What room a crowded pool has left is for the minimums of further queries. */
  get roomToPin(): number {
    return this.isReduced ? 0 : this.pool.roomToPin;
  }

  isIdleSince(time: number): boolean {
    return this.idleSince !== undefined && this.idleSince <= time;
  }

  notePeak(): void {
    this.peakBytes = Math.max(this.peakBytes, this.heldBytes);
  }

  fail(error: unknown): void {
    this.request.control.abort(error);
  }

  assertOpen(): void {
    this.request.control.signal.throwIfAborted();
    if (!this.#open) throw new SpillwayError("INTERNAL", "A query asked for memory after its end.");
  }

  /** Releases everything. No job of the query may still be running. */
  close(): void {
    if (!this.#open) return;
    this.#open = false;
    for (const reservation of this.reservations.toReversed()) reservation.close();
    this.pool.leave(this);
  }
}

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
    const free = size > pool.hugeBytes ? undefined : this.tryReserve(size);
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
