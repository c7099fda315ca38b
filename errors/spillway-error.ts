export type ErrorCode =
  | "INVALID_QUERY"
  | "INVALID_INPUT"
  | "OVERFLOW"
  | "MEMORY_LIMIT"
  | "SPILL_LIMIT"
  | "SPILL_IO"
  | "SPILL_CORRUPT"
  | "OUTPUT_IO"
  | "REMOTE_IO"
  | "CLOSED"
  | "INTERNAL";

/**
 * Every failure of the engine. The `code` is stable; the message may change between releases.
 *
 * @example
 * if (error instanceof SpillwayError && error.code === "MEMORY_LIMIT") console.error(error.message);
 */
export class SpillwayError extends Error {
  override readonly name = "SpillwayError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
