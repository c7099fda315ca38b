// Wording that errors share: sizes, remedies for the system's failures, and suggestions for a misspelt name.

import { SpillwayError } from "./spillway-error.ts";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${BYTE_UNITS[power]}`;
}

/** Anything can be thrown, not only errors. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export const FREE_DESCRIPTORS = "Close other files or raise the limit on open files (`ulimit -n`)";

const UNREACHABLE = ["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG", "EINVAL"];

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** The path leads to nothing that is ours to see, as against a failure of the system. */
export function isUnreachable(error: unknown): boolean {
  return UNREACHABLE.includes(codeOf(error) ?? "");
}

export function isOutOfDescriptors(error: unknown): boolean {
  return codeOf(error) === "EMFILE" || codeOf(error) === "ENFILE";
}

/** What mends a file operation that ran into a limit of the process, where another folder would not help. */
export function remedyForLimit(error: unknown): string | undefined {
  if (isOutOfDescriptors(error)) return FREE_DESCRIPTORS;
  return codeOf(error) === "EFBIG" ? "Raise the limit on a file's size (`ulimit -f`)" : undefined;
}

export function remedyForInput(error: unknown): string {
  return remedyForLimit(error) ?? "Check the path and its permissions";
}

/** For an input that the system failed to open or read, whatever its format. */
export function unreadableFile(path: string, cause: unknown): SpillwayError {
  const remedy = remedyForInput(cause);
  return new SpillwayError("INVALID_INPUT", `Cannot read ${path}: ${messageOf(cause)}. ${remedy}.`, {
    cause,
  });
}

const MOST_LISTED = 30;
/** A name is near another if no more than this share of its letters is wrong. */
const MOST_WRONG = 1 / 3;
const SHORTEST_PART = 3;

/** The number of insertions, deletions, changes and swaps of neighbours that turn one into the other. */
function editDistance(a: string, b: string): number {
  let before: number[] = [];
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const swapped = a[i] === b[j - 1] && a[i - 1] === b[j] ? before[j - 1] + 1 : Infinity;
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + Number(a[i] !== b[j]), swapped));
    }
    [before, row] = [row, next];
  }
  return row[b.length];
}

function wordsOf(name: string): string[] {
  return name
    .replaceAll(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .split(/[\s_-]+/);
}

/** From 0 for names that differ only in case and separators. A whole word of a longer name is just near enough. */
function shareWrong(unknown: string, known: string): number {
  const words = wordsOf(known);
  const [a, b] = [wordsOf(unknown).join(""), words.join("")];
  const longer = Math.max(a.length, b.length, 1);
  const share = Math.abs(a.length - b.length) / longer > MOST_WRONG ? 1 : editDistance(a, b) / longer;
  return a.length >= SHORTEST_PART && words.includes(a) ? Math.min(share, MOST_WRONG) : share;
}

/**
 * A sentence, with a space before it, that suggests a known name if one is near, and else lists them.
 * @param otherwise said in place of the list
 */
export function suggestName(unknown: string, known: readonly string[], otherwise?: string): string {
  const names = [...new Set(known)];
  if (names.length === 0) return "";
  const shares = names.map((name) => shareWrong(unknown, name));
  const least = shares.reduce((a, b) => Math.min(a, b));
  if (least <= MOST_WRONG) return ` Did you mean "${names[shares.indexOf(least)]}"?`;
  if (otherwise !== undefined) return ` ${otherwise}`;
  const listed = names.slice(0, MOST_LISTED).map((name) => `"${name}"`);
  const more = names.length > MOST_LISTED ? ` and ${names.length - MOST_LISTED} more` : "";
  return ` There ${names.length === 1 ? "is only" : "are"} ${listed.join(", ")}${more}.`;
}

export function changedWhileRead(path: string): SpillwayError {
  return new SpillwayError(
    "INVALID_INPUT",
    `Cannot read ${path}: it changed while it was read. Run the query again once it is written.`,
  );
}
