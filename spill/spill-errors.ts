import { formatBytes, messageOf } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { remedyForLimit } from "../errors/system-limits.ts";

export function spillLimitError(folder: string, limit: number): SpillwayError {
  return new SpillwayError(
    "SPILL_LIMIT",
    `The spill files in ${folder} would pass spill.limit, which is ${formatBytes(limit)}. Raise that or ` +
      'memoryLimit, or set spill.compression to "zstd", which takes the least disk.',
  );
}

export function spillIoError(action: string, folder: string, cause: unknown): SpillwayError {
  const remedy =
    remedyForLimit(cause) ?? "Set spill.directory to a writable folder on a sound disk with free space";
  return new SpillwayError(
    "SPILL_IO",
    `Could not ${action} a spill file in ${folder} (${messageOf(cause)}). ${remedy}, or raise ` +
      "memoryLimit so that less is spilled.",
    { cause },
  );
}

export function spillCorruptError(folder: string, position: number, problem: string): SpillwayError {
  return new SpillwayError(
    "SPILL_CORRUPT",
    `A spill file in ${folder} is damaged at byte ${position}: ${problem}. Run the query again, and if ` +
      "this recurs, set spill.directory to a folder on another disk.",
  );
}
