import type { AdmissionRequest, Minimums } from "./admission.ts";
import type { Extent } from "./free-list.ts";
import type { Reservation } from "./reservation.ts";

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
  readonly holder?: Reservation;
  /** Begins the error message, and is followed by the size. */
  readonly need: string;
  readonly outlook?: Outlook | undefined;
}

/** What a claim may have now. */
export interface Offer {
  readonly size: number;
  /** Set if a query is to make do with these in place of its usual minimums. */
  readonly lean?: Minimums;
}

/** A wait for memory. */
export interface Claim extends Want {
  readonly since: number;
  /** How many queries the pool had admitted when the wait began. */
  readonly admittedBefore: number;
  /** Kept once it has been worked out. */
  leanOffer?: Offer;
  /** Holders have been asked to shrink for it. */
  wasClearedFor?: boolean;
  /** They have given all that they can, so any gap will do. */
  takesAnyGap?: boolean;
  grant(extent: Extent, offer: Offer): void;
  refuse(error: unknown): void;
}
