// What a folder holds before a write. Spark deletes only whole folders, so all that is in one must be a result's.

import { posix } from "node:path";
import type { DataType, Member } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { NO_ROWS_FILE } from "../../../formats/hive/file-names.ts";
import { decodeText, NULL_NAME } from "../../../formats/hive/folder-names.ts";
import type { FolderPlan, Partition } from "../../../io/existing-partitions.ts";
import { checkEntry, checkExisting, holdsData } from "../../../io/existing-partitions.ts";
import type { SparkRelation } from "../client/protocol.ts";
import { type Cluster, escapeGlob, readFiles, readGlobs, splitPath, unlessMissing } from "../read/cluster.ts";
import { cannotMatch } from "../refusal.ts";

/** How the hidden names begin that writers leave beside their data. */
const MARKERS = ["_SUCCESS", "_started_", "_committed_", NO_ROWS_FILE, ".DS_Store", ".part-", "._SUCCESS"];
/** A result without keys has its parts at the top, where a file of another name is somebody's own. */
const TOP_PART = /^part-([mr]-)?\d/;

/** What Spark percent-encodes in a folder's name. */
export const ENCODED = String.raw`[\x01-\x1f"#%'*/:=?\\\x7f{\[\]^]`;
/** By the kind of key, those that no other spelling has the value of. */
const SPELLINGS: Partial<Record<DataType["kind"], RegExp>> = {
  bool: /^(true|false)$/,
  int: /^(0|-?[1-9]\d*)$/,
  date: /^\d{4}-\d\d-\d\d$/,
};

function sparkSpelling(text: string): string {
  return text.replaceAll(
    new RegExp(ENCODED, "g"),
    (found) => `%${Buffer.from(found).toString("hex").toUpperCase()}`,
  );
}

/** Spark lists no hidden name, but does tell whether a glob matches one. These match all but the markers. */
function otherHiddenNames(): string[] {
  const nextOf = new Map<string, Set<string>>();
  for (const marker of MARKERS) {
    for (let length = 1; length < marker.length; length++)
      nextOf.set(
        marker.slice(0, length),
        (nextOf.get(marker.slice(0, length)) ?? new Set()).add(marker[length]),
      );
  }
  return [...nextOf].flatMap(([start, next]) => [
    `${start}[!${[...next].join("")}]*`,
    ...(start === "." ? [] : [start]),
  ]);
}

/** Unlike a query, this names empty files too. */
async function filesOf(
  { session }: Cluster,
  root: SparkRelation,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const answer = session.analyze<{ inputFiles?: { files: string[] } }>(
    { inputFiles: { plan: { root } } },
    signal,
  );
  const found = await unlessMissing(answer);
  return found && (found.inputFiles?.files ?? []).map((uri) => splitPath(decodeURIComponent(uri))[1]);
}

/** Throws unless `existing` lets the result go there. Unset if there is no such folder. */
export async function oldPartitions(
  cluster: Cluster,
  plan: FolderPlan,
  signal: AbortSignal,
): Promise<Partition[] | undefined> {
  const paths = await filesOf(cluster, readFiles("binaryFile", [plan.path]), signal);
  if (paths === undefined) return undefined;
  const [origin, root] = splitPath(plan.path);
  const folders = new Map<string, string[]>();
  let depth = 0;
  for (const path of paths) {
    if (path === root)
      throw new SpillwayError(
        "OUTPUT_IO",
        `Could not write ${plan.path}: Spark writes a folder of parts, and it is a file. Choose another path.`,
      );
    const names = path.slice(root.length + 1).split("/");
    const name = names.pop() as string;
    for (const [level, step] of names.entries())
      checkEntry(plan, names.slice(0, level).join("/"), step, "folder");
    const folder = names.join("/");
    checkEntry(plan, folder || (TOP_PART.test(name) ? "." : ""), name, "file");
    folders.set(folder, [...(folders.get(folder) ?? []), name]);
    depth = Math.max(depth, names.length);
  }
  const old = Array.from(folders, ([folder, files]) => ({ folder, files }));
  checkExisting(plan, old);

  const levels = Array.from({ length: depth + 2 }, (_, level) => "*/".repeat(level));
  const hidden = levels.map((above) => `${above}{${otherHiddenNames()},*._COPYING_}`);
  // Spark lists nothing that deep, so it is all hidden.
  if (old.some(holdsData)) hidden.push(`${"*/".repeat(levels.length)}*`);
  if (await filesOf(cluster, readGlobs("binaryFile", [`${origin}${escapeGlob(root)}/{${hidden}}`]), signal))
    checkEntry(plan, "", "a hidden file or folder", "other");
  return old;
}

/** Spark replaces or joins a partition only under its own spelling. */
export function checkSpellings({ path, keys, existing }: FolderPlan, old: readonly Partition[]): void {
  const isSparks = ({ name, type }: Member, folder: string): boolean => {
    const spelling = folder.slice(name.length + 1);
    if (!folder.startsWith(`${name}=`)) return false;
    if (existing !== "replacePartitions" || spelling === NULL_NAME) return true;
    if (type.kind === "string") return spelling !== "" && spelling === sparkSpelling(decodeText(spelling));
    return SPELLINGS[type.kind]?.test(spelling) === true;
  };
  for (const { folder } of existing === "replace" ? [] : old.filter(holdsData)) {
    if (!keys.every((key, level) => isSparks(key, folder.split("/")[level])))
      throw cannotMatch(
        `the spelling of ${posix.join(path, folder)}`,
        'Pass { existing: "replace" }, or choose another folder',
      );
  }
}
