// Recognizes Delta, Iceberg and Hudi tables. Read as plain folders, they would give rows that were deleted.

import { basename, dirname } from "node:path";
import { SpillwayError } from "../errors/spillway-error.ts";
import { isKeyFolder } from "../formats/hive/folder-names.ts";

const ICEBERG_METADATA = /\.metadata\.json(\.gz)?$|^version-hint\.text$/;

/** By the folder in which each keeps its log. */
const TABLE_FORMATS = new Map([
  ["_delta_log", "a Delta"],
  ["metadata", "an Iceberg"],
  [".hoodie", "a Hudi"],
]);

export const TABLE_LOGS = [...TABLE_FORMATS.keys()];

export function mayBeTableLog(name: string): boolean {
  return TABLE_FORMATS.has(name);
}

/**
 * Throws if the folder is a table whose log says which of its files count.
 *
 * @param namesIn gives what a folder within it holds, if there is one of that name
 */
export async function refuseTable(
  folder: string,
  namesIn: (name: string) => Promise<string[] | undefined>,
): Promise<void> {
  const logs = await Promise.all([...TABLE_FORMATS.keys()].map(namesIn));
  for (const [index, [log, format]] of [...TABLE_FORMATS].entries()) {
    const isLog = log === "metadata" ? logs[index]?.some((name) => ICEBERG_METADATA.test(name)) : logs[index];
    if (!isLog) continue;
    const problem = `Cannot read ${folder}: it is ${format} table, whose files also hold rows that were deleted or replaced`;
    throw new SpillwayError(
      "INVALID_INPUT",
      `${problem}. Export it to Parquet with a tool that reads its log.`,
    );
  }
}

/** The folders that, if they are tables, this one is a partition of. */
export function tablesAbove(folder: string): string[] {
  const isPart = isKeyFolder(basename(folder)) || basename(folder) === "data";
  return isPart ? [dirname(folder), ...tablesAbove(dirname(folder))] : [];
}
