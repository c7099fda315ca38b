import type { Engine } from "spillway";

interface GuestFiles {
  lineitem: string;
  orders: string;
  /** The first sixth of lineitem, which is a million rows at scale 1. */
  csv: string;
  ndjson: string;
}

/** One measurement: what the benchmark hands to a child process. */
export interface Probe {
  kind: "delay" | "abort" | "fs" | "rss";
  name: string;
  limitBytes: number;
  threads: number;
  files: GuestFiles;
  /** The number of rows in the text files. */
  rows: number;
  /** Takes spill files and outputs. */
  folder: string;
}

export interface Host extends Probe {
  engine: Engine;
}
