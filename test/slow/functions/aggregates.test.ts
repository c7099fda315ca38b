import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { openGuarded } from "../../support/guards.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";

const sometimes = (seed, value) => `case when hash(i, ${seed}) % 6 > 0 then ${value} end`;
const among = (seed, values) =>
  sometimes(seed, `(${values})[1 + (hash(i, ${seed}, 1) % len(${values}))::int]`);

/** `id` is the rows' order, and `u` has no ties. Groups by `g` have from one row to a few dozen. */
const tableOf = (rows, groups) => `select i as id, (i * 7919 % 1000003)::int as u, (i % 3)::int as p,
  ${sometimes(1, `floor(pow(hash(i, 2) % 100000 / 100000, 2) * ${groups})::int`)} as g,
  ${sometimes(3, "(hash(i, 4) % 9)::int - 3")} as n,
  ${sometimes(5, "hash(i, 6) % 100000 / 997 - 20")} as x,
  ${sometimes(7, "(hash(i, 8) % 100000 / 100)::decimal(9,2)")} as d,
  ${sometimes(9, "hash(i, 10) % 4 > 0")} as b,
  ${sometimes(11, "repeat(['é', '', 'ab', chr(1), '😀'][1 + (hash(i, 12) % 5)::int], (hash(i, 13) % 7)::int)")} as s,
  ${sometimes(14, "timestamp '2020-01-01' + to_seconds((hash(i, 15) % 9999999)::int)")} as m,
  ${sometimes(16, "[(hash(i, 17) % 3)::int, nullif((hash(i, 18) % 3)::int, 0)]")} as l,
  ${among(19, "[-9223372036854775808, 9223372036854775807, 0, -1, 77]::bigint[]")} as edge,
  ${among(20, "[18446744073709551615, 9223372036854775808, 5]::ubigint[]")} as big,
  ${among(21, "[-128, 127, 3]::tinyint[]")} as tiny,
  ${among(22, "['nan', 'inf', '-inf', '0', '1e308']::double[]")} as odd
  from range(${rows}) t(i)`;

const each = (names, ...lists) => names.split(" ").flatMap((name) => lists.map((list) => `${name}(${list})`));

const PAIRS =
  "corr covar_pop covar_samp regr_slope regr_intercept regr_r2 regr_count regr_avgx regr_avgy regr_sxx regr_syy regr_sxy";
const OF_FIXED_STATE = [
  ...each("count_if bool_and bool_or", "b"),
  ...each("bit_and bit_or bit_xor", "n", "edge", "big", "tiny"),
  ...each("var_pop stddev_pop sem fsum favg", "x", "n", "d"),
  ...each("skewness kurtosis kurtosis_pop", "x", "n", "d"),
  ...each(PAIRS, "x, d", "id, n"),
  ...each("arg_min arg_max arg_min_null arg_max_null", "s, u", "l, u", "edge, u::text", "m, -u / 7"),
  ...each("arg_min arg_max", "id, s order by u", "id, odd order by u desc", "id, l order by u"),
  ...each(
    "first last any_value",
    "s order by u",
    "x order by s desc, n nulls first, u desc",
    "l order by odd nulls first, l desc, u",
  ),
  ...each("min max", "l"),
  ...each("min max", "m - timestamp '2020-02-01'"),
  ...["product(1 + n / 64)", "avg(m)", "avg(to_hours(n * 9))", "avg(m::date)"],
];
const IN_ROW_ORDER = [...each("first last mode", "s", "n", "l", "odd"), "mode(tiny order by u desc)"];
const KEEPING_VALUES = [
  ...each("entropy histogram", "s", "n"),
  ...each("histogram histogram_exact", "n, [2, -1, 2]", "s, ['ab', 'é']"),
  ...["median(l)", "quantile_disc(to_hours(n), 0.3)", "string_agg(s, null)"],
  ...each("min max", "s, 3", "edge, 2"),
  ...each("arg_min arg_max arg_max_nulls_last", "s, u, 3"),
  ...each("quantile_cont quantile_disc", "x, [0.25, 0.5, 1]", "n, -0.25"),
  ...["quantile_disc(s, [0.9, 0.1])", "mad(x)", "mad(n)", "mad(m)", "median(to_hours(n * 9))"],
];
/** DuckDB has these as macros, which take no clauses. */
const MACROS = ["weighted_avg(x, d)", "geomean(d)"];
const DISTINCT = [
  ...each("product bit_xor skewness var_pop entropy histogram mad", "distinct n"),
  ...each("corr regr_avgx regr_count", "distinct n, p"),
  ...["max(distinct s, 2)", "first(distinct s order by s desc)", "count_if(distinct b)"],
];

function isNear(ours, theirs) {
  if (ours === null || theirs === null) return ours === theirs;
  if (typeof theirs === "number") return Math.abs(ours - theirs) <= 1e-6 * Math.max(Math.abs(theirs), 1);
  if (typeof theirs !== "object") return String(ours) === String(theirs);
  const [a, b] = [Object.values(ours), Object.values(theirs)];
  return a.length === b.length && a.every((item, place) => isNear(item, b[place]));
}

