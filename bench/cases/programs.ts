// Cases that are a host's code, and not one query.

import { once } from "node:events";
import { openSync, readFileSync, readSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import zlib from "node:zlib";
import type { DuckDBConnection } from "@duckdb/node-api";
import type { Progress, Query } from "spillway";
import type { Case, Counts, Host, Run, TableFile } from "../case.ts";
import { copyOf, inBrotli, onlyPage, sqlTable } from "../data/files.ts";
import { sqlString } from "../support.ts";
import { TPCH_TABLES, tpch } from "./queries.ts";
import { lineitem, TWENTY } from "./sorts.ts";

const { orders } = TPCH_TABLES;

type Work = (host: Host) => Promise<unknown>;

function casesOf<Item>(
  items: Record<string, Item>,
  caseOf: (item: Item, name: string) => Omit<Case, "name">,
): Case[] {
  return Object.entries(items).map(([name, item]) => ({ name, ...caseOf(item, name) }));
}

async function drain(items: AsyncIterable<unknown>): Promise<void> {
  for await (const _ of items);
}

function sale(id: number): object {
  return { id, shop: `shop ${id % 1000}`, price: (id * 7919) % 10_000, at: new Date(1000 * id) };
}

function* sales(rows: number): Generator<object> {
  for (let id = 0; id < rows; id++) yield sale(id);
}

/** Stands for the caller's loop over a sort's objects: it counts them, and checks the order of their first key. */
function orderChecker(): { rows: number; take(row: Record<string, unknown>): void } {
  let last: number | bigint = 0;
  return {
    rows: 0,
    take(row) {
      const key = row.l_orderkey as number | bigint;
      if (key < last) throw new Error(`Row ${this.rows} is out of order.`);
      last = key;
      this.rows++;
    },
  };
}

export const OBJECTS = casesOf(
  { sort4: TWENTY.sort4, sort9: TWENTY.sort9, sort10: TWENTY.sort10 },
  ({ sql, build }) => ({
    tables: { lineitem },
    spillway: (host) => async () => {
      const [checker, rows] = [orderChecker(), build(host).rows()];
      for await (const row of rows) checker.take(row);
      return { rows: checker.rows, spilledBytes: rows.stats?.spilledBytes };
    },
    // Reading each chunk's vectors is quicker than any of the client's own methods that give objects.
    duckdb: (connection, files) => async () => {
      // Without it, a sort that is streamed from two threads arrives out of order.
      await connection.run("SET preserve_insertion_order = true");
      const result = await connection.stream(sql.replace("lineitem", sqlString(files.lineitem)));
      const [checker, names] = [orderChecker(), result.columnNames()];
      for await (const chunk of result) {
        const vectors = names.map((_, column) => chunk.getColumnVector(column));
        for (let row = 0, rows = chunk.rowCount; row < rows; row++) {
          const object: Record<string, unknown> = {};
          for (let column = 0; column < names.length; column++)
            object[names[column]] = vectors[column].getItem(row);
          checker.take(object);
        }
      }
      return { rows: checker.rows };
    },
  }),
);

const PRICES = Array.from({ length: 1000 }, (_, id) => ({
  id,
  region: `region ${(id * 7) % 20}`,
  price: ((id * 31) % 401) / 4,
}));
const prices = sqlTable(
  "prices",
  () =>
    "select i::double as id, 'region ' || i * 7 % 20 as region, i * 31 % 401 / 4 as price from range(1000) t(i)",
);

function smallSql(table: string): string {
  return `select region, sum(price) as total from ${table} where price > 10 group by region order by total desc, region`;
}

/** DuckDB cannot query an array. The objects go into a table, as one chunk. */
async function appendPrices(connection: DuckDBConnection): Promise<string> {
  const { DOUBLE, DuckDBDataChunk, VARCHAR } = await import("@duckdb/node-api");
  await connection.run("create or replace table prices (id double, region varchar, price double)");
  const appender = await connection.createAppender("prices");
  const chunk = DuckDBDataChunk.create([DOUBLE, VARCHAR, DOUBLE]);
  chunk.setRows(PRICES.map(({ id, region, price }) => [id, region, price]));
  appender.appendDataChunk(chunk);
  appender.closeSync();
  return "prices";
}

function smallQuery({ col, desc, sum }: Host["spillway"], rows: Query): Query {
  return rows
    .filter(col("price").gt(10))
    .groupBy("region")
    .aggregate({ total: sum("price") })
    .sort(desc("total"), "region");
}

/** Nothing but the engine is kept between runs. */
export const SMALL = casesOf<(host: Host) => Query>(
  {
    objects: ({ spillway, engine }) => smallQuery(spillway, engine.from(PRICES)),
    parquet: ({ spillway, engine, files }) => smallQuery(spillway, engine.read(files.prices)),
    sql: ({ engine, files }) => engine.sql(smallSql(sqlString(files.prices))),
  },
  (build, name) => ({
    tables: { prices },
    spillway: (host) => async () => ({ rows: (await build(host).toArray()).length }),
    duckdb: (connection, files) => async () => {
      const table = name === "objects" ? await appendPrices(connection) : sqlString(files.prices);
      return { rows: (await connection.runAndReadAll(smallSql(table))).getRowObjects().length };
    },
  }),
);

/** The runner's own process serves the file on loopback, under any name, by ranges and 30 ms late. */
const served: TableFile = async (scale, folder) => {
  const file = readFileSync(await lineitem(scale, folder));
  const server = createServer(async ({ headers }, response) => {
    const [start, last] = (/(\d+)-(\d*)/.exec(headers.range ?? "") ?? [])
      .slice(1)
      .map((text) => Number(text || Infinity));
    const body = file.subarray(start, last + 1);
    await sleep(30);
    const range = `bytes ${start}-${start + body.length - 1}/${file.length}`;
    response.writeHead(206, { etag: '"1"', "content-range": range, "content-length": body.length }).end(body);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve).unref());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/lineitem.parquet`;
};

export const REMOTE = ["q1", "q6"].flatMap((query) =>
  casesOf({ [query]: lineitem, [`${query}-remote`]: served }, (table) => ({
    tables: { lineitem: table },
    spillway: ({ engine, files }) => {
      const [{ sql }] = tpch({}).flatMap(({ name, steps = [] }) => (name === query ? steps : []));
      let run = 0;
      return () => {
        // Under a new name, each run has a footer to fetch.
        const path =
          table === served ? files.lineitem.replace(".parquet", `-${run++}.parquet`) : files.lineitem;
        engine.register("lineitem", engine.read(path));
        return engine.sql(sql).analyze();
      };
    },
  })),
);

const million = ({ scale }: Host, part = 1): number => Math.ceil(1e6 * scale * part);
const first = (host: Host, part = 1): Query => host.tables.lineitem.limit(million(host, part));
const sorted = (rows: Query): Query => rows.sort("l_suppkey", "l_comment");
const writing =
  (name: string, part = 1): Work =>
  (host) =>
    first(host, part).write(join(host.folder, name));

function grouped({ tables, spillway }: Host): Query {
  return tables.lineitem
    .groupBy("l_suppkey", "l_partkey", "l_orderkey")
    .aggregate({ quantity: spillway.sum("l_quantity") });
}

function joined({ tables }: Host): Query {
  return tables.lineitem
    .join(tables.orders, { leftOn: "l_orderkey", rightOn: "o_orderkey" })
    .drop("l_comment", "o_comment");
}

/** Only a timer can end this, and a timer needs the event loop. */
async function endless({ spillway }: Host, rows: Query): Promise<void> {
  const signal = AbortSignal.timeout(1000);
  try {
    await rows.aggregate({ rows: spillway.count() }).analyze({ signal });
  } catch (thrown) {
    if (thrown !== signal.reason) throw thrown;
  }
}

async function* endlessText(): AsyncGenerator<Buffer> {
  for (const chunk = Buffer.from('{"id":1,"shop":"north"}\n'.repeat(100)); ; ) yield chunk;
}

/** The longest time between two ticks of a timer that is due every millisecond. */
async function longestDelay(work: () => Promise<unknown>): Promise<Counts> {
  let [reading, last] = [0, performance.now()];
  const timer = setInterval(() => {
    const now = performance.now();
    [reading, last] = [Math.max(reading, now - last), now];
  }, 1);
  await work();
  // The last stretch of the work counts only once the timer has ticked again.
  await sleep(2);
  clearInterval(timer);
  return { reading };
}

const JOIN_SQL = `select o_orderpriority, sum(l_extendedprice * (1 - l_discount)) as revenue from lineitem join orders
  on l_orderkey = o_orderkey where l_shipdate > date '1995-03-15' group by 1 order by 2 desc`;
const head = (extension: string): TableFile => copyOf(lineitem, `-head${extension}`, "LIMIT 1000000");

export const DELAYS: Case[] = [
  ...casesOf<Work>(
    {
      sort: ({ tables }) => sorted(tables.lineitem).analyze(),
      grouping: (host) => grouped(host).analyze(),
      join: (host) => joined(host).analyze(),
      sql: ({ engine }) => engine.sql(JOIN_SQL).toArray(),
      "csv-in": ({ tables }) => sorted(tables.csv).analyze(),
      "ndjson-in": ({ tables }) => sorted(tables.ndjson).analyze(),
      "endless-objects": (host) => endless(host, host.engine.from(sales(Infinity))),
      "endless-text": (host) => endless(host, host.engine.from(endlessText(), { format: "ndjson" })),
      rows: (host) => drain(first(host).rows()),
      toArray: (host) => first(host, 1 / 5).toArray(),
      batches: ({ tables }) => drain(tables.lineitem.batches()),
      toTable: (host) => first(host).toTable(),
      "csv-out": writing("out.csv"),
      "gzip-out": writing("out.csv.gz", 1 / 5),
      "ndjson-out": writing("out.ndjson"),
      "parquet-out": writing("out.parquet"),
      "arrow-out": writing("out.arrow"),
      "partitions-out": (host) =>
        first(host).write(join(host.folder, "out"), {
          format: "parquet",
          partitionBy: "l_shipmode",
          existing: "replace",
        }),
      "stream-out": (host) =>
        first(host).write(new Writable({ write: (_chunk, _encoding, done) => done() }), { format: "csv" }),
      // Between them they use the workers, the calling thread and Node's own thread pool.
      "eight-at-once": (host) =>
        Promise.all([
          sorted(first(host)).write(join(host.folder, "sorted.parquet")),
          grouped(host).analyze(),
          joined(host).limit(million(host)).analyze(),
          host.engine.sql("select l_shipmode, count(*) from lineitem group by 1").toArray(),
          host.tables.csv.groupBy("l_partkey").aggregate({ lines: host.spillway.count() }).analyze(),
          host.engine
            .from(sales(million(host)))
            .sort("price")
            .analyze(),
          drain(first(host).rows()),
          writing("part.csv.gz", 1 / 5)(host),
        ]),
    },
    (work) => ({
      tables: { lineitem, orders, csv: head(".csv"), ndjson: head(".ndjson") },
      spillway: (host) => () => longestDelay(() => work(host)),
    }),
  ),
  {
    name: "objects-in",
    tables: {},
    spillway: (host) => {
      const objects = [...sales(million(host))];
      return () => longestDelay(() => host.engine.from(objects).sort("price").analyze());
    },
  },
];

interface Watch {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

type Abort = [run: (host: Host, watch: Watch) => Promise<unknown>, isDue: (progress: Progress) => boolean];

/** From `abort()` until the query rejects, by when it has given back its memory and files. */
function timeAbort(host: Host, [run, isDue]: Abort): Run {
  return async () => {
    const control = new AbortController();
    let abortedAt = 0;
    const onProgress = (progress: Progress): void => {
      if (control.signal.aborted || !isDue(progress)) return;
      abortedAt = performance.now();
      control.abort();
    };
    try {
      await run(host, { signal: control.signal, onProgress });
    } catch (thrown) {
      if (thrown === control.signal.reason) return { reading: performance.now() - abortedAt };
      throw thrown;
    }
    throw new Error("The query ended before its abort was due. Choose a larger scale.");
  };
}

/** So many times over that no query of it ends first. */
const repeated = ({ engine, files }: Host, times: number): Query =>
  engine.read(Array<string>(times).fill(files.lineitem));
const longSort: Abort[0] = (host, watch) => sorted(repeated(host, 20)).analyze(watch);
const isStalled: Abort[1] = ({ elapsedMs }) => elapsedMs > 500;

async function* stalledSource(): AsyncGenerator<object> {
  yield sale(0);
  await new Promise(() => {});
}

export const ABORTS = casesOf<Abort>(
  {
    planning: [(host, watch) => repeated(host, 10_000).analyze(watch), ({ phase }) => phase === "planning"],
    reading: [longSort, ({ phase, rowsRead }) => phase === "reading" && rowsRead > 0],
    spilling: [longSort, ({ phase, spilledBytes }) => phase === "reading" && spilledBytes > 0],
    merging: [
      ({ tables, spillway }, watch) =>
        tables.lineitem.distinct().aggregate({ rows: spillway.count() }).analyze(watch),
      ({ phase }) => phase === "merging",
    ],
    writing: [
      ({ tables, folder }, watch) => sorted(tables.lineitem).write(join(folder, "out.parquet"), watch),
      ({ phase, rows }) => phase === "writing" && rows > 0,
    ],
    "waiting-for-source": [
      ({ engine }, watch) => engine.from(stalledSource()).sort("price").analyze(watch),
      isStalled,
    ],
    "waiting-for-stream": [
      ({ tables }, watch) =>
        tables.lineitem.write(
          new Writable({ write() {} }).on("error", () => {}),
          { format: "csv", ...watch },
        ),
      isStalled,
    ],
  },
  (abort) => ({ tables: { lineitem }, spillway: (host) => timeAbort(host, abort) }),
);

const KEYS = ["l_suppkey", "l_orderkey"];
const narrow = ({ tables }: Host): Query =>
  tables.lineitem.select(...KEYS, "l_partkey", "l_shipmode").sort(...KEYS);
const rows: Work = (host) => drain(narrow(host).rows());
const batches: Work = (host) => drain(narrow(host).batches());

function resident(work: Work): Omit<Case, "name"> {
  return { tables: { lineitem, orders }, spillway: (host) => () => work(host).then(() => ({})) };
}

async function* customers(rows: number): AsyncGenerator<object> {
  for (let id = 0; id < rows; id++) yield { id, key: (id * 7919) % 10_000, name: `customer ${id}` };
}

export const MEMORY = casesOf<Work>(
  {
    "one-row": ({ engine }) => engine.from([{ a: 1 }]).toArray(),
    sort: (host) => narrow(host).analyze(),
    sql: ({ engine }) =>
      engine.sql(`select ${KEYS}, l_partkey, l_shipmode from lineitem order by ${KEYS}`).analyze(),
    batches,
    rows,
    objects: (host) =>
      host.engine
        .from(() => customers(million(host, 2)))
        .sort("key")
        .analyze(),
  },
  resident,
);

const SPENDING = `select o_custkey, l_shipmode, sum(l_extendedprice) as spent from lineitem join orders on l_orderkey = o_orderkey
  group by all order by spent desc`;

export const CONTAINERS = casesOf<Work>(
  {
    "sort-to-parquet": ({ tables, folder }) =>
      tables.lineitem.sort(...KEYS).write(join(folder, "sorted.parquet")),
    distinct: ({ tables }) => tables.lineitem.select("l_comment", "l_partkey").distinct().analyze(),
    "join-to-csv": ({ engine, folder }) => engine.sql(SPENDING).write(join(folder, "spent.csv")),
    rows,
    batches,
  },
  // The flag is the exception that docs/memory.md makes.
  (work) => ({
    ...resident(work),
    isInContainer: true,
    nodeFlags: work === batches ? ["--max-semi-space-size=2"] : [],
  }),
);

export const SPILL_IO = [8192, 128].flatMap((batchRows) =>
  (["apache-arrow", "none", "auto", "lz4", "zstd"] as const).map(
    (writer): Case => ({
      name: `${writer}-${batchRows}`,
      tables: {},
      // It has a copy of the engine's lower layers, which no other trial should load.
      spillway: async ({ folder }) => (await import("./spill-io.ts")).roundTrips(writer, batchRows, folder),
    }),
  ),
);

type Page = Awaited<ReturnType<typeof onlyPage>>;
/** Gives the length of what the page holds. */
type Decode = (page: Page) => Promise<number>;

/** In one buffer, so that the only garbage is the decoder's. */
function* piecesOf({ path, start, end }: Page): Generator<Buffer> {
  const [file, buffer] = [openSync(path, "r"), Buffer.alloc(65_536)];
  for (let at = start; at < end; at += buffer.length)
    yield buffer.subarray(0, readSync(file, buffer, 0, Math.min(buffer.length, end - at), at));
}

const whole =
  (decode: (stored: Buffer, size: number) => number | Promise<number>): Decode =>
  async ({ path, start, end, size }) =>
    decode(readFileSync(path).subarray(start, end), size);

const streamed =
  (create: () => NodeJS.ReadWriteStream): Decode =>
  async (page) => {
    let size = 0;
    const decoder = create().on("data", ({ length }: Buffer) => (size += length));
    const ended = once(decoder, "end");
    for (const piece of piecesOf(page)) await new Promise((resolve) => decoder.write(piece, resolve));
    decoder.end();
    await ended;
    return size;
  };

// With one chunk that has room for the page, node:zlib makes no second copy of it.
const DECODERS: Record<string, Record<string, Decode>> = {
  snappy: {
    hyparquet: whole(async (stored, size) => {
      // It throws unless it fills the output.
      (await import("hyparquet/src/snappy.js")).snappyUncompress(stored, new Uint8Array(size));
      return size;
    }),
  },
  lz4: {
    lz4js: whole(async (stored, size) =>
      (await import("lz4js")).decompressBlock(stored, new Uint8Array(size), 0, stored.length, 0),
    ),
  },
  gzip: {
    zlib: whole((stored, size) => zlib.gunzipSync(stored, { chunkSize: size + 1 }).length),
    stream: streamed(zlib.createGunzip),
  },
  brotli: {
    zlib: whole((stored, size) => zlib.brotliDecompressSync(stored, { chunkSize: size + 1 }).length),
    stream: streamed(zlib.createBrotliDecompress),
  },
  zstd: {
    // Only as a stream: the package's heap is a fixed 16 MiB.
    async stream(page) {
      const { startBinding } = await import("../../formats/codecs/zstd-wasm.ts");
      const decoder = await startBinding((binding) => new binding.ZstdDecompressStreamBinding());
      let size = 0;
      const count = ({ length }: Uint8Array): number => (size += length);
      decoder.begin();
      for (const piece of piecesOf(page)) decoder.transform(piece, count);
      decoder.end(count);
      return size;
    },
  },
};

function comments(codec: string): TableFile {
  if (codec === "brotli") return inBrotli(comments("gzip"));
  const options = `(compression ${codec}, row_group_size 100000000, dictionary_size_limit 0)`;
  return copyOf(orders, `-page-${codec}.parquet`, "SELECT o_comment", options);
}

export const CODECS: Case[] = [
  { name: "nothing", tables: {}, spillway: () => async () => ({}) },
  ...Object.entries(DECODERS).flatMap(([codec, decoders]): Case[] => {
    const tables = { page: comments(codec) };
    const others = Object.entries(decoders).map(
      ([name, decode]): Case => ({
        name: `${codec}-${name}`,
        tables,
        spillway: (host) => async () => {
          const page = await onlyPage(host.files.page);
          if ((await decode(page)) !== page.size) throw new Error("The page was not decoded to its end.");
          return {};
        },
      }),
    );
    return [{ name: codec, tables, spillway: (host) => () => host.tables.page.analyze() }, ...others];
  }),
];
