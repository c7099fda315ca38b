import { readdir, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { isUnreachable } from "../../errors/system-limits.ts";
import { isKeyFolder } from "../../formats/hive/file-names.ts";
import { cannotList, pathIn } from "./list-folders.ts";

const ICEBERG_METADATA = /\.metadata\.json(\.gz)?$|^version-hint\.text$/;

/** By the folder in which each keeps its log. */
const TABLE_FORMATS = new Map([
  ["_delta_log", "a Delta"],
  ["metadata", "an Iceberg"],
  [".hoodie", "a Hudi"],
]);

export function mayBeTableLog(name: string): boolean {
  return TABLE_FORMATS.has(name);
}

async function isLog(path: string): Promise<boolean> {
  try {
    if (basename(path) !== "metadata") return (await stat(path)).isDirectory();
    return (await readdir(path)).some((name) => ICEBERG_METADATA.test(name));
  } catch (cause) {
    if (isUnreachable(cause)) return false;
    throw cannotList(path, cause);
  }
}

/** Throws if the folder is a table whose log says which of its files count. */
export async function refuseTable(folder: string): Promise<void> {
  for (const [log, format] of TABLE_FORMATS) {
    if (!(await isLog(pathIn(folder, log)))) continue;
    const problem = `Cannot read ${folder}: it is ${format} table, whose files also hold rows that were deleted or replaced`;
    throw new SpillwayError(
      "INVALID_INPUT",
      `${problem}. Export it to Parquet with a tool that reads its log.`,
    );
  }
}

/** The same for the table that the folder would be a partition of. */
export async function refuseTableAbove(folder: string): Promise<void> {
  for (let part = folder; isKeyFolder(basename(part)) || basename(part) === "data"; part = dirname(part))
    await refuseTable(dirname(part));
}
