import { Engine } from "spillway";
import { slowestAbort } from "./guest/aborts.ts";
import { DELAY_CASES, longestDelay } from "./guest/delays.ts";
import { timeFileCalls } from "./guest/host-files.ts";
import type { Probe } from "./guest/probe.ts";
import { engineOptions, RSS_CASES } from "./guest/residence.ts";
import { answerParent } from "./support/child.ts";

// A host has work of its own. Without any, a query that waits for ever would let the process end.
const hostWork = setInterval(() => {}, 60_000);

await answerParent(async (probe: Probe): Promise<number[]> => {
  if (probe.kind === "rss") return RSS_CASES[probe.name](probe);
  const host = { ...probe, engine: new Engine(engineOptions(probe)) };
  try {
    if (probe.kind === "fs") return await timeFileCalls(host);
    if (probe.kind === "abort") return [await slowestAbort(host)];
    return [await longestDelay(DELAY_CASES[probe.name](host))];
  } finally {
    await host.engine.close();
  }
}).finally(() => clearInterval(hostWork));
