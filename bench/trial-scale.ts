import { Engine } from "spillway";
import { peakRssBytes } from "./measure/process-usage.ts";
import { toSpillway } from "./queries/to-spillway.ts";
import type { ScaleFigures, ScaleTrial } from "./scale/trial.ts";
import { answerParent } from "./support/child.ts";
import { BUILDERS } from "./tpch/builders.ts";

await answerParent(async ({ query, tables, result, ...settings }: ScaleTrial): Promise<ScaleFigures> => {
  const start = performance.now();
  const engine = new Engine({
    memoryLimit: settings.limitBytes,
    threads: settings.threads,
    spill: { directory: settings.spillFolder, compression: settings.compression },
  });
  const built =
    query.kind === "join"
      ? BUILDERS.join({ lineitem: engine.read(tables.lineitem), orders: engine.read(tables.orders) })
      : toSpillway(query, tables.lineitem, engine);
  const { rows, spilledBytes, peakMemoryBytes } = await (result ? built.write(result) : built.analyze());
  const elapsedMs = performance.now() - start;
  await engine.close();
  return { elapsedMs, rows, spilledBytes, peakMemoryBytes, peakRssBytes: peakRssBytes() };
});
