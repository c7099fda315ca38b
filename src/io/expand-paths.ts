import { stat } from "node:fs/promises";
import { dirname, join, relative, sep } from "node:path";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { isUnreachable } from "../../errors/system-limits.ts";
import { unreadableFile } from "../../errors/unreadable-file.ts";
import { importLazily } from "../../runtime/import-lazily.ts";

const GLOB_CHARACTERS = /[*?[{]/;

async function exists(path: string): Promise<boolean> {
  try {
    await stat(path);
    return true;
  } catch (cause) {
    if (isUnreachable(cause)) return false;
    throw unreadableFile(path, cause);
  }
}

/** The longest start of the pattern that is a real folder, whatever characters its name has. */
async function folderOf(pattern: string): Promise<string> {
  const parent = dirname(pattern);
  return parent === pattern || (await exists(parent)) ? parent : folderOf(parent);
}

async function expand(pattern: string): Promise<string[]> {
  // A file that is really named "sales [2026].csv" is not a pattern.
  if (!GLOB_CHARACTERS.test(pattern) || (await exists(pattern))) return [pattern];
  const { matchFiles } = await importLazily(() => import("./match-files.ts"));
  const folder = await folderOf(pattern);
  // Round brackets, as in "report (1)*.csv", would otherwise be groups, and a leading "!" would negate.
  const rest = relative(folder, pattern)
    .replaceAll(sep, "/")
    .replaceAll(/(?<!\\)[()]|^!/g, "\\$&");
  const paths = await matchFiles(folder, rest);
  if (paths.length === 0) throw new SpillwayError("INVALID_INPUT", `No file matches ${pattern}.`);
  return paths.sort().map((path) => join(folder, path));
}

/** The files that a list of paths and globs names, in its order, with each glob's matches sorted. */
export async function expandPaths(patterns: readonly string[]): Promise<string[]> {
  return (await Promise.all(patterns.map(expand))).flat();
}
