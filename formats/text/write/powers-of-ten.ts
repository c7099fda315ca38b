import { GREATEST_POWER, LEAST_POWER, POWER_SIZE } from "../../../kernels/layout/text-write.ts";
import type { Machine } from "../../../runtime/machine.ts";

export const POWERS_BYTES = (GREATEST_POWER - LEAST_POWER + 1) * POWER_SIZE;

let table: Uint8Array | undefined;

function leadingBits(exponent: number): bigint {
  const shift = 8 * POWER_SIZE - 1 - Math.floor(exponent * Math.log2(10));
  const scaled = (tens: number, twos: number): bigint =>
    (10n ** BigInt(Math.max(tens, 0))) << BigInt(Math.max(twos, 0));
  const denominator = scaled(-exponent, -shift);
  return (scaled(exponent, shift) + denominator - 1n) / denominator;
}

function computeTable(): Uint8Array {
  const words = new BigUint64Array(POWERS_BYTES / 8);
  for (let exponent = LEAST_POWER; exponent <= GREATEST_POWER; exponent++) {
    const bits = leadingBits(exponent);
    words.set([bits, bits >> 64n], 2 * (exponent - LEAST_POWER));
  }
  return new Uint8Array(words.buffer);
}

/** Formatting floats needs them. They are computed, so that no other query has to load them. */
export function powersOfTen(): Uint8Array {
  table ??= computeTable();
  return table;
}

export function storePowersOfTen(machine: Machine, address: number): void {
  machine.bytes(address, POWERS_BYTES).set(powersOfTen());
}
