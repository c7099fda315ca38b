// Takes the built package through some everyday queries, and saves the bytecode of the functions that they called.
// The others are compiled on first use, as they would be anyway: with all of them, the cache takes twice as long to load.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import vm from "node:vm";
import threads from "node:worker_threads";

const TABLES = {
  sales: `select i::int as id, i % 997 as shop, i * 7919 % 100003 as buyer, (i % 9000 / 100)::decimal(9, 2) as price,
    nullif(i % 7, 0)::int as items, i / 3 as weight, date '2020-01-01' + (i % 999)::int as day,
    'kind ' || i % 5 as kind, 'note ' || i as note from range(300000) t(i)`,
  shops: "select i as shop, 'town ' || i % 9 as town, 'shop ' || i as name from range(1000) t(i)",
};
const QUERIES = [
  `select town, kind, count(*) as n, sum(price * (1 - items)) as total, avg(price), min(day), max(weight)
    from sales, shops where sales.shop = shops.shop and town in ('town 1', 'town 2') and price between 1 and 80.5
    and day >= date '2020-02-01' and day < date '2020-01-01' + interval '2' year group by 1, 2 order by total desc`,
  `with buyers as (select buyer, sum(case when note like '%1%' or items is null then price else 0 end) as spent
    from sales group by buyer having count(*) > 1)
    select * from buyers where spent > (select avg(spent) / 2 from buyers) order by spent, buyer limit 10`,
  `select extract(year from day), substring(name, 1, 6), count(distinct buyer) from shops s left join sales using (shop)
    where exists (select 1 from sales o where o.buyer = s.shop and o.id <> s.shop)
    and shop not in (select buyer from sales where kind = 'kind 1' and items > 5) group by all`,
  `select town, name, rank() over (partition by town order by sum(shop)), sum(count(*)) over (partition by town)
    from shops group by rollup (town, name) union all select kind, note, id, coalesce(items, 0) from sales where id < 9`,
  "select * from sales order by note",
];

/** Has every script that this thread compiles added to `scripts`. */
function recordScripts(vm, scripts) {
  vm.Script = class extends vm.Script {
    constructor(source, options) {
      super(source, options);
      scripts.set(source, Object.assign(this, { filename: options.filename }));
    }
  };
}

const scripts = new Map();
recordScripts(vm, scripts);

const workers = [];
threads.Worker = class extends threads.Worker {
  constructor(bootstrap, options) {
    const { port1, port2 } = new MessageChannel();
    const prelude = `{ const scripts = new Map(), { port } = require("node:worker_threads").workerData;
      (${recordScripts})(require("node:vm"), scripts);
      port.on("message", () => port.postMessage([...scripts].map(([source, script]) => [source, script.createCachedData()]))); }`;
    super(prelude + bootstrap, {
      ...options,
      workerData: { ...options.workerData, port: port2 },
      transferList: [port2],
    });
    const saved = new Promise((resolve) => {
      port1.once("message", resolve);
      this.once("exit", () => resolve([]));
    });
    workers.push({ port: port1, saved });
  }
};

const { cachePathOf } = await import("../dist/cached/loader.js");
const { Engine, col, count, desc } = await import("../dist/cached/index.js");
const folder = mkdtempSync(join(tmpdir(), "spillway-"));
process.once("exit", () => rmSync(folder, { recursive: true }));
const engine = new Engine({ memoryLimit: "16MiB", threads: 1 });
for (const [name, sql] of Object.entries(TABLES)) {
  const path = join(folder, `${name}.parquet`);
  await engine.sql(sql).write(path);
  engine.register(name, engine.read(path));
}
for (const sql of QUERIES) await engine.sql(sql).analyze();
for (const path of ["shops.csv", "shops.ndjson"].map((name) => join(folder, name))) {
  await engine.sql("from shops").write(path);
  await engine
    .read(path)
    .filter(col("shop").gt(1))
    .groupBy("town")
    .aggregate({ n: count() })
    .sort(desc("n"))
    .toArray();
}

// Where no worker can start, their script goes without a cache.
for (const { port } of workers) port.postMessage("save");
const ofWorker = (await Promise.all(workers.map(({ saved }) => saved))).flat();
for (const [source, cache] of ofWorker) writeFileSync(cachePathOf(source), cache);
for (const [source, script] of scripts) {
  // A file that holds a packed script for workers has little else.
  if (!/\bsource\d*=\s*process\.getBuiltinModule\("node:zlib"\)/.test(source))
    writeFileSync(cachePathOf(readFileSync(script.filename)), script.createCachedData());
}
await engine.close();
for (const { port } of workers) port.close();
