import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { LINEITEM } from "./data/lineitem.ts";
import { dataFolder, SEED, tableFile, unlessThere } from "./data/table-file.ts";
import type { Targets } from "./measure/measure-workload.ts";
import { sqlString, withDuckDb } from "./support/duckdb.ts";
import type { TpchQuery } from "./tpch/queries.ts";

/** Queries of generated tables, which are timed warm. */
export interface Suite {
  queries: TpchQuery[];
  /** The limit that the targets are for. */
  limit: string;
  targets: Targets;
}

const KEY_COUNTS = { "100": 100, "10k": 1e4, "100k": 1e5, "1m": 1e6, "10m": 1e7 };
const KEY_NAMES = Object.keys(KEY_COUNTS);
const KEY_TYPES = ["integer", "text"];

function query(name: string, tables: string[], sql: string, ordered = false): TpchQuery {
  return { name, tables, sql, ordered };
}

const GROUPINGS = KEY_TYPES.flatMap((type) =>
  KEY_NAMES.map((keys) =>
    query(
      `group-${type}-${keys}`,
      ["facts"],
      `select ${type}_${keys}, count(*) as n, sum(amount) as total from facts group by ${type}_${keys}`,
    ),
  ),
);

const JOINS = KEY_TYPES.flatMap((type) =>
  ["100k", "10m"].map((keys) =>
    query(
      `join-${type}-${keys}`,
      ["facts", `keys_${keys}`],
      `select count(*) as n, sum(amount * weight) as total from facts join keys_${keys} on ${type}_${keys} = ${type}_key`,
    ),
  ),
);

const RANGE_JOINS = Object.entries({
  range: "events join spans on moment between opens and closes",
  overlap: "visits join spans on arrives <= closes and opens <= leaves",
  "as-of": "events asof join spans on sensor = channel and moment >= opens",
}).map(([name, from]) =>
  query(
    name,
    [from.split(" ")[0], "spans"],
    `select count(*) as n, sum(amount * weight) as total from ${from}`,
  ),
);

const PIVOTED = Array.from(
  { length: 84 },
  (_, month) => `sum(case when month = ${month} then amount end) as m${month}`,
);

const PARTITIONS = { many: "partition by l_partkey", three: "partition by l_returnflag", one: "" };
const IN_TIME = "order by l_shipdate, l_orderkey, l_linenumber";
const lastRows = (rows: number): string => `${IN_TIME} rows ${rows - 1} preceding`;

/** A name, a call, its order and frame, and the partitions that it is run over. */
const WINDOWED: [string, string, string, (keyof typeof PARTITIONS)[]][] = [
  ["number", "row_number()", IN_TIME, ["many", "one"]],
  ["rank", "rank()", "order by l_extendedprice desc", ["three"]],
  ["dense-rank", "dense_rank()", "order by l_extendedprice desc", ["three"]],
  ["lag", "lag(l_extendedprice)", IN_TIME, ["many", "one"]],
  ["total", "sum(l_extendedprice)", "", ["many", "one"]],
  ["running", "sum(l_extendedprice)", `${IN_TIME} rows unbounded preceding`, ["many", "three"]],
  ["sum-1", "sum(l_extendedprice)", lastRows(1), ["one"]],
  ["sum-1k", "sum(l_extendedprice)", lastRows(1e3), ["one"]],
  ["sum-1m", "sum(l_extendedprice)", lastRows(1e6), ["one"]],
  ["max-10", "max(l_extendedprice)", lastRows(10), ["three"]],
  ["max-1m", "max(l_extendedprice)", lastRows(1e6), ["three"]],
  ["30-days", "sum(l_quantity)", "order by l_shipdate range interval 30 days preceding", ["many", "three"]],
  ["median-100", "quantile_disc(l_extendedprice, 0.5)", lastRows(100), ["three"]],
];

