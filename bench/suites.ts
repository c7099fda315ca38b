import type { Case, Clock, Trial } from "./case.ts";
import {
  ABORTS,
  CODECS,
  CONTAINERS,
  DELAYS,
  MEMORY,
  OBJECTS,
  REMOTE,
  SMALL,
  SPILL_IO,
} from "./cases/programs.ts";
import {
  FILES,
  FORMATS,
  FUNCTIONS,
  KEYS,
  LABELS,
  MANY_FILES,
  PIVOT,
  RANGES,
  tpcds,
  tpch,
  WINDOWS,
} from "./cases/queries.ts";
import { DEMO, SHUFFLED, SORTS, TOTALS } from "./cases/sorts.ts";
import { stress } from "./cases/stress.ts";
import type { FigureName } from "./figures.ts";

export interface Suite {
  about: string;
  cases(choices: Pick<Trial, "scale" | "sql">): Case[];
  limit: string;
  /** The clocks that it is timed by, each with the most that its figures should be. */
  clocks: Partial<Record<Clock, Partial<Record<FigureName, number>>>>;
  /** By default 1. */
  scale?: number;
  /** By default 3. */
  runs?: number;
  /** The runs before the warm ones, and how many those are if not `runs`. */
  warm?: [warmUps: number, runs: number];
  /** The time that a process may take. By default 60. */
  seconds?: number;
  verify?: boolean;
  /** DuckDB does not run. */
  isAlone?: boolean;
  /** Spillway runs at a tenth of the scale too. */
  grows?: boolean;
}

const TPCH = { about: "TPC-H SF1", cases: tpch };
const TPCDS = { about: "TPC-DS sample", cases: tpcds };
const TWENTY = { about: "20 sorts and groupings", cases: () => SORTS };
const IN_16 = { limit: "16MiB", clocks: { cold: {} }, verify: true, seconds: 30 };
const COLD = { clocks: { cold: {} } };

export const SUITES: Record<string, Suite> = {
  tpch: {
    ...TPCH,
    limit: "200MiB",
    clocks: { warm: { mean: 0.95, worst: 1.5 }, fresh: { mean: 1, worst: 1.5 } },
  },
  tpcds: {
    ...TPCDS,
    limit: "200MiB",
    clocks: { warm: { mean: 1.2, worst: 3 }, fresh: { mean: 1.2, worst: 3 } },
  },
  sorts: { ...TWENTY, limit: "64MiB", clocks: { cold: { mean: 0.5, worst: 1.5 } } },
  "tpch-16": { ...TPCH, ...IN_16 },
  "tpcds-16": { ...TPCDS, ...IN_16 },
  "sorts-16": { ...TWENTY, ...IN_16 },
  "tpch-sf10": {
    ...TPCH,
    about: "TPC-H SF10",
    limit: "64MiB",
    clocks: { cold: { growth: 13 } },
    scale: 10,
    runs: 1,
    grows: true,
  },

  shuffled: {
    about: "the 20, on rows in a random order",
    cases: () => SHUFFLED,
    limit: "200MiB",
    clocks: { cold: { mean: 0.9, worst: 2 } },
  },
  keys: {
    about: "10M rows grouped and joined",
    cases: () => KEYS,
    limit: "200MiB",
    clocks: { warm: { mean: 1, worst: 2 } },
  },
  windows: {
    about: "ranks, lags and frames",
    cases: () => WINDOWS,
    limit: "200MiB",
    clocks: { warm: { mean: 0.9, worst: 2 } },
    seconds: 900,
  },
  functions: {
    about: "twelve calls on logs",
    cases: () => FUNCTIONS,
    limit: "64MiB",
    clocks: { warm: { mean: 1.1, worst: 2.5 } },
  },
  ranges: {
    about: "range and as-of joins",
    cases: () => RANGES,
    limit: "16MiB",
    clocks: { warm: { worstGrowth: 15 } },
    isAlone: true,
    grows: true,
  },
  pivot: {
    about: "84 conditional sums",
    cases: () => PIVOT,
    limit: "200MiB",
    clocks: { warm: { worst: 2 } },
  },
  labels: {
    about: "a sort of repeated long text",
    cases: () => LABELS,
    limit: "16MiB",
    clocks: { warm: { spilled: 2 } },
  },
  files: { about: "5,000 small files", cases: () => FILES, limit: "200MiB", clocks: { warm: { cpu: 2 } } },
  stress: {
    about: "inputs on which engines run out of memory",
    cases: stress,
    limit: "32MiB",
    ...COLD,
    runs: 1,
  },
  formats: { about: "scans and writes", cases: () => FORMATS, limit: "200MiB", ...COLD },
  objects: { about: "sorts into JavaScript objects", cases: () => OBJECTS, limit: "200MiB", ...COLD },
  small: {
    about: "a query of 1,000 rows",
    cases: () => SMALL,
    limit: "200MiB",
    clocks: { fresh: { ms: 100 }, warm: { ms: 2 } },
    runs: 9,
    warm: [200, 200],
  },
  remote: {
    about: "Parquet from a server 30 ms away",
    cases: () => REMOTE,
    limit: "200MiB",
    clocks: { warm: { remote: 300 } },
    runs: 5,
    isAlone: true,
  },
  delays: {
    about: "the longest delay of the event loop",
    cases: () => DELAYS,
    limit: "32MiB",
    clocks: { cold: { reading: 50 } },
    isAlone: true,
  },
  aborts: {
    about: "from an abort to the rejection",
    cases: () => ABORTS,
    limit: "32MiB",
    clocks: { cold: { reading: 100 } },
    isAlone: true,
  },
  memory: {
    about: "RSS beside the pool",
    cases: () => MEMORY,
    limit: "32MiB",
    ...COLD,
    runs: 1,
    isAlone: true,
  },
  containers: {
    about: "the defaults in a container",
    cases: () => CONTAINERS,
    limit: "128MiB",
    clocks: { cold: { rss: 0 } },
    runs: 1,
    isAlone: true,
  },
  "many-files": {
    about: "100,000 small files",
    cases: () => MANY_FILES,
    limit: "16MiB",
    ...COLD,
    runs: 1,
    seconds: 180,
    isAlone: true,
  },
  "spill-io": {
    about: "spills written and read, beside apache-arrow",
    cases: () => SPILL_IO,
    limit: "200MiB",
    clocks: { warm: {} },
    warm: [5, 9],
    isAlone: true,
  },
  codecs: {
    about: "one large Parquet page, beside node:zlib and packages",
    cases: () => CODECS,
    limit: "16MiB",
    ...COLD,
    runs: 1,
    isAlone: true,
  },
  totals: { about: "ties and aggregates across spills", cases: () => TOTALS, ...IN_16, isAlone: true },
  demo: {
    about: "what npm start runs",
    cases: () => DEMO,
    ...IN_16,
    scale: 0.3,
    seconds: 600,
    isAlone: true,
  },
};

export const GROUPS: Record<string, string[]> = {
  headline: ["tpch", "tpcds", "sorts", "tpch-16", "tpcds-16", "sorts-16", "tpch-sf10"],
  cliffs: ["pivot", "labels", "files"],
};
