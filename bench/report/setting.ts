import { readFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { basename } from "node:path";
import { version as duckDbVersion } from "@duckdb/node-api";
import type { Plan } from "../measure/measure-workload.ts";
import { formatMib } from "../support/units.ts";

export function describePlan({
  file,
  threads,
  compression,
  runs,
  limitBytes,
  warmRuns,
  timesImport,
}: Omit<Plan, "limitBytes"> & { limitBytes?: number }): string {
  const limit = limitBytes === undefined ? "" : `limit ${formatMib(limitBytes)}; `;
  const timed = warmRuns ? `${warmRuns} after a warm-up` : `${runs}${timesImport ? ", from the import" : ""}`;
  return (
    `${basename(file)}; ${limit}threads: ${threads}; ` +
    `Spillway's compression: ${compression}; runs: ${timed} (median time and spill, highest RSS).`
  );
}

export function describeMachine(): string {
  const manifest = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const processor = cpus()[0]?.model.trim() ?? "Unknown processor";
  const hardware = `${processor}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const versions = `Node ${process.version}, Spillway ${manifest.version}, DuckDB ${duckDbVersion()}`;
  return `${hardware}, ${process.platform} ${process.arch}; ${versions}.`;
}
