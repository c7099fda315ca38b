import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
// Loaded here, so that the first test's time limit does not cover it.
import "spillway";
import { afterAll, expect, test } from "vitest";
import type { Case, Step } from "../../../bench/case.ts";
import { sqlTable } from "../../../bench/data/files.ts";
import { runTrial } from "../../../bench/engines.ts";
import { attempt, planOf } from "../../../bench/measure.ts";
import { SUITES } from "../../../bench/suites.ts";
import { MIB, withDuckDb } from "../../../bench/support.ts";
import { createViews } from "../../../bench/verify.ts";

const data = mkdtempSync(join(tmpdir(), "spillway-test-"));
afterAll(() => rmSync(data, { recursive: true, force: true }));

async function filesOf({ tables }: Case, scale: number): Promise<Record<string, string>> {
  const files = {};
  for (const [name, generate] of Object.entries(tables)) files[name] = await generate(scale, data);
  return files;
}

/** As the runner verifies a case, but in this process. */
async function verified(subject: Case, scale: number, limitMib = 16, engine = "spillway") {
  const plan = planOf("tpch", {
    verify: true,
    scale,
    limitBytes: limitMib * MIB,
    threads: engine === "duckdb" ? 1 : 0,
  });
  return attempt(
    { ...plan, engine, name: subject.name, files: await filesOf(subject, scale) },
    subject,
    runTrial,
  );
}

const casesOf = (suite: string, scale: number): Case[] => SUITES[suite].cases({ scale });
const caseOf = (suite: string, name: string, scale: number): Case =>
  casesOf(suite, scale).find((found) => found.name === name);

// At this scale every query finds rows.
test.each(casesOf("tpch", 0.02))("TPC-H $name gives DuckDB's answer", async (subject) => {
  const outcome = await verified(subject, 0.02, 4);
  expect(outcome).toMatchObject({ status: "finished" });
  // A sum over no rows would still be a row.
  const [first] = await withDuckDb(async (connection) => {
    await createViews(connection, await filesOf(subject, 0.02));
    return (await connection.runAndReadAll(subject.steps[0].sql)).getRows();
  });
  expect(first).not.toContain(null);
  if (subject.name === "q18") expect(outcome.cold.spilledBytes).toBeGreaterThan(0);
});

const VERIFIED = ["sorts", "keys", "windows", "functions", "ranges", "pivot", "labels", "files", "stress"];

test.each(VERIFIED.flatMap((suite) => casesOf(suite, 0.002)))(
  "$name gives DuckDB's answer, and as many rows as its profile",
  async (subject) => {
    const outcome = await verified(subject, 0.002, 32);
    expect(outcome).toMatchObject({ status: "finished" });
    expect(outcome.cold.rows).toBeGreaterThan(0);
    expect((await verified(subject, 0.002, 1024, "duckdb")).cold.rows).toBe(outcome.cold.rows);
  },
);

test.each(["join-group-sort", "sort-nulls"])("%s is exact when it spills", async (name) => {
  const subject = { ...caseOf("stress", name, 0.05), mustSpill: true };
  expect(await verified(subject, 0.05, 3)).toMatchObject({ status: "finished" });
});

test("a case that must spill fails if it does not", async () => {
  expect((await verified(caseOf("totals", "ties", 0.002), 0.002)).message).toMatch("did not spill");
});

const item = sqlTable("item", () => "from range(30) t(i)");
/** The limit cuts through a tie of a key that is not in the result. */
const TIED = "select i from (from item order by i * 7 % 30) order by i % 3 limit 15";
const FALLING = "select i from (from item order by i desc)";

test.each<[Step["compare"], string, string, string | undefined]>([
  ["values", TIED, TIED, undefined],
  ["values", TIED, TIED.replace("i % 3 limit", "i % 3 desc limit"), "row 1 is"],
  ["values", TIED, TIED.replace("i % 3 limit", "i % 3, i limit"), "row 2 is"],
  ["values", TIED, TIED.replace("15", "16"), "15 rows, not 16"],
  ["values", FALLING, "select i from item", undefined],
  ["values", FALLING, "select i + 1 from item", "row 30 is"],
  ["unordered", "from item order by i desc", "from item", undefined],
  ["unordered", "from item", "select i + 1 from item", "30 rows with the checksum"],
  ["unordered", "select i, 29 - i as j from item", "select i, i from item", "30 rows with the checksum"],
  ["unordered", "from item where i < 0", "from item", "it has 0 rows"],
  ["ordered", "from item order by i desc", "from item order by i", "30 rows with the checksum"],
])("compared as %s, %s beside %s", async (compare, sql, exactSql, difference) => {
  const { message } = await verified({ name: "", tables: { item }, steps: [{ compare, sql, exactSql }] }, 1);
  expect(message).toEqual(difference && expect.stringContaining(difference));
});

test.each([
  ["stress", "sort-nulls", () => "from keys order by key nulls first, id desc"],
  [
    "stress",
    "zeros-and-nan",
    () => "select key, '-0.0'::double as low, 'nan'::double as high from floats group by key",
  ],
  ["sorts", "sort1", (sql) => `${sql}, l_partkey`],
  ["sorts", "wide3", (sql) => sql.replace("any_value(l_tax)", "any_value(l_tax) + 1")],
])("the check of %s's %s notices a wrong answer", async (suite, name, spoil) => {
  const subject = caseOf(suite, name, 0.002);
  const [step] = subject.steps;
  const steps = [{ ...step, build: ({ engine }) => engine.sql(spoil(step.sql)) }];
  expect((await verified({ ...subject, steps }, 0.002)).status).toBe("wrong");
});

test("the floats come in all six orders", async () => {
  const files = await filesOf(caseOf("stress", "zeros-and-nan", 0.002), 0.002);
  const orders = await withDuckDb(async (connection) => {
    await createViews(connection, files);
    return connection.runAndReadAll(
      "select distinct string_agg(x::text, ' ' order by id) from floats group by key",
    );
  });
  expect(orders.currentRowCount).toBe(6);
});

test("the command measures suites one at a time into a file, and reports and draws them from it", async () => {
  const [saved, chart] = [join(data, "results.json"), join(data, "chart.svg")];
  const bench = (...args: string[]) =>
    promisify(execFile)(process.execPath, ["build/bench/main.js", ...args], {
      env: { ...process.env, SPILLWAY_DATA: data },
    });
  for (const suite of ["tpch", "tpch-16"])
    await bench(suite, "--queries=q6", "--scale=0.02", "--runs=1", "--save", saved);
  const { stdout } = await bench("tpch", "tpch-16", "--load", saved, "--chart", chart);
  expect(stdout).toMatch(
    /warm: time over DuckDB's, geometric mean +\| \d+\.\d\d \(of 1\).*at most 0\.95: not judged/,
  );
  expect(readFileSync(chart, "utf8")).toContain("Spillway 1/1");
  await expect(bench("sorts", "--load", saved)).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no results of sorts"),
  });
});
