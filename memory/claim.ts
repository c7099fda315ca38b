// A claim is a wait for memory: a query's for its admission, or an operator's for a block that it cannot do without.
// admission-rules.ts says which may have memory, and claim-queue.ts finds it for them.

import type { Extent } from "./free-list.ts";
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
  /** It was crowded out before, so it waits for an empty pool and lets only queries with reduced minimums in. */
  readonly wantsWholePool?: boolean;
  /** Smaller minimums for a crowded pool, as near to `bytes` in all as they can be. Called at most once. */
  reducedMinimums?(bytes: number): Minimums;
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

/** What a block is a sign of, for the advice of an error that refuses it. */
export interface Outlook {
  /** The long value that it is for; 0 if it is for many short ones. By default, the block's size. */
  readonly valueBytes?: number;
  /** What the operator will need next, while it holds the block. */
  readonly moreBytes?: number;
}

export interface Want {
  readonly size: number;
  readonly request: AdmissionRequest;
  /** Unset for a query that waits to be admitted. */
  readonly holder?: Holder;
  /** Begins the error message, and is followed by the size. */
  readonly need: string;
  readonly outlook?: Outlook | undefined;
}

/** What a claim may have now. */
export interface Offer {
  readonly size: number;
  /** Set if a query is to make do with these in place of its usual minimums. */
  readonly reduced?: Minimums;
}

/** A wait for memory. */
export interface Claim extends Want {
  readonly since: number;
  /** How many queries the pool had admitted when the wait began. */
  readonly admittedBefore: number;
  /** Kept once it has been worked out. */
  reducedOffer?: Offer;
  /** Holders have been asked to shrink for it. */
  wasReclaimedFor?: boolean;
  /** They have given all that they can, so any gap will do. */
  takesAnyGap?: boolean;
  grant(extent: Extent, offer: Offer): void;
  refuse(error: unknown): void;
}

// What deciding on claims needs of the pool's classes, whose members are described in pool.ts.

/** An `Admission`. */
export interface RunningQuery {
  readonly request: AdmissionRequest;
  readonly pool: { readonly capacity: number };
  readonly region: Extent;
  readonly number: number;
  readonly isReduced: boolean;
  readonly heldBytes: number;
  readonly hadCompany: boolean;
  hasStalled: boolean;
  wasCrowdedOut: boolean;
  isIdleSince(time: number): boolean;
}

/** A `Reservation`. */
export interface Holder {
  readonly admission: RunningQuery;
  readonly growthBytes: number;
  readonly onShrink: (() => Promise<void>) | undefined;
  readonly onCompact: (() => void) | undefined;
  shrink(): Promise<void>;
}

/** The `Pool`. */
export interface PoolState {
  readonly start: number;
  readonly capacity: number;
  readonly hugeBytes: number;
  readonly admissions: ReadonlySet<RunningQuery>;
  readonly admittedEver: number;
  readonly reservations: readonly Holder[];
  isHugePlaceTaken(size: number): boolean;
  take(size: number, isFromEnd: boolean): Extent | undefined;
}
