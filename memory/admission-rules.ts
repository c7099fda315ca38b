// Which claims may have memory. Minimums fill at most three quarters of the pool. Later queries may pass a queued one
// while it has to wait anyway, and stop once only those that passed are in its way.
//
// Two kinds go beyond that part, in a reduced minimum with smaller batches: a query of little input, and any query
// while all the running ones wait on their callers, since it may be what they wait for.

import { type Claim, minimumOf, type Offer, type PoolState, type RunningQuery } from "./claim.ts";
import { total } from "./sizes.ts";

/** Minimums may fill this much of the pool together, which leaves room for oversize pages and values. */
const USUAL_PART = 3 / 4;
/** Brief queries may add this much to that. */
const BRIEF_PART = 1 / 8;
/** A brief query's input is known to be within this part of the pool. More would crawl in their small batches. */
const BRIEF_INPUT_PART = 1 / 32;
/** A reduced minimum aims at this part of what minimums have left, so dozens fit one after another. */
const REDUCED_PART = 1 / 32;
/** A query that has waited on its caller for this long may be waiting for one that began meanwhile. */
export const PAUSE_MS = 50;
/** A query that waits this long on its caller, with claims waiting too, counts as stalled from then on. */
export const STALLED_MS = 1000;

function minimumsOf(admissions: readonly RunningQuery[]): number {
  return total(admissions, ({ region }) => region.size);
}

/** Says which claims may have memory, as things stand. Growth does not count, since it can be asked back. */
export class AdmissionRules {
  readonly #pool: PoolState;
  /** In address order. */
  readonly #running: readonly RunningQuery[];
  /** Later claims may pass these, but not for ever: the oldest of a running query, and of a queued one. */
  readonly #foremost: readonly Claim[];

  /** @param claims oldest first */
  constructor(pool: PoolState, claims: readonly Claim[]) {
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
  reducedOffer(claim: Claim): Offer | undefined {
    const { holder, request } = claim;
    if (holder || !request.reducedMinimums) return undefined;
    const { capacity } = this.#pool;
    const isBrief =
      !request.wantsWholePool && (request.inputBytes ?? Infinity) <= capacity * BRIEF_INPUT_PART;
    const mayBeAwaited = this.#mayBeAwaited(claim);
    if (!isBrief && !mayBeAwaited) return undefined;

    const taken = minimumsOf(this.#running);
    if (claim.reducedOffer === undefined) {
      const reduced = request.reducedMinimums((capacity - taken) * REDUCED_PART);
      claim.reducedOffer = { size: minimumOf(reduced), reduced };
    }
    const { size } = claim.reducedOffer;
    const takenReduced = minimumsOf(this.#running.filter(({ isReduced }) => isReduced));
    const isInPart =
      takenReduced + size <= capacity * BRIEF_PART && taken + size <= capacity * (USUAL_PART + BRIEF_PART);
    if (!isInPart && !mayBeAwaited) return undefined;
    const mayHave =
      this.#hasGap(size, this.#running) && !this.#mustGiveWay(claim, ({ isReduced }) => isReduced);
    return mayHave ? claim.reducedOffer : undefined;
  }

  #fits({ holder, request, size }: Claim, running: readonly RunningQuery[]): boolean {
    if (holder) return this.#hasGap(size, running);
    if (running.length === 0) return true;
    if (request.wantsWholePool || running.some((other) => other.request.wantsWholePool)) return false;
    const usual = minimumsOf(running.filter(({ isReduced }) => !isReduced));
    return usual + size <= this.#pool.capacity * USUAL_PART && this.#hasGap(size, running);
  }

  #hasGap(size: number, running: readonly RunningQuery[]): boolean {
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
  #mustGiveWay(claim: Claim, isOfItsKind: (admission: RunningQuery) => boolean): boolean {
    if (claim.holder) return false;
    return this.#foremost.some((older) => {
      if (older === claim) return false;
      const hasPassed = (other: RunningQuery): boolean =>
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
