import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Engine } from "../../../src/index.ts";
import { PlanContext } from "../../../src/logical/context.ts";
import { temporaryFolder } from "../../support/engine.ts";

/** A footer is kept only once its file is older than a tick of the clock. */
async function save(engine, path, sql) {
  await engine.sql(sql).write(path);
  await setTimeout(110);
}

async function setUp() {
  const engine = new Engine({ memoryLimit: "16MiB", threads: 0 });
  onTestFinished(() => engine.close());
  const path = join(temporaryFolder(), "t.parquet");
  await save(engine, path, "select i::int as a from range(4) t(i)");
  engine.register("t", engine.read(path));
  const binding = vi.spyOn(PlanContext.prototype, "plan");
  onTestFinished(() => binding.mockRestore());
  /** Gives the first value, and whether the statement was bound for it. */
  async function run(sql, parameters) {
    binding.mockClear();
    const [row] = await engine.sql(sql, parameters).toArray();
    return [Object.values(row)[0], binding.mock.calls.length > 0];
  }
  return { engine, path, run };
}

test("a statement is bound once for the same parameters", async () => {
  const { run } = await setUp();
  const sql = "select count(*)::int from t x join t y using (a) where a >= $1";
  const runs = [await run(sql, [1]), await run(sql, [1]), await run(sql, [3]), await run(sql, [3])];
  expect(runs).toEqual([
    [3, true],
    [3, false],
    [1, true],
    [1, false],
  ]);
});

test("a statement is bound again when its file, its table or a function is replaced", async () => {
  const { engine, path, run } = await setUp();
  const sql = "select upper(max(a)::varchar) from t";
  const earlier = engine.sql(sql);
  expect(await run(sql)).toEqual(["3", true]);
  await save(engine, path, "select 'x' as b, 'y' as a");
  expect(await run(sql)).toEqual(["Y", true]);

  await save(engine, `${path}2.parquet`, "select 'z' as a");
  engine.register("t", engine.read(`${path}2.parquet`));
  expect(await run(sql)).toEqual(["Z", true]);
  expect(Object.values((await earlier.toArray())[0])).toEqual(["Y"]);
  expect(await run(sql)).toEqual(["Z", true]);
  for (const own of ["first", "second"]) {
    engine.registerFunction("own", () => own, { returns: "string" });
    expect(await run("select own(a) from t")).toEqual([own, true]);
  }
});

test("a file that has gone fails a known statement as it does a new one", async () => {
  const { engine, path, run } = await setUp();
  await run("select a from t");
  rmSync(path);
  const failure = (sql) =>
    engine
      .sql(sql)
      .toArray()
      .catch(({ code, message }) => [code, message.split("\n")[0]]);
  expect(await failure("select a from t")).toEqual(await failure("select a  from t"));
});

test.each([
  "select random() from t",
  "select uuid() from t",
  "select now() from t",
  "select current_date from t",
  "select count(*) from t using sample 50 percent",
  "pivot t on a using count(*)",
  "describe t",
  "select count(*) from t where a::varchar = $1",
])("no plan is kept of %s", async (sql) => {
  const { run } = await setUp();
  const parameters = sql.includes("$1") ? ["x".repeat(300_000)] : [];
  await run(sql, parameters);
  expect((await run(sql, parameters))[1]).toBe(true);
});
