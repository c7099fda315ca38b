import { Engine } from "spillway";
import { longestDelay } from "./guest/delays.ts";
import { peakRssBytes } from "./measure/process-usage.ts";
import {
  PLANNING_CASES,
  PLANNING_LIMIT_MIB,
  type PlanningCase,
  type PlanningFigures,
} from "./planning/cases.ts";
import { answerParent } from "./support/child.ts";
import { MIB } from "./support/units.ts";

await answerParent(async (name: PlanningCase): Promise<PlanningFigures> => {
  const engine = new Engine({ memoryLimit: PLANNING_LIMIT_MIB * MIB, threads: 0 });
  let ms = 0;
  const delayMs = await longestDelay(async () => {
    const start = performance.now();
    await (await PLANNING_CASES[name](engine)).toArray();
    ms = performance.now() - start;
  });
  await engine.close();
  return { ms, delayMs, peakRssMib: peakRssBytes() / MIB };
});
