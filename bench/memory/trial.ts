export type Use =
  | "nothing"
  | "smallQuery"
  | "sort"
  | "sql"
  | "zstd"
  | "batches"
  | "rows"
  | "objects"
  | "sortToFile"
  | "group"
  | "sqlJoin";

/** One run: what the benchmark hands to a child process. */
export interface MemoryTrial {
  use: Use;
  limitBytes: number;
  threads: number;
  lineitem: string;
  orders: string;
  folder: string;
}

export interface MemoryFigures {
  peakMemoryBytes: number;
  peakRssBytes: number;
  peakDiskBytes: number;
}
