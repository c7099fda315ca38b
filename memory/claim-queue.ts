// Serves claims: grants what is free, shrinks the largest holders for the rest, and refuses what waiting cannot help.
// When every running query waits for a block, one is refused, by preference one that can start again. That one then
// waits for an empty pool.

import { formatBytes } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { AdmissionRules, PAUSE_MS, STALLED_MS } from "./admission-rules.ts";
import {
  type AdmissionRequest,
  type Claim,
  type Holder,
  minimumOf,
  type Offer,
  type PoolState,
  type RunningQuery,
  type Want,
} from "./claim.ts";
import type { Extent } from "./free-list.ts";
import { onAbort } from "./on-abort.ts";
import { RESERVED_FOR_RUNTIME } from "./shared-memory.ts";
import { MiB, total } from "./sizes.ts";

/** Blocks leave gaps between them. */
const GAPS = 1 + 1 / 8;

/** Advises the least limit that has room for `growthBytes` beside the query's minimum, which grows with the limit. */
export function limitTooSmall(
  problem: string,
  request: AdmissionRequest,
  growthBytes: number,
  caveat = "",
): SpillwayError {
  const mebibytesFor = (minimum: number): number =>
    Math.ceil((minimum + growthBytes * GAPS + RESERVED_FOR_RUNTIME) / MiB);
  let enough = 0;
  for (let needed = mebibytesFor(minimumOf(request.minimums)); needed > enough; ) {
    enough = needed;
    needed = mebibytesFor(minimumOf(request.minimumsUnder?.(enough * MiB) ?? request.minimums));
  }
  return new SpillwayError("MEMORY_LIMIT", `${problem}. Raise memoryLimit to ${enough}MiB.${caveat}`);
}

function heldByOthers(problem: string, holders: readonly RunningQuery[]): SpillwayError {
  const names = holders.map(({ request, heldBytes }) => `${request.label} (${formatBytes(heldBytes)})`);
  return new SpillwayError(
    "MEMORY_LIMIT",
    `${problem}, but the memory is held by queries that are themselves waiting: ${names.join("; ")}. ` +
      "Finish or close their iterators, or raise memoryLimit.",
  );
}

/** How long a claim waits behind queries that all wait on their callers. */
const LONGEST_WAIT_MS = 10_000;

function problemOf({ need, size }: Want): string {
  return `${need} ${formatBytes(size)}`;
}

/** The growth with which the query would get past this claim, and see its value through. */
function growthFor({ size, request, outlook = {} }: Want, { heldBytes, region, pool }: RunningQuery): number {
  const { valueBytes = size, moreBytes = 0 } = outlook;
  // If the block would have fitted but for the gaps, all that there is was too little.
  const asFarAsThis = Math.max(heldBytes + size, pool.capacity) - region.size;
  return Math.max(asFarAsThis + moreBytes, valueBytes * (request.copiesOfAValue ?? 1));
}

/** For a block that the pool could not give even if the query had it to itself. */
export function tooLarge(want: Want, admission: RunningQuery): SpillwayError {
  const caveat = " A larger row or page further on may need more.";
  return limitTooSmall(problemOf(want), want.request, growthFor(want, admission), caveat);
}

function othersThan(claim: Claim, pool: PoolState): RunningQuery[] {
  return [...pool.admissions].filter(({ request }) => request !== claim.request);
}

function isClaiming({ request }: RunningQuery, claims: ReadonlySet<Claim>): boolean {
  for (const claim of claims) if (claim.request === request) return true;
  return false;
}

/** The newest gives way first, but one whose query can start again goes before any that would fail. */
function inOrderOfGivingWay(claims: ReadonlySet<Claim>): Claim[] {
  const wouldFail = ({ request }: Claim): number => Number(!request.canStartAgain?.());
  const ofRunning = [...claims].filter(({ holder }) => holder);
  return ofRunning.reverse().sort((a, b) => wouldFail(a) - wouldFail(b));
}

/** A running query waits only while the end of another could help. */
function refuseHopeless(pool: PoolState, claims: ReadonlySet<Claim>): void {
  for (const claim of inOrderOfGivingWay(claims)) {
    if (!claim.holder) continue;
    const { admission } = claim.holder;
    const others = othersThan(claim, pool);
    const couldFit = admission.heldBytes + claim.size <= pool.capacity;
    if (others.length === 0 || !couldFit) {
      // Queries that have since ended may have left it in the middle of the pool.
      admission.wasCrowdedOut ||= couldFit && admission.hadCompany;
      claim.refuse(tooLarge(claim, admission));
    } else if (others.every((other) => isClaiming(other, claims))) {
      admission.wasCrowdedOut = true;
      claim.refuse(heldByOthers(problemOf(claim), others));
    }
  }
}

