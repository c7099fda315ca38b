import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "./probe.ts";
import { eightQueries } from "./queries.ts";

const PAUSE_MS = 5;

/** How long each of the host's calls took, for which it needs Node's thread pool and then the event loop. */
export async function timeFileCalls(host: Host): Promise<number[]> {
  const times: number[] = [];
  let isBusy = true;
  async function call(): Promise<void> {
    for (; isBusy; await sleep(PAUSE_MS)) {
      const start = performance.now();
      await stat(host.files.lineitem);
      times.push(performance.now() - start);
    }
  }
  const queries = eightQueries(host).finally(() => {
    isBusy = false;
  });
  await Promise.all([queries, call()]);
  return times;
}
