import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { sqlString, withDuckDb } from "../../../bench/support.ts";

const textOf = (cwd, name) => readFileSync(join(cwd, name), "utf8");

/** Checks the text of each of these files. */
const wrote =
  (files) =>
  ({ cwd }) =>
    expect(Object.fromEntries(Object.keys(files).map((name) => [name, textOf(cwd, name)]))).toEqual(files);

/** Asks DuckDB, where `'./name'` is a file in the example's folder. */
function rowsOf(cwd, sql) {
  const placed = sql.replaceAll(/'\.\/(.*?)'/g, (_, name) => sqlString(join(cwd, name)));
  return withDuckDb(async (connection) => (await connection.runAndReadAll(placed)).getRowsJson());
}

async function expectSameRows(cwd, sql, expectedSql) {
  const rows = await rowsOf(cwd, sql);
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.join("\n") === (await rowsOf(cwd, expectedSql)).join("\n"), sql).toBe(true);
}

/**
 * What examples give on the fixtures, each under some of its text. `unused` has the rows of the queries that a program
 * built and did not run. An example that is not listed must still succeed.
 */
export const RESULTS = {
  'median("l_quantity")': ({ cwd, stdout }) => {
    expect(stdout).toMatch(/^\d+ [1-9]\d*\n$/);
    return expectSameRows(
      cwd,
      "select o_custkey, spent, usualQuantity::double from './totals.parquet' order by 1",
      `select o_custkey, sum(l_extendedprice), median(l_quantity::double) from './lineitem.parquet'
       join './orders.parquet' on l_orderkey = o_orderkey where l_shipdate >= '1995-01-01' group by 1 order by 1`,
    );
  },
  "s3://my-bucket/totals/": ({ cwd }) =>
    expectSameRows(
      cwd,
      "select status, customerId, spent::int from './my-bucket/totals/*/*.parquet' order by all",
      "select status, customerId, sum(price)::int from './orders/1.parquet' group by all order by all",
    ),
  "sum(price) as spent": ({ stdout }) => expect(stdout).toBe("{ customer: 'Ada', spent: 400 }\n"),
  'countDistinct("customerId")': ({ unused }) =>
    expect(unused).toEqual([
      [
        { country: "Kenya", year: 2026, revenue: 4000, buyers: 1 },
        { country: "Peru", year: 2026, revenue: 60, buyers: 1 },
      ],
    ]),
  "onProgress:": ({ stdout }) => expect(stdout).toMatch(/done 1\n$/),
  'then("large")': ({ unused: [rows] }) =>
    expect(rows.map(({ size, revenue }) => `${size} ${Number(revenue)}`).sort()).toEqual([
      "large 1800",
      "small 27",
    ]),
  "host_of(url)": ({ unused }) => expect(unused).toEqual([[{ host: "example.com" }]]),
  "rowNumber()": ({ unused: [rows] }) => expect(rows.map(({ price }) => price)).toEqual([2000, 30]),
  "logs/**": ({ unused }) =>
    expect(unused).toEqual([
      [{ kind: "view" }, { kind: "click" }, { kind: "view" }],
      [
        { zip: "02134", price: "1.50" },
        { zip: "10001", price: "2.25" },
      ],
      [{ id: 7 }],
      [{ id: 1 }],
    ]),
  "totals.csv.gz": ({ cwd, stdout }) => {
    expect(gunzipSync(readFileSync(join(cwd, "totals.csv.gz"))).toString()).toMatch(/^year,day,total\n2026/);
    expect(JSON.parse(stdout)).toEqual({ year: 2026, day: 1, total: 5 });
    expect(readdirSync(join(cwd, "by-day/year=2026"))).toEqual(["day=1"]);
  },
  "prices.parquet": async ({ cwd }) => {
    expect(await rowsOf(cwd, "select zip, price::text from './prices.parquet'")).toEqual([
      ["10001", "2.25"],
      ["02134", "1.50"],
    ]);
    const codecs = await rowsOf(cwd, "select distinct compression from parquet_metadata('./prices.parquet')");
    expect(codecs).toEqual([["ZSTD"]]);
  },
  "clean.csv": ({ cwd, stdout }) => {
    expect(stdout).toBe("[ { line: 6, text: '03.03.2026;1;oops' } ]\n");
    expect(textOf(cwd, "clean.csv")).toBe("day,amount\n2026-03-01,2.5\n2026-03-02,\n2026-03-04,7\n");
  },
  "latest.parquet": async ({ cwd }) =>
    expect(await rowsOf(cwd, "select price from './latest.parquet' order by 1")).toEqual([[30], [2000]]),
  "duplicates.csv": wrote({ "duplicates.csv": "email,times,names\nada@example.com,2,Ada / A. L.\n" }),
  "p75:": ({ stdout }) =>
    expect(JSON.parse(stdout)).toEqual([
      { path: "/a", p50: 20, p75: 25, users: 2 },
      { path: "/b", p50: 5, p75: 5, users: 1 },
    ]),
  "deleted.csv": wrote({ "new-or-changed.csv": "id,stock\n2,9\n", "deleted.csv": "id,stock\n3,7\n" }),
  "rates.csv": ({ cwd }) =>
    expect(textOf(cwd, "rates.csv").trim().split("\n").sort()).toEqual([
      "1,Kenya,0.16",
      "2,Peru,",
      "customerId,country,vat",
    ]),
  "priced.csv": wrote({ "priced.csv": "symbol,time,price\nA,25,2\n" }),
  "running.csv": wrote({
    "running.csv": "customerId,price,soFar,last30Days\n1,2000,2000,2000\n2,30,35,30\n2,5,5,5\n",
  }),
  "sessions.csv": wrote({ "sessions.csv": "visitor,sessions\nada,2\nbo,1\n" }),
  "tags.csv": wrote({ "tags.csv": "city,tag,posts\nOslo,b,2\nOslo,a,1\n" }),
  "report.csv": wrote({ "report.csv": "\ufeffyear,open,paid\n2025,5,\n2026,,2030\n" }),
  "hosts.csv": wrote({ "hosts.csv": "id,url,host\n1,https://example.com/a,example.com\n" }),
  '.sort("id")': ({ stdout }) => expect(stdout).toBe('{"id":1}\n'),
  "const march": ({ stdout }) => expect(stdout).toBe("[ { customerId: 2, price: 30 } ]\n"),
  usersSql: ({ stdout }) => expect(stdout).toBe("[ { paid: 2 } ]\n"),
  "sample.csv": async ({ cwd }) =>
    expect(await rowsOf(cwd, "select count(*)::int from './sample.csv'")).toEqual([[1000]]),
  "best.csv": wrote({ "best.csv": "country,revenue\nKenya,2000\nPeru,30\n" }),
  "'orders.parquet' limit 10": ({ stdout }) => expect(stdout.trim().split("\n")).toHaveLength(11),
  "-o sorted.parquet": ({ cwd }) =>
    expectSameRows(
      cwd,
      "select l_comment from './sorted.parquet'",
      "select l_comment from './lineitem.parquet' order by 1",
    ),
  "count(*) from stdin": ({ stdout }) =>
    expect(stdout.trim().split("\n").slice(1).sort()).toEqual(["click,1", "view,2"]),
  "> report.ndjson": wrote({ "report.ndjson": '{"orders":3}\n' }),
  "< sales.csv": ({ stdout }) => expect(stdout).toBe("day,amount\n2026-01-31,7\n2026-02-01,\n"),
  "--cpu-prof": ({ cwd }) => {
    const ofWorkers = readdirSync(join(cwd, "profiles")).filter((name) => name.split(".")[4] !== "0");
    expect(ofWorkers.map((name) => textOf(cwd, `profiles/${name}`)).join()).toContain(
      '"functionName":"kernels/',
    );
  },
};

export async function checkResult(code, outcome) {
  for (const [text, check] of Object.entries(RESULTS)) if (code.includes(text)) await check(outcome);
}