const WINDOWS = WINDOWED.flatMap(([name, call, order, partitions]) =>
  partitions.map((partition) =>
    query(
      `${name}-${partition}`,
      ["lineitem"],
      `select l_orderkey, l_linenumber, ${call} over (${PARTITIONS[partition]} ${order}) as result from lineitem`,
    ),
  ),
);

const CALLS = Object.entries({
  split: "split_part(url, '/', 3)",
  pad: "concat_ws('-', lpad(visitor::varchar, 8, '0'), left(agent, 12))",
  md5: "md5(url)",
  matches: "regexp_matches(message, 'time(d )?out|refused by [a-z]+-\\d+')",
  extract: "regexp_extract(url, '[?&]ref=([a-z]+\\d*)', 1)",
  strptime: "strptime(logged, '%d/%b/%Y:%H:%M:%S')",
  strftime: "strftime(moment, '%Y-%m-%d %H:%M')",
  zone: "time_bucket(interval 1 hour, moment at time zone 'UTC' at time zone 'Europe/Berlin')",
  power: "ln(bytes + 1) * pow(seconds, 1.5)",
  json: "payload ->> '$.user.country'",
  lambda: "list_sum(list_transform(string_split(address, '.'), lambda part: part::int * 2))",
}).map(([name, call]) =>
  query(
    name,
    ["logs"],
    `select count(x) as n, min(x) as least, max(x) as most from (select ${call} as x from logs)`,
  ),
);

const LATEST =
  "select visitor, arg_max(url, moment) as url, count_if(status >= 500) as failed from logs group by visitor";

export const SUITES = {
  functions: {
    queries: [...CALLS, query("latest", ["logs"], LATEST)],
    limit: "64MiB",
    targets: { meanRatio: 1.1, worstRatio: 2.5 },
  },
  windows: { queries: WINDOWS, limit: "200MiB", targets: { meanRatio: 0.9, worstRatio: 2 } },
  keys: { queries: [...GROUPINGS, ...JOINS], limit: "200MiB", targets: { meanRatio: 1, worstRatio: 2 } },
  pivot: {
    queries: [query("pivot", ["sales"], `select shop, ${PIVOTED.join(", ")} from sales group by shop`)],
    limit: "200MiB",
    targets: { worstRatio: 2 },
  },
  labels: {
    queries: [query("labels", ["labelled"], "select id, label from labelled order by id", true)],
    limit: "16MiB",
    targets: { spillOverFile: 2 },
  },
  ranges: { queries: RANGE_JOINS, limit: "16MiB", targets: {} },
  files: {
    queries: [query("files", ["scraps"], "select name, sum(id) as total from scraps group by name")],
    limit: "200MiB",
    targets: { cpuRatio: 2 },
  },
} satisfies Record<string, Suite>;

/** The numbers `i` below `rows`, in an order that depends only on the seed and the table. */
function shuffled(table: string, rows: number): string {
  return `from range(${rows}) t(i) order by md5_number('${SEED}/${table}/' || i)`;
}

function textKey(integer: string): string {
  return `printf('id%010d', ${integer})`;
}

/** Requests to a web server over a year, in the order of time. */
function logsSql(rows: number): string {
  const draw = (salt: number, count: number): string => `(hash(i || '/${salt}') % ${count})::int`;
  const oneOf = (salt: number, ...texts: string[]): string =>
    `[${texts.map(sqlString)}][${draw(salt, texts.length)} + 1]`;
  const columns = {
    moment: `timestamp '2026-01-01' + to_microseconds(i * ${Math.floor(31_536e9 / rows)})`,
    logged: "strftime(moment, '%d/%b/%Y:%H:%M:%S')",
    visitor: draw(1, 50_000),
    address: `concat_ws('.', ${[2, 3, 4, 5].map((salt) => draw(salt, 256))})`,
    url: `'/' || ${oneOf(6, "shop", "help", "api", "café")} || '/item-' || ${draw(7, 100_000)} || '/view?page=' || ${draw(8, 40)} || ${oneOf(9, "&ref=mail", "&ref=search", "&sort=")} || ${draw(10, 100)}`,
    agent: `${oneOf(11, "Mozilla/5.0 (X11; Linux) Firefox/", "Mozilla/5.0 (Macintosh) Safari/", "curl/")} || ${draw(12, 5000)}`,
    status: `[200, 200, 200, 304, 404, 500][${draw(13, 6)} + 1]`,
    bytes: draw(14, 1_000_000),
    seconds: `${draw(15, 100_000)} / 1000`,
    message: `'request ' || i || ${oneOf(16, " was served from the cache of", " was passed on to", " timed out at", " was refused by")} || ' node-' || ${draw(17, 64)}`,
    payload: `printf('{"id":%d,"tags":["a","b"],"user":{"id":%d,"country":"%s"},"ok":true}', i, visitor, ${oneOf(18, "DE", "FR", "JP", "US")})`,
  };
  return `select ${Object.entries(columns).map(([name, value]) => `${value} as ${name}`)} from range(${rows}) t(i)`;
}

