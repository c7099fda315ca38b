import { SpillwayError } from "../errors/spillway-error.ts";
import type { Extent } from "./free-list.ts";
import type { Pool } from "./pool.ts";
import { Reservation } from "./reservation.ts";
import { blockSize, total } from "./sizes.ts";

export type Minimums = readonly { readonly name: string; readonly bytes: number }[];

export interface AdmissionRequest {
  /** Names the query in errors. */
  readonly label: string;
  readonly minimums: Minimums;
  /** Aborted when the query must stop, which also ends its waits for memory. */
  readonly control: AbortController;
  /** Roughly what it will read, where that is known. */
  readonly inputBytes?: number;
  /** It reads another query's result, so that one cannot go on until this one runs. */
  readonly isFedByQuery?: boolean;
  /** It was crowded out before, so it waits for an empty pool and lets only lean queries in. */
  readonly wantsWholePool?: boolean;
  /** Smaller minimums for a crowded pool, as near to `bytes` in all as they can be. Called at most once. */
  leanMinimums?(bytes: number): Minimums;
  /** Whether a refusal would only have it start again. */
  canStartAgain?(): boolean;
  // What the advice of a `MEMORY_LIMIT` error goes by.
  /** Its minimums under another limit. */
  minimumsUnder?(memoryLimit: number): Minimums;
  /** How often a long value is in memory at once, on its way through the query. */
  readonly copiesOfAValue?: number;
}

export function minimumOf(minimums: Minimums): number {
  return total(minimums, ({ bytes }) => blockSize(bytes));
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
  /** It runs in its lean minimums. */
  readonly isLean: boolean;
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

  constructor(pool: Pool, request: AdmissionRequest, region: Extent, lean?: Minimums) {
    this.pool = pool;
    this.request = request;
    this.region = region;
    this.number = pool.admittedEver;
    this.isLean = lean !== undefined;
    this.peakBytes = region.size;
    let { address } = region;
    for (const { name, bytes } of lean ?? request.minimums) {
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
    return this.isLean ? 0 : this.pool.roomToPin;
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
