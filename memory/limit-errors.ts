import { formatBytes } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Admission, AdmissionRequest } from "./admission.ts";
import { minimumOf } from "./admission.ts";
import { RESERVED_FOR_RUNTIME } from "./shared-memory.ts";
import { MiB } from "./sizes.ts";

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

export function heldByOthers(problem: string, holders: readonly Admission[]): SpillwayError {
  const names = holders.map(({ request, heldBytes }) => `${request.label} (${formatBytes(heldBytes)})`);
  return new SpillwayError(
    "MEMORY_LIMIT",
    `${problem}, but the memory is held by queries that are themselves waiting: ${names.join("; ")}. ` +
      "Finish or close their iterators, or raise memoryLimit.",
  );
}
