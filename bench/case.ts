// A case is data that the runner and its trials both load, so it imports neither engine.

import type { DuckDBConnection } from "@duckdb/node-api";
import type * as Spillway from "spillway";

export const ENGINES = ["spillway", "duckdb"] as const;
export type EngineName = (typeof ENGINES)[number];

/** Gives a table's path, after generating it in the folder unless it is there already. */
export type TableFile = (scale: number, folder: string) => Promise<string>;

/** What a case's code is given, in Spillway's process. */
export interface Host {
  spillway: typeof Spillway;
  engine: Spillway.Engine;
  tables: Record<string, Spillway.Query>;
  files: Record<string, string>;
  /** Takes spills and outputs, and is removed afterwards. */
  folder: string;
  scale: number;
}

export interface Counts {
  rows?: number;
  spilledBytes?: number;
  /** A figure of the case's own, which its suite names. */
  reading?: number;
}

/** What is timed. */
export type Run = () => Promise<Counts>;

export interface Step {
  sql: string;
  /** What Spillway runs in place of the SQL. */
  build?(host: Host): Spillway.Query;
  /**
   * How the answer is verified. "values" compares them one by one, and allows for ties and for the rounding of floats.
   * The others compare a checksum of every value, for answers of millions of rows.
   */
  compare: "values" | "ordered" | "unordered";
  /** The one right answer, where `sql` leaves ties open or DuckDB is no judge of it. */
  exactSql?: string;
  /** The select list that the checksum covers, if not every column as it is. */
  compared?: string;
  /** Gives the rows of `answer` that are wrong in what the checksum leaves out. */
  wrongRowsSql?: string;
}

export interface Case {
  name: string;
  tables: Record<string, TableFile>;
  /** Both engines run these in turn, and drop the rows. */
  steps?: Step[];
  /** The steps run all at once, under one limit. */
  isConcurrent?: boolean;
  /** The rows go to a file with this extension. */
  writes?: string;
  /** An answer counts as right only if Spillway spilled on the way to it. */
  mustSpill?: boolean;
  /** In place of steps: makes what a host would have ready, which is not timed. */
  spillway?(host: Host): Run | Promise<Run>;
  duckdb?(connection: DuckDBConnection, files: Record<string, string>): Run | Promise<Run>;
  /** The limit is the size of a container, and Spillway has its defaults for that. */
  isInContainer?: boolean;
  /** The most descriptors that the process may have open. */
  openFiles?: number;
  nodeFlags?: string[];
}

/** Whose clock starts where: at the import, when the engine is made, or at a query that has run before. */
export type Clock = "fresh" | "cold" | "warm";

/** One process: what the runner hands to it. */
export interface Trial {
  engine: EngineName;
  suite: string;
  name: string;
  scale: number;
  /** A folder of the suite's queries. */
  sql?: string;
  files: Record<string, string>;
  folder: string;
  limitBytes: number;
  threads: number;
  compression: NonNullable<NonNullable<Spillway.EngineOptions["spill"]>["compression"]>;
  /** Runs that are not timed as warm, the first included. */
  warmUps: number;
  warmRuns: number;
  /** Spillway leaves each step's answer in the folder. */
  verify: boolean;
}

export interface Times {
  ms: number;
  /** Of all threads. */
  cpuMs: number;
  /** Of the calling thread, or 0 where the system does not tell. */
  callerMs: number;
}

export type Sample = Times & Counts;

export interface Success extends Partial<Record<Clock, Sample>> {
  status: "finished";
  threads: number;
  rssBytes: number;
  poolBytes?: number;
}

export type Outcome =
  Success | { status: "out of memory" | "timed out" | "failed" | "wrong"; message: string };

/** How a suite's cases are run. */
export interface Plan extends Omit<Trial, "engine" | "name" | "files" | "folder"> {
  engines: readonly EngineName[];
  clocks: Clock[];
  /** The processes of each engine and case. The first goes on to the warm runs. */
  processes: number;
  /** After this long a process is ended, and its case is not finished. */
  seconds: number;
  /** A folder of Parquet files, in place of the generated tables. */
  tables?: string;
  /** Spillway runs at this scale too, to show how its time grows. */
  baseScale?: number;
}

/** The outcome of each process. An engine that was left out has none. */
export interface Measurement extends Record<EngineName | "base", Outcome[]> {
  name: string;
  inputBytes: number;
}
