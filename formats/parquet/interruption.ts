import type { Outlook } from "../../memory/claim.ts";
import type { LeafFormat } from "./leaf-chunk.ts";

/** The size that one of a task's buffers must have for the job to go on. */
export interface Shortage {
  readonly buffer: number;
  readonly bytes: number;
  readonly outlook?: Outlook | undefined;
}

/** Why a job cannot go on until the scan has made a change. */
export interface Interruption {
  readonly shortage?: Shortage;
  /** One for which a spill file will do as well. */
  readonly largePage?: Shortage;
  /** A leaf with an INT96 timestamp that its unit cannot hold. */
  readonly int96Misfit?: LeafFormat;
}

/** Unwinds a job. Its cursors cannot be resumed afterwards. */
export class Interrupted extends Error {
  readonly interruption: Interruption;

  constructor(interruption: Interruption) {
    super("A Parquet job cannot go on as it was planned.");
    this.interruption = interruption;
  }
}
