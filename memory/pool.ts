import { formatBytes } from "../errors/messages.ts";
import { Admission, type AdmissionRequest, minimumOf } from "./admission.ts";
import type { Outlook } from "./claim.ts";
import { ClaimQueue, limitTooSmall } from "./claim-queue.ts";
import type { Block } from "./free-list.ts";
import { type Extent, FreeList } from "./free-list.ts";
import type { Reservation } from "./reservation.ts";
import { total } from "./sizes.ts";

const PINNED_PART = 1 / 8;
const GIANT_PART = 1 / 12;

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
    return this.#claims.wait({ size, request, need }, (region, { lean }) => {
      const admission = new Admission(this, request, region, lean);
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
    // What is being cleared for a claim must not be taken again before the claim gets it.
    if (this.#claims.isClearing) return undefined;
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

  /** A larger block is for one giant row. It is never taken ahead or copied, since two may not fit. */
  get giantBytes(): number {
    return this.capacity * GIANT_PART;
  }

  /**
   * Giant blocks lie at the pool's end. Among the small ones, which come and go as threads happen to run, they would leave
   * no gap for the next. So one waits until small blocks have left its place. Beside other queries it takes any gap, since
   * a query that is crowded out starts again alone.
   */
  isGiantsPlaceTaken(size: number): boolean {
    if (this.admissions.size > 1) return false;
    const blocks = this.reservations.flatMap(({ growth }) => growth);
    const giantsBytes = total(blocks, (block) => (block.size > this.giantBytes ? block.size : 0));
    const place = this.start + this.capacity - giantsBytes - size;
    return blocks.some((block) => block.size <= this.giantBytes && block.address + block.size > place);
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
