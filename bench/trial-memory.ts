import { join } from "node:path";
import type { Engine, Query } from "spillway";
import { peakRssBytes } from "./measure/process-usage.ts";
import type { MemoryFigures, MemoryTrial, Use } from "./memory/trial.ts";
import { answerParent } from "./support/child.ts";

const KEYS = ["l_suppkey", "l_orderkey"];
const COLUMNS = [...KEYS, "l_partkey", "l_shipmode"];
const DISK_SAMPLE_MS = 10;

function sorted(engine: Engine, { lineitem }: MemoryTrial): Query {
  return engine
    .read(lineitem)
    .select(...COLUMNS)
    .sort(...KEYS);
}

async function drain(items: AsyncIterable<unknown>): Promise<void> {
  for await (const _ of items);
}

async function* objects(): AsyncGenerator<object> {
  for (let id = 0; id < 2_000_000; id++) yield { id, key: (id * 7919) % 10_000, name: `customer ${id}` };
}

const USES: Record<Exclude<Use, "nothing">, (engine: Engine, trial: MemoryTrial) => Promise<unknown>> = {
  smallQuery: (engine) => engine.from([{ a: 1 }]).toArray(),
  sort: (engine, trial) => sorted(engine, trial).analyze(),
  zstd: (engine, trial) => sorted(engine, trial).analyze(),
  sql: (engine, { lineitem }) =>
    engine.sql(`select ${COLUMNS} from $1 order by ${KEYS}`, [engine.read(lineitem)]).analyze(),
  batches: (engine, trial) => drain(sorted(engine, trial).batches()),
  rows: (engine, trial) => drain(sorted(engine, trial).rows()),
  objects: (engine) => engine.from(objects).sort("key").analyze(),
  sortToFile: (engine, { lineitem, folder }) =>
    engine
      .read(lineitem)
      .sort(...KEYS)
      .write(join(folder, "sorted.parquet")),
  group: (engine, { lineitem }) =>
    engine.read(lineitem).select("l_comment", "l_partkey").distinct().analyze(),
  sqlJoin: (engine, { lineitem, orders, folder }) =>
    engine
      .sql(
        `select o_custkey, l_shipmode, sum(l_extendedprice) as spent
          from $1 l join $2 o on l_orderkey = o_orderkey group by all order by spent desc`,
        [engine.read(lineitem), engine.read(orders)],
      )
      .write(join(folder, "spent.csv")),
};

await answerParent(async (trial: MemoryTrial): Promise<MemoryFigures> => {
  const { use, setting, folder } = trial;
  if (use === "nothing") return { peakMemoryBytes: 0, peakRssBytes: peakRssBytes(), peakDiskBytes: 0 };
  const spill = { directory: folder, compression: use === "zstd" ? use : "auto" } as const;
  const options = "containerBytes" in setting ? {} : setting;
  if ("containerBytes" in setting) process.constrainedMemory = () => setting.containerBytes;
  const engine = new (await import("spillway")).Engine({ ...options, spill });
  let peakDiskBytes = 0;
  setInterval(() => {
    peakDiskBytes = Math.max(peakDiskBytes, engine.stats().spillBytesOnDisk);
  }, DISK_SAMPLE_MS).unref();
  await USES[use](engine, trial);
  return { peakMemoryBytes: engine.stats().peakMemoryBytes, peakRssBytes: peakRssBytes(), peakDiskBytes };
});
