import { expect, onTestFinished, test } from "vitest";
import { WINDOW_FUNCTIONS } from "../../../functions/windows.ts";
import { isLarge, openChecker } from "../../support/plans/checker.ts";
import { Draws } from "../../support/plans/draw/draws.ts";
import { drawPlan } from "../../support/plans/draw/plans.ts";
import { drawTables } from "../../support/plans/draw/tables.ts";
import { drawQuery } from "../../support/plans/queries/draw.ts";
import { simplerQueries } from "../../support/plans/queries/simpler.ts";
import { drawQueryTables } from "../../support/plans/queries/tables.ts";
import { textOf } from "../../support/plans/queries/text.ts";
import { AGGREGATES } from "../../support/plans/render/aggregate-sql.ts";
import { builderSource } from "../../support/plans/render/builder.ts";
import { OPERATIONS } from "../../support/plans/render/expression-sql.ts";
import { sqlSource } from "../../support/plans/render/user-sql/steps.ts";
import { differenceBetween } from "../../support/plans/run/compare.ts";
import { shrink, simplerPlans } from "../../support/plans/run/shrink.ts";
import { Tally } from "../../support/plans/tally.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";

const VERBS =
  "filter select withColumns drop rename limit sort distinct head aggregate pivot unpivot unionAll except intersect join".split(
    " ",
  );

const tables = drawTables(new Draws(0, "tables"));
const plans = Array.from({ length: 1000 }, (_, seed) => drawPlan(new Draws(seed, "plan"), tables));
const calls = (plan, name) => builderSource(plan).includes(`${name}(`);

const queryTables = drawQueryTables(new Draws(0, "tables")).filter((table) => !table.isLarge);
const queries = Array.from({ length: 400 }, (_, seed) => drawQuery(new Draws(seed, "plan"), queryTables));

async function tallyOf(seeds, options, isEnough = () => false) {
  const checker = await openChecker(temporaryFolder());
  onTestFinished(() => checker.close());
  const tally = new Tally();
  for (const seed of seeds) {
    if (isEnough(tally)) break;
    tally.add(await checker.check(seed, options));
  }
  expect(tally.reports.join("\n\n")).toBe("");
  return tally;
}

const seedsUpTo = (last) => Array.from({ length: last }, (_, index) => index + 1);

// `npm run test:plans` runs more of them, or one seed again.
test("random plans give DuckDB's results, also with each rule off", { timeout: 180_000 }, async () => {
  const tally = await tallyOf(seedsUpTo(24), { turnsRulesOff: true });
  expect(tally.runs, String(tally)).toBeGreaterThan(4 * tally.plans);
});

test("so do plans of large tables under a tight limit", { timeout: 180_000 }, async () => {
  // Few of them spill, and which do changes with what can be drawn.
  const isEnough = ({ plans, spilled }) => plans >= 5 && spilled > 0;
  const tally = await tallyOf(seedsUpTo(2000).filter(isLarge), {}, isEnough);
  expect(tally.spilled, String(tally)).toBeGreaterThan(0);
});

test("the drawn plans use every verb, function and aggregate", () => {
  const names = [...VERBS, ...OPERATIONS, ...AGGREGATES, ...WINDOW_FUNCTIONS.map(({ id }) => id)];
  expect(names.filter((name) => !plans.some((plan) => calls(plan, name)))).toEqual([]);
  const called = ["arg_max", "bit_xor", "count_if", "last", "mode", "stddev_pop"];
  expect(
    called.filter((name) => !plans.some((plan) => builderSource(plan).includes(`call("${name}"`))),
  ).toEqual([]);
});

test("the drawn plans join in every way, and use a query twice", () => {
  const sources = plans.map((plan) => builderSource(plan));
  const ways = ['how: "cross"', '{ how: "anti", where', "rightOn", "{ all: true }", "const q0"];
  expect(ways.filter((way) => !sources.some((source) => source.includes(way)))).toEqual([]);
});

test("their SQL is written in every way", () => {
  const sources = plans.map((plan, seed) => sqlSource(plan, new Draws(seed, "sql"), (table) => table));
  const ways = [
    ...["WITH ", "FROM (SELECT", " USING (", " ON a", " IN (SELECT", " NOT IN (SELECT", " UNION ALL "],
    ...["GROUP BY ALL", "GROUP BY 1", " HAVING ", "DISTINCT ON (", "$1", "$p1", '"C0"', ".head("],
  ];
  expect(ways.filter((way) => !sources.some((source) => source.includes(way)))).toEqual([]);
});

test("a plan shrinks to the part that matters", async () => {
  const large = plans.find((plan) => calls(plan, "stddev") && calls(plan, "join"));
  const small = await shrink(large, simplerPlans, async (plan) => calls(plan, "stddev"));
  expect(builderSource(small)).toMatch(/stddev/);
  expect(builderSource(small).length).toBeLessThan(builderSource(large).length / 2);
});

test("the drawn queries have every form", () => {
  const texts = queries.map(textOf);
  const forms = [
    ...[
      "NOT EXISTS (",
      ") NOT IN (SELECT",
      " ANY (",
      " ALL (",
      "(coalesce((SELECT",
      "HAVING EXISTS (",
      "ORDER BY (SELECT",
    ],
    ...[
      "LEFT JOIN LATERAL",
      ", LATERAL",
      "WITH ",
      " EXCEPT ALL ",
      " INTERSECT SELECT",
      " BY NAME ",
      " OFFSET ",
    ],
    ...["FULL JOIN", "ANTI JOIN", "IS NOT DISTINCT FROM", " FILTER (", "(DISTINCT ", "string_agg(", "range("],
    ...["ROLLUP (", "CUBE (", "GROUPING SETS (", "GROUPING("],
    ...["QUALIFY", "ROWS BETWEEN", "RANGE BETWEEN", "GROUPS BETWEEN", "EXCLUDE TIES", "IGNORE NULLS"],
    ...["ASOF JOIN", "ASOF LEFT JOIN"],
  ];
  expect(forms.filter((form) => !texts.some((text) => text.includes(form)))).toEqual([]);
});

test("a query shrinks to the part that matters", async () => {
  const matters = (query) => /string_agg\([^()]*\) AS /.test(textOf(query));
  const large = queries.find((query) => matters(query) && textOf(query).includes(" JOIN "));
  const small = await shrink(large, simplerQueries, matters);
  expect(textOf(small)).toMatch(/^SELECT string_agg\([^()]*\) AS \w+ FROM \w+ \w+$/);
});

test("results may differ only in what is free to vary", () => {
  const columns = [{}, { loose: "rounding" }, { loose: "choice" }];
  const expected = ["a", "b"].map((key) => [key, { value: 1, margin: 1e-6 }, { choices: [1, 2] }]);
  const agrees = (ordered, ...rows) => differenceBetween(rows, expected, { columns, ordered }) === undefined;
  expect(agrees(false, ["b", 1 + 1e-7, 2], ["a", 1, 1])).toBe(true);
  expect(agrees(true, ["b", 1, 1], ["a", 1, 1])).toBe(false);
  expect(agrees(false, ["a", 1, 1], ["a", 1, 1])).toBe(false);
  expect(agrees(false, ["a", 1.001, 1], ["b", 1, 1])).toBe(false);
  expect(agrees(true, ["a", 1, 3], ["b", 1, 1])).toBe(false);
  expect(agrees(true, ["a", 1, 1])).toBe(false);
});
