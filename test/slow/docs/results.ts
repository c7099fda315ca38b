import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { sqlString, withDuckDb } from "../../../bench/support/duckdb.ts";

const textOf = (cwd, name) => readFileSync(join(cwd, name), "utf8");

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
  "sum(price) as spent": ({ stdout }) => expect(stdout).toBe("[ { customer: 'Ada', spent: 400 } ]\n"),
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
  "new URL(url).host": ({ unused }) =>
    expect(unused).toEqual([[{ url: "https://example.com/a", host: "example.com" }]]),
  "hex(sha512(url))": ({ unused }) =>
    expect(unused).toEqual([
      [{ digest: createHash("sha512").update("https://example.com/a").digest("hex").toUpperCase() }],
    ]),
  "database.cursor()": ({ unused }) =>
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
  'compression: "zstd"': async ({ cwd }) =>
    expect(
      await rowsOf(cwd, "select distinct compression from parquet_metadata('./totals.parquet')"),
    ).toEqual([["ZSTD"]]),
  "best.csv": ({ cwd }) => expect(textOf(cwd, "best.csv")).toBe("country,revenue\nKenya,2000\nPeru,30\n"),
  "'orders.parquet' limit 10": ({ stdout }) => expect(stdout.trim().split("\n")).toHaveLength(11),
  "-o sorted.parquet": ({ cwd }) =>
    expectSameRows(
      cwd,
      "select l_comment from './sorted.parquet'",
      "select l_comment from './lineitem.parquet' order by 1",
    ),
  "count(*) from stdin": ({ stdout }) =>
    expect(stdout.trim().split("\n").slice(1).sort()).toEqual(["click,1", "view,2"]),
  "> report.ndjson": ({ cwd }) => expect(textOf(cwd, "report.ndjson")).toBe('{"orders":3}\n'),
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
