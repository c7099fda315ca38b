import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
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

test("a statement over partitions opens only those that it needs, and types a key by the folders that are there", async () => {
  const { engine, path, run } = await setUp();
  const folder = `${path}.parts`;
  const fileOf = (key) => join(folder, `k=${key}`, "t.parquet");
  for (const key of ["1", "x"]) {
    mkdirSync(dirname(fileOf(key)), { recursive: true });
    await save(engine, fileOf(key), "select 7 as a");
  }
  writeFileSync(fileOf("x"), "damaged");
  engine.register("parts", engine.read(folder));
  const sql = "select k from parts where k = '1'";
  for (let again = 0; again < 2; again++) expect((await run(sql))[0]).toBe("1");
  await run(sql);
  rmSync(dirname(fileOf("x")), { recursive: true });
  expect((await run(sql))[0]).toEqual((await run(`${sql} `))[0]);
  expect((await run(sql))[0]).not.toBe("1");
});

test("a known statement opens only the partitions that it needs, once its folder has some", async () => {
  const { engine, path, run } = await setUp();
  const folder = `${path}.parts`;
  for (const key of [1, 2]) mkdirSync(join(folder, `k=${key}`), { recursive: true });
  await save(engine, join(folder, "t.parquet"), "select 1 as k, 7 as a");
  engine.register("parts", engine.read(folder));
  const sql = "select a from parts where k = 1";
  expect((await run(sql))[0]).toBe(7);
  rmSync(join(folder, "t.parquet"));
  await engine.sql("select 8 as a").write(join(folder, "k=1", "t.parquet"));
  writeFileSync(join(folder, "k=2", "t.parquet"), "damaged");
  expect((await run(sql))[0]).toBe(8);
});

test("a parameter that is changed in place has its new value", async () => {
  const { run } = await setUp();
  const [date, bytes] = [new Date(0), Buffer.from("a")];
  const sql = "select year($1)::varchar || $2::varchar from t";
  expect((await run(sql, [date, bytes]))[0]).toBe("1970a");
  date.setUTCFullYear(1980);
  expect((await run(sql, [date, bytes]))[0]).toBe("1980a");
  bytes.write("b");
  expect((await run(sql, [date, bytes]))[0]).toBe("1980b");
});

test.each([
  "select random() from t",
  "select uuid() from t",
  "select list_transform([a], x -> x + random()) from t",
  "select * from (values (random()), (random()))",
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
