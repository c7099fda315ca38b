// Cases that both engines run as the same SQL.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Case, Step, TableFile, Trial } from "../case.ts";
import { copyOf, manyFiles, ROOT, type Scaled, SEED, sqlTable, tpchTable } from "../data/files.ts";
import { TABLES } from "../data/tpch.ts";
import { sqlString, UsageError } from "../support.ts";
import { lineitem } from "./sorts.ts";

type Tables = Record<string, TableFile>;

/** Makes cases, each with those of the tables that its SQL names. */
function queriesOf(
  all: Tables,
  texts: Record<string, string>,
  compare: Step["compare"] = "unordered",
): Case[] {
  return Object.entries(texts).map(([name, sql]) => {
    const words = new Set(sql.toLowerCase().split(/\W+/));
    const tables = Object.fromEntries(Object.entries(all).filter(([table]) => words.has(table)));
    return { name, tables, steps: [{ sql, compare }] };
  });
}

function mapped<Value, Result>(
  record: Record<string, Value>,
  change: (value: Value) => Result,
): Record<string, Result> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));
}

/** 1.sql, 01.sql and q01.sql are all q1. */
function textsIn(folder: string): Record<string, string> {
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => /^q?\d+\.sql$/.test(file)) : [];
  if (files.length === 0)
    throw new UsageError(`There are no queries in ${folder}. Name their folder with --sql.`);
  const numberOf = (file: string): number => Number(file.replace(/\D/g, ""));
  files.sort((left, right) => numberOf(left) - numberOf(right));
  return Object.fromEntries(
    files.map((file) => [
      `q${numberOf(file)}`,
      readFileSync(join(folder, file), "utf8").replace(/;\s*$/, ""),
    ]),
  );
}

export const TPCH_TABLES: Tables = Object.fromEntries(TABLES.map((table) => [table.name, tpchTable(table)]));

/** As the specification has them, with the parameters that it gives for validation at scale factor 1. */
export function tpch({ sql = join(ROOT, "bench/tpch/sql") }: Pick<Trial, "sql">): Case[] {
  return queriesOf(TPCH_TABLES, textsIn(sql), "values");
}

/** TPC-DS is not part of the project. By default it is looked for beside it. */
const SHARED = resolve(ROOT, process.env.SPILLWAY_SHARED ?? "../shared");
const TPCDS_TABLES =
  `call_center catalog_page catalog_returns catalog_sales customer customer_address customer_demographics
  date_dim household_demographics income_band inventory item promotion reason ship_mode store store_returns store_sales
  time_dim warehouse web_page web_returns web_sales web_site`.split(/\s+/);

export function tpcds({ sql = join(SHARED, "tpc-queries/tpcds") }: Pick<Trial, "sql">): Case[] {
  const tables = TPCDS_TABLES.map((name): [string, TableFile] => [
    name,
    async () => {
      const path = join(SHARED, "tpcds-sample", `${name}.parquet`);
      if (!existsSync(path))
        throw new UsageError(`There is no file at ${path}. Name the tables' folder with --folder.`);
      return path;
    },
  ]);
  return queriesOf(Object.fromEntries(tables), textsIn(sql), "values");
}

/** A table of the numbers `i` below `rows`, in an order that depends only on the seed and the table. */
function shuffled(name: string, rows: number, columns: (scaled: Scaled) => string): Tables {
  const order = `order by md5_number('${SEED}/${name}/' || i)`;
  return {
    [name]: sqlTable(name, (scaled) => `select ${columns(scaled)} from range(${scaled(rows)}) t(i) ${order}`),
  };
}

const KEY_COUNTS = { "100": 100, "10k": 1e4, "100k": 1e5, "1m": 1e6, "10m": 1e7 };
const textKey = (integer: string): string => `printf('id%010d', ${integer})`;
const keyColumns = (): string => `i as integer_key, ${textKey("i")} as text_key, i % 89 as weight`;

function factColumns(scaled: Scaled): string {
  const keys = Object.entries(KEY_COUNTS).map(([name, count]) => {
    const key = `i % ${scaled(count)}`;
    return `${key} as integer_${name}, ${textKey(key)} as text_${name}`;
  });
  return `${keys}, i % 997 as amount`;
}

const KEY_QUERIES = ["integer", "text"].flatMap((type) => [
  ...Object.keys(KEY_COUNTS).map((keys) => [
    `group-${type}-${keys}`,
    `select ${type}_${keys}, count(*) as n, sum(amount) as total from facts group by ${type}_${keys}`,
  ]),
  ...["100k", "10m"].map((keys) => [
    `join-${type}-${keys}`,
    `select count(*) as n, sum(amount * weight) as total from facts join keys_${keys} on ${type}_${keys} = ${type}_key`,
  ]),
]);