function refuseStalled(pool: PoolState, claims: ReadonlySet<Claim>): void {
  const longAgo = performance.now() - LONGEST_WAIT_MS;
  const isStuck = (other: RunningQuery): boolean => other.isIdleSince(longAgo) || isClaiming(other, claims);
  for (const claim of claims) {
    if (claim.since > longAgo) return;
    const others = othersThan(claim, pool);
    if (others.every(isStuck)) claim.refuse(heldByOthers(problemOf(claim), others));
  }
}

/** How long claims wait for the shrink of a query that is itself waiting. */
const PATIENCE_MS = 2000;

interface AwaitedShrink {
  readonly holder: Holder;
  readonly since: number;
  /** Ends the wait, so that the claims are looked at afresh. */
  interrupt(): void;
  /** Ends the wait, and goes on to the next holder. */
  passOver(): void;
}

/** Shrinks holders on behalf of one claim at a time. */
class Reclaimer {
  isUnderWay = false;

  readonly #pool: PoolState;
  readonly #claims: ReadonlySet<Claim>;
  #awaited: AwaitedShrink | undefined;

  constructor(pool: PoolState, claims: ReadonlySet<Claim>) {
    this.#pool = pool;
    this.#claims = claims;
  }

  /** Goes from the largest holder down, until that is enough or none has more to give. */
  async until(isEnough: () => boolean): Promise<void> {
    this.isUnderWay = true;
    const shrunkTo = new Map<Holder, number>();
    const askedAt = new Map<Holder, number>();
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

/** A holder that had nothing to give may have by now, but asking it often would only have it spill in crumbs. */
const ASK_AGAIN_MS = 2000;

/** Names the method of `AdmissionRules` that decides. */
type OfferKind = "usualOffer" | "reducedOffer";

/** The only waits for memory: a query's admission, and a block that an operator cannot do without. */
export class ClaimQueue {
  readonly #pool: PoolState;
  /** Oldest first. */
  readonly #claims = new Set<Claim>();
  readonly #reclaimer: Reclaimer;
  #serving = false;
  #changed = false;
  #servedAt = 0;
  #reviewTimer: NodeJS.Timeout | undefined;

  constructor(pool: PoolState) {
    this.#pool = pool;
    this.#reclaimer = new Reclaimer(pool, this.#claims);
  }

  get queuedQueries(): number {
    return total(this.#claims, (claim) => (claim.holder ? 0 : 1));
  }

  /** Holders are being shrunk on a claim's behalf. */
  get isReclaiming(): boolean {
    return this.#reclaimer.isUnderWay;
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
    this.#reclaimer.interrupt();
    if (!this.#serving) void this.#serve();
  }

  /** Running queries go first, then the queued ones as they came, and then the briefest of those that are left. */
  async #serve(): Promise<void> {
    this.#serving = true;
    while (this.#changed) {
      this.#changed = false;
      this.#servedAt = performance.now();
      for (const claim of this.#ofRunning()) {
        await this.#reclaimFor(claim, "usualOffer");
        claim.takesAnyGap = true;
      }
      this.#grantWhatIsFree(this.#ofRunning(), "usualOffer");
      if (!this.#changed) refuseHopeless(this.#pool, this.#claims);
      for (const claim of this.#unmet(this.#queued(), "usualOffer"))
        await this.#reclaimFor(claim, "usualOffer");
      for (const claim of this.#unmet(this.#briefestFirst(), "reducedOffer"))
        await this.#reclaimFor(claim, "reducedOffer");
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
      const isHuge = claim.holder !== undefined && offer.size > this.#pool.hugeBytes;
      const isEarly = isHuge && !claim.takesAnyGap && this.#pool.isHugePlaceTaken(offer.size);
      const extent = isEarly ? undefined : this.#pool.take(offer.size, isHuge);
      if (extent) claim.grant(extent, offer);
      else yield claim;
      rules = this.#rules();
    }
  }

  /** Says whether that left none for which holders should shrink. */
  #grantWhatIsFree(claims: readonly Claim[], kind: OfferKind): boolean {
    return [...this.#unmet(claims, kind)].length === 0;
  }

  #reclaimFor(claim: Claim, kind: OfferKind): Promise<void> {
    return this.#reclaimer.until(() => {
      if (this.#grantWhatIsFree([claim], kind)) return true;
      claim.wasReclaimedFor = true;
      // A shrink can take long, and may itself be waiting for one of these.
      this.#grantWhatIsFree(this.#ofRunning(), "usualOffer");
      this.#grantWhatIsFree(
        this.#briefestFirst().filter((other) => other !== claim),
        "reducedOffer",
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
    this.#reclaimer.review();
    if (this.#serving) return;
    const unmet = [
      ...this.#unmet([...this.#ofRunning(), ...this.#queued()], "usualOffer"),
      ...this.#unmet(this.#briefestFirst(), "reducedOffer"),
    ];
    refuseStalled(this.#pool, this.#claims);
    const isDue = now - this.#servedAt >= ASK_AGAIN_MS;
    if (unmet.some(({ wasReclaimedFor }) => isDue || !wasReclaimedFor)) this.retry();
  }
}
