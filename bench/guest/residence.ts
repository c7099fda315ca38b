import { join } from "node:path";
import { col, count, Engine, type EngineOptions, type Query } from "spillway";
import type { Probe } from "./probe.ts";
import { sales, sorted } from "./queries.ts";

const ENGINES = 40;
const QUERIES = 10_000;
const SMALL_ROWS = 200;

export function engineOptions({ limitBytes, threads, folder }: Probe): EngineOptions {
  return { memoryLimit: limitBytes, threads, spill: { directory: folder } };
}

async function sampleAfterEach(times: number, work: (turn: number) => Promise<unknown>): Promise<number[]> {
  const samples: number[] = [];
  for (let turn = 0; turn < times; turn++) {
    await work(turn);
    samples.push(process.memoryUsage.rss());
  }
  return samples;
}

function enginesInTurn(probe: Probe): Promise<number[]> {
  return sampleAfterEach(ENGINES, async () => {
    const engine = new Engine(engineOptions(probe));
    await sorted(engine.read(probe.files.lineitem).limit(Math.ceil(probe.rows / 2))).analyze();
    await engine.close();
  });
}

async function smallQueries(probe: Probe): Promise<number[]> {
  const engine = new Engine(engineOptions(probe));
  const [objects, path] = [[...sales(SMALL_ROWS)], join(probe.folder, "small.parquet")];
  await engine.from(objects).write(path);
  const file = engine.read(path);
  const kinds: ((turn: number) => Query)[] = [
    (turn) => file.filter(col("price").gt(turn)).sort("price"),
    () => engine.from(objects).groupBy("shop").aggregate({ sales: count() }),
    () => file.join(engine.from(objects), { on: "id" }),
    (turn) => engine.sql(`select shop, sum(price) + ${turn} from $1 group by 1`, [file]),
  ];
  const samples = await sampleAfterEach(QUERIES, (turn) => kinds[turn % kinds.length](turn).toArray());
  await engine.close();
  return samples;
}

/** Each gives the RSS after every step. Nothing forces a garbage collection. */
export const RSS_CASES: Record<string, (probe: Probe) => Promise<number[]>> = {
  "forty-engines": enginesInTurn,
  "ten-thousand-queries": smallQueries,
};
