import { messageOf } from "../../../errors/messages.ts";
import type { ErrorCode } from "../../../errors/spillway-error.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";

const RAISED = /spillway (\w+): (.*?)(?: SQLSTATE: \w+|$)/s;

/** What a spelling has Spark raise, so that the error comes back with its code. */
export function raisedMessage(code: ErrorCode, message: string): string {
  return `spillway ${code}: ${message}`;
}

export function errorOf(thrown: unknown): SpillwayError {
  const message = messageOf(thrown);
  const [, code, own] = RAISED.exec(message) ?? [];
  if (code) return new SpillwayError(code as ErrorCode, own);
  if (/OVERFLOW|OUT_OF_RANGE|DIVIDE_BY_ZERO|REMAINDER_BY_ZERO/.test(message))
    return new SpillwayError("OVERFLOW", message);
  return new SpillwayError("REMOTE_IO", message);
}
