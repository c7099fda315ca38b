import { SpillwayError } from "../../../errors/spillway-error.ts";
import { codeOf } from "../../../errors/system-limits.ts";
import { unreadableFile } from "../../../errors/unreadable-file.ts";
import { MalformedIpc } from "../../../formats/ipc/malformed.ts";

/** Makes what the IPC layer found malformed an `INVALID_INPUT`. Other errors, the caller's too, stay as they are. */
export function asInputError(label: string, thrown: unknown): unknown {
  if (!(thrown instanceof MalformedIpc)) return thrown;
  // The system failed to read it, which says nothing against the file.
  if (codeOf(thrown.cause)) return unreadableFile(label, thrown.cause);
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${label} as Arrow: ${thrown.message}. Check how it was made, and that it is whole.`,
  );
}