function tableSql(table: string, scaled: (count: number) => number): string {
  const facts = Object.entries(KEY_COUNTS).map(([name, count]) => {
    const key = `i % ${scaled(count)}`;
    return `${key} as integer_${name}, ${textKey(key)} as text_${name}`;
  });
  const keys = `select i as integer_key, ${textKey("i")} as text_key, i % 89 as weight`;
  const label = Array.from({ length: 8 }, (_, part) => `md5('${part}/' || i % 1000)`).join(" || ");
  const rows = scaled(3e6);
  // Three intervals are as long as all the others together, and one in a hundred ends before it starts.
  const length = `case when i % ${Math.ceil(rows / 3)} = 1 then ${10 * rows} when i % 100 = 0 then -50 else i % 23 end`;
  const tables: Record<string, string> = {
    events: `select 10 * i + i % 7 as moment, i % 1009 as sensor, i % 997 as amount ${shuffled(table, rows)}`,
    visits: `select 10 * i + 3 as arrives, arrives + ${length} as leaves, i % 997 as amount ${shuffled(table, rows)}`,
    spans: `select 10 * i as opens, opens + ${length} as closes, i % 1000 as channel, i % 89 as weight ${shuffled(table, rows)}`,
    facts: `select ${facts.join(", ")}, i % 997 as amount ${shuffled(table, scaled(1e7))}`,
    logs: logsSql(scaled(2e6)),
    keys_100k: `${keys} ${shuffled(table, scaled(1e5))}`,
    keys_10m: `${keys} ${shuffled(table, scaled(1e7))}`,
    sales: `select i % 10000 as shop, i // 10000 % 84 as month, i % 997 as amount ${shuffled(table, scaled(2e6))}`,
    labelled: `select i as id, ${label} as label ${shuffled(table, scaled(1e6))}`,
  };
  return tables[table];
}

function writeScraps(folder: string, files: number): Promise<void> {
  mkdirSync(folder);
  return withDuckDb(async (connection) => {
    for (let file = 0; file < files; file++) {
      const rows = `select ${7 * file} + i as id, 'name ' || i as name from range(7) t(i)`;
      await connection.run(`copy (${rows}) to ${sqlString(join(folder, `${file}.parquet`))}`);
    }
  });
}

/** The path or glob of a suite's table, which DuckDB writes unless it is there already. */
export async function suiteFile(
  table: string,
  scale: number,
  folder: string = dataFolder(),
): Promise<string> {
  if (table === LINEITEM.name) return tableFile(LINEITEM, scale, folder);
  const scaled = (count: number): number => Math.ceil(count * scale);
  const path = join(folder, `${table}-sf${scale}`);
  if (table === "scraps")
    return join(await unlessThere(path, (staged) => writeScraps(staged, scaled(5000))), "*.parquet");
  return unlessThere(`${path}.parquet`, (staged) =>
    withDuckDb((connection) => connection.run(`copy (${tableSql(table, scaled)}) to ${sqlString(staged)}`)),
  );
}
