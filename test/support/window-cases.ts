// Windows whose results do not depend on the order of ties, over a table `t` that `windowTable` describes.

import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished } from "vitest";
import { guardedEngine, temporaryFolder } from "./engine.ts";

/** `id` is unique. `few`, `many` and `skewed` make partitions, and `day`, `price` and `name` have ties and nulls. */
export function windowTable(rows) {
  const drawn = (salt, count) => `(hash(i, ${salt}) % ${count})::bigint`;
  const orNull = (salt, value) => `case when ${drawn(salt, 7)} > 0 then ${value} end`;
  return `select ${drawn(0, 1e9)} * ${rows} + i as id,
    ${orNull(1, `'part ' || ${drawn(2, 2)}`)} as few,
    ${drawn(3, Math.ceil(rows / 5))}::int as many,
    floor(ln(1 + ${drawn(4, rows)}))::int as skewed,
    ${orNull(5, `date '2020-01-01' + ${drawn(6, Math.ceil(rows / 9))}::int`)} as day,
    ${orNull(7, `(${drawn(8, 4000)} / 4 - 300)::decimal(9, 2)`)} as price,
    ${orNull(9, `${drawn(10, 4096)} / 8`)} as weight,
    ${orNull(11, `${drawn(12, 1e6)}::decimal(38, 0) * 1000000000000000000000000 - 7`)} as wide,
    ${orNull(13, `'name ' || ${drawn(14, 500)} || repeat('x', ${drawn(15, 30)})`)} as name,
    ${drawn(16, Math.ceil(rows / 3))} as reach
    from range(${rows}) t(i)`;
}

const PARTITIONS = ["", "partition by few", "partition by many", "partition by skewed, few"];

/** These have a total order. */
const ROWS_FRAMES = [
  "rows between 2 preceding and current row",
  "rows between 3000 preceding and 1500 following",
  "rows unbounded preceding",
  "rows between 5 following and unbounded following",
  "rows between 2500 preceding and 1200 preceding",
  "rows between reach preceding and many following",
  "rows between 4 preceding and 4 following exclude current row",
].map((frame) => `order by id ${frame}`);

const PEER_FRAMES = [
  "",
  "order by day",
  "order by price desc nulls first range between 2.5 preceding and 10 following",
  "order by day range between interval 300 days preceding and interval 2 days preceding",
  "order by weight range between many preceding and 0.5 following exclude group",
  "order by name groups between 400 preceding and 1 following exclude ties",
  "order by day desc range between current row and unbounded following exclude current row",
];

const AGGREGATES = [
  "count(*), sum(price), min(name), max(weight)",
  "count(day), avg(price), sum(weight), sum(wide), max(wide), stddev(price), sum(many) filter (price > 0)",
  "count(distinct name), sum(distinct price), median(weight), quantile_disc(name, 0.25)",
];

const VALUES =
  "first_value(name), last_value(price), nth_value(day, 3), first_value(price ignore nulls), last_value(name ignore nulls)";

function calling(calls, window) {
  const over = calls.split(/(?<=\)), /).map((call) => `${call} over w`);
  return `select id, ${over.join(", ")} from t window w as (${window})`;
}

export const WINDOW_CASES = PARTITIONS.flatMap((partition) =>
  [
    [
      "row_number(), ntile(7), lag(name), lead(price, 2000, 1), lag(day, many - 9), lead(name, 2 ignore nulls)",
      "order by id",
    ],
    ["rank(), dense_rank(), percent_rank(), cume_dist()", "order by name desc, day nulls first"],
    ...ROWS_FRAMES.map((frame) => [VALUES, frame]),
    ...[...ROWS_FRAMES, ...PEER_FRAMES].flatMap((frame) => AGGREGATES.map((calls) => [calls, frame])),
    ["list(price), string_agg(name, '|'), stddev(distinct many)", ROWS_FRAMES.at(-1)],
  ].map(([calls, window]) => calling(calls, `${partition} ${window}`)),
);

/** Gives a function that runs a query of that table in both engines, compares the rows by `id`, and gives our stats. */
export async function windowChecker(tableSql, options, { shrinks = false } = {}) {
  const [input, output] = ["t", "out"].map((name) => join(temporaryFolder(), `${name}.parquet`));
  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  const duckdb = await instance.connect();
  onTestFinished(() => instance.closeSync());
  await duckdb.run(`create table t as ${tableSql}; copy t to '${input}' (row_group_size 4096)`);
  // That rule fails on some totals of decimals.
  await duckdb.run("set disabled_optimizers = 'window_self_join'");
  const engine = await guardedEngine(options);
  return async (text) => {
    const writing = engine.sql(text, [], { t: engine.read(input) }).write(output);
    const stats = await (shrinks ? engine.whileShrinking(writing) : writing);
    engine.expectEmpty();
    const types = (await duckdb.run(`from '${output}' limit 0`)).columnTypes();
    const names = types.map((_, column) => `c${column}`);
    const agreements = names.map((name, column) => {
      const isClose =
        String(types[column]) === "DOUBLE" && `abs(a.${name} - b.${name}) <= 1e-9 * (1 + abs(b.${name}))`;
      return `(a.${name} is not distinct from b.${name} or coalesce(${isClose}, false))`;
    });
    const wrong = await duckdb.runAndReadAll(
      `select a, b from (from '${output}') a(${names}) full join (${text}) b(${names}) on a.c0 = b.c0
        where not (${agreements.join(" and ")}) limit 1`,
    );
    expect({ text, wrong: wrong.getRowsJson(), rows: stats.rows }).toEqual({
      text,
      wrong: [],
      rows: Number((await duckdb.runAndReadAll("select count(*) from t")).getRows()[0][0]),
    });
    return stats;
  };
}
