import type { BenchQuery, Copy } from "../queries/query.ts";
import type { StressRun } from "../stress/case.ts";
import type { TpchRun } from "../tpch/run.ts";

export type Workload = BenchQuery | Copy | TpchRun | StressRun;

export const COMPRESSIONS = ["auto", "none", "lz4", "zstd"] as const;
type Compression = (typeof COMPRESSIONS)[number];

export type EngineName = "spillway" | "duckdb";

export interface TrialSettings {
  file: string;
  limitBytes: number;
  threads: number;
  /** Applies to Spillway alone. */
  compression: Compression;
  /** A sort's rows become JavaScript objects, where otherwise they are dropped. */
  toObjects?: boolean;
  /** The time includes importing the engine. */
  timesImport?: boolean;
  /** The query runs once to warm the engine, and then this many times, of which the median counts. */
  warmRuns?: number;
}

/** One run of one query: what the benchmark hands to a child process. */
export interface Trial extends TrialSettings {
  query: Workload;
  /** Takes what a copy writes, too. */
  spillFolder: string;
}

export interface Times {
  elapsedMs: number;
  /** Of all threads. */
  cpuMs: number;
  /** Of the calling thread. 0 where it cannot be measured. */
  callerCpuMs: number;
}

export interface QueryFigures extends Times {
  rows: number;
  /** Absent where it cannot be measured. */
  spilledBytes?: number;
}

export interface Success extends QueryFigures {
  status: "finished";
  threads: number;
  peakRssBytes: number;
}

export interface Failure {
  status: "out of memory" | "failed";
  message: string;
}

export type Outcome = Success | Failure;
