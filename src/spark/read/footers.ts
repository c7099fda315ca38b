// Spark's schema of a Parquet file leaves out units, zones, signs and our record of keys. So we read the footers ourselves.

import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../../errors/messages.ts";
import { mapSchema } from "../../../formats/arrow/arrow-types.ts";
import { changedWhileRead } from "../../../io/store.ts";
import { MiB, total } from "../../../memory/sizes.ts";
import { labelOf } from "../../../operators/scan/source.ts";
import type { SparkRelation } from "../client/protocol.ts";
import { cannotMatch } from "../refusal.ts";
import { schemaOf } from "../result.ts";
import { project, select } from "../sources.ts";
import type { ClusterFile } from "./cluster.ts";
import { type Cluster, pathsOf, readFiles, stampOf } from "./cluster.ts";

/** Spark has no way to read only a file's end. It holds one of up to this size whole, and streams a larger one. */
const MOST_WHOLE_BYTES = 32 * MiB;
/** Beyond either, the first file stands for all. */
const MOST_READ = { files: 1000, bytes: 512 * MiB };
/** The footer's length, and the magic. */
const TAIL_BYTES = 8;
const FIRST_LINES = 16_384;

const keyOf = (file: ClusterFile): string => `footer ${stampOf(file)}`;
const isLarge = ({ size }: ClusterFile): boolean => size > MOST_WHOLE_BYTES;

/** It is read as text with a NUL after each line, whose last lines are its last bytes. */
async function endOfLarge(cluster: Cluster, file: ClusterFile, signal: AbortSignal): Promise<Buffer> {
  const input = project(readFiles("text", [file.path], { lineSep: "\0" }), [
    "CAST(value AS BINARY) AS line",
    "_metadata.file_block_start + _metadata.file_block_length AS split",
    "monotonically_increasing_id() AS place",
  ]);
  for (let limit = FIRST_LINES, wanted = 0; ; ) {
    const near = `split >= ${file.size - wanted - MOST_WHOLE_BYTES}L`;
    const last = select(
      [input],
      (name) => `SELECT line FROM ${name} WHERE ${near} ORDER BY split DESC, place DESC LIMIT ${limit}`,
    );
    const lines = await cluster.rows<{ line: Uint8Array }>(last, signal);
    const end = Buffer.concat(lines.reverse().flatMap(({ line }) => [Buffer.of(0), line])).subarray(1);
    const isParquet = end.toString("latin1", end.length - 4) === "PAR1";
    wanted = TAIL_BYTES + (isParquet ? end.readUInt32LE(end.length - TAIL_BYTES) : 0);
    if (end.length >= wanted || lines.length < limit || wanted > file.size) return end.subarray(-wanted);
    limit = Math.ceil((1.25 * limit * wanted) / end.length);
  }
}

function endsOfSmall(files: readonly ClusterFile[]): SparkRelation {
  const digits = [5, 6, 7, 8].map((back) => `hex(substring(content, -${back}, 1))`);
  const footer = `IF(substring(content, -4) = X'50415231', try_cast(conv(concat(${digits}), 16, 10) AS BIGINT), 0)`;
  const wanted = `CAST(least(length, ${TAIL_BYTES} + ${footer}) AS INT)`;
  return project(readFiles("binaryFile", pathsOf(files)), [
    "path",
    `substring(content, -${wanted}) AS bytes`,
  ]);
}

/** Spark reads every footer for this. Unset if it finds that they clash, or does not know a type. */
async function mergedSchema(
  cluster: Cluster,
  files: readonly ClusterFile[],
  signal: AbortSignal,
): Promise<unknown> {
  const input = readFiles("parquet", pathsOf(files), { mergeSchema: "true" });
  try {
    let columns: unknown;
    for await (const { data } of cluster.session.execute({ root: { limit: { input, limit: 0 } } }, signal))
      columns = mapSchema(schemaOf(data).schema, false);
    return columns;
  } catch (error) {
    if (/CANNOT_MERGE|PARQUET_TYPE/.test(messageOf(error))) return undefined;
    throw error;
  }
}

async function checkAlike(
  cluster: Cluster,
  files: readonly ClusterFile[],
  signal: AbortSignal,
): Promise<void> {
  const key = `alike ${files.map(stampOf)}`;
  if (cluster.recall(key)) return;
  const [first, all] = [
    await mergedSchema(cluster, [files[0]], signal),
    await mergedSchema(cluster, files, signal),
  ];
  if (all === undefined || !isDeepStrictEqual(first, all))
    throw cannotMatch(
      `the columns of ${labelOf(pathsOf(files))}, which differ or are of a type that it lacks`,
      "Read fewer files at a time",
    );
  cluster.keep(key, true);
}

/** For each file, the one that stands for it, with the end that has its footer. */
export async function footersOnCluster(
  cluster: Cluster,
  files: readonly ClusterFile[],
  signal: AbortSignal,
): Promise<{ ends: { bytes: Buffer; size: number; stamp: string }[]; isSample: boolean }> {
  const isSample =
    files.length > 1 &&
    (files.length > MOST_READ.files || total(files, ({ size }) => size) > MOST_READ.bytes);
  if (isSample) await checkAlike(cluster, files, signal);
  const read = new Map((isSample ? [files[0]] : files).map((file) => [file.path, file]));
  const ends = new Map<string, Buffer>();
  const keep = (path: string, end: Uint8Array): void => {
    ends.set(path, Buffer.from(end));
    cluster.keep(keyOf(read.get(path) as ClusterFile), Buffer.from(end).toString("base64"));
  };
  for (const [path, file] of read) {
    const kept = cluster.recall<string>(keyOf(file));
    if (kept !== undefined) ends.set(path, Buffer.from(kept, "base64"));
    else if (isLarge(file)) keep(path, await endOfLarge(cluster, file, signal));
  }
  const left = [...read.values()].filter(({ path }) => !ends.has(path));
  if (left.length > 0) {
    for (const { path, bytes } of await cluster.rows<{ path: string; bytes: Uint8Array }>(
      endsOfSmall(left),
      signal,
    ))
      keep(path, bytes);
  }
  return {
    isSample,
    ends: files.map((own) => {
      const file = isSample ? files[0] : own;
      const bytes = ends.get(file.path);
      if (bytes === undefined) throw changedWhileRead(file.path);
      return { bytes, size: file.size, stamp: stampOf(file) };
    }),
  };
}
