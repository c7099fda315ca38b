import { SpillwayError } from "../errors/spillway-error.ts";
import type { Claim, Offer } from "./claim.ts";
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

/** Minimums may fill this much of the pool together, which leaves room for oversize pages and values. */
const USUAL_PART = 3 / 4;
/** Brief queries may add this much to that. */
const BRIEF_PART = 1 / 8;
/** A brief query's input is known to be within this part of the pool. More would crawl in lean batches. */
const BRIEF_INPUT_PART = 1 / 32;
/** A lean minimum aims at this part of what minimums have left, so dozens fit one after another. */
const LEAN_PART = 1 / 32;
/** A query that has waited on its caller for this long may be waiting for one that began meanwhile. */
export const PAUSE_MS = 50;
/** A query that waits this long on its caller, with claims waiting too, counts as stalled from then on. */
export const STALLED_MS = 1000;

function minimumsOf(admissions: readonly Admission[]): number {
  return total(admissions, ({ region }) => region.size);
}

/** Says which claims may have memory, as things stand. Growth does not count, since it can be asked back. */
export class AdmissionRules {
  readonly #pool: Pool;
  /** In address order. */
  readonly #running: readonly Admission[];
  /** Later claims may pass these, but not for ever: the oldest of a running query, and of a queued one. */
  readonly #foremost: readonly Claim[];

  /** @param claims oldest first */
  constructor(pool: Pool, claims: readonly Claim[]) {
    this.#pool = pool;
    this.#running = [...pool.admissions].sort((a, b) => a.region.address - b.region.address);
    const oldest = [claims.find(({ holder }) => holder), claims.find(({ holder }) => !holder)];
    this.#foremost = oldest.filter((claim) => claim !== undefined);
  }

  /** All that the claim asks for. */
  usualOffer(claim: Claim): Offer | undefined {
    const mayHave = this.#fits(claim, this.#running) && !this.#mustGiveWay(claim, () => true);
    return mayHave ? { size: claim.size } : undefined;
  }

  /** Beyond the usual part: for a brief query, and for one that the running queries may all be waiting for. */
  leanOffer(claim: Claim): Offer | undefined {
    const { holder, request } = claim;
    if (holder || !request.leanMinimums) return undefined;
    const { capacity } = this.#pool;
    const isBrief =
      !request.wantsWholePool && (request.inputBytes ?? Infinity) <= capacity * BRIEF_INPUT_PART;
    const mayBeAwaited = this.#mayBeAwaited(claim);
    if (!isBrief && !mayBeAwaited) return undefined;

    const taken = minimumsOf(this.#running);
    if (claim.leanOffer === undefined) {
      const lean = request.leanMinimums((capacity - taken) * LEAN_PART);
      claim.leanOffer = { size: minimumOf(lean), lean };
    }
    const { size } = claim.leanOffer;
    const takenLean = minimumsOf(this.#running.filter(({ isLean }) => isLean));
    const isInPart =
      takenLean + size <= capacity * BRIEF_PART && taken + size <= capacity * (USUAL_PART + BRIEF_PART);
    if (!isInPart && !mayBeAwaited) return undefined;
    const mayHave = this.#hasGap(size, this.#running) && !this.#mustGiveWay(claim, ({ isLean }) => isLean);
    return mayHave ? claim.leanOffer : undefined;
  }

  #fits({ holder, request, size }: Claim, running: readonly Admission[]): boolean {
    if (holder) return this.#hasGap(size, running);
    if (running.length === 0) return true;
    if (request.wantsWholePool || running.some((other) => other.request.wantsWholePool)) return false;
    const usual = minimumsOf(running.filter(({ isLean }) => !isLean));
    return usual + size <= this.#pool.capacity * USUAL_PART && this.#hasGap(size, running);
  }

  #hasGap(size: number, running: readonly Admission[]): boolean {
    const { start, capacity } = this.#pool;
    let from = start;
    for (const { region } of running) {
      if (region.address - from >= size) return true;
      from = region.address + region.size;
    }
    return start + capacity - from >= size;
  }

  /**
   * Passing an older claim is free while that has to wait anyway. It stops once only those who passed are in the
   * way, unless they have stalled: their callers may be waiting for this very query.
   */
  #mustGiveWay(claim: Claim, isOfItsKind: (admission: Admission) => boolean): boolean {
    if (claim.holder) return false;
    return this.#foremost.some((older) => {
      if (older === claim) return false;
      const hasPassed = (other: Admission): boolean =>
        other.number >= older.admittedBefore && !other.hasStalled && isOfItsKind(other);
      const rest = this.#running.filter((other) => !hasPassed(other));
      return rest.length < this.#running.length && this.#fits(older, rest);
    });
  }

  /** As a query is that runs inside another's loop, is fed by another, or is read side by side with others. */
  #mayBeAwaited({ since, request }: Claim): boolean {
    const beganInPause = this.#running.some((other) => other.isIdleSince(since));
    // What the caller's own code is waiting for cannot be known, but it shows with time.
    const longAgo = performance.now() - (request.isFedByQuery ? 0 : beganInPause ? PAUSE_MS : STALLED_MS);
    return this.#running.length > 0 && this.#running.every((other) => other.isIdleSince(longAgo));
  }
}