async function checker(rows, groups, options) {
  const folder = temporaryFolder();
  const [table, result, spill] = ["t.parquet", "result.parquet", "spill"].map((name) => join(folder, name));
  mkdirSync(spill);
  const engine = openGuarded(spill, options);
  const duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();
  onTestFinished(async () => {
    duckdb.closeSync();
    await engine.core.close();
  });
  await duckdb.run(`create table t as ${tableOf(rows, groups)}; copy t to '${table}' (row_group_size 8192)`);
  await engine.core.scheduler.startWorkers();
  /** The calls take the place of `$` in the query. */
  return async (query, calls) => {
    const text = query.replace("$", calls.map((call, place) => `${call} as c${place}`).join());
    const planned = engine.sql(text, [], { t: engine.read(table) });
    const schema = await planned.schema();
    // Parquet has no negative intervals.
    const spans = schema.flatMap(({ name, type }) =>
      type === "interval" ? `epoch(${name}) as ${name}` : [],
    );
    const select = spans.length > 0 ? `select * replace (${spans})` : "select *";
    const stats = await engine.sql(`${select} from $1`, [planned]).write(result);
    engine.expectEmpty();
    // Only with an order is DuckDB's mode sure to be the first of a tie.
    const ordered = text.replaceAll(/mode\((\w+)\)/g, "mode($1 order by id)");
    const [ours, theirs] = [
      (await duckdb.runAndReadAll(`from '${result}' order by all`)).getColumnsJson(),
      (await duckdb.runAndReadAll(`${select} from (${ordered}) order by all`)).getColumnsJson(),
    ];
    expect(ours.map(({ length }) => length)).toEqual(theirs.map(({ length }) => length));
    const differences = theirs.flatMap((column, place) => {
      const row = column.findIndex((value, at) => !isNear(ours[place][at], value));
      const call = calls[place - theirs.length + calls.length] ?? place;
      return row < 0
        ? []
        : `${call} of ${theirs[0][row]}: ${JSON.stringify([ours[place][row], column[row]])}`;
    });
    expect.soft(differences, query).toEqual([]);
    return stats;
  };
}

const ALL = [...OF_FIXED_STATE, ...IN_ROW_ORDER, ...KEEPING_VALUES];

test("they agree with DuckDB: by groups, in all, of no rows, filtered and distinct", async () => {
  const check = await checker(1000, 120, { memoryLimit: "96MiB", unguarded: true });
  for (const calls of [OF_FIXED_STATE, IN_ROW_ORDER, KEEPING_VALUES, [...MACROS, ...DISTINCT]]) {
    await check("select g, $ from t group by g", calls);
    await check("select $ from t", calls);
  }
  await check("select $ from t where u < 0", [...ALL, ...MACROS, "approx_count_distinct(s)"]);
  await check(
    "select g, $ from t group by g",
    ALL.map((call) => `${call} filter (where p > 0)`),
  );
  await check("select g, $ from t group by g", [
    "mode() within group (order by s desc)",
    "percentile_cont(0.3) within group (order by x desc)",
    "percentile_disc([0.3, 0.6]) within group (order by s)",
  ]);
});

const SOME = [
  ...[
    "count_if(b)",
    "bit_and(edge)",
    "bit_xor(n)",
    "product(1 + n / 6400)",
    "fsum(x)",
    "kurtosis(x)",
    "var_pop(d)",
  ],
  ...["corr(x, d)", "regr_count(x, d)", "arg_max(s, u)", "last(s order by n, u desc)"],
];
const SOME_OTHERS = [
  "mode(s order by u)",
  "entropy(n)",
  "histogram(n)",
  "max(s, 2)",
  "mad(x)",
  "quantile_cont(x, [0.1, 0.9])",
];

test("under grouping sets, pivots and correlated subqueries", async () => {
  const check = await checker(600, 30, { memoryLimit: "64MiB", unguarded: true });
  const calls = [...SOME, ...SOME_OTHERS];
  await check("select grouping(g, p), g, p, $ from t group by cube (g, p)", calls);
  await check("select grouping(g, p), g, p, $ from t group by rollup (g, p)", [
    "arg_min(s, u)",
    "bool_or(b)",
  ]);
  await check("select $ from t where u < 0 group by rollup (g)", calls);
  await check("pivot t on p in (0, 2) using $ group by g", calls);
  await check("select k, r.* from range(35) o(k), lateral (select $ from t where g = k) r", calls);
});

test("over windows", async () => {
  const check = await checker(3000, 200, { memoryLimit: "64MiB", unguarded: true });
  const over = (calls, window) =>
    check(
      `select id, $ from t window w as (${window})`,
      calls.map((call) => `${call} over w`),
    );
  await over(
    OF_FIXED_STATE.filter((call) => !call.includes("order by")),
    "partition by g order by u",
  );
  await over(SOME, "order by u rows between 1500 preceding and 3 following exclude current row");
  await over([...SOME, ...SOME_OTHERS], "partition by g");
  await over([...SOME, ...SOME_OTHERS, "corr(distinct n, p)"], "order by id rows 9 preceding");
});

test("each spills, and stays right", { timeout: 120_000 }, async () => {
  const check = await checker(60_000, 40_000, { memoryLimit: "3MiB", threads: 2 });
  const ofMany = [
    ["bit_and(edge)", "bit_or(n)", "bit_xor(big)", "product(x)", "fsum(x)"],
    ["skewness(n)", "kurtosis(n)", "regr_intercept(x, n)", "corr(x, d)"],
    ["arg_max(s, u)", "first(s)", "last(x)"],
    ["mode(s)", "entropy(s)"],
    ["histogram(n)"],
    ["arg_min(s, u, 2)"],
    ["mad(x)"],
  ];
  for (const calls of ofMany)
    expect((await check("select g, $ from t group by g", calls)).spillCount, calls[0]).toBeGreaterThan(0);
  for (const call of ["mode(concat(u // 2, s))", "entropy(concat(u, s))", "mad(x)"])
    expect((await check("select $ from t", [call])).spillCount, call).toBeGreaterThan(0);
  const window = "over (order by u rows 30000 preceding)";
  const framed = await check("select id, $ from t", [`arg_max(s, id) ${window}`, `corr(x, d) ${window}`]);
  expect(framed.spillCount).toBeGreaterThan(0);
});
