import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, beforeAll, expect, it } from "vitest";
import { tpchTable } from "../../bench/data/files.ts";
import { TABLES } from "../../bench/data/tpch.ts";
import { sqlString, withTemporaryFolder } from "../../bench/support.ts";

const SCALE = 0.002;

const instance = await DuckDBInstance.create();
const connection = await instance.connect();

beforeAll(() =>
  withTemporaryFolder(async (folder) => {
    for (const table of TABLES) {
      const file = await tpchTable(table)(SCALE, folder);
      await connection.run(`CREATE TABLE ${table.name} AS FROM ${sqlString(file)}`);
    }
  }),
);

afterAll(() => instance.closeSync());

async function count(rows: string): Promise<number> {
  const result = await connection.runAndReadAll(`SELECT count(*)::INT FROM ${rows}`);
  return Number(result.getRows()[0][0]);
}

it("sizes the tables by the scale", async () => {
  const sizes: number[] = [];
  for (const { name } of TABLES.slice(1)) sizes.push(await count(name));
  expect(sizes).toEqual([3000, 300, 400, 1600, 20, 25, 5]);
});

it.each([
  ["lineitem", "orders", "l_orderkey = o_orderkey AND l_shipdate - o_orderdate BETWEEN 1 AND 121"],
  ["lineitem", "partsupp", "l_partkey = ps_partkey AND l_suppkey = ps_suppkey"],
  ["lineitem", "part", "l_partkey = p_partkey AND l_extendedprice = l_quantity * p_retailprice"],
  ["partsupp", "supplier", "ps_suppkey = s_suppkey"],
  ["orders", "customer", "o_custkey = c_custkey AND c_custkey % 3 <> 0"],
  ["customer", "nation", "c_nationkey = n_nationkey AND c_phone[1:2]::INT = n_nationkey + 10"],
  ["supplier", "nation", "s_nationkey = n_nationkey AND s_phone[1:2]::INT = n_nationkey + 10"],
  ["nation", "region", "n_regionkey = r_regionkey"],
])("gives every row of %s its match in %s", async (table, other, condition) => {
  expect(await count(`${table} ANTI JOIN ${other} ON ${condition}`)).toBe(0);
});

it("derives an order's status and total from its lines", async () => {
  const totals = `
    SELECT l_orderkey, count(*) AS lines, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS total,
      CASE WHEN min(l_linestatus) = max(l_linestatus) THEN min(l_linestatus) ELSE 'P' END AS status
    FROM lineitem GROUP BY ALL`;
  const agreeing = `orders JOIN (${totals}) ON l_orderkey = o_orderkey
    WHERE status = o_orderstatus AND total - o_totalprice BETWEEN 0 AND 0.021 * lines`;
  expect(await count(agreeing)).toBe(3000);
});

it("has the comments that Q13 and Q16 look for", async () => {
  const special = await count("orders WHERE o_comment LIKE '%special%requests%'");
  expect(special / 3000).toBeCloseTo(0.011, 2);
  expect(await count("supplier WHERE s_comment LIKE '%Customer%Complaints%'")).toBe(1);
});
