// node:zlib, and the means to free at once the output that it allocates outside the pool.

import { freeBuffer } from "../../memory/shared-memory.ts";
import { KiB } from "../../memory/sizes.ts";

let loaded: typeof import("node:zlib") | undefined;

/** Few queries need it, and loading it adds a millisecond to the start of every thread. */
export function zlib(): typeof import("node:zlib") {
  loaded ??= process.getBuiltinModule("node:zlib");
  return loaded;
}

/** Keeps the output in one piece, and that piece out of the pool that small `Buffer`s share. */
export const SPARE_OUTPUT_BYTES = 64 * KiB;

/** Copies what node:zlib allocated, and frees it. Gives its length, or undefined if it does not fit. */
export function moveOutput(output: Uint8Array, to: Uint8Array): number | undefined {
  const { length } = output;
  if (length <= to.length) to.set(output);
  if (length > 0) freeBuffer(output);
  return length <= to.length ? length : undefined;
}

/** Runs one of node:zlib's decoders for no more than `to` holds. Undefined for that, or for damaged input. */
export function decodeInto(
  to: Uint8Array,
  decode: (limits: { maxOutputLength: number; chunkSize: number }) => Uint8Array,
): number | undefined {
  const maxOutputLength = Math.max(to.length, 1);
  try {
    return moveOutput(decode({ maxOutputLength, chunkSize: maxOutputLength + SPARE_OUTPUT_BYTES }), to);
  } catch {
    return undefined;
  }
}
