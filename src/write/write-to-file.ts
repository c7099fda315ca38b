import { finished } from "node:stream/promises";
import { deviceStream } from "../../io/local/device-stream.ts";
import { deviceAt } from "../../io/local/target-path.ts";
import type { Store } from "../../io/store.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import { runInto } from "../execution/results.ts";
import type { QueryStats } from "../execution/stats.ts";
import type { QueryNode } from "../logical/query-node.ts";
import type { RunOptions } from "../options/run-options.ts";
import { type LoadWriter, loadWriters } from "./output-formats.ts";
import { writeToStream } from "./write-to-stream.ts";

/** A regular file is replaced once the result is whole. Anything else is a stream, since nothing can be taken back. */
export async function writeToFile(
  core: EngineCore,
  node: QueryNode,
  { store, path, load }: { readonly store: Store; readonly path: string; readonly load: LoadWriter },
  { signal, onProgress }: RunOptions,
): Promise<QueryStats> {
  const newRun = (signal?: AbortSignal): QueryRun => new QueryRun(core, node, { signal, onProgress });
  // The sink looks again, and a failure there also closes the query's sources.
  const device = store.isLocal(path) ? await deviceAt(path).catch(() => undefined) : undefined;
  if (device === undefined) {
    return runInto(newRun(signal), {
      isStream: false,
      sinkFor: async (schema) => (await loadWriters()).fileSink(store, path, await load(schema)),
    });
  }
  const writable = deviceStream(path, device);
  const closed = Promise.allSettled([finished(writable)]);
  try {
    return await writeToStream({ writable, load, end: true, signal, newRun });
  } finally {
    // The reader of a FIFO waits until it is closed, also after a failure.
    writable.destroy();
    await closed;
  }
}
