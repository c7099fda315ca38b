import { join } from "node:path";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { count, type Progress, type Query } from "spillway";
import type { Host } from "./probe.ts";
import { lineitem, sale, sorted } from "./queries.ts";

interface Watch {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

interface AbortCase {
  run(host: Host, watch: Watch): Promise<unknown>;
  isDue(progress: Progress): boolean;
}

/** The first is of a cold engine. */
const ABORTS = 3;
/** By then a query that waits on its caller has nothing else left to do. */
const STALLED_MS = 500;
const QUEUED_AHEAD = 8;

/** Lineitem so many times over that no query of it ends first. Its files are opened in turn. */
function repeated({ engine, files }: Host, times: number): Query {
  return engine.read(Array<string>(times).fill(files.lineitem));
}

async function* stalledSource(): AsyncGenerator<object> {
  yield sale(0);
  await new Promise(() => {});
}

function writeToStalledStream(host: Host, watch?: Watch): Promise<unknown> {
  const stalled = new Writable({ write() {} }).on("error", () => {});
  return lineitem(host).write(stalled, { format: "csv", ...watch });
}

/** Queries just like it take up the memory first, so it cannot pass them. They end with the engine. */
async function runQueued(host: Host, watch: Watch): Promise<unknown> {
  while (host.engine.stats().queued < QUEUED_AHEAD) {
    void Promise.allSettled([writeToStalledStream(host)]);
    await sleep(10);
  }
  return writeToStalledStream(host, watch);
}

const isIn =
  (wanted: Progress["phase"]) =>
  ({ phase }: Progress): boolean =>
    phase === wanted;

const isStalled = ({ elapsedMs }: Progress): boolean => elapsedMs > STALLED_MS;

export const ABORT_CASES: Record<string, AbortCase> = {
  planning: { run: (host, watch) => repeated(host, 10_000).analyze(watch), isDue: isIn("planning") },
  queued: { run: runQueued, isDue: isIn("queued") },
  reading: {
    run: (host, watch) => sorted(repeated(host, 20)).analyze(watch),
    isDue: ({ phase, rowsRead }) => phase === "reading" && rowsRead > 0,
  },
  spilling: {
    run: (host, watch) => sorted(repeated(host, 20)).analyze(watch),
    isDue: ({ phase, spilledBytes }) => phase === "reading" && spilledBytes > 0,
  },
  merging: {
    run: (host, watch) => lineitem(host).distinct().aggregate({ rows: count() }).analyze(watch),
    isDue: isIn("merging"),
  },
  writing: {
    run: (host, watch) => sorted(lineitem(host)).write(join(host.folder, "out.parquet"), watch),
    isDue: ({ phase, rows }) => phase === "writing" && rows > 0,
  },
  "waiting-for-source": {
    run: ({ engine }, watch) => engine.from(stalledSource()).sort("price").analyze(watch),
    isDue: isStalled,
  },
  "waiting-for-stream": { run: writeToStalledStream, isDue: isStalled },
};

/** From `abort()` until the query rejects, by when it has given back its memory and files. */
async function timeAbort(host: Host, { run, isDue }: AbortCase): Promise<number> {
  const control = new AbortController();
  let abortedAt = 0;
  const onProgress = (progress: Progress): void => {
    if (control.signal.aborted || !isDue(progress)) return;
    abortedAt = performance.now();
    control.abort();
  };
  try {
    await run(host, { signal: control.signal, onProgress });
  } catch (thrown) {
    if (thrown === control.signal.reason) return performance.now() - abortedAt;
    throw thrown;
  }
  throw new Error(`The query ended before it was seen ${host.name}. Choose a larger scale.`);
}

export async function slowestAbort(host: Host): Promise<number> {
  let slowest = 0;
  for (let abort = 0; abort < ABORTS; abort++)
    slowest = Math.max(slowest, await timeAbort(host, ABORT_CASES[host.name]));
  return slowest;
}
