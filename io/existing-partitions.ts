// What a partitioned write does with the content that its folder already has: the option `existing`, for any store.

import { extname, join, normalize, posix, sep } from "node:path";
import type { DataType, Member } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import {
  isKeyFolder,
  type KeyFolder,
  keyFoldersOf,
  NO_ROWS_FILE,
  spellKey,
} from "../formats/hive/folder-names.ts";
import { isS3Address } from "./addresses.ts";

/** Beside data, and of no use without it. */
const MARKER = /^(_SUCCESS|_(started|committed)_\d+|\.DS_Store|\..*\.crc)$/;
/** Hive and Trino give their files no extension. */
const BARE_PART = /^(\d|part-)/;

/** A partitioned write, as far as it decides what becomes of the folder's content. */
export interface FolderPlan {
  /** As the user gave it. */
  readonly path: string;
  readonly keys: readonly Member[];
  /** Of each partition's file. */
  readonly extension: string;
  readonly existing: "error" | "replace" | "replacePartitions" | "append";
  /** What a file's name says. Unset for one that is not data. */
  formatOf(name: string): string | undefined;
  /** What a folder's name says, as a column stores it. Unset if the type cannot hold it. */
  keyValue(spelling: string, type: DataType): Uint8Array | null | undefined;
}

/** A folder that holds files: a partition, or the root with its markers. */
export interface Partition {
  /** From the root. */
  readonly folder: string;
  readonly files: readonly string[];
}

function refusal({ path }: FolderPlan, problem: string): SpillwayError {
  return new SpillwayError("OUTPUT_IO", `Could not write ${path}: ${problem}.`);
}

function isPart(plan: FolderPlan, name: string): boolean {
  return plan.formatOf(name) !== undefined || (extname(name) === "" && BARE_PART.test(name));
}

export function notAFolder(plan: FolderPlan): SpillwayError {
  return refusal(plan, "partitions need a folder, and it is a file. Choose another path");
}

/** Says whether it belongs to a partition. Only those may be replaced, never the user's other files, so it throws for those. */
export function checkEntry(
  plan: FolderPlan,
  folder: string,
  name: string,
  kind: "file" | "folder" | "other",
): boolean {
  if (kind === "folder" && isKeyFolder(name)) return true;
  if (kind === "file" && (MARKER.test(name) || (folder !== "" && isPart(plan, name)))) return true;
  if (name === NO_ROWS_FILE && kind !== "folder") return false;
  const path = isS3Address(plan.path)
    ? `${plan.path.replace(/\/$/, "")}/${posix.join(folder, name)}`
    : join(plan.path, folder, name);
  const problem = `it holds ${path}, which is not a partition's data`;
  throw refusal(
    plan,
    `${problem}, so no value of { existing } will do. Move that, or choose a new or empty folder`,
  );
}

function dataFilesOf({ files }: Partition): string[] {
  return files.filter((name) => !MARKER.test(name));
}

export function holdsData(partition: Partition): boolean {
  return dataFilesOf(partition).length > 0;
}

/** Other readers want one spelling of a key in all its folders. */
export function spellKeys({ keys, existing }: FolderPlan, old: readonly Partition[]): string[] {
  const model = existing === "replace" ? undefined : old.find(holdsData);
  const names = model && normalize(model.folder).split(sep);
  return names?.map((name) => name.split("=")[0]) ?? keys.map(({ name }) => spellKey(name));
}

function keysOf({ folder }: Partition): KeyFolder[] {
  return keyFoldersOf(`${folder}${sep}file`);
}

/** Throws unless `existing` lets the result join or replace these. */
export function checkExisting(plan: FolderPlan, partitions: readonly Partition[]): void {
  const { existing, extension, formatOf } = plan;
  if (existing === "replace") return;
  const namesOf = (keys: readonly { name: string }[]): string =>
    keys.map(({ name }) => `"${name}"`).join(", ");
  const remedy = 'Choose another folder, or pass { existing: "replace" }';
  for (const partition of partitions) {
    const files = dataFilesOf(partition);
    if (files.length === 0) continue;
    if (existing === "error") {
      const choices =
        'Pass { existing } as "append", "replacePartitions" or "replace", or choose another folder';
      throw refusal(plan, `it already holds data, such as ${join(partition.folder, files[0])}. ${choices}`);
    }
    const [found, wanted] = [namesOf(keysOf(partition)), namesOf(plan.keys)];
    if (found.toLowerCase() !== wanted.toLowerCase())
      throw refusal(plan, `it is partitioned by ${found}, and partitionBy is ${wanted}. ${remedy}`);
    const format = formatOf(`part${extension}`);
    const other = files.find((name) => (formatOf(name) ?? format) !== format);
    if (other)
      throw refusal(plan, `${join(partition.folder, other)} is in another format than ${format}. ${remedy}`);
  }
}

/** The same for every spelling of its values: `month=01` is the partition of the number 1. */
function identityOf(plan: FolderPlan, partition: Partition): string {
  const values = keysOf(partition).map(({ spelling }, index) => {
    const value = index < plan.keys.length ? plan.keyValue(spelling, plan.keys[index].type) : undefined;
    return value === undefined ? `=${spelling}` : value && Buffer.from(value).toString("hex");
  });
  return JSON.stringify(values);
}

/** Which of the old partitions stay beside the new ones. */
export function keptPartitions(
  plan: FolderPlan,
  old: readonly Partition[],
  added: readonly Partition[],
): readonly Partition[] {
  if (plan.existing !== "replacePartitions") return plan.existing === "append" ? old : [];
  const replaced = new Set(added.map((partition) => identityOf(plan, partition)));
  return old.filter((partition) => !replaced.has(identityOf(plan, partition)));
}
