import type { Claim } from "./claim.ts";
import type { Pool } from "./pool.ts";
import { isClaiming } from "./refusals.ts";
import type { Reservation } from "./reservation.ts";

/** How long claims wait for the shrink of a query that is itself waiting. */
const PATIENCE_MS = 2000;

interface AwaitedShrink {
  readonly holder: Reservation;
  readonly since: number;
  /** Ends the wait, so that the claims are looked at afresh. */
  interrupt(): void;
  /** Ends the wait, and goes on to the next holder. */
  passOver(): void;
}

/** Shrinks holders on behalf of one claim at a time. */
export class Clearing {
  isUnderWay = false;

  readonly #pool: Pool;
  readonly #claims: ReadonlySet<Claim>;
  #awaited: AwaitedShrink | undefined;

  constructor(pool: Pool, claims: ReadonlySet<Claim>) {
    this.#pool = pool;
    this.#claims = claims;
  }

  /** Goes from the largest holder down, until that is enough or none has more to give. */
  async until(isEnough: () => boolean): Promise<void> {
    this.isUnderWay = true;
    const shrunkTo = new Map<Reservation, number>();
    const askedAt = new Map<Reservation, number>();
    while (!isEnough()) {
      // A holder with a claim of its own cannot shrink before that is settled.
      const [holder] = this.#pool.reservations
        .filter((other) => other.onShrink && other.growthBytes > (shrunkTo.get(other) ?? 0))
        .filter((other) => ![...this.#claims].some((claim) => claim.holder === other))
        .sort((a, b) => b.growthBytes - a.growthBytes);
      if (holder === undefined) {
        for (const other of this.#pool.reservations) other.onCompact?.();
        isEnough();
        break;
      }
      // Queries that keep coming and going interrupt the wait, and must not renew its patience.
      const since = askedAt.get(holder) ?? performance.now();
      askedAt.set(holder, since);
      await new Promise<void>((resolve) => {
        const passOver = (): void => {
          shrunkTo.set(holder, holder.growthBytes);
          resolve();
        };
        this.#awaited = { holder, since, interrupt: resolve, passOver };
        void holder.shrink().then(passOver);
      });
      this.#awaited = undefined;
    }
    this.isUnderWay = false;
  }

  interrupt(): void {
    this.#awaited?.interrupt();
  }

  /** A writer cannot shrink while its stream is stalled, and that stream's reader may be among the claims. */
  review(): void {
    if (this.#awaited === undefined) return;
    const { holder, since, passOver, interrupt } = this.#awaited;
    const { admission } = holder;
    const longAgo = performance.now() - PATIENCE_MS;
    const isWaiting = admission.isIdleSince(longAgo) || isClaiming(admission, this.#claims);
    if (since <= longAgo && isWaiting) passOver();
    else interrupt();
  }
}
