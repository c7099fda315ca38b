import { formatBytes } from "../errors/messages.ts";
import type { SpillwayError } from "../errors/spillway-error.ts";
import type { Admission } from "./admission.ts";
import type { Claim, Want } from "./claim.ts";
import { heldByOthers, limitTooSmall } from "./limit-errors.ts";
import type { Pool } from "./pool.ts";

/** How long a claim waits behind queries that all wait on their callers. */
const LONGEST_WAIT_MS = 10_000;

function problemOf({ need, size }: Want): string {
  return `${need} ${formatBytes(size)}`;
}

/** The growth with which the query would get past this claim, and see its value through. */
function growthFor({ size, request, outlook = {} }: Want, { heldBytes, region, pool }: Admission): number {
  const { valueBytes = size, moreBytes = 0 } = outlook;
  // If the block would have fitted but for the gaps, all that there is was too little.
  const asFarAsThis = Math.max(heldBytes + size, pool.capacity) - region.size;
  return Math.max(asFarAsThis + moreBytes, valueBytes * (request.copiesOfAValue ?? 1));
}

/** For a block that the pool could not give even if the query had it to itself. */
export function tooLarge(want: Want, admission: Admission): SpillwayError {
  const caveat = " A larger row or page further on may need more.";
  return limitTooSmall(problemOf(want), want.request, growthFor(want, admission), caveat);
}

function othersThan(claim: Claim, pool: Pool): Admission[] {
  return [...pool.admissions].filter(({ request }) => request !== claim.request);
}

export function isClaiming({ request }: Admission, claims: ReadonlySet<Claim>): boolean {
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
export function refuseHopeless(pool: Pool, claims: ReadonlySet<Claim>): void {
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

export function refuseStalled(pool: Pool, claims: ReadonlySet<Claim>): void {
  const longAgo = performance.now() - LONGEST_WAIT_MS;
  const isStuck = (other: Admission): boolean => other.isIdleSince(longAgo) || isClaiming(other, claims);
  for (const claim of claims) {
    if (claim.since > longAgo) return;
    const others = othersThan(claim, pool);
    if (others.every(isStuck)) claim.refuse(heldByOthers(problemOf(claim), others));
  }
}
