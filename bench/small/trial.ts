import type { EngineName } from "../measure/trial.ts";
import { median } from "../report/statistics.ts";
import { openDuckDb, openSpillway } from "./engines.ts";
import { type SmallCase, sales } from "./query.ts";

export const WARM_UP_QUERIES = 200;
export const TIMED_QUERIES = 200;

interface SmallTrial extends Omit<SmallCase, "objects"> {
  engine: EngineName;
}

export interface SmallFigures {
  /** The import, making the engine, and the first query. */
  coldMs: number;
  warmMs: number;
  rows: unknown[];
}

export async function runSmallTrial({ engine, ...input }: SmallTrial): Promise<SmallFigures> {
  const smallCase = { ...input, objects: sales() };
  const start = performance.now();
  const run = await (engine === "spillway" ? openSpillway : openDuckDb)(smallCase);
  const rows = await run();
  const coldMs = performance.now() - start;
  const times: number[] = [];
  for (let query = 0; query < WARM_UP_QUERIES + TIMED_QUERIES; query++) {
    const before = performance.now();
    await run();
    times.push(performance.now() - before);
  }
  return { coldMs, warmMs: median(times.slice(WARM_UP_QUERIES)), rows };
}
