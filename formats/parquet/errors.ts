import { SpillwayError } from "../../errors/spillway-error.ts";

export function unreadable(path: string, problem: string, cause?: unknown): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: ${problem}.`,
    cause ? { cause } : undefined,
  );
}

export function damaged(path: string, problem: string): SpillwayError {
  return unreadable(path, `${problem}. The file is damaged: write or fetch it again`);
}
