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
  /** The engine's options, or the size of the container that its defaults are to follow. */
  setting: { memoryLimit: number; threads: number } | { containerBytes: number };
  lineitem: string;
  orders: string;
  folder: string;
}

export interface MemoryFigures {
  peakMemoryBytes: number;
  peakRssBytes: number;
  peakDiskBytes: number;
}