export const KEYS = queriesOf(
  {
    ...shuffled("facts", 1e7, factColumns),
    ...shuffled("keys_100k", 1e5, keyColumns),
    ...shuffled("keys_10m", 1e7, keyColumns),
  },
  Object.fromEntries(KEY_QUERIES),
);

/** Three intervals are as long as all the others together, and one in a hundred ends before it starts. */
function spanLength(scaled: Scaled): string {
  const rows = scaled(3e6);
  return `case when i % ${Math.ceil(rows / 3)} = 1 then ${10 * rows} when i % 100 = 0 then -50 else i % 23 end`;
}

export const RANGES = queriesOf(
  {
    ...shuffled("events", 3e6, () => "10 * i + i % 7 as moment, i % 1009 as sensor, i % 997 as amount"),
    ...shuffled(
      "visits",
      3e6,
      (scaled) => `10 * i + 3 as arrives, arrives + ${spanLength(scaled)} as leaves, i % 997 as amount`,
    ),
    ...shuffled(
      "spans",
      3e6,
      (scaled) =>
        `10 * i as opens, opens + ${spanLength(scaled)} as closes, i % 1000 as channel, i % 89 as weight`,
    ),
  },
  mapped(
    {
      range: "events join spans on moment between opens and closes",
      overlap: "visits join spans on arrives <= closes and opens <= leaves",
      "as-of": "events asof join spans on sensor = channel and moment >= opens",
    },
    (from) => `select count(*) as n, sum(amount * weight) as total from ${from}`,
  ),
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

const WINDOW_QUERIES = WINDOWED.flatMap(([name, call, order, partitions]) =>
  partitions.map((partition) => [
    `${name}-${partition}`,
    `select l_orderkey, l_linenumber, ${call} over (${PARTITIONS[partition]} ${order}) as result from lineitem`,
  ]),
);
export const WINDOWS = queriesOf({ lineitem }, Object.fromEntries(WINDOW_QUERIES));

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

const CALLS = {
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
};

export const FUNCTIONS = queriesOf(
  { logs: sqlTable("logs", (scaled) => logsSql(scaled(2e6))) },
  {
    ...mapped(
      CALLS,
      (call) => `select count(x) as n, min(x) as least, max(x) as most from (select ${call} as x from logs)`,
    ),
    latest:
      "select visitor, arg_max(url, moment) as url, count_if(status >= 500) as failed from logs group by visitor",
  },
);

const MONTHS = Array.from(
  { length: 84 },
  (_, month) => `sum(case when month = ${month} then amount end) as m${month}`,
);
export const PIVOT = queriesOf(
  shuffled("sales", 2e6, () => "i % 10000 as shop, i // 10000 % 84 as month, i % 997 as amount"),
  { pivot: `select shop, ${MONTHS.join(", ")} from sales group by shop` },
);

const LABEL = Array.from({ length: 8 }, (_, part) => `md5('${part}/' || i % 1000)`).join(" || ");
export const LABELS = queriesOf(
  shuffled("labelled", 1e6, () => `i as id, ${LABEL} as label`),
  { labels: "select id, label from labelled order by id" },
  "ordered",
);

export const FILES = queriesOf(
  { scraps: manyFiles("scraps", ".parquet", 5000) },
  { files: "select name, sum(id) as total from scraps group by name" },
);

export const MANY_FILES = queriesOf(
  {
    parquets: manyFiles("parquets", ".parquet", 100_000, 100),
    csvs: manyFiles("csvs", ".csv", 100_000, 100),
  },
  { parquet: "select sum(id) as total from parquets", csv: "select sum(id) as total from csvs" },
);

const TEXT_TABLES = { csv: copyOf(lineitem, ".csv"), ndjson: copyOf(lineitem, ".ndjson") };

function copying(name: string, table: TableFile, writes?: string, sortBy?: string): Case {
  const step: Step = {
    sql: `from copied${sortBy ? ` order by ${sortBy}` : ""}`,
    build: ({ tables }) => (sortBy ? tables.copied.sort(sortBy) : tables.copied),
    compare: "unordered",
  };
  return { name, tables: { copied: table }, steps: [step], writes };
}

export const FORMATS = [
  copying("scan-csv", TEXT_TABLES.csv),
  copying("scan-ndjson", TEXT_TABLES.ndjson),
  copying("scan-json-array", copyOf(lineitem, ".json", "", "(ARRAY)")),
  copying("write-csv", lineitem, ".csv"),
  copying("write-parquet", lineitem, ".parquet"),
  copying("sort-csv", TEXT_TABLES.csv, ".csv", "l_partkey"),
];
