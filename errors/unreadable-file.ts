import { messageOf } from "./messages.ts";
import { SpillwayError } from "./spillway-error.ts";
import { remedyForInput } from "./system-limits.ts";

/** For an input that the system failed to open or read, whatever its format. */
export function unreadableFile(path: string, cause: unknown): SpillwayError {
  const remedy = remedyForInput(cause);
  return new SpillwayError("INVALID_INPUT", `Cannot read ${path}: ${messageOf(cause)}. ${remedy}.`, {
    cause,
  });
}
