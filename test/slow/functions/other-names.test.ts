import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { guardedEngine } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";

// The functions that the tests of their families reach only through an operator or a sibling.

const pick = (salt, list) => `(${list})[(hash(i || '${salt}') % len(${list}))::int + 1]`;
const TEXTS = "['', 'a%', 'É_b', 'é!%', 'é%', 'a!_', null]";
const LISTS = "[[], [null], [1], [3, 1, 2, 2, 9], [-7, null, 4, 4, 0, 2147483647], null]";
/** None is null, which DuckDB would refuse as a null item. */
const VECTORS = "[[1, 2, 3], [0.5, -4, 0], [-1e10, 2, 1e-3]]::double[][]";
const ROWS = `select i, ${pick("n", "[0, 1, -2, 3, 1000, null]")} as n, ${pick("s", TEXTS)} as s, ${pick("p", TEXTS)} as p,
  ${pick("a", LISTS)} as a, ${pick("b", LISTS)} as b, ${pick("u", VECTORS)} as u, ${pick("v", VECTORS)} as v from range(300) t(i)`;

const CALLS = [
  "subtract(i, n)",
  ...["like", "ilike", "not_ilike"].map((name) => `${name}_escape(s, p, '!')`),
  ...["millennia", "centuries", "decades", "quarters", "weeks"].map((unit) => `to_${unit}(n)::varchar`),
  ...["list_extract(a, n)", "list_has_any(a, b)", "list_has_all(a, b)", "array_length(a)"],
  ...["array_pop_front(a)", "array_push_front(a, n)"],
  ..."avg mad entropy approx_count_distinct var_samp var_pop stddev_samp stddev_pop sem skewness kurtosis kurtosis_pop"
    .split(" ")
    .map((name) => `list_${name}(a)`),
  ...["negative_dot_product", "distance", "cosine_similarity"].map((name) => `list_${name}(u, v)`),
  ...["struct_values({n: n, s: s})", "map_extract_value(map([1, 3], [s, p]), n)"],
  "arg_min_nulls_last(i, n * 1000 + i) over (order by i rows 2 preceding)",
];

/** Without the names of fields, the widths of numbers, or the last digits of floats. */
function plain(value) {
  if (typeof value === "number" || typeof value === "bigint")
    return Number(Number(value).toPrecision(10)) + 0;
  return value && typeof value === "object" ? Object.values(value).map(plain) : value;
}

const duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();

test.each(CALLS)("%s is DuckDB's", async (call) => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 0 });
  const sql = `select i, n, s, p, a, b, ${call} as x from '${await writeParquet(ROWS)}' order by i`;
  const wanted = (await duckdb.runAndReadAll(sql)).getRowsJS();
  expect(plain(await engine.sql(sql).toArray())).toEqual(plain(wanted));
});

test("current_localtime is the time of day of the run", async () => {
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 0 });
  const sql = "select current_localtime() = current_localtimestamp()::time as same";
  expect(await engine.sql(sql).toArray()).toEqual([{ same: true }]);
});
