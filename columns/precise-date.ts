// Timestamps as JavaScript's `Date`s, without losing digits below the millisecond.

import type { DataType, TimeUnit } from "./types.ts";
import { floorDivide } from "./value-text.ts";

export const NANOS_PER_MS = 1_000_000n;

/** A timestamp with digits below the millisecond, which a plain Date would drop. */
export class PreciseDate extends Date {
  readonly #nanos: number;

  /** @param nanos those after the millisecond */
  constructor(milliseconds: number, nanos: number) {
    super(milliseconds);
    this.#nanos = nanos;
  }

  static nanosOf(date: Date): number {
    return #nanos in date ? date.#nanos : 0;
  }

  override toJSON(): string {
    const digits = String(this.#nanos).padStart(6, "0").replace(/000$/, "");
    return super.toJSON()?.replace("Z", `${digits}Z`) ?? null;
  }
}

/** A Date is an instant, and not a reading of some clock. */
export function instantType(unit: TimeUnit): DataType {
  return { kind: "timestamp", unit, timezone: "UTC" };
}

/** The coarsest that holds it. */
export function unitOfDate(date: Date): TimeUnit {
  const nanos = PreciseDate.nanosOf(date);
  return nanos === 0 ? "ms" : nanos % 1000 === 0 ? "us" : "ns";
}

/** Since 1970. */
export function nanosOfDate(date: Date): bigint {
  return BigInt(date.getTime()) * NANOS_PER_MS + BigInt(PreciseDate.nanosOf(date));
}

/** A plain Date where that loses nothing. Invalid beyond a Date's range. */
export function dateOfNanos(nanos: bigint): Date {
  const milliseconds = floorDivide(nanos, NANOS_PER_MS);
  const rest = Number(nanos - milliseconds * NANOS_PER_MS);
  return rest === 0 ? new Date(Number(milliseconds)) : new PreciseDate(Number(milliseconds), rest);
}

export function copyOfDate(date: Date): Date {
  const nanos = PreciseDate.nanosOf(date);
  return nanos === 0 ? new Date(date.getTime()) : new PreciseDate(date.getTime(), nanos);
}
