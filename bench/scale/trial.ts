import type { TrialSettings } from "../measure/trial.ts";
import type { BenchQuery } from "../queries/query.ts";

export type ScaleQuery = BenchQuery | { kind: "join"; name: string };

export interface Tables {
  lineitem: string;
  orders: string;
}

/** One run: what the benchmark hands to a child process. */
export interface ScaleTrial extends Omit<TrialSettings, "file"> {
  query: ScaleQuery;
  tables: Tables;
  spillFolder: string;
  /** Where to write the result, when it is to be checked. */
  result?: string;
}

export interface ScaleFigures {
  elapsedMs: number;
  rows: number;
  spilledBytes: number;
  peakMemoryBytes: number;
  peakRssBytes: number;
}
