import { readSync } from "node:fs";

/** One call's count must fit in 31 bits. */
const MAX_READ_BYTES = 2 ** 30;

/**
 * Fills `to` from `position` on, however little each call gives. Gives the bytes read, which are fewer only where
 * the file ends.
 *
 * @param explain makes the error for a call that fails
 */
export function readInto(
  descriptor: number,
  position: number,
  to: Uint8Array,
  explain: (cause: unknown) => Error,
): number {
  let done = 0;
  try {
    while (done < to.length) {
      const count = readSync(
        descriptor,
        to,
        done,
        Math.min(to.length - done, MAX_READ_BYTES),
        position + done,
      );
      if (count === 0) break;
      done += count;
    }
  } catch (cause) {
    throw explain(cause);
  }
  return done;
}
