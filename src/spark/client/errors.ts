// From a failed call to a `SpillwayError`, with the code that `Engine` would give.

import type { ErrorCode } from "../../../errors/spillway-error.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { SparkAddress } from "./address.ts";

const RAISED = /^\[USER_RAISED_EXCEPTION\] spillway ([A-Z_]+): (.*?)(?: SQLSTATE: \w+\s*)?$/s;
const CUT = ["UNAVAILABLE", "CANCELLED", "INTERNAL", "DEADLINE_EXCEEDED", "SILENT"];
const LONGEST_MESSAGE = 400;

/** By Spark's error class and then the exception's Java classes: the code that `Engine` has for such a fault. The first match counts. */
const CODES: readonly (readonly [RegExp, ErrorCode])[] = [
  [/OutOfMemoryError/, "MEMORY_LIMIT"],
  [/^(PATH_ALREADY_EXISTS|TASK_WRITE_FAILED|UNABLE_TO_CLEAR|CANNOT_CLEAR)/, "OUTPUT_IO"],
  [
    /^(PATH_NOT_FOUND|FAILED_READ_FILE|UNABLE_TO_INFER_SCHEMA|CANNOT_MERGE_|CONFLICTING_|MALFORMED_)/,
    "INVALID_INPUT",
  ],
  [/^(CANNOT_READ_FILE|PARQUET_|INCONSISTENT_BEHAVIOR_CROSS_VERSION)/, "INVALID_INPUT"],
  [/^\S*(OVERFLOW|NUMERIC_VALUE_OUT_OF_RANGE|_BY_ZERO)|ArithmeticException/, "OVERFLOW"],
  [/^SCALAR_SUBQUERY_TOO_MANY_ROWS|AnalysisException|StackOverflowError/, "INVALID_QUERY"],
  // Class 22 of SQLSTATE is for faults of the data.
  [/ SQLSTATE 22|DateTimeException|NumberFormatException|PatternSyntaxException/, "INVALID_INPUT"],
];

export interface ErrorInfo {
  readonly reason?: string;
  readonly metadata: { readonly [Key in "errorClass" | "sqlState" | "classes" | "errorId"]?: string };
}

export interface ErrorDetails {
  readonly errors: readonly {
    readonly classes: readonly string[];
    readonly message?: string;
    readonly throwable?: ErrorInfo["metadata"];
  }[];
}

/** How a call failed. */
export class RpcError {
  /** The name of gRPC's status, or SILENT. */
  readonly status: string;
  readonly message: string;
  /** Set if Spark itself sent the fault. */
  readonly info: ErrorInfo | undefined;
  readonly errorClass: string;

  constructor(status: string, message: string, info?: ErrorInfo) {
    this.status = status;
    this.message = message;
    this.info = info;
    // Spark leaves the class out of the details when its parameters are long.
    this.errorClass = info?.metadata.errorClass ?? /^\[([A-Z_.\d]+)\]/.exec(message)?.[1] ?? "";
  }

  /** The connection failed, and the server may be going on. */
  get isCut(): boolean {
    return this.errorClass
      ? this.errorClass === "INVALID_CURSOR.DISCONNECTED"
      : !this.info && CUT.includes(this.status);
  }

  /** The server has ended our session, or was restarted. */
  get isSessionLost(): boolean {
    return this.errorClass.startsWith("INVALID_HANDLE.SESSION_");
  }
}

/** What a spelling has Spark raise, so that the error comes back with its code. */
export function raisedMessage(code: ErrorCode, message: string): string {
  return `spillway ${code}: ${message}`;
}

/** Without the stack, the SQL that we wrote, and advice on settings that the caller cannot change. */
function gistOf(message: string): string {
  const [line] = message
    .trim()
    .replace(/^Job aborted due to stage failure: (Task .*?executor \w+\): )?/, "")
    .split(/\n| SQLSTATE: | If necessary set | Use `?'?try_| Resolution note:/);
  return line.length > LONGEST_MESSAGE ? `${line.slice(0, LONGEST_MESSAGE)}…` : line.replace(/[.;:\s]+$/, "");
}

/** @param writes whether a file system's own error is more likely the target's than an input's */
function codeOf({ errorClass, info, message }: RpcError, writes: boolean): ErrorCode | undefined {
  if (/^(Job aborted due to stage failure: )?Total size of serialized results/.test(message))
    return "MEMORY_LIMIT";
  const kinds = `${errorClass} ${info?.reason} ${info?.metadata.classes} SQLSTATE ${info?.metadata.sqlState}`;
  const ofFiles = writes ? "OUTPUT_IO" : "INVALID_INPUT";
  return (
    CODES.find(([pattern]) => pattern.test(kinds))?.[1] ?? (/IOException/.test(kinds) ? ofFiles : undefined)
  );
}

function problemOf(fault: RpcError, gist: string): string {
  if (fault.isCut) return `cannot be reached (${gist}). Check the address, and that the server runs`;
  if (fault.isSessionLost) return "has ended the session, or was restarted";
  if (/UNAUTHENTICATED|PERMISSION_DENIED/.test(fault.status))
    return `refused access (${gist}). Check the token`;
  return fault.status === "UNIMPLEMENTED" ? `does not speak Spark Connect (${gist})` : `failed: ${gist}`;
}

/** @param chain a fault, and then each one's cause */
export function errorOf(
  chain: readonly RpcError[],
  { endpoint, token }: SparkAddress,
  writes: boolean,
): SpillwayError {
  const [, code, raised] = chain.map(({ message }) => RAISED.exec(message)).find(Boolean) ?? [];
  if (code) return new SpillwayError(code as ErrorCode, raised);
  const telling = chain.find((fault) => codeOf(fault, writes));
  const gists = [telling ?? chain[0], chain[chain.length - 1]].map(
    ({ message, info, status }) =>
      gistOf(token ? message.replaceAll(token, "***") : message) || (info?.reason ?? status),
  );
  const gist = gists[0].includes(gists[1]) ? gists[0] : `${gists[0]} (${gists[1]})`;
  return new SpillwayError(
    (telling && codeOf(telling, writes)) ?? "REMOTE_IO",
    `Spark at ${endpoint} ${problemOf(chain[0], gist)}.`,
  );
}

/** The chain that FetchErrorDetails tells of, which lists each exception before its cause. */
export function chainOf(fault: RpcError, { errors }: ErrorDetails): RpcError[] {
  const causes = errors.slice(1).map(({ classes, message = "", throwable }) => {
    const metadata = { ...throwable, classes: classes.join() };
    return new RpcError(fault.status, message, { reason: classes[0], metadata });
  });
  return [fault, ...causes];
}
