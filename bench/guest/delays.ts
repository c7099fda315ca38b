import { join } from "node:path";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { count, type Query } from "spillway";
import type { Host } from "./probe.ts";
import { eightQueries, grouped, joined, lineitem, readAll, sale, sales, sorted } from "./queries.ts";

type Work = () => Promise<unknown>;

const ENDLESS_MS = 1000;

const JOIN_SQL = `select o_orderpriority, sum(l_extendedprice * (1 - l_discount)) as revenue
  from $1 join $2 on l_orderkey = o_orderkey where l_shipdate > date '1995-03-15' group by 1 order by 2 desc`;

function firstRows(host: Host, part = 1): Query {
  return lineitem(host).limit(Math.ceil(host.rows * part));
}

function writing(name: string, part = 1): (host: Host) => Work {
  return (host) => () => firstRows(host, part).write(join(host.folder, name));
}

/** Only a timer can end this, and a timer needs the event loop. */
async function endless(rows: Query): Promise<void> {
  const signal = AbortSignal.timeout(ENDLESS_MS);
  await rows
    .aggregate({ rows: count() })
    .analyze({ signal })
    .catch((thrown: unknown) => {
      if (thrown !== signal.reason) throw thrown;
    });
}

async function* endlessText(): AsyncGenerator<Buffer> {
  for (const chunk = Buffer.from('{"id":1,"shop":"north"}\n'.repeat(100)); ; ) yield chunk;
}

/** Each makes what the host would have ready, and gives the work that is watched. */
export const DELAY_CASES: Record<string, (host: Host) => Work> = {
  sort: (host) => () => sorted(lineitem(host)).analyze(),
  grouping: (host) => () => grouped(lineitem(host)).analyze(),
  join: (host) => () => joined(host).analyze(),
  sql: (host) => () =>
    host.engine.sql(JOIN_SQL, [lineitem(host), host.engine.read(host.files.orders)]).toArray(),
  "csv-in": (host) => () => sorted(host.engine.read(host.files.csv)).analyze(),
  "ndjson-in": (host) => () => sorted(host.engine.read(host.files.ndjson)).analyze(),
  "objects-in": ({ engine, rows }) => {
    const objects = Array.from({ length: rows }, (_, id) => sale(id));
    return () => engine.from(objects).sort("price").analyze();
  },
  "endless-objects": (host) => () => endless(host.engine.from(sales(Infinity))),
  "endless-text": (host) => () => endless(host.engine.from(endlessText(), { format: "ndjson" })),
  rows: (host) => () => readAll(firstRows(host).rows()),
  toArray: (host) => () => firstRows(host, 1 / 5).toArray(),
  batches: (host) => () => readAll(lineitem(host).batches()),
  toTable: (host) => () => firstRows(host).toTable(),
  "csv-out": writing("out.csv"),
  "gzip-out": writing("out.csv.gz", 1 / 5),
  "ndjson-out": writing("out.ndjson"),
  "parquet-out": writing("out.parquet"),
  "arrow-out": writing("out.arrow"),
  "partitions-out": (host) => () =>
    firstRows(host).write(join(host.folder, "out"), {
      format: "parquet",
      partitionBy: "l_shipmode",
      existing: "replace",
    }),
  "stream-out": (host) => () =>
    firstRows(host).write(new Writable({ write: (_chunk, _encoding, done) => done() }), { format: "csv" }),
  "eight-at-once": (host) => () => eightQueries(host),
};

/** The longest time between two ticks of a timer that is due every millisecond. */
export async function longestDelay(work: Work): Promise<number> {
  let [longest, last] = [0, performance.now()];
  const timer = setInterval(() => {
    const now = performance.now();
    [longest, last] = [Math.max(longest, now - last), now];
  }, 1);
  try {
    await work();
    // The last stretch of the work counts only once the timer has ticked again.
    await sleep(2);
    return longest;
  } finally {
    clearInterval(timer);
  }
}
