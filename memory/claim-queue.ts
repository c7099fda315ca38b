import { AdmissionRules, PAUSE_MS, STALLED_MS } from "./admission-rules.ts";
import type { Claim, Offer, Want } from "./claim.ts";
import { Clearing } from "./clearing.ts";
import type { Extent } from "./free-list.ts";
import { onAbort } from "./on-abort.ts";
import type { Pool } from "./pool.ts";
import { refuseHopeless, refuseStalled } from "./refusals.ts";
import { total } from "./sizes.ts";

/** A holder that had nothing to give may have by now, but asking it often would only have it spill in crumbs. */
const ASK_AGAIN_MS = 2000;

/** Names the method of `AdmissionRules` that decides. */
type OfferKind = "usualOffer" | "leanOffer";

/** The only waits for memory: a query's admission, and a block that an operator cannot do without. */
export class ClaimQueue {
  readonly #pool: Pool;
  /** Oldest first. */
  readonly #claims = new Set<Claim>();
  readonly #clearing: Clearing;
  #serving = false;
  #changed = false;
  #servedAt = 0;
  #reviewTimer: NodeJS.Timeout | undefined;

  constructor(pool: Pool) {
    this.#pool = pool;
    this.#clearing = new Clearing(pool, this.#claims);
  }

  get queuedQueries(): number {
    return total(this.#claims, (claim) => (claim.holder ? 0 : 1));
  }

  /** Holders are being shrunk on a claim's behalf. */
  get isClearing(): boolean {
    return this.#clearing.isUnderWay;
  }

  /** `own` runs in the same tick as the grant, so the memory always has an owner that will release it. */
  wait<Owned>(want: Want, own: (extent: Extent, offer: Offer) => Owned): Promise<Owned> {
    const { signal } = want.request.control;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const stopListening = onAbort(signal, () => {
        claim.refuse(signal.reason);
        // Others may have been giving way to it.
        this.retry();
      });
      const leave = (): void => {
        stopListening();
        this.#claims.delete(claim);
        this.#keepReviewing();
      };
      const claim: Claim = {
        ...want,
        since: performance.now(),
        admittedBefore: this.#pool.admittedEver,
        grant: (extent, offer) => {
          leave();
          resolve(own(extent, offer));
        },
        refuse: (error) => {
          leave();
          reject(error);
        },
      };
      this.#claims.add(claim);
      this.#keepReviewing();
      this.retry();
    });
  }

  retry(): void {
    if (this.#claims.size === 0 && !this.#serving) return;
    this.#changed = true;
    this.#clearing.interrupt();
    if (!this.#serving) void this.#serve();
  }

  /** Running queries go first, then the queued ones as they came, and then the briefest of those that are left. */
  async #serve(): Promise<void> {
    this.#serving = true;
    while (this.#changed) {
      this.#changed = false;
      this.#servedAt = performance.now();
      for (const claim of this.#ofRunning()) {
        await this.#clearWayFor(claim, "usualOffer");
        claim.takesAnyGap = true;
      }
      this.#grantWhatIsFree(this.#ofRunning(), "usualOffer");
      if (!this.#changed) refuseHopeless(this.#pool, this.#claims);
      for (const claim of this.#unmet(this.#queued(), "usualOffer"))
        await this.#clearWayFor(claim, "usualOffer");
      for (const claim of this.#unmet(this.#briefestFirst(), "leanOffer"))
        await this.#clearWayFor(claim, "leanOffer");
    }
    this.#serving = false;
  }

  #ofRunning(): Claim[] {
    return [...this.#claims].filter(({ holder }) => holder);
  }

  #queued(): Claim[] {
    return [...this.#claims].filter(({ holder }) => !holder);
  }

  #briefestFirst(): Claim[] {
    const inputOf = ({ request }: Claim): number =>
      Math.min(request.inputBytes ?? Infinity, Number.MAX_VALUE);
    return this.#queued().sort((a, b) => inputOf(a) - inputOf(b));
  }

  #rules(): AdmissionRules {
    return new AdmissionRules(this.#pool, [...this.#claims]);
  }

  /** Grants what the rules allow and is free. Yields each claim that they allow, but that growth is in the way of. */
  *#unmet(claims: readonly Claim[], kind: OfferKind): Generator<Claim> {
    let rules = this.#rules();
    for (const claim of claims) {
      const offer = this.#claims.has(claim) ? rules[kind](claim) : undefined;
      if (offer === undefined) continue;
      const isGiant = claim.holder !== undefined && offer.size > this.#pool.giantBytes;
      const isEarly = isGiant && !claim.takesAnyGap && this.#pool.isGiantsPlaceTaken(offer.size);
      const extent = isEarly ? undefined : this.#pool.take(offer.size, isGiant);
      if (extent) claim.grant(extent, offer);
      else yield claim;
      rules = this.#rules();
    }
  }

  /** Says whether that left none for which holders should shrink. */
  #grantWhatIsFree(claims: readonly Claim[], kind: OfferKind): boolean {
    return [...this.#unmet(claims, kind)].length === 0;
  }

  #clearWayFor(claim: Claim, kind: OfferKind): Promise<void> {
    return this.#clearing.until(() => {
      if (this.#grantWhatIsFree([claim], kind)) return true;
      claim.wasClearedFor = true;
      // A shrink can take long, and may itself be waiting for one of these.
      this.#grantWhatIsFree(this.#ofRunning(), "usualOffer");
      this.#grantWhatIsFree(
        this.#briefestFirst().filter((other) => other !== claim),
        "leanOffer",
      );
      return false;
    });
  }

  #keepReviewing(): void {
    if (this.#claims.size > 0) {
      this.#reviewTimer ??= setInterval(() => this.#review(), PAUSE_MS);
    } else {
      clearInterval(this.#reviewTimer);
      this.#reviewTimer = undefined;
    }
  }

  /** Blocks are released, and callers pause, too often to try the claims each time. */
  #review(): void {
    const now = performance.now();
    for (const admission of this.#pool.admissions)
      admission.hasStalled ||= admission.isIdleSince(now - STALLED_MS);
    this.#clearing.review();
    if (this.#serving) return;
    const unmet = [
      ...this.#unmet([...this.#ofRunning(), ...this.#queued()], "usualOffer"),
      ...this.#unmet(this.#briefestFirst(), "leanOffer"),
    ];
    refuseStalled(this.#pool, this.#claims);
    const isDue = now - this.#servedAt >= ASK_AGAIN_MS;
    if (unmet.some(({ wasClearedFor }) => isDue || !wasClearedFor)) this.retry();
  }
}
